"""Joins Subscriptions, CSVs and InstallPlans into operators."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from operator import attrgetter

from kubyl_kube.cache import Cache
from kubyl_kube.feed import Feed
from kubyl_kube.objects import Json, created_at, key_of, name_of, namespace_of, text_at
from kubyl_tui.olm import csvs, plans, queries
from kubyl_tui.olm.queries import by_namespace
from kubyl_tui.olm.status import Evidence, Status, judge, plan_name

_Planned = dict[tuple[str, str, str], str]
"""The version that a plan brings, by its namespace and name and the CSV's name."""


@dataclass(frozen=True)
class Inventory:
    subscriptions: list[Json]
    csvs: list[Json]
    plans: list[Json]
    groups: int | None = None
    """How many OperatorGroups their namespace has; None if that is not known."""
    unread: str = ""
    """Why Subscriptions or CSVs are missing. No status can be trusted then."""


@dataclass(frozen=True)
class Operator:
    package: str
    namespace: str
    display_name: str
    version: str
    """That of the CSV in charge, which during an upgrade is the old one."""
    target: str
    status: Status
    reason: str
    created: datetime | None
    subscription: Json = field(repr=False)
    csv: Json = field(repr=False)
    newest_csv: Json = field(repr=False)
    plan: Json = field(repr=False)
    copied_from: str = ""
    """Where the operator really runs, if all that can be seen of it is OLM's copy of its CSV."""
    superseded: Json = field(default_factory=dict, repr=False)
    """The superseded plan that the Subscription still waits for."""
    basis: object = field(default=None, repr=False, compare=False)
    """All that `join` made it from."""

    # An unchanged operator is kept from one join to the next, and these with it.
    @cached_property
    def name(self) -> str:
        return name_of(self.subscription or self.newest_csv)

    @cached_property
    def key(self) -> str:
        return f"{'sub' if self.subscription else 'csv'}:{self.namespace}/{self.name}"

    @cached_property
    def order(self) -> str:
        return f"{self.display_name.lower()}\0{self.namespace}\0{self.key}"

    @cached_property
    def offer(self) -> tuple[str, ...]:
        from kubyl_tui.olm.catalogs import offer_of  # `get operators` never needs it.

        return offer_of(self.subscription)

    @cached_property
    def approval(self) -> str:
        return requested_approval(self.subscription)


def requested_approval(subscription: Json) -> str:
    manual = text_at(subscription, "spec", "installPlanApproval") == "Manual"
    return "Manual" if manual else "Automatic"


def join(inventory: Inventory, earlier: Iterable[Operator] = ()) -> list[Operator]:
    """An operator of `earlier` is kept if all that it was made from is the same."""
    subscriptions, found = by_namespace(inventory.subscriptions), by_namespace(inventory.csvs)
    all_plans = by_namespace(inventory.plans)
    # One plan can move a whole namespace, so each is read once and not once for each operator.
    planned = {
        (*key_of(plan), move.csv): move.version
        for plan in inventory.plans
        if csvs.phase_of(plan) != "Complete"
        for move in plans.moves(plan)
    }
    known = {id(op.subscription): op for op in earlier}

    def operator(evidence: Evidence) -> Operator:
        old, basis = known.get(id(evidence.subscription)), (evidence, inventory.unread, planned)
        return old if old and old.basis == basis else _operator(*basis)

    operators = [
        operator(evidence)
        for namespace in subscriptions.keys() | found.keys()
        for evidence in _gather(
            subscriptions[namespace],
            csvs.Lineages(found[namespace]),
            all_plans[namespace],
            inventory.groups,
        )
    ]
    return in_order(_with_neighbours_blocked(operators))


def _with_neighbours_blocked(operators: list[Operator]) -> Iterator[Operator]:
    """While an operator has two CSVs, OLM can resolve nothing else in its namespace."""
    stuck = {
        op.namespace: op.package
        for op in operators
        if op.status in (Status.FAILED, Status.BLOCKED) and op.csv is not op.newest_csv
    }
    for op in operators:
        if op.status == Status.SUCCEEDED and op.subscription and op.namespace in stuck:
            why = f"the upgrade of {stuck[op.namespace]}, in the same namespace, is stuck"
            reason = f"running, but upgrades are blocked: {why}"
            yield replace(op, status=Status.BLOCKED, reason=reason, basis=None)
        else:
            yield op


def in_order(operators: Iterable[Operator]) -> list[Operator]:
    return sorted(operators, key=attrgetter("order"))


