"""Packages by cluster. A cluster that could not be read never counts as lacking a package."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from kubyl_kube.objects import Json, key_of
from kubyl_tui.domain.versions import order
from kubyl_tui.features.review.verdicts import NO_VERDICT, PlanVerdict
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.status import URGENCY, Status

PlannedMoves = tuple[tuple[str, str], ...]
"""Each package that a plan moves, with its versions."""
_WAITING = (Status.APPROVAL_REQUIRED, Status.UPGRADE_AVAILABLE)
_WORDS = {
    Status.FAILED: "failed",
    Status.BLOCKED: "blocked",
    Status.APPROVAL_REQUIRED: "to approve",
    Status.UPGRADE_AVAILABLE: "to approve",
    Status.INSTALLING: "installing",
    Status.DELETING: "deleting",
    Status.UNKNOWN: "unknown",
}


class ClusterReach(StrEnum):
    READ = "read"
    PARTLY_READ = "partly read"
    LOADING = "loading"
    UNREACHABLE = "unreachable"
    SIGNED_OUT = "signed out"
    FORBIDDEN = "forbidden"
    UNREADABLE = "unreadable"

    @property
    def is_fault(self) -> bool:
        return self not in (ClusterReach.READ, ClusterReach.LOADING)

    @property
    def shows_installs(self) -> bool:
        """What was read before an outage is left out, as it may no longer be true."""
        return self in (ClusterReach.READ, ClusterReach.PARTLY_READ)


@dataclass(frozen=True)
class FleetInstall:
    """An operator or an extension on one cluster."""

    package: str
    namespace: str
    version: str
    target: str
    status: Status
    reason: str
    trouble: str = ""
    """What a person has to see to, in a word or two."""
    documents: Sequence[Json] = field(default=(), repr=False, compare=False)
    tab: str = "operators"
    operator: Operator | None = field(default=None, repr=False, compare=False)
    verdict: PlanVerdict = NO_VERDICT
    """On its waiting plan. Only the app fills it in."""

    @property
    def plan(self) -> Json:
        return self.operator.plan if self.operator else {}

    @property
    def cell(self) -> str:
        verdict = f": {self.verdict.text}" if self.verdict.review else ""
        return f"{self.version} {self.word}{verdict}".strip()

    @property
    def versions(self) -> str:
        return f"{self.version} → {self.target}".strip() if self.target else self.version

    @property
    def word(self) -> str:
        """Empty when all is well."""
        if self.trouble and self.status in (Status.BLOCKED, Status.INSTALLING, Status.SUCCEEDED):
            return self.trouble.lower()
        return _WORDS.get(self.status, "")


@dataclass(frozen=True)
class Cluster:
    """It lasts until that cluster changes, so what is derived here is not made for each redraw."""

    name: str
    state: ClusterReach
    why: str = ""
    installs: Sequence[FleetInstall] = ()
    prod: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} (PROD)" if self.prod else self.name

    @cached_property
    def by_package(self) -> Mapping[str, Sequence[FleetInstall]]:
        found: dict[str, list[FleetInstall]] = {}
        for install in self.installs:
            found.setdefault(install.package, []).append(install)
        return found

    @cached_property
    def cells(self) -> Mapping[str, str]:
        """By package. The version that runs leads, so that a narrow column still shows it."""
        return {
            name: ", ".join(dict.fromkeys(each.cell for each in has))
            for name, has in self.by_package.items()
        }

    @cached_property
    def troubles(self) -> Counter[str]:
        return Counter(install.word for install in self.installs if install.trouble)


@dataclass(frozen=True)
class FleetPackage:
    name: str
    clusters: Sequence[Cluster] = field(repr=False)

    @cached_property
    def installs(self) -> list[FleetInstall]:
        return [install for cluster in self.clusters for install in self.on(cluster)]

    @cached_property
    def versions(self) -> list[str]:
        """Those that run, newest first."""
        found = {install.version for install in self.installs}
        return sorted(found - {""}, key=lambda text: (order(text), text), reverse=True)

    @cached_property
    def drift(self) -> bool | None:
        """None when the clusters that could be read agree, but others might not."""
        if len(self.versions) > 1:
            return True
        unknown = any(cluster.state is not ClusterReach.READ for cluster in self.clusters) or any(
            each.status is Status.UNKNOWN and not each.version for each in self.installs
        )
        return None if unknown else False

    @cached_property
    def failed(self) -> bool:
        return any(each.status is Status.FAILED for each in self.installs)

    def on(self, cluster: Cluster) -> Sequence[FleetInstall]:
        return cluster.by_package.get(self.name, ())

    def is_behind(self, install: FleetInstall) -> bool:
        return install.version in self.versions[1:]


@dataclass(frozen=True)
class InboxItem:
    """An entry of the inbox: about an install or, with none, about the cluster itself."""

    cluster: Cluster
    install: FleetInstall | None = None
    places: Sequence[tuple[Cluster, FleetInstall]] = ()
    """For an upgrade that waits: all its installs, on every cluster that has the same one."""

    @property
    def clusters(self) -> list[Cluster]:
        return list({each.name: each for each, _ in self.places}.values()) or [self.cluster]

    @property
    def installs(self) -> list[FleetInstall]:
        return [each for _, each in self.places] or list(filter(None, [self.install]))

    @property
    def upgrade(self) -> PlannedMoves:
        return _upgrade(install for _, install in self.places)

    @property
    def verdicts(self) -> list[tuple[str, PlanVerdict]]:
        """One for each plan, with its cluster's name."""
        each = {(at.name, key_of(install.plan)): install.verdict for at, install in self.places}
        return [(name, verdict) for (name, _), verdict in each.items()]

    @property
    def trouble(self) -> str:
        return self.install.trouble if self.install else self.cluster.state.capitalize()

    @property
    def reason(self) -> str:
        return self.install.reason if self.install else self.cluster.why

    @property
    def urgency(self) -> int:
        if self.places:
            return URGENCY[Status.UPGRADE_AVAILABLE]
        return URGENCY[self.install.status] if self.install else -1


def packages(clusters: Sequence[Cluster]) -> list[FleetPackage]:
    """Those that have failed or drift come first."""
    names = {name for cluster in clusters for name in cluster.by_package}
    rows = [FleetPackage(name, clusters) for name in names]
    return sorted(rows, key=lambda row: (not row.failed, not row.drift, row.name))


def inbox(clusters: Sequence[Cluster]) -> list[InboxItem]:
    """Most urgent first. A cluster that cannot be read is in it, as it may hide anything."""
    items = [InboxItem(cluster) for cluster in clusters if cluster.state.is_fault]
    upgrades: dict[PlannedMoves, list[tuple[Cluster, FleetInstall]]] = {}
    for cluster in clusters:
        by_plan: dict[object, list[FleetInstall]] = {}
        for install in cluster.installs:
            if install.verdict.text:
                by_plan.setdefault(key_of(install.plan), []).append(install)
            if install.trouble and not (install.verdict.text and install.status in _WAITING):
                items.append(InboxItem(cluster, install))
        for moved in by_plan.values():
            upgrades.setdefault(_upgrade(moved), []).extend((cluster, each) for each in moved)
    items += [InboxItem(*places[0], places) for places in upgrades.values()]
    return sorted(items, key=lambda item: item.urgency)


def _upgrade(installs: Iterable[FleetInstall]) -> PlannedMoves:
    return tuple(sorted({(each.package, each.versions) for each in installs}))
