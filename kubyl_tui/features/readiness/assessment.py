"""What readiness says of one operator or package, whatever the target."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, text_at
from kubyl_tui.domain.findings import Finding, Level, Section, Unread, Verdict, verdict_of
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.csvs import split_name
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.packages.package import Package
from kubyl_tui.olm.status import Status
from kubyl_tui.olm.v1.eligibility import OUTCOMES


class Basis(StrEnum):
    """On what basis nothing stands in the way, weakest first. None says "compatible"."""

    NO_LIMIT = "declares no limit"
    WITHIN_LIMIT = "within its limit"
    NO_KNOWN_BLOCKER = OUTCOMES[Verdict.CLEAN]
    ON_V1 = "on OLM v1"
    NOT_INSTALLED = "not installed yet"


BLOCKED, UNKNOWN, NOTE = OUTCOMES[Verdict.BLOCKED], OUTCOMES[Verdict.UNCHECKED], "note"
RANK = {word: rank for rank, word in enumerate((BLOCKED, UNKNOWN, *Basis, NOTE))}
_WORDS = {Level.BLOCKER: BLOCKED, Level.UNCHECKED: UNKNOWN}
_FIXES = {
    (Level.BLOCKER, ""): "Upgrade the operator to a version that fits first, or uninstall it.",
    (Level.BLOCKER, "min-kube-version"): "Choose a later release for the cluster.",
    (Level.BLOCKER, "next-catalog"): (
        "Use a catalog that has the package, keep today's catalog, or uninstall the operator."
    ),
    (Level.UNCHECKED, ""): "Ask its publisher whether this version runs on that release.",
    (Level.UNCHECKED, "csv"): "Run `kubyl-tui doctor` to see what became of its CSV.",
    (Level.UNCHECKED, "extension"): "Check that its Deployments exist, and that you may list them.",
    (Level.UNCHECKED, "next-catalog"): "Make that image readable, or name a copy with --catalog.",
}


@dataclass(frozen=True, kw_only=True)
class Clearance(Finding):
    """A note that shows that the operator fits. Other notes do not affect the verdict."""

    basis: Basis


def reason(level: Level, check: str, message: str) -> Finding:
    fix = "" if level is Level.INFO else _FIXES.get((level, check), _FIXES[level, ""])
    return Finding(Section.COMPATIBILITY, level, check, "", message, fix=fix)


def cleared(basis: Basis, check: str, message: str) -> Finding:
    return Clearance(Section.COMPATIBILITY, Level.INFO, check, "", message, basis=basis)


def word_of(finding: Finding) -> str:
    return finding.basis if isinstance(finding, Clearance) else _WORDS.get(finding.level, NOTE)


def status_of(reasons: Iterable[Finding]) -> str:
    words = set(map(word_of, reasons)) - {NOTE}
    return min(words, key=RANK.__getitem__, default=Basis.NO_LIMIT)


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
    reasons: Sequence[Finding]
    ways: Sequence[Way] = ()
    """The best first."""
    dead_end: str | Unread = ""
    """Why a blocked one has no `ways`."""
    documents: Sequence[Json] = field(default=(), repr=False, compare=False)
    extension: bool = False
    key: str = ""
    """Tells apart two of one package in one place."""

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.reasons)

    @property
    def status(self) -> str:
        """The verdict in a word, with its basis if it is clean."""
        return status_of(self.reasons)

    @property
    def fixes(self) -> list[str]:
        """Of the reasons that decide its status."""
        decisive = (each for each in self.reasons if word_of(each) == self.status)
        return list(dict.fromkeys(each.fix for each in decisive if each.fix))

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
            "verdict": self.status,
            "reasons": [
                {
                    "verdict": word_of(each),
                    "check": each.check,
                    "message": each.message,
                    "fix": each.fix or None,
                }
                for each in self.reasons
            ],
            "waysOut": [vars(way) for way in self.ways],
            "noWayOut": self.no_way_out or None,
        }


def by_gravity(reasons: Iterable[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(reasons), key=lambda each: RANK[word_of(each)])


def gravest_first(rows: list[Assessment]) -> list[Assessment]:
    return sorted(rows, key=lambda row: (RANK[row.status], row.name, row.place))


def tally(rows: Sequence[Assessment]) -> str:
    counts = Counter(row.status for row in rows)
    return ", ".join(f"{word}: {counts[word]:,}" for word in RANK if counts[word])


def without_csv(op: Operator) -> Assessment:
    installed = text_at(op.subscription, "status", "installedCSV")
    if installed or op.status is Status.UNKNOWN:
        why = op.reason if op.status is Status.UNKNOWN else f"its CSV {installed} was not found"
        found = reason(Level.UNCHECKED, "csv", f"The operator's limits are not known: {why}.")
    else:
        found = cleared(Basis.NOT_INSTALLED, "csv", f"There is no CSV to judge: {op.reason}.")
    row = Assessment(op.package, op.namespace, split_name(installed)[1], [found])
    return replace(row, documents=[op.subscription], key=op.key)


def package_behind(cache: Cache, op: Operator) -> tuple[Package | None, str | Unread]:
    """The operator's package, or None and the reason."""
    if not op.subscription:
        return None, "The operator has no Subscription, so it gets no upgrades."
    packages = Packages.of(cache)
    if packages.why_unknown:
        return None, Unread(packages.why_unknown)
    home, catalog = catalog_of(op.subscription)
    found = packages.find(home, catalog, op.package)
    return found, "" if found else f"The catalog {home}/{catalog} does not show this package."
