"""An operator's APIs, and the live list of one kind's instances."""

from dataclasses import replace
from functools import partial

from kubyl_kube.objects import (
    Resource,
    conditions_of,
    controller_of,
    is_deleting,
    key_of,
    kind_and_name,
    qualified,
    text_at,
)
from kubyl_tui.domain.masking import masked
from kubyl_tui.features.manage.apis import (
    ApiRow,
    InstanceCounts,
    ProvidedApi,
    apis_of,
    apis_subject,
)
from kubyl_tui.features.manage.instances import Instance, finalizers_of, instances_subject
from kubyl_tui.features.manage.ui import instance_writes as writes
from kubyl_tui.features.manage.ui.condition import condition_facts
from kubyl_tui.features.manage.ui.instance_writes import create_instance
from kubyl_tui.olm.join import Operator
from kubyl_tui.shell.actions import Action, Permission
from kubyl_tui.shell.forms import waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from widgets.details import Block, Card, Facts


def _details(host: Host, row: Instance) -> list[Block]:
    obj = row.obj
    owner = controller_of(obj)
    facts = [
        ("Controlled by", kind_and_name(owner) if owner else ""),
        ("Finalizers", finalizers_of(obj)),
        ("Spec", row.spec_text),
    ]
    return [
        Card(row.status, [row.message] if row.message else [], row.tone),
        condition_facts("Conditions", conditions_of(obj), host.now()),
        Facts(qualified(*key_of(obj)), facts),
    ]


def instances_pane(op: Operator, api: ProvidedApi, resource: Resource) -> Pane[Instance]:
    def may(verb: str, host: Host, row: Instance) -> list[Permission]:
        return [Permission(verb, resource, *key_of(row.obj))]

    async def edit(host: Host, row: Instance, outside: bool = False) -> None:
        await writes.edit_instance(host, op, api, resource.ref_to(row.obj), outside=outside)

    editing = Action(
        "instance.edit", "e", "Edit", edit, "Its YAML", writes=True, needs=partial(may, "patch")
    )
    return Pane(
        instances_subject(op, resource),
        _details,
        documents=lambda row: [masked(row.obj)],
        actions=(
            editing,
            replace(
                editing,
                id="instance.edit_outside",
                key="E",
                run=partial(edit, outside=True),
                help="In $KUBE_EDITOR or $EDITOR",
                in_footer=False,
            ),
            Action(
                "instance.delete",
                "ctrl+d",
                "Delete",
                lambda host, row: writes.delete_instance(host, op, resource, row.obj),
                "Delete this instance, after a summary",
                when=lambda row: not is_deleting(row.obj),
                unless="This instance is being deleted already.",
                writes=True,
                needs=partial(may, "delete"),
            ),
        ),
        tab_actions=(
            Action(
                "instance.create",
                "n",
                "New",
                lambda host, _: writes.create_instance(host, op, api),
                "Create an instance of this kind",
                writes=True,
            ),
        ),
    )


async def show_instances(host: Host, op: Operator, api: ProvidedApi) -> None:
    resource = await waiting_for(
        host, lambda: api.resolve(host.session.source), "Looking up the kind…"
    )
    title = f"{api.kind} instances · {resource.api_version}"
    await open_pane(host, title, instances_pane(op, api, resource))


def _api_details(host: Host, row: ApiRow) -> list[Block]:
    api, count = row.api, row.count
    cards: list[Block] = []
    if count.error:
        cards.append(Card("This kind's instances could not be counted", [count.error], "unknown"))
    if api.internal:
        cards.append(Card("The operator's author marks this kind as internal", tone="muted"))
    facts = [
        ("Kind", api.kind),
        ("Group", api.group),
        ("Versions", ", ".join(api.versions)),
        ("Counted in", count.scope and f"{count.scope} only"),
        ("About", text_at(api.described, "description")),
    ]
    return [*cards, Facts(text_at(api.described, "displayName") or api.kind, facts)]


def apis_pane(op: Operator) -> Pane[ApiRow]:
    async def instances(host: Host, row: ApiRow) -> None:
        await show_instances(host, op, row.api)
        InstanceCounts.of(host.cache).nudge()

    async def create(host: Host, row: ApiRow) -> None:
        await create_instance(host, op, row.api)
        InstanceCounts.of(host.cache).nudge()

    return Pane(
        apis_subject(op),
        _api_details,
        documents=lambda row: [op.csv],
        actions=(
            Action("instances", "enter", "Instances", instances, "List this kind's instances"),
            Action(
                "instance.create",
                "n",
                "New",
                create,
                "Create an instance of this kind",
                writes=True,
            ),
        ),
    )


async def show_apis(host: Host, op: Operator) -> None:
    InstanceCounts.of(host.cache).want(apis_of(op.csv))
    await open_pane(host, f"APIs of {op.package} {op.version}", apis_pane(op))
