"""What the doctor has read. The checks ask for more, and are run again once that has come."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from kubyl_kube.feed import Query
from kubyl_kube.kinds import CRDS, EVENTS, NAMESPACES, PODS
from kubyl_kube.objects import (
    Json,
    Ref,
    Resource,
    annotations_of,
    condition,
    dig,
    key_of,
    name_of,
    namespace_of,
    parse_time,
    text_at,
)
from kubyl_tui.features.doctor.stored_versions import Migration
from kubyl_tui.olm import csv_history, csvs, kinds, queries
from kubyl_tui.olm.claims import owned_crds
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.olm.plans import steps_of
from kubyl_tui.olm.status import plan_name
from kubyl_tui.olm.v1 import kinds as v1
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.kinds import EXTENSIONS
from kubyl_tui.shell.subjects import age

JOBS = Resource("batch", "v1", "jobs", "Job")
UNPACK_LABEL = "operatorframework.io/bundle-unpack-ref"
CATALOG_LABEL = "olm.catalogSource"
OLM_V0 = (
    queries.CSVS,
    queries.SUBSCRIPTIONS,
    queries.INSTALL_PLANS,
    queries.OPERATOR_GROUPS,
    queries.CATALOG_SOURCES,
)
OLM_V1 = (v1.EXTENSIONS, v1.CATALOGS)
ALWAYS = (*OLM_V0, *OLM_V1)
UNPACK_JOBS = Query(JOBS, labels=UNPACK_LABEL)
UNPACK_PODS = Query(PODS, labels=UNPACK_LABEL)
CATALOG_PODS = Query(PODS, labels=CATALOG_LABEL)
POD_WARNINGS = Query(EVENTS, fields="type=Warning,involvedObject.kind=Pod")
JOB_WARNINGS = Query(EVENTS, fields="type=Warning,involvedObject.kind=Job")
CONDITIONS = Query(kinds.OPERATOR_CONDITIONS)
PACKAGES = Query(kinds.PACKAGE_MANIFESTS)
TERMINATING_NAMESPACES = Query(NAMESPACES, fields="status.phase=Terminating")
CRD_NAMES = Query(CRDS, metadata_only=True)
"""A CRD is then read whole if a failed plan names it, or a removed operator left it."""
ON_DEMAND = (
    UNPACK_JOBS,
    UNPACK_PODS,
    CATALOG_PODS,
    POD_WARNINGS,
    CONDITIONS,
    PACKAGES,
    TERMINATING_NAMESPACES,
    CRD_NAMES,
)
IN_THE_WAY = "In the way now: "
SETTLING_SECONDS = 120
"""OLM passes through many states that look wrong. None of them lasts this long."""
PATIENCE_SECONDS = 600
"""Longer than OLM's own limits for unpacking a bundle and starting a pod."""


@dataclass(frozen=True)
class Rerun:
    """Asks how a plan would fare if OLM ran it again. The answer is a `Forecast`."""

    namespace: str
    name: str
    plan: Json = field(compare=False, repr=False)
    resource = INSTALL_PLANS


@dataclass(frozen=True)
class CachedCatalog:
    """Asks for a CatalogSource's content, if this machine has it. The answer is a `Content`."""

    namespace: str
    name: str
    obj: Json = field(compare=False, repr=False)
    resource = kinds.CATALOG_SOURCES


Question = Query | Ref | Rerun | CachedCatalog


@dataclass(frozen=True)
class Answer:
    objects: list[Json] = field(default_factory=list)
    complete: bool = False
    """What is not among `objects` does not exist."""
    refusal: str = ""
    """Why the read failed. An object that a dump lacks is not a refusal."""
    unsaved: bool = False
    """The dump holds nothing at all of this kind."""
    _indexes: dict[object, dict[str, list[Json]]] = field(
        default_factory=dict, init=False, repr=False
    )

    def by(self, key: Callable[[Json], str]) -> Mapping[str, list[Json]]:
        """Many operators can share one answer, so it is indexed once for each `key`."""
        if key not in self._indexes:
            index = self._indexes[key] = {}
            for obj in self.objects:
                index.setdefault(key(obj), []).append(obj)
        return self._indexes[key]

    @property
    def one(self) -> Json:
        return self.objects[0] if self.objects else {}


