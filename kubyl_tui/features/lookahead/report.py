"""The review of a whole path, and the findings on the path itself."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import islice

from kubyl_kube.objects import qualified
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import (
    Finding,
    Level,
    Section,
    Unread,
    Verdict,
    gravest_first,
    verdict_of,
)
from kubyl_tui.domain.versions import order
from kubyl_tui.features.review.report import OperatorReview, Review
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.fbc.lifecycles import support_of
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.paths.path import Hop, StopCause, UpgradePath
from widgets.words import several


@dataclass(frozen=True)
class HopReview:
    hop: Hop
    review: OperatorReview
    bundle: Bundle | Unread = field(repr=False)

    @property
    def unread(self) -> Unread | None:
        return self.bundle if isinstance(self.bundle, Unread) else None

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
    package: CatalogPackage | None = None
    """The catalog's entry, if that was read."""

    @property
    def is_complete(self) -> bool:
        """False while hops are still being reviewed. `review` then lacks their findings."""
        return len(self.hops) == sum(map(len, self.path.plans))

    @cached_property
    def review(self) -> Review:
        """All its findings together, for the verdict and for what must be accepted."""
        return Review([each.review for each in self.hops], None, self.of_path, self.path.package)

    @property
    def steps(self) -> list[list[HopReview]]:
        """Its hops, by the InstallPlan that makes them."""
        hops = iter(self.hops)
        return [step for plan in self.path.plans if (step := list(islice(hops, len(plan))))]

    def up_to(self, name: str, today: date) -> "PathReview":
        """Cut after the plan that first installs that bundle."""
        whole = self.path
        at, last = next(
            (at, hop)
            for at, plan in enumerate(whole.plans, 1)
            for hop in plan
            if hop.bundle.name == name
        )
        circles = whole.stop and whole.stop.cause == StopCause.CIRCLE and not whole.plans[at:]
        stop = whole.stop if circles else None
        path = replace(whole, target=last.bundle, plans=whole.plans[:at], stop=stop, beyond=())
        doubts = (each for each in self.of_path if each.level == Level.UNCHECKED)
        of_path = list(dict.fromkeys([*path_findings(path, today), *doubts]))
        hops = self.hops[: sum(map(len, path.plans))]
        return replace(self, path=path, hops=hops, of_path=of_path)

    def starting_with(self, real: Review) -> "PathReview":
        """With the findings of the first InstallPlan itself added to those that were foreseen."""
        found = {each.move.csv: each.findings for each in real.operators}

        def joined(done: HopReview) -> HopReview:
            findings = dict.fromkeys([*found[done.hop.bundle.name], *done.review.findings])
            return replace(done, review=replace(done.review, findings=gravest_first(findings)))

        first = list(map(joined, self.steps[0]))
        of_path = [*self.of_path, *real.of_plan]
        return replace(self, hops=[*first, *self.hops[len(first) :]], of_path=of_path)

    def hops_of(self, package: str) -> list[HopReview]:
        return [each for each in self.hops if each.hop.package.name == package]


Onlooker = Callable[[PathReview], None]
"""Is shown the review as soon as the path is known, and again as it grows."""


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
