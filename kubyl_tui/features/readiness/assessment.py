"""What readiness says of one operator or package, whatever the target."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, text_at
from kubyl_tui.domain.findings import Unread
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.csvs import split_name
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.packages.package import Package
from kubyl_tui.olm.status import Status


class Readiness(StrEnum):
    """Gravest first. None says "compatible", which no object on a cluster can show."""

    BLOCKED = "blocked"
    UNKNOWN = "unknown"
    NO_LIMIT = "declares no limit"
    WITHIN_LIMIT = "within its limit"
    NO_KNOWN_BLOCKER = "no known blocker"
    ON_V1 = "on OLM v1"
    NOT_INSTALLED = "not installed yet"
    NOTE = "note"
    """For a reason that decides nothing."""


RANK = {verdict: rank for rank, verdict in enumerate(Readiness)}


@dataclass(frozen=True)
class ReadinessReason:
    verdict: Readiness
    check: str
    message: str


@dataclass(frozen=True)
class Way:
    """Another version that may lead out."""

    version: str
    channel: str
    confirmed: bool
    """The data shows both an upgrade edge to it and a limit that takes the target in."""
    message: str

    def __str__(self) -> str:
        place = f"{self.version} ({self.channel})" if self.channel else self.version
        return place if self.confirmed else f"maybe {place}"


@dataclass(frozen=True)
class Assessment:
    name: str
    place: str
    """An operator's namespace, or a package's catalog."""
    version: str
    verdict: Readiness
    reasons: Sequence[ReadinessReason]
    ways: Sequence[Way] = ()
    """The best first."""
    dead_end: str | Unread = ""
    """Why a blocked one has no `ways`."""
    documents: Sequence[Json] = field(default=(), repr=False, compare=False)
    extension: bool = False
    key: str = ""
    """Tells apart two of one package in one place."""

    @property
    def way_out(self) -> str:
        if isinstance(self.dead_end, Unread):
            return "unknown"
        return str(self.ways[0]) if self.ways else "none seen" if self.dead_end else ""

    @property
    def no_way_out(self) -> str:
        if isinstance(self.dead_end, Unread):
            return f"Its catalog could not be read: {self.dead_end.why}."
        return self.dead_end

    def to_json(self, place: str = "namespace") -> Json:
        return {
            "name": self.name,
            place: self.place,
            "version": self.version or None,
            **({"kind": "ClusterExtension"} if self.extension else {}),
            "verdict": self.verdict,
            "reasons": [vars(reason) for reason in self.reasons],
            "waysOut": [vars(way) for way in self.ways],
            "noWayOut": self.no_way_out or None,
        }


def by_gravity(reasons: Iterable[ReadinessReason]) -> list[ReadinessReason]:
    return sorted(dict.fromkeys(reasons), key=lambda reason: RANK[reason.verdict])


def gravest_first(rows: list[Assessment]) -> list[Assessment]:
    return sorted(rows, key=lambda row: (RANK[row.verdict], row.name, row.place))


def tally(rows: Sequence[Assessment]) -> str:
    counts = Counter(row.verdict for row in rows)
    return ", ".join(f"{verdict}: {counts[verdict]:,}" for verdict in Readiness if counts[verdict])


def without_csv(op: Operator) -> Assessment:
    installed = text_at(op.subscription, "status", "installedCSV")
    if installed or op.status is Status.UNKNOWN:
        why = op.reason if op.status is Status.UNKNOWN else f"its CSV {installed} was not found"
        reason = ReadinessReason(Readiness.UNKNOWN, "csv", f"What it declares is not known: {why}.")
    else:
        reason = ReadinessReason(
            Readiness.NOT_INSTALLED, "csv", f"It has no CSV to judge: {op.reason}."
        )
    row = Assessment(op.package, op.namespace, split_name(installed)[1], reason.verdict, [reason])
    return replace(row, documents=[op.subscription], key=op.key)


def package_behind(cache: Cache, op: Operator) -> tuple[Package | None, str | Unread]:
    """With None comes the reason."""
    if not op.subscription:
        return None, "It has no Subscription, so no catalog upgrades it."
    packages = Packages.of(cache)
    if packages.why_unknown:
        return None, Unread(packages.why_unknown)
    home, catalog = catalog_of(op.subscription)
    found = packages.find(home, catalog, op.package)
    return found, "" if found else f"The catalog {home}/{catalog} does not show this package."
