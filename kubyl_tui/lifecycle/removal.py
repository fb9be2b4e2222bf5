"""The plan that uninstalls an operator: instances, Subscription, CSVs and CRDs, in that order."""

from enum import IntEnum
from functools import partial

from kubyl_kube.changes import AwaitGone, Batch, Ensure, Plan, Premise, Step
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, group_kind, name_of, uid_of
from kubyl_kube.source import Source
from kubyl_tui.domain.census import some_of
from kubyl_tui.domain.deletion import Account, account_for
from kubyl_tui.lifecycle.footprint import Footprint, read_footprint
from kubyl_tui.lifecycle.removal_steps import Guarded, Remove
from kubyl_tui.operators.bookkeeping import made_by_olm
from kubyl_tui.operators.csvs import COPIED_FROM, package_of
from kubyl_tui.operators.kinds import CSVS, SUBSCRIPTIONS
from widgets.counts import counted

WAIT_SECONDS = 120


class Reach(IntEnum):
    """Each includes the one before."""

    OPERATOR = 0
    INSTANCES = 1
    CRDS = 2


def refusal(footprint: Footprint, reach: Reach) -> str:
    """Why it cannot reach that far; empty if it can."""
    if not (footprint.subscription or footprint.csvs):
        return f"{footprint.package} is no longer installed in {footprint.namespace}."
    if reach >= Reach.INSTANCES and (unread := footprint.instances_unread):
        return f"Which instances are this operator's is unknown: {unread.why}."
    return ""


async def account_of(source: Source, footprint: Footprint, reach: Reach) -> Account:
    """What the uninstall takes with it, held against the CRDs and instances that are to stay."""
    deleted = [obj for obj in (footprint.subscription, *footprint.csvs) if obj]
    staying = list[Json]()
    for api in footprint.apis:
        (deleted if reach >= Reach.INSTANCES else staying).extend(api.ours)
        staying += api.others
        if isinstance(api.crd, dict):
            (deleted if reach == Reach.CRDS and not api.kept_because else staying).append(api.crd)
    return await account_for(source, deleted, staying=staying, foreseen=made_by_olm)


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
    if shown.subscription:
        late = Premise(partial(_late_csvs, client, shown))
        steps.append(Ensure("check that OLM made no new CSV meanwhile", late))
    crds = [api.crd for api in shown.removable if isinstance(api.crd, dict)]
    if reach == Reach.CRDS and crds:
        batch = Batch(f"delete {counted(len(crds), 'CRD')}", [Remove.of(CRDS, crd) for crd in crds])
        steps.append(Guarded(batch, premise))
    title = f"Uninstall {shown.package} from {shown.namespace}"
    return Plan(client, title, tuple(steps), (premise,))


async def _late_csvs(client: Client, shown: Footprint) -> list[str]:
    """A plan that was running as the Subscription went can still have created its CSV."""
    before = set(map(uid_of, [*shown.csvs, *shown.other_csvs.objects]))
    return [
        f"OLM has just created the CSV {name_of(csv)}, so uninstall {shown.package} again"
        for csv in await client.list_all(CSVS, shown.namespace, labels=f"!{COPIED_FROM}")
        if uid_of(csv) not in before and package_of(csv) == shown.package
    ]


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
