"""Whether a version can run on this release, on the next, and be upgraded there."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from kubyl_tui.domain.findings import Finding, Level, Unread
from kubyl_tui.features.readiness.assessment import reason
from kubyl_tui.features.readiness.limits import DeclaredLimits, reasons_for
from kubyl_tui.features.readiness.positions import CatalogsOrUnread, Position, channels_from
from kubyl_tui.features.readiness.releases import Platform, PlatformRelease
from kubyl_tui.olm.fbc.lifecycles import SupportDates, support_of
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.paths.path import Hop, StopCause
from kubyl_tui.olm.platform import minor_of, renumbered

SUPPORT = "support-platform"
SHOWN_BY_ENTRIES = {"max-openshift-version", "min-kube-version", SUPPORT}


@dataclass(frozen=True)
class Fitness:
    target: PlatformRelease
    platform: Platform
    today: date
    upcoming: CatalogsOrUnread
    """Of the catalogs that change with the cluster."""

    def support(self, position: Position) -> SupportDates | None:
        """The next catalog has the later word."""
        packages = position.served(self.upcoming).package, position.package
        known = (each for each in packages if isinstance(each, CatalogPackage))
        return next(filter(None, (support_of(p, position.bundle.version) for p in known)), None)

    def support_reasons(self, position: Position) -> Iterator[Finding]:
        if not (support := self.support(position)):
            return
        if not _covers(support, self.target):
            message = (
                f"Its publisher supports {support.minor} on OpenShift"
                f" {', '.join(support.openshift)} only. OLM will not stop you, so act first."
            )
            yield reason(Level.BLOCKER, SUPPORT, message)
        ends = "ended" if support.ends < self.today else "ends"
        yield reason(
            Level.INFO, "support", f"Support for {support.minor} {ends} on {support.ends}."
        )

    def has_lapsed(self, position: Position) -> bool:
        return bool((support := self.support(position)) and support.ends < self.today)

    def blockers(self, position: Position, declared: DeclaredLimits | None = None) -> list[Finding]:
        """By its catalog's entry, unless its CSV's limits are given."""
        limits = declared or DeclaredLimits.of_entry(position.bundle)
        found = [*reasons_for(limits, self.target, self.platform), *self.support_reasons(position)]
        return [each for each in found if each.level is Level.BLOCKER]

    def runs_today(self, hop: Hop) -> bool:
        return not self.platform.release or runs_on(self.platform.release, hop)

    def onward(self, position: Position) -> str | Unread | None:
        """The channel in which the next catalog takes that version on; None if there is none."""
        later = position.served(self.upcoming)
        if isinstance(package := later.package, Unread):
            return package
        for channel in channels_from(later):
            path = later.following(channel).path()
            if path.hops or not path.stop or path.stop.cause is StopCause.HELD:
                return channel
        return None


def runs_on(release: PlatformRelease, hop: Hop) -> bool:
    needed, support = (
        minor_of(hop.bundle.min_kubernetes),
        support_of(hop.package, hop.bundle.version),
    )
    if needed and needed > release.kubernetes:
        return False
    # One that is supported only on older releases is a version to pass through.
    listed = [minor for each in (support.openshift if support else ()) if (minor := minor_of(each))]
    return not listed or renumbered(min(listed)) <= release.openshift


def _covers(support: SupportDates, target: PlatformRelease) -> bool:
    listed = {renumbered(minor) for each in support.openshift if (minor := minor_of(each))}
    return not listed or target.openshift in listed
