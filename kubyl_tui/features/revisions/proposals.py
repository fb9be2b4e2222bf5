"""The writes of the Revisions tab, each as a plan together with all that it will lead to."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kubyl_kube.changes import Create, Delete, Plan, Precondition, ReplaceSpec, Seen, Step, dry_run
from kubyl_kube.client import Client
from kubyl_kube.errors import BadInput, Changed, KubeError
from kubyl_kube.kinds import SECRETS
from kubyl_kube.objects import Identity, Json, dig, is_deleting, new, uid_of
from kubyl_tui.domain.deletion import account_and_precondition
from kubyl_tui.domain.manifests import Pair
from kubyl_tui.features.revisions import losses, storage
from kubyl_tui.features.revisions.cautions import (
    check_can_roll_out,
    controller_warnings,
    obstacles,
    refusals,
)
from kubyl_tui.features.revisions.comparison import compare_templates
from kubyl_tui.features.revisions.contents import read_contents
from kubyl_tui.features.revisions.losses import Losses, LostObject
from kubyl_tui.features.revisions.manifests import placed, read_manifests
from kubyl_tui.features.revisions.phasing import USUAL_PROBES, into_phases
from kubyl_tui.features.revisions.revision import Family, Revision, entries_in, families
from kubyl_tui.features.revisions.standing import repeating_jobs
from kubyl_tui.features.revisions.templates import template_of
from reconciler import api
from reconciler.names import DNS_1035_LABEL, fits
from reconciler.schema import MAX_NAME


@dataclass(frozen=True)
class Proposal:
    plan: Plan
    name: str
    """What to type, where a typed confirmation is due."""
    summary: str
    losses: Losses = field(default_factory=Losses)
    warnings: Sequence[str] = ()
    pairs: Sequence[Pair] = ()
    """The template's objects, before and after."""


async def read_family(client: Client, name: str) -> Family:
    """Read afresh: the watch cache may lag, or may have been refused the revisions."""
    deployment = await client.find(api.DEPLOYMENTS.ref(name))
    members = await client.list_all(api.OBJECT_SETS, fields=f"spec.group={name}")
    found = families([deployment] if deployment else [], members)
    return found[0] if found else Family(name, None, ())


async def _writable(client: Client, shown: Family) -> tuple[Family, Json, Seen]:
    """The family as it is now, if its deployment is still the one that was shown."""
    check_ours(shown)
    family = await read_family(client, shown.name)
    now, before = family.deployment, shown.deployment or {}
    if not now or uid_of(now) != uid_of(before) or is_deleting(now):
        raise Changed(f"{shown.name} was deleted after it was shown")
    if now["spec"] != before["spec"]:
        raise Changed(f"{shown.name} changed after it was shown")
    check_ours(family)
    return family, now, Seen.of(api.DEPLOYMENTS, now)


def check_ours(family: Family) -> None:
    if family.extension:
        raise KubeError(
            f"ClusterExtension {family.extension} owns {family.name} and would undo this."
            f" Change that instead: kubectl edit clusterextension {family.extension}"
        )


async def _reckoned(
    client: Client, family: Family, reckon: Callable[[Family], Awaitable[Losses]]
) -> tuple[Losses, Precondition]:
    """The losses now, and the precondition that there are no others by the time of the write."""
    shown = await reckon(family)

    async def objections() -> list[str]:
        latest = await read_family(client, family.name)
        check_ours(latest)
        return (await reckon(latest)).beyond(shown)

    return shown, Precondition(objections)


async def _rolling_out(
    client: Client,
    family: Family,
    title: str,
    template: Json,
    secrets: Sequence[Json] = (),
    notes: Sequence[str] = (),
) -> Proposal:
    if template == family.template:
        raise BadInput(f"The template of {family.name} is like that already: nothing to do.")
    creates, reused = await storage.storing(client, secrets)
    write: Step
    if family.deployment:
        spec = family.deployment["spec"] | {"template": template}
        write = ReplaceSpec(Seen.of(api.DEPLOYMENTS, family.deployment), spec)
    else:
        body = new(api.DEPLOYMENTS, family.name, spec={"template": template})
        write = Create(api.DEPLOYMENTS, body)
    planned = [(SECRETS.ref_to(secret), secret) for secret in secrets]
    coming = await read_contents(client, entries_in(template["spec"]), planned)
    check_can_roll_out(template, coming)
    old = await read_contents(client, entries_in(family.template.get("spec", {})))
    number = max((revision.number for revision in family.revisions), default=0) + 1
    lost, precondition = await _reckoned(
        client, family, lambda family: losses.replacing_template(client, family, coming)
    )
    return Proposal(
        Plan(client, title, (*creates, write), (precondition, *reused)),
        family.name,
        f"Makes revision {number}, with phases"
        f" {' → '.join(str(phase['name']) for phase in template['spec']['phases'])}.",
        lost,
        [
            *await controller_warnings(client),
            *await obstacles(client, family, coming),
            *await refusals(client, family, old, coming),
            *repeating_jobs(item.manifest for item in coming.items),
            *notes,
        ],
        compare_templates(family.template, old, template, coming),
    )


