"""The plan that uninstalls an operator: instances, Subscription, CSVs and CRDs, in that order."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum

from kubyl_kube.changes import AwaitGone, Batch, Plan, Premise, Progress, Seen, Step
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, NotFound
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, Resource, is_deleting, name_of, uid_of
from kubyl_tui.lifecycle.footprint import Footprint, read_footprint
from kubyl_tui.operators.kinds import CSVS, SUBSCRIPTIONS
from widgets.counts import counted

WAIT_SECONDS = 120


class Reach(IntEnum):
    """Each includes the one before."""

    OPERATOR = 0
    INSTANCES = 1
    CRDS = 2


@dataclass(frozen=True)
class Remove(Step):
    """Deletes that very object, however it was edited: operators and OLM do so as things go."""

    target: Seen

    @classmethod
    def of(cls, resource: Resource, obj: Json) -> "Remove":
        return cls(Seen.of(resource, obj))

    def __str__(self) -> str:
        return f"delete {self.target.ref}"

    @property
    def targets(self) -> Sequence[Seen]:
        return (self.target,)

    async def _delete(self, client: Client, dry: bool) -> None:
        with suppress(NotFound):
            await client.delete(self.target.ref, uid=self.target.uid, dry_run=dry)

    async def rehearse(self, client: Client) -> bool:
        await self._delete(client, True)
        return True

    async def run(self, client: Client, progress: Progress) -> None:
        await self._delete(client, False)

    async def is_done(self, client: Client) -> bool:
        now = await client.find(self.target.ref)
        return now is None or uid_of(now) != self.target.uid or is_deleting(now)


@dataclass(frozen=True)
class Guarded(Step):
    """A step whose premise is checked just before it runs, a second attempt included."""

    step: Step
    premise: Premise

    def __str__(self) -> str:
        return str(self.step)

    @property
    def targets(self) -> Sequence[Seen]:
        return self.step.targets

    async def rehearse(self, client: Client) -> bool:
        return await self.step.rehearse(client)

    async def run(self, client: Client, progress: Progress) -> None:
        await self.premise.check(client)
        await self.step.run(client, progress)

    def again(self) -> Step:
        return replace(self, step=self.step.again())


def refusal(footprint: Footprint, reach: Reach) -> str:
    """Why it cannot reach that far; empty if it can."""
    if not (footprint.subscription or footprint.csvs):
        return f"{footprint.package} is no longer installed in {footprint.namespace}."
    if reach >= Reach.INSTANCES and (unread := footprint.instances_unread):
        return f"Which instances are this operator's is unknown: {unread.why}."
    return ""


def removal_plan(client: Client, shown: Footprint, reach: Reach) -> Plan:
    if why := refusal(shown, reach):
        raise KubeError(why)

    async def objections() -> list[str]:
        subscription = name_of(shown.subscription)
        now = await read_footprint(
            client, shown.package, shown.namespace, subscription, shown.described
        )
        return outdated(shown, now, reach)

    premise, steps = Premise(objections), list[Step]()
    if reach >= Reach.INSTANCES and shown.instances:
        removals = [Remove.of(resource, obj) for resource, obj in shown.instances]
        refs = [removal.target.ref for removal in removals]
        steps.append(Batch(f"delete {counted(len(refs), 'instance')}", removals))
        steps.append(AwaitGone("wait for the operator to clean up after them", refs, WAIT_SECONDS))
    parts = [Remove.of(SUBSCRIPTIONS, shown.subscription)] if shown.subscription else []
    parts += [Remove.of(CSVS, csv) for csv in shown.csvs]
    steps += [Guarded(parts[0], premise) if steps else parts[0], *parts[1:]]
    if shown.csvs:
        refs = [CSVS.ref_to(csv) for csv in shown.csvs]
        steps.append(AwaitGone("wait for OLM to clean up after the CSV", refs, WAIT_SECONDS))
    crds = [api.crd for api in shown.removable if isinstance(api.crd, dict)]
    if reach == Reach.CRDS and crds:
        batch = Batch(f"delete {counted(len(crds), 'CRD')}", [Remove.of(CRDS, crd) for crd in crds])
        steps.append(Guarded(batch, premise))
    title = f"Uninstall {shown.package} from {shown.namespace}"
    return Plan(client, title, tuple(steps), (premise,))


def outdated(shown: Footprint, now: Footprint, reach: Reach) -> list[str]:
    """What makes the summary of `shown` untrue. That parts of it are gone already does not."""
    found = []
    if now.subscription and uid_of(now.subscription) != uid_of(shown.subscription):
        found.append("the Subscription was replaced")
    listed = set(map(uid_of, shown.csvs))
    found += [f"the CSV {name_of(csv)} is new" for csv in now.csvs if uid_of(csv) not in listed]
    kept = {uid_of(csv) for csv in now.other_csvs.objects} & listed
    found += ["another Subscription has taken over its CSV"] if kept else []
    if reach == Reach.OPERATOR:
        return found
    doomed = {uid_of(obj) for _, obj in shown.instances}
    going = {api.name for api in shown.removable} if reach == Reach.CRDS else set()
    for api in now.apis:
        if api.ours_unread:
            found.append(f"the instances of {api.name} are unknown: {api.ours_unread.why}")
        if api.resource:
            new = [obj for obj in api.ours if uid_of(obj) not in doomed]
            lost = [obj for obj in api.others if uid_of(obj) in doomed]
            found += [f"{api.resource.ref_to(obj)} is new" for obj in new]
            found += [f"{api.resource.ref_to(obj)} may be another operator's now" for obj in lost]
        if api.name in going and api.kept_because:
            found.append(f"{api.name} must stay: {api.kept_because}")
    return found