def _gather(
    subscriptions: list[Json], lineages: csvs.Lineages, candidates: list[Json], groups: int | None
) -> Iterator[Evidence]:
    subscribed = [
        lineages.through(text_at(subscription, "status", "installedCSV"))
        or lineages.through(text_at(subscription, "status", "currentCSV"))
        for subscription in subscriptions
    ]
    claimed = {name_of(csv) for lineage in subscribed for csv in lineage}
    orphans = frozenset(lineages.by_name.keys() - claimed)
    latest = max(candidates, key=plans.recency, default={})
    listing: dict[str, list[Json]] = {}
    for plan in candidates:
        for name in plans.csv_names(plan):
            listing.setdefault(name, []).append(plan)
    for subscription, lineage in zip(subscriptions, subscribed, strict=True):
        wanted = text_at(subscription, "status", "currentCSV")
        plan = _plan_for(subscription, lineage, listing.get(wanted, []))
        if later := plans.superseded_by(plan, [latest]):
            yield Evidence(subscription, lineage, {}, groups, orphans, plan, name_of(later))
        else:
            yield Evidence(subscription, lineage, plan, groups, orphans)
    for name in sorted(orphans):
        if name not in claimed:
            lineage = lineages.through(name)
            claimed.update(map(name_of, lineage))
            yield Evidence({}, lineage, {}, groups, orphans)


def _plan_for(subscription: Json, lineage: list[Json], listing: list[Json]) -> Json:
    """Of the plans that list the wanted CSV. Ownership says nothing: neighbours own them too."""
    named = plan_name(subscription)
    relevant = [p for p in listing if name_of(p) == named or not plans.is_finished(p)]
    plan = max(relevant, key=plans.generation_of, default={})
    plan = plans.superseded_by(plan, listing) or plan
    arrived = text_at(subscription, "status", "currentCSV") in map(name_of, lineage)
    done = csvs.phase_of(plan) == "Complete" or plans.awaits_approval(plan)
    return {} if arrived and done else plan


def _operator(evidence: Evidence, unread: str, planned: _Planned) -> Operator:
    subscription, lineage = evidence.subscription, evidence.lineage
    running, newest = (csvs.running_in(lineage), lineage[-1]) if lineage else ({}, {})
    package = text_at(subscription, "spec", "name") or csvs.package_of(newest)
    status, reason = (Status.UNKNOWN, unread) if unread else judge(evidence)
    return Operator(
        package=package,
        namespace=namespace_of(subscription or newest),
        display_name=text_at(newest, "spec", "displayName") or package,
        version=csvs.version_of(running),
        target=_target(evidence, running, newest, planned),
        status=status,
        reason=reason,
        created=created_at(subscription or running),
        subscription=subscription,
        csv=running,
        newest_csv=newest,
        plan=evidence.plan,
        superseded=evidence.superseded,
        basis=(evidence, unread, planned),
    )


def _target(evidence: Evidence, running: Json, newest: Json, planned: _Planned) -> str:
    wanted = text_at(evidence.subscription, "status", "currentCSV")
    there = (
        text_at(evidence.subscription, "status", "installedCSV"),
        *map(name_of, evidence.lineage),
    )
    if wanted and wanted not in there:
        return planned.get((*key_of(evidence.plan), wanted)) or csvs.split_name(wanted)[1] or wanted
    return "" if newest is running else csvs.version_of(newest)


def operators(cache: Cache) -> list[Operator]:
    """Only the namespaces that have changed are joined again."""
    needed, groups = (
        (cache[queries.SUBSCRIPTIONS], cache[queries.CSVS]),
        cache[queries.OPERATOR_GROUPS],
    )
    subscriptions, csvs, plans = map(
        cache.by_namespace, (queries.SUBSCRIPTIONS, queries.CSVS, queries.INSTALL_PLANS)
    )
    counts = Counter(namespace for namespace, _ in groups.objects)
    inventories = {
        namespace: Inventory(
            subscriptions[namespace],
            csvs[namespace],
            plans[namespace],
            counts[namespace] if groups.covers(namespace) else None,
            _unread(needed, namespace),
        )
        for namespace in subscriptions.keys() | csvs.keys()
    }
    return in_order(chain.from_iterable(cache.derive(join, inventories, remake=join)))


def _unread(feeds: tuple[Feed, ...], namespace: str) -> str:
    for feed in feeds:
        if not (feed.covers(namespace) or feed.absent):
            why = "forbidden here (403)" if feed.loaded else feed.error or "still loading"
            return f"{feed.query.resource.plural} could not be read: {why}"
    return ""


def as_it_is_now(cache: Cache, op: Operator) -> Operator:
    """A screen about an operator can stay open through an upgrade. One that has gone is kept."""
    return next((each for each in operators(cache) if each.key == op.key), op)