@dataclass(frozen=True)
class Content(Answer):
    catalog: Catalog | None = None


@dataclass(frozen=True)
class Forecast(Answer):
    """The forecast holds once `objects`, which cannot be updated in place, have been deleted."""

    blockers: Sequence[str] = ()
    foreign: bool = False
    """An object that cannot be updated in place belongs to someone else."""
    unchecked: Sequence[str] = ()
    migrations: Sequence[Migration] = ()
    """What would remove its blockers about stored versions."""

    @property
    def passes(self) -> bool:
        return self.complete and not self.blockers

    @property
    def in_the_way(self) -> list[str]:
        lines = [f"{IN_THE_WAY}{text}" for text in self.blockers]
        lines = lines or [f"Not rehearsed: {text}" for text in self.unchecked]
        more = [f"The review finds {len(lines) - 5:,} more"] if lines[5:] else []
        if self.passes:
            return [f"The rest of the plan passes its rehearsal{'' if self.objects else ' now'}"]
        return lines[:5] + more


@dataclass
class ClusterState:
    namespace: str
    """What was asked about; empty for the whole cluster."""
    now: datetime | None
    """None for a dump that gives no clue."""
    live: bool
    operators: list[Operator]
    listed: Mapping[Query, Answer]
    """The kinds that are always read."""
    is_complete: Callable[[Query, str], bool]
    """Whether one of those lists holds all of a namespace."""
    skipped: Sequence[str] = ()
    """A dump's files that could not be parsed."""
    answers: dict[Question, Answer] = field(default_factory=dict)
    unanswered: set[Question] = field(default_factory=set)
    guesses: dict[str, list[str]] = field(default_factory=dict)
    """Packages that are spelt like a missing one."""
    optional: set[Question] = field(default_factory=set)
    """Asked in case, and beyond the rights of many users. A refusal is then only a note."""
    _held: dict[tuple[Query, str], Answer] = field(default_factory=dict)

    def ask(self, question: Question) -> Answer:
        if question not in self.answers:
            self.unanswered.add(question)
        return self.answers.get(question, Answer())

    def ask_if_allowed(self, question: Question) -> Answer:
        """For one namespace, or from a dump, a refusal does not count as a finding."""
        if self.namespace or not self.live:
            self.optional.add(question)
        return self.ask(question)

    def forecast(self, plan: Json) -> Forecast:
        found = self.ask(Rerun(*key_of(plan), plan)) if steps_of(plan) else None
        return found if isinstance(found, Forecast) else Forecast()

    def cached_catalog(self, catalog_source: Json) -> Catalog | None:
        found = self.ask(CachedCatalog(*key_of(catalog_source), catalog_source))
        return found.catalog if isinstance(found, Content) else None

    def within(self, query: Query, namespace: str) -> Answer:
        if (query, namespace) not in self._held:
            found = self.listed[query].by(namespace_of).get(namespace, [])
            complete = self.is_complete(query, namespace)
            self._held[query, namespace] = replace(
                self.listed[query], objects=found, complete=complete
            )
        return self._held[query, namespace]

    @cached_property
    def extensions(self) -> list[Extension]:
        found = map(Extension, self.listed[EXTENSIONS].objects)
        return [each for each in found if self.namespace in ("", each.namespace)]

    @cached_property
    def namespaces(self) -> list["NamespaceState"]:
        grouped: dict[str, list[Operator]] = {}
        for op in self.operators:
            grouped.setdefault(op.namespace, []).append(op)
        return [
            NamespaceState(self, namespace, grouped[namespace]) for namespace in sorted(grouped)
        ]

    @cached_property
    def crd_owners(self) -> dict[str, list[Operator]]:
        owners: dict[str, list[Operator]] = {}
        for op in self.operators:
            for name in owned_crds([op.csv, op.newest_csv]):
                owners.setdefault(name, []).append(op)
        return owners

    def older_than(self, timestamp: object, seconds: int) -> bool:
        moment = parse_time(timestamp)
        return bool(self.now and moment and (self.now - moment).total_seconds() > seconds)

    def lasting(self, timestamp: object) -> str:
        """Such as " for 5m"; empty if that cannot be told."""
        moment = parse_time(timestamp)
        return f" for {age(moment, self.now)}" if self.now and moment and moment < self.now else ""


