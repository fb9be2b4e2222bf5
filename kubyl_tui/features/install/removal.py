"""The plan that uninstalls an operator: instances, Subscription, CSVs and CRDs, in that order."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial

from kubyl_kube.changes import AwaitGone, Batch, Ensure, Plan, Precondition, Progress, Seen, Step
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, NotFound
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import (
    Json,
    Resource,
    dig,
    group_kind,
    is_deleting,
    key_of,
    name_of,
    namespace_of,
    owners_of,
    qualified,
    text_at,
    uid_of,
)
from kubyl_kube.source import Source
from kubyl_kube.steps import Around, RequestStep
from kubyl_tui.domain.census import some_of
from kubyl_tui.domain.deletion import Account, account_for
from kubyl_tui.features.install.footprint import Footprint, read_footprint
from kubyl_tui.features.install.surroundings import read_unused
from kubyl_tui.olm import claims, csvs, plans
from kubyl_tui.olm.csvs import COPIED_FROM, package_of
from kubyl_tui.olm.kinds import CSVS, OPERATOR_GROUPS, SUBSCRIPTIONS, made_by_olm
from widgets.words import counted

WAIT_SECONDS = 120


@dataclass(frozen=True)
class Remove(RequestStep):
    """Deletes that very object, however it has been edited since it was shown."""

    target: Seen

    @classmethod
    def of(cls, resource: Resource, obj: Json) -> "Remove":
        return cls(Seen.of(resource, obj))

    def __str__(self) -> str:
        return f"delete {self.target.ref}"

    @property
    def targets(self) -> Sequence[Seen]:
        return (self.target,)

    async def send(self, client: Client, dry: bool) -> None:
        with suppress(NotFound):
            await client.delete(self.target.ref, uid=self.target.uid, dry_run=dry)

    async def is_done(self, client: Client) -> bool:
        now = await client.find(self.target.ref)
        return now is None or uid_of(now) != self.target.uid or is_deleting(now)


@dataclass(frozen=True)
class Guarded(Around):
    """A step whose precondition is checked just before it runs, a second attempt included."""

    precondition: Precondition

    async def rehearse(self, client: Client) -> bool:
        return await self.step.rehearse(client)

    async def run(self, client: Client, progress: Progress) -> None:
        await self.precondition.check(client)
        await self.step.run(client, progress)

    def again(self) -> Step:
        return replace(self, step=self.step.again())


class Reach(IntEnum):
    """Each includes the one before."""

    OPERATOR = 0
    INSTANCES = 1
    CRDS = 2


def refusal(footprint: Footprint, reach: Reach) -> str:
    """Why the uninstall cannot reach that far; empty if it can."""
    if not (footprint.subscription or footprint.csvs):
        return f"{footprint.package} is no longer installed in {footprint.namespace}."
    if reach >= Reach.INSTANCES and (unread := footprint.instances_unread):
        return f"Which instances are this operator's is unknown: {unread.why}."
    return ""


def _parted(footprint: Footprint, reach: Reach) -> tuple[list[Json], list[Json]]:
    """What the uninstall deletes, and the CRDs and instances that are to stay."""
    deleted = [obj for obj in (footprint.subscription, *footprint.csvs) if obj]
    staying = list[Json]()
    for api in footprint.apis:
        (deleted if reach >= Reach.INSTANCES else staying).extend(api.ours)
        staying += api.others
        if isinstance(api.crd, dict):
            (deleted if reach == Reach.CRDS and not api.kept_because else staying).append(api.crd)
    return deleted, staying


def going_with(footprint: Footprint, reach: Reach, account: Account) -> list[Json]:
    return [*_parted(footprint, reach)[0], *(loss.obj for loss in account.losses)]


async def account_of(
    source: Source, footprint: Footprint, reach: Reach, unused: Sequence[Json] = ()
) -> Account:
    """What the uninstall takes with it. `unused` are an OperatorGroup and Namespace to go too."""
    deleted, staying = _parted(footprint, reach)
    return await account_for(source, [*deleted, *unused], staying=staying, foreseen=made_by_olm)


def broken_promise(account: Account, footprint: Footprint, reach: Reach) -> str:
    """Why what this choice keeps cannot be kept; empty if it can."""
    lost = [loss for loss in account.not_staying if not loss.under_way]
    if not lost:
        return ""
    ours = {uid_of(obj) for _, obj in footprint.instances}
    choosable = reach == Reach.OPERATOR and all(uid_of(loss.obj) in ours for loss in lost)
    other_way = ", or uninstall the operator with its instances" if choosable else ""
    named = some_of([f"{loss.identity} ({loss.why})" for loss in lost], 3)
    return (
        f"This choice keeps {named}, but Kubernetes would delete"
        f" {'them' if lost[1:] else 'that ' + group_kind(lost[0].obj)[1]} all the same."
        f" Remove the ownerReference first{other_way}."
    )


def removal_plan(client: Client, shown: Footprint, reach: Reach, account: Account) -> Plan:
    if why := refusal(shown, reach) or broken_promise(account, shown, reach):
        raise KubeError(why)

    async def objections() -> list[str]:
        subscription = name_of(shown.subscription)
        now = await read_footprint(
            client, shown.package, shown.namespace, subscription, shown.described
        )
        return outdated(shown, now, reach) or (await account_of(client, now, reach)).beyond(account)

    precondition, steps = Precondition(objections), list[Step]()
    if reach >= Reach.INSTANCES and shown.instances:
        removals = [Remove.of(resource, obj) for resource, obj in shown.instances]
        refs = [removal.target.ref for removal in removals]
        steps.append(Batch(f"delete {counted(len(refs), 'instance')}", removals))
        steps.append(AwaitGone("wait for the operator to clean up after them", refs, WAIT_SECONDS))
    parts = [Remove.of(SUBSCRIPTIONS, shown.subscription)] if shown.subscription else []
    parts += [Remove.of(CSVS, csv) for csv in shown.csvs]
    steps += [Guarded(parts[0], precondition) if steps else parts[0], *parts[1:]]
    if shown.csvs:
        refs = [CSVS.ref_to(csv) for csv in shown.csvs]
        steps.append(AwaitGone("wait for OLM to clean up after the CSV", refs, WAIT_SECONDS))
    if shown.subscription:
        late = Precondition(partial(_late_csvs, client, shown))
        steps.append(Ensure("check that OLM made no new CSV meanwhile", late))
    crds = [api.crd for api in shown.removable if isinstance(api.crd, dict)]
    if reach == Reach.CRDS and crds:
        batch = Batch(f"delete {counted(len(crds), 'CRD')}", [Remove.of(CRDS, crd) for crd in crds])
        steps.append(Guarded(batch, precondition))
    title = f"Uninstall {shown.package} from {shown.namespace}"
    return Plan(client, title, tuple(steps), (precondition,))


def with_unused(plan: Plan, namespace: str, unused: Sequence[Json], going: list[Json]) -> Plan:
    """Goes on to delete `unused`, and checks just before each that nothing has come to need it."""

    async def objections(among: Sequence[Json]) -> list[str]:
        now = await read_unused(plan.client, namespace, going)
        free = set(map(uid_of, now.objects))
        doubted = [_resource_of(obj).ref_to(obj) for obj in among if uid_of(obj) not in free]
        return [now.kept or f"{ref} has changed" for ref in doubted if await plan.client.find(ref)]

    steps = (
        Guarded(Remove.of(_resource_of(obj), obj), Precondition(partial(objections, [obj])))
        for obj in unused
    )
    relies_on = (*plan.relies_on, Precondition(partial(objections, unused)))
    return replace(plan, steps=(*plan.steps, *steps), relies_on=relies_on)


def _resource_of(obj: Json) -> Resource:
    return OPERATOR_GROUPS if namespace_of(obj) else NAMESPACES


async def _late_csvs(client: Client, shown: Footprint) -> list[str]:
    """A plan that was running as the Subscription went can still have created its CSV."""
    before = set(map(uid_of, [*shown.csvs, *shown.other_csvs.objects]))
    return [
        f"OLM has just created the CSV {name_of(csv)}, so uninstall {shown.package} again"
        for csv in await client.list_all(CSVS, shown.namespace, labels=f"!{COPIED_FROM}")
        if uid_of(csv) not in before and package_of(csv) == shown.package
    ]


def outdated(shown: Footprint, now: Footprint, reach: Reach) -> list[str]:
    """What makes the summary of `shown` untrue. Objects that are already gone do not count."""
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


def warnings(footprint: Footprint, reach: Reach) -> Iterator[str]:
    yield from _dependents(footprint)
    yield from _comebacks(footprint)
    guarded = sum(bool(dig(obj, "metadata", "finalizers")) for _, obj in footprint.instances)
    have = f"{counted(guarded, 'instance')} {'has' if guarded == 1 else 'have'} finalizers"
    running = any(map(csvs.is_running, footprint.csvs))
    if guarded and reach == Reach.OPERATOR:
        yield f"{have}. Without the operator, deleting one, or its namespace, will hang."
    elif guarded and not running:
        yield f"{have}, and the operator is not running to finish them."


def _dependents(footprint: Footprint) -> Iterator[str]:
    owned, package = claims.owned_crds(footprint.csvs), footprint.package
    for csv in footprint.other_csvs.objects if footprint.csvs else ():
        needs = claims.requires_package(csv, package) or claims.needed_by(csv, package, owned)
        if needs and not claims.is_leaving(csv):
            who = qualified(*key_of(csv))
            if namespace_of(csv) == footprint.namespace:
                yield f"{who} requires this operator, so OLM will try to install it again."
            elif footprint.may_watch(namespace_of(csv)):
                yield f"{who} requires this operator's APIs, and may stop working."
    if footprint.csvs and (unread := footprint.other_csvs.unread):
        yield f"Whether operators in other namespaces require it is unknown: {unread.why}."


def _comebacks(footprint: Footprint) -> Iterator[str]:
    namespace, package = footprint.namespace, footprint.package
    for other in footprint.other_subscriptions.objects:
        if (namespace_of(other), text_at(other, "spec", "name")) == (namespace, package):
            yield f"Subscription {name_of(other)} stays, so OLM will keep {package} installed."
    ours = {uid_of(footprint.subscription)}
    for plan in footprint.plans.objects:
        lasts = {text_at(owner, "uid") for owner in owners_of(plan)} != ours
        if lasts and namespace_of(plan) == namespace and not plans.is_finished(plan):
            for move in (move for move in plans.moves(plan) if move.package == package):
                yield (
                    f"Plan {name_of(plan)} stays, and lists {package} {move.version}. If it runs,"
                    " the operator comes back without a Subscription."
                )
