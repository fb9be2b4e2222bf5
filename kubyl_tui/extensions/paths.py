"""Upgrade edges within one package: `replaces`, `skips` and `skipRange`."""

from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

from kubyl_tui.extensions.extension import Installed
from kubyl_tui.extensions.packages import CatalogBundle, Package, preference
from kubyl_tui.extensions.range_index import RangeIndex, Taken
from kubyl_tui.extensions.versions import Version, order, parse


class Hop(NamedTuple):
    bundle: CatalogBundle
    edge: str
    """The field that allows it."""
    channel: str

    @property
    def installed(self) -> Installed:
        return Installed(self.bundle.name, self.bundle.version)


class Edges:
    """The edges of some channels, or of all if none is named."""

    def __init__(self, package: Package, channels: tuple[str, ...]) -> None:
        self._named: dict[str, list[Hop]] = defaultdict(list)
        self._ranged: dict[str, list[Hop]] = defaultdict(list)
        self._numbered: dict[Version | None, list[CatalogBundle]] = defaultdict(list)
        for member in package.versions(*channels):
            self._numbered[parse(member.version)].append(member)
        for channel in package.channels.values():
            for entry in channel.entries if not channels or channel.name in channels else ():
                if not (bundle := package.bundles.get(entry.name)):
                    continue
                if entry.replaces:
                    self._named[entry.replaces].append(Hop(bundle, "replaces", channel.name))
                for skipped in entry.skips:
                    self._named[skipped].append(Hop(bundle, "skips", channel.name))
                if entry.skip_range:
                    self._ranged[entry.skip_range].append(Hop(bundle, "skipRange", channel.name))
        self._ranges = RangeIndex(self._ranged)

    def at(self, version: str) -> list[CatalogBundle]:
        """The bundles of exactly that version."""
        alike = self._numbered.get(parse(version), ())
        return [bundle for bundle in alike if order(bundle.version) == order(version)]

    def successors(self, installed: Installed) -> list[Hop]:
        """One hop for each bundle, the one that OLM v1 prefers first."""
        return self._leaving(installed, {installed.name}, {})

    def path_from(self, installed: Installed) -> list[Hop]:
        """The fewest hops to the best version that can be reached; empty if none is newer."""
        came_by: dict[str, tuple[Hop, str] | None] = {installed.name: None}
        waiting = [installed]
        taken: Taken = {}
        reached: list[CatalogBundle] = []
        for start in waiting:
            for hop in self._leaving(start, came_by, taken):
                came_by[hop.bundle.name] = hop, start.name
                waiting.append(hop.installed)
                reached.append(hop.bundle)
        newer = [bundle for bundle in reached if order(bundle.version) > order(installed.version)]
        name = max(newer, key=preference).name if newer else installed.name
        path = []
        while step := came_by[name]:
            path.append(step[0])
            name = step[1]
        return path[::-1]

    def _leaving(self, start: Installed, known: Container[str], taken: Taken) -> list[Hop]:
        """A range need match only once: all that it leads to is then known."""
        version = parse(start.version)
        matched = self._ranges.take(version, taken) if version else []
        by_range = [hop for text in matched for hop in self._ranged[text]]
        hops: dict[str, Hop] = {}
        for hop in [*self._named.get(start.name, ()), *by_range]:
            if hop.bundle.name not in known:
                hops.setdefault(hop.bundle.name, hop)
        return sorted(hops.values(), key=lambda hop: preference(hop.bundle), reverse=True)
