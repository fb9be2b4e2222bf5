"""Support dates, which some catalogs give for each minor version of a package."""

from datetime import date
from typing import NamedTuple

from kubyl_kube.objects import mappings_at, text_at, texts_at
from kubyl_tui.domain.versions import parse
from kubyl_tui.olm.fbc.packages import CatalogPackage


class SupportPhase(NamedTuple):
    name: str
    starts: date
    ends: date
    """The last day of support."""


class SupportDates(NamedTuple):
    minor: str
    phases: tuple[SupportPhase, ...]
    openshift: tuple[str, ...]
    """The minor versions of OpenShift that it is supported on."""

    @property
    def ends(self) -> date:
        return max(phase.ends for phase in self.phases)


def support_of(package: CatalogPackage, version: str) -> SupportDates | None:
    """None unless the catalog has dates for it, and all of them can be read."""
    number = parse(version)
    minor = f"{number.major}.{number.minor}" if number else None
    entry = next((each for each in package.lifecycle if text_at(each, "name") == minor), {})
    try:
        phases = tuple(
            SupportPhase(text_at(phase, "name"), _day(phase, "startDate"), _day(phase, "endDate"))
            for phase in mappings_at(entry, "phases")
        )
    except ValueError:
        return None
    platforms = mappings_at(entry, "platformCompatibility")
    openshift = (
        v for p in platforms if p.get("name") == "openshift" for v in texts_at(p, "versions")
    )
    return SupportDates(minor, phases, tuple(openshift)) if minor and phases else None


def _day(phase: object, field: str) -> date:
    return date.fromisoformat(text_at(phase, field).partition("T")[0])
