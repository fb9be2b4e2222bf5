"""The way from one version to another, for either OLM."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Key
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.versions import order, parse
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage
from kubyl_tui.olm.paths.resolver import PassedOver
from kubyl_tui.olm.plans import Move
from widgets.words import several

HEAD = "head"
INSTALL = "install"


class Hop(NamedTuple):
    package: CatalogPackage
    catalog: Key
    """A ClusterCatalog has no namespace."""
    channel: str
    start: CatalogBundle | None
    """None for a first install."""
    bundle: CatalogBundle
    edge: str
    """`replaces`, `skips` or `skipRange`; else `install`, `planned` or `selfCertified`."""
    passed_over: tuple[PassedOver, ...] = ()

    @property
    def move(self) -> Move:
        start = self.start or CatalogBundle("", "")
        end = self.bundle
        return Move(self.package.name, end.name, end.version, start.name, start.version)


class StopCause(StrEnum):
    HELD = "held-back"
    """A dependency holds the operator back, and OLM reports no error."""
    NO_EDGE = "no-edge"
    """OLM reports nothing."""
    CIRCLE = "circle"
    UNRESOLVABLE = "unresolvable"
    OFF_PATH = "off-path"
    """OLM goes on, but never through the target."""
    UNKNOWN = "unknown"


class Stop(NamedTuple):
    cause: StopCause
    message: str
    fix: str


@dataclass(frozen=True)
class UpgradePath:
    package: str
    start: CatalogBundle | None
    target: CatalogBundle | None = None
    """None where a catalog or channel is missing, so that there is no head."""
    plans: tuple[tuple[Hop, ...], ...] = ()
    """Each InstallPlan on the way, with the dependencies and neighbours that it moves."""
    stop: Stop | None = None
    """Why the path does not end at the target."""
    beyond: tuple[Hop, ...] = ()
    """Where OLM goes on from the target without being asked."""
    doubts: tuple[str, ...] = ()
    """Why OLM may take another path."""
    unread: Mapping[Key, Unread] = field(default_factory=dict)
    """Catalogs whose content may change the path."""

    @property
    def hops(self) -> list[Hop]:
        return [hop for plan in self.plans for hop in plan if hop.package.name == self.package]

    @property
    def end(self) -> CatalogBundle | None:
        return hops[-1].bundle if (hops := self.hops) else self.start


def bundles_at(package: CatalogPackage, version: str) -> list[CatalogBundle]:
    """By version, with or without `v` and build metadata, or by name. The highest first."""
    number, bundles = version.removeprefix("v"), package.bundles.values()
    exact = [each for each in bundles if each.version == number or each.name == version]
    loose = parse(number) if "+" not in number else None
    return exact or [each for each in bundles if loose and parse(each.version) == loose]


def target_in(package: CatalogPackage, version: str, *channels: str) -> CatalogBundle:
    if found := bundles_at(package, version):
        near = {each.name for each in package.versions(*channels)}
        return max(found, key=lambda each: (each.name in near, order(each.version)))
    known = several([each.version for each in package.bundles.values()], 8)
    raise BadInput(f"the catalog has no version {version} of {package.name}; it has {known}")