async def roll_back(client: Client, shown: Family, revision: Revision) -> Proposal:
    family, _, _ = await _writable(client, shown)
    title = f"Roll {family.name} back to revision {revision.number}"
    return await _rolling_out(client, family, title, template_of(revision))


async def edit_template(client: Client, shown: Family, template: Json) -> Proposal:
    """Raises the server's refusal, so that the editor can show it."""
    family, deployment, seen = await _writable(client, shown)
    title = f"Change the template of {family.name}"
    step = ReplaceSpec(seen, deployment["spec"] | {"template": template})
    [rehearsal] = await dry_run(Plan(client, title, (step,)))
    if rehearsal.error:
        raise rehearsal.error
    return await _rolling_out(client, family, title, template)


async def from_files(
    client: Client, target: Family | str, path: Path, namespace: str, protection: str = "Prevent"
) -> Proposal:
    """A new deployment of that name, or a new template for an existing one."""
    if isinstance(target, Family):
        family, _, _ = await _writable(client, target)
    else:
        if not fits(target, DNS_1035_LABEL, MAX_NAME):
            raise BadInput(f"A name starts with a letter and has up to {MAX_NAME} of a-z, 0-9, -.")
        await client.resolve(api.DEPLOYMENTS.api_version, api.DEPLOYMENTS.kind)
        family = await read_family(client, target)
        if family.deployment:
            raise BadInput(f"{target} exists already; select it and update it from files instead")
    manifests = await asyncio.to_thread(read_manifests, path)
    objects = await placed(client, manifests, namespace)
    phases, secrets = await asyncio.to_thread(storage.pack, family.name, into_phases(objects))
    spec = family.template.get("spec") or {"progressionProbes": USUAL_PROBES}
    template = family.template | {
        "spec": spec | {"phases": phases, "collisionProtection": protection}
    }
    title = f"{'Update' if family.deployment else 'Create'} {family.name} from {path.name}"
    return await _rolling_out(client, family, title, template, secrets, manifests.notes)


async def change_limits(
    client: Client, shown: Family, deadline_minutes: int | None, history_limit: int
) -> Proposal:
    family, deployment, seen = await _writable(client, shown)
    was = dig(deployment, "spec", "progressDeadlineMinutes"), api.history_limit(deployment)
    if was == (deadline_minutes, history_limit):
        raise BadInput("Those are the limits already: nothing to do.")
    limits = {"progressDeadlineMinutes": deadline_minutes, "revisionHistoryLimit": history_limit}
    before, after = (f"{m} min" if m else "none" for m in (was[0], deadline_minutes))

    async def reckon(family: Family) -> Losses:
        return await losses.keeping_template(client, family, losses.pruned(family, history_limit))

    lost, precondition = await _reckoned(client, family, reckon)
    # No patch, since the refusal of one quotes the whole object, inline Secrets included.
    spec = deployment["spec"] | limits
    step = ReplaceSpec(seen, {key: value for key, value in spec.items() if value is not None})
    return Proposal(
        Plan(client, f"Change the limits of {family.name}", (step,), (precondition,)),
        family.name,
        f"Deadline: {before} → {after}. History limit: {was[1]} → {history_limit}.",
        lost,
        await controller_warnings(client),
    )


async def delete(client: Client, shown: Family, *, orphan: bool) -> Proposal:
    family, _, seen = await _writable(client, shown)

    async def reckon(family: Family) -> Losses:
        if orphan:
            lost = await losses.keeping_template(client, family, [])
        else:
            lost = await losses.deleting_deployment(client, family)
        lost.objects.append(LostObject(Identity(api.GROUP, api.DEPLOYMENTS.kind, "", family.name)))
        return lost

    if orphan:
        step = Delete(seen, "Orphan")
        summary = (
            "The deployment's revisions stay, with every object that is not listed above. A new "
            "deployment of this name adopts them."
        )
    else:
        step = Delete(seen)
        summary = (
            "The deployment's revisions and their objects are deleted too, in no particular order."
        )
    lost, precondition = await _reckoned(client, family, reckon)
    plan = Plan(client, f"Delete {family.name}", (step,), (precondition,))
    return Proposal(plan, family.name, summary, lost, await controller_warnings(client))


async def remove_unused_secrets(client: Client) -> Proposal:
    unused = await storage.unused_secrets(client)
    if not unused:
        raise BadInput("No stored manifest is unused: nothing to do.")
    steps = tuple(Delete(Seen.of(SECRETS, secret)) for secret in unused)

    async def objections() -> list[str]:
        used, refs = await storage.secrets_in_use(client), map(SECRETS.ref_to, unused)
        return [f"{used[ref]} now refers to {ref}" for ref in refs if ref in used]

    account, precondition = await account_and_precondition(client, unused)
    return Proposal(
        Plan(
            client,
            "Delete unused stored manifests",
            steps,
            (Precondition(objections), precondition),
        ),
        api.SYSTEM_NAMESPACE,
        "No template and no retained revision refers to these Secrets.",
        Losses([LostObject(Identity.of(secret)) for secret in unused], account=account),
    )
