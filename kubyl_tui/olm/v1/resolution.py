"""Upgrade edges within a package, and the bundle that operator-controller will choose."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.versions import Version, order, parse
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage, preference
from kubyl_tui.olm.fbc.ranges import RangeIndex, SearchState, version_range
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension, Installed


class Successor(NamedTuple):
    bundle: CatalogBundle
    edge: str
    """The field that allows it."""
    channel: str

    @property
    def installed(self) -> Installed:
        return Installed(self.bundle.name, self.bundle.version)


class Edges:
    """The edges of some channels, or of all if none is named."""

    def __init__(self, package: CatalogPackage, channels: tuple[str, ...]) -> None:
        self._named: dict[str, list[Successor]] = defaultdict(list)
        self._ranged: dict[str, list[Successor]] = defaultdict(list)
        self._numbered: dict[Version | None, list[CatalogBundle]] = defaultdict(list)
        for member in package.versions(*channels):
            self._numbered[parse(member.version)].append(member)
        for channel in package.channels.values():
            for entry in channel.entries if not channels or channel.name in channels else ():
                if not (bundle := package.bundles.get(entry.name)):
                    continue
                if entry.replaces:
                    self._named[entry.replaces].append(Successor(bundle, "replaces", channel.name))
                for skipped in entry.skips:
                    self._named[skipped].append(Successor(bundle, "skips", channel.name))
                if entry.skip_range:
                    self._ranged[entry.skip_range].append(
                        Successor(bundle, "skipRange", channel.name)
                    )
        self._ranges = RangeIndex(self._ranged)

    def at(self, version: str) -> list[CatalogBundle]:
        """The bundles of exactly that version."""
        alike = self._numbered.get(parse(version), ())
        return [bundle for bundle in alike if order(bundle.version) == order(version)]

    def successors(self, installed: Installed) -> list[Successor]:
        """One hop for each bundle, the one that OLM v1 prefers first."""
        return self._leaving(installed, {installed.name}, {})

    def path_from(self, installed: Installed, to: str = "") -> list[Successor]:
        """The fewest hops to the bundle named, or else to the best newer one; empty if none."""
        came_by: dict[str, tuple[Successor, str] | None] = {installed.name: None}
        waiting = [installed]
        taken: SearchState = {}
        reached: list[CatalogBundle] = []
        for start in waiting:
            for hop in self._leaving(start, came_by, taken):
                came_by[hop.bundle.name] = hop, start.name
                waiting.append(hop.installed)
                reached.append(hop.bundle)
        newer = [bundle for bundle in reached if order(bundle.version) > order(installed.version)]
        name = max(newer, key=preference).name if newer else installed.name
        name, path = to or name, []
        while step := came_by.get(name):
            path.append(step[0])
            name = step[1]
        return path[::-1]

    def _leaving(
        self, start: Installed, known: Container[str], taken: SearchState
    ) -> list[Successor]:
        """Skips ranges that matched earlier in this search, since their bundles are all known."""
        version = parse(start.version)
        matched = self._ranges.take(version, taken) if version else []
        by_range = [hop for text in matched for hop in self._ranged[text]]
        hops: dict[str, Successor] = {}
        for hop in [*self._named.get(start.name, ()), *by_range]:
            if hop.bundle.name not in known:
                hops.setdefault(hop.bundle.name, hop)
        return sorted(hops.values(), key=lambda hop: preference(hop.bundle), reverse=True)


edges_of = lru_cache(maxsize=128)(Edges)


@dataclass(frozen=True)
class ResolvedBundle:
    catalog: ClusterCatalog
    package: CatalogPackage
    bundle: CatalogBundle

    def is_the(self, installed: Installed | None) -> bool:
        return installed is not None and order(self.bundle.version) == order(installed.version)


@dataclass(frozen=True)
class ResolutionFailure:
    """Resolution fails, and the controller retries for ever."""

    tied: tuple[str, ...] = ()
    """The catalogs that offer it equally. Empty when none offers it."""

    def __str__(self) -> str:
        if self.tied:
            return f"the catalogs {' and '.join(self.tied)} offer it with the same priority"
        return "no selected catalog has a bundle that fits its version and channels"


def selected(extension: Extension, catalogs: Iterable[ClusterCatalog]) -> list[ClusterCatalog]:
    return [each for each in catalogs if each.enabled and extension.selects(each.obj)]


def offers(
    extension: Extension, catalogs: Sequence[ClusterCatalog] | Unread
) -> list[tuple[ClusterCatalog, CatalogPackage]] | Unread:
    """The extension's package in each catalog that it selects. One unread catalog may hide it."""
    if isinstance(catalogs, Unread):
        return catalogs
    asked = selected(extension, catalogs)
    for each in asked:
        if each.packages is None:
            return Unread(f"the content of ClusterCatalog {each.name} is unknown: {each.unread}")
    return [(c, found) for c in asked if (found := (c.packages or {}).get(extension.package))]


def resolve(
    extension: Extension,
    offered: Sequence[tuple[ClusterCatalog, CatalogPackage]],
    installed: Installed | None,
    ceiling: CatalogBundle | None = None,
) -> ResolvedBundle | ResolutionFailure:
    """Raises `BadInput` for a version that is no range."""
    found = [
        ResolvedBundle(catalog, package, max(bundles, key=preference))
        for catalog, package in offered
        if (bundles := _candidates(extension, package, installed, ceiling))
    ]

    def rank(choice: ResolvedBundle) -> tuple[bool, int]:
        return not choice.bundle.deprecation, choice.catalog.priority

    highest = max(map(rank, found), default=None)
    best = [choice for choice in found if rank(choice) == highest]
    return (
        best[0] if len(best) == 1 else ResolutionFailure(tuple(each.catalog.name for each in best))
    )


def _candidates(
    extension: Extension,
    package: CatalogPackage,
    installed: Installed | None,
    ceiling: CatalogBundle | None,
) -> list[CatalogBundle]:
    allowed = version_range(extension.wanted)
    if installed and not extension.self_certified:
        edges = edges_of(package, extension.channels)
        bundles = [*edges.at(installed.version), *(h.bundle for h in edges.successors(installed))]
    else:
        bundles = package.versions(*extension.channels)
    if ceiling:
        lower = [each for each in bundles if order(each.version) <= order(ceiling.version)]
        bundles = [each for each in lower if each.version == ceiling.version] or lower
    return [each for each in bundles if (version := parse(each.version)) and allowed(version)]


def course(
    extension: Extension,
    offered: Sequence[tuple[ClusterCatalog, CatalogPackage]],
    ceiling: CatalogBundle | None = None,
) -> tuple[list[ResolvedBundle], ResolutionFailure | None]:
    """Every move that the controller will make by itself, and the refusal that ends them.

    With a `ceiling` it takes that bundle as soon as it can, and none above it.
    """
    moves: list[ResolvedBundle] = []
    installed, passed = extension.installed, set()
    while isinstance(choice := resolve(extension, offered, installed, ceiling), ResolvedBundle):
        if choice.is_the(installed) or choice.bundle.name in passed:
            return moves, None
        moves.append(choice)
        passed.add(choice.bundle.name)
        installed = Installed(choice.bundle.name, choice.bundle.version)
    return moves, choice