@dataclass
class NamespaceState:
    """One namespace, which OLM resolves as a unit."""

    cluster: ClusterState
    namespace: str
    operators: list[Operator]

    def held(self, query: Query) -> Answer:
        return self.cluster.within(query, self.namespace)

    @cached_property
    def subscribed(self) -> dict[str, Operator]:
        """By the Subscription's name."""
        return {name_of(op.subscription): op for op in self.operators if op.subscription}

    @cached_property
    def unsubscribed(self) -> dict[str, Operator]:
        """CSVs that no Subscription accounts for, by package."""
        return {op.package: op for op in self.operators if not op.subscription}

    @cached_property
    def manual(self) -> list[Operator]:
        """Any one of these makes every plan of the namespace wait for approval."""
        return list(filter(is_manual, self.subscribed.values()))

    @cached_property
    def plans(self) -> dict[str, Json]:
        return {name_of(plan): plan for plan in self.held(queries.INSTALL_PLANS).objects}

    def plan_of(self, op: Operator) -> Json:
        """The operator's latest plan, even if that is complete."""
        return op.plan or self.plans.get(plan_name(op.subscription), {})

    @cached_property
    def required_ranges(self) -> dict[str, list[tuple[str, str]]]:
        """By package: each installed operator that needs it, and in which versions."""
        found: dict[str, list[tuple[str, str]]] = {}
        for op in self.operators:
            for entry in csvs.parse_properties(annotations_of(op.csv).get(csvs.PROPERTIES)):
                if entry.get("type") == "olm.package.required":
                    needs = found.setdefault(text_at(entry, "value", "packageName"), [])
                    if (need := (op.package, text_at(entry, "value", "versionRange"))) not in needs:
                        needs.append(need)
        return found

    @cached_property
    def _lineages(self) -> csvs.Lineages:
        return csvs.Lineages(self.held(queries.CSVS).objects)

    def csvs_of(self, op: Operator) -> list[Json]:
        """Oldest first. A Subscription that lost its CSV has lost sight of the older ones too."""
        owner = op if op.newest_csv else self.unsubscribed.get(op.package, op)
        return self._lineages.through(name_of(owner.newest_csv))


def is_manual(op: Operator) -> bool:
    return op.approval == "Manual"


def wanted_csv(op: Operator) -> str:
    return text_at(op.subscription, "status", "currentCSV")


def is_settled(op: Operator) -> bool:
    """The operator's newest CSV has succeeded, and is the one that its Subscription wants."""
    arrived = wanted_csv(op) in ("", name_of(op.newest_csv))
    return arrived and csvs.phase_of(op.newest_csv) == "Succeeded"


def is_half_upgraded(op: Operator) -> bool:
    return op.csv is not op.newest_csv and bool(op.csv)


def heading(op: Operator) -> str:
    """The operator's name, with its version or its move."""
    versions = " → ".join(dict.fromkeys(filter(None, (op.version, op.target))))
    return f"{op.package} {versions}".strip()


def unavailability(api_service: Json) -> str:
    said = condition(api_service, "Available")
    why = f"{text_at(said, 'reason')}: {text_at(said, 'message')}"
    return f"APIService {name_of(api_service)}: {why}" if said.get("status") == "False" else ""


def csv_state(cluster: ClusterState, csv: Json) -> str:
    status, setback = dig(csv, "status"), csv_history.setback(csv)
    if setback and setback.reason not in csv_history.RESTING:
        # Its phase and its timestamps change every second, and would change the answer with them.
        return f"CSV {name_of(csv)} keeps failing ({setback.reason}): {setback.message}"
    reason, message = text_at(status, "reason"), text_at(status, "message")
    state = f"{csvs.phase_of(csv) or 'without a phase'}{f' ({reason})' if reason else ''}"
    since = cluster.lasting(dig(status, "lastTransitionTime"))
    return f"CSV {name_of(csv)} is {state}{since}{f': {message}' if message else ''}" if csv else ""
