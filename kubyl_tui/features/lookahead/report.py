"""The review of a whole path, and the findings on the path itself."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property

from kubyl_kube.objects import qualified
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Finding, Level, Section, Unread, Verdict, verdict_of
from kubyl_tui.domain.versions import order
from kubyl_tui.features.review.report import OperatorReview, Review
from kubyl_tui.olm.fbc.lifecycles import support_of
from kubyl_tui.olm.paths.path import Hop, StopCause, UpgradePath
from widgets.words import several


@dataclass(frozen=True)
class HopReview:
    hop: Hop
    review: OperatorReview
    unread: Unread | None = None
    """Why its bundle could not be read."""

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.review.findings)


@dataclass(frozen=True)
class PathReview:
    path: UpgradePath
    place: str
    """Where it runs, as in "kepler-operator in PLACE"; empty with no cluster."""
    hops: list[HopReview]
    """In the order of the path's plans, with those of dependencies and neighbours."""
    of_path: list[Finding]

    @cached_property
    def review(self) -> Review:
        """All its findings together, for the verdict and for what must be accepted."""
        return Review([each.review for each in self.hops], None, self.of_path, self.path.package)

    def hops_of(self, package: str) -> list[HopReview]:
        return [each for each in self.hops if each.hop.package.name == package]


def today_on(source: Source | None) -> date:
    return ((source and source.taken_at) or datetime.now(UTC)).date()


def path_findings(path: UpgradePath, today: date) -> Iterator[Finding]:
    def finding(level: Level, check: str, message: str, fix: str = "") -> Finding:
        return Finding(Section.PLAN, level, check, path.package, message, fix=fix)

    if stop := path.stop:
        level = Level.UNCHECKED if stop.cause == StopCause.UNKNOWN else Level.WARNING
        yield finding(level, f"path-{stop.cause}", stop.message, stop.fix)
    for doubt in path.doubts:
        fix = "Keep approval Manual, and check each InstallPlan against this path."
        yield finding(Level.UNCHECKED, "path-uncertain", doubt, fix)
    if not (stop and stop.cause == StopCause.UNKNOWN):
        for key, unread in path.unread.items():
            subject = f"CatalogSource {qualified(*key)}"
            what = "whether its content changes the path"
            yield unread.finding(Section.PLAN, "path-uncertain", subject, what)
    if path.beyond and not stop:
        further = " → ".join(hop.bundle.version for hop in path.beyond)
        message = f"Approval is Automatic, so OLM does not stop there: it goes on to {further}."
        fix = "To stop there, set the Subscription's installPlanApproval to Manual first."
        yield finding(Level.WARNING, "path-continues", message, fix)
    if path.hops and (support := support_of(path.hops[-1].package, path.hops[-1].bundle.version)):
        if support.ends < today:
            message = f"Support for {support.minor} ended on {support.ends}."
            yield finding(Level.WARNING, "support-ended", message, "Move on to a later version.")
        else:
            message = f"{support.minor} is supported until {support.ends}."
            yield finding(Level.INFO, "support", message)


def hop_findings(hop: Hop, channels: Iterable[str]) -> Iterator[Finding]:
    """What the catalog says of a hop, for either OLM."""
    package, bundle = hop.package, hop.bundle

    def finding(level: Level, check: str, subject: str, message: str, fix: str = "") -> Finding:
        return Finding(Section.COMPATIBILITY, level, check, subject, message, fix=fix)

    if hop.start and order(bundle.version) < order(hop.start.version):
        message = f"This is a downgrade from {hop.start.version}."
        fix = "Check that the older version can read what the newer one has written."
        yield finding(Level.WARNING, "downgrade", bundle.name, message, fix)
    notices = {f"package {package.name}": package.deprecation, bundle.name: bundle.deprecation}
    for name in channels:
        if name in package.channels:
            notices[f"channel {name}"] = package.channels[name].deprecation
    for subject, notice in notices.items():
        if notice:
            fix = "Move to what the publisher names in its place."
            yield finding(Level.WARNING, "deprecated", subject, f"Deprecated: {notice}", fix)
    for passed in hop.passed_over:
        message = f"OLM would prefer this version, and passes over it: {passed.why}."
        yield finding(Level.INFO, "passed-over", passed.candidate.bundle.name, message)


def after_unread(hop: Hop, unread: Iterable[Hop]) -> Iterator[Finding]:
    own = (each.bundle.version for each in unread if each.package.name == hop.package.name)
    if versions := several(list(dict.fromkeys(own))):
        why = Unread(
            "they were not read", fix="Make every bundle on the path readable, then review again."
        )
        what = f"what earlier bundles ({versions}) leave behind, such as a stored version"
        yield why.finding(Section.CRDS, "earlier-hop", hop.package.name, what)
