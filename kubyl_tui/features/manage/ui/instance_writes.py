"""Creating, editing and deleting an operator's instances."""

from kubyl_kube.changes import Create, Delete, Patch, Plan, Seen
from kubyl_kube.client import Client
from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import BadInput, Changed, KubeError
from kubyl_kube.objects import Json, Ref, Resource, name_of, namespace_of, uid_of
from kubyl_tui.domain import patches
from kubyl_tui.domain.deletion import account_and_precondition
from kubyl_tui.domain.masking import masked
from kubyl_tui.features.manage import cautions
from kubyl_tui.features.manage.apis import ProvidedApi, apis_of, home_for_instances
from kubyl_tui.features.manage.examples import examples_of, parse_instance
from kubyl_tui.olm import groups
from kubyl_tui.olm.join import Operator, as_it_is_now
from kubyl_tui.shell.actions import Permission
from kubyl_tui.shell.deletion import FINDING_LOSSES, account_cards
from kubyl_tui.shell.editor import edit_text
from kubyl_tui.shell.forms import Field, ask, choose_if_many, waiting_for
from kubyl_tui.shell.host import Host
from widgets.details import Block, Card, Facts

_HEAD = ("apiVersion", "kind", "metadata")


def _cards(effects: list[cautions.Caution]) -> list[Block]:
    return [Card(*effect) for effect in effects]


async def create_instance(host: Host, op: Operator, only: ProvidedApi | None = None) -> None:
    client = host.session.writer()
    examples = [example for example in examples_of(op.csv) if only in (None, example.api)]
    if not examples:
        raise KubeError(f"{op.package} provides no APIs.")
    labels = list(map(str, examples))
    chosen = await choose_if_many(host, f"Create for {op.package}", labels)
    if chosen is None:
        return
    example = examples[chosen]
    resource = await waiting_for(host, lambda: example.api.resolve(client), "Looking up the kind…")
    namespace = await _permitted_namespace(host, client, op, resource)
    if namespace is None:
        return

    async def prepare(text: str) -> tuple[Plan, list[Block]]:
        body = parse_instance(text, apis_of(op.csv))
        kind = await client.resolve(body["apiVersion"], body["kind"])
        if kind.namespaced != bool(namespace_of(body)):
            need = "needs" if kind.namespaced else "is cluster-wide, and takes no"
            raise BadInput(f"{kind.kind} {need} metadata.namespace.")
        step = Create(kind, body)
        await step.rehearse(client)  # So that a refusal shows beside the text that caused it.
        content = {key: part for key, part in masked(body).items() if key not in _HEAD}
        shown = Facts(str(kind.ref_to(body)), [("", to_yaml(content).strip())])
        summary = [*_cards(cautions.on_writing(as_it_is_now(host.cache, op), body)), shown]
        return Plan(client, f"Create {kind.ref_to(body)}", (step,)), summary

    async def attempt(text: str) -> bool:
        plan, summary = await waiting_for(host, lambda: prepare(text))
        return await host.propose(plan, summary, prod_word=op.package)

    heading = Card(f"Create {example.api.kind}", [f"For {op.package} {op.version}."])
    await edit_text(host, heading, example.text(namespace), attempt)


async def _permitted_namespace(
    host: Host, client: Client, op: Operator, resource: Resource
) -> str | None:
    """Empty for a kind that has none. None if the user gives up."""
    preferred = host.session.namespace, client.context.namespace
    namespace = home_for_instances(op, *preferred) if resource.namespaced else ""
    try:
        await host.require(Permission("create", resource, namespace))
    except KubeError as refusal:
        if not namespace or (groups.watched_by(op.csv) or (namespace,)) == (namespace,):
            raise
        refused = [
            Card(str(refusal), ["You may have that permission in another namespace."], "warning")
        ]
        values = await ask(
            host,
            f"Create {resource.kind}",
            {"namespace": Field("Namespace")},
            {},
            lambda typed: host.require(Permission("create", resource, typed["namespace"])),
            notes=lambda typed: refused,
            submit="go on",
        )
        return values["namespace"] if values else None
    return namespace


async def edit_instance(
    host: Host, op: Operator, api: ProvidedApi, ref: Ref, *, outside: bool
) -> None:
    client = host.session.writer()
    opened = await waiting_for(host, lambda: client.get(ref), "Reading it…")
    before = patches.editable(opened)

    async def prepare(text: str) -> tuple[Plan, list[Block]]:
        patch = patches.edit_patch(before, parse_instance(text, [api]))
        now = await client.find(ref)
        if now is None or uid_of(now) != uid_of(opened):
            raise Changed(f"{ref} was deleted while you were editing it.")
        # The list is written whole, and a change to it leaves the generation as it is.
        exactly = "finalizers" in patch.get("metadata", {})
        step = Patch(Seen.of(ref.resource, now, exactly=exactly), patch)
        await step.rehearse(client)
        summary = [
            *_cards(cautions.on_editing(patch, opened, now)),
            *_cards(cautions.on_writing(as_it_is_now(host.cache, op), now)),
            Facts("Changes", patches.describe(patch, now)),
        ]
        return Plan(client, f"Edit {ref}", (step,)), summary

    async def attempt(text: str) -> bool:
        plan, summary = await waiting_for(host, lambda: prepare(text))
        return await host.propose(plan, summary, prod_word=ref.name)

    heading = Card(f"Edit {ref}", ["Only the fields that you change are written."])
    await edit_text(host, heading, to_yaml(before), attempt, outside=outside)


async def delete_instance(host: Host, op: Operator, resource: Resource, obj: Json) -> None:
    client, step, name = host.session.writer(), Delete(Seen.of(resource, obj)), name_of(obj)
    account, precondition = await waiting_for(
        host, lambda: account_and_precondition(client, [obj]), FINDING_LOSSES
    )
    plan = Plan(client, f"Delete {resource.ref_to(obj)}", (step,), (precondition,))
    effects = cautions.on_deleting(as_it_is_now(host.cache, op), obj)
    summary = [*account_cards(account), *_cards(effects)]
    await host.propose(plan, summary, prod_word=name, word=name if account.needs_typed_name else "")
