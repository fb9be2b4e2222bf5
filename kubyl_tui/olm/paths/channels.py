"""A channel as a graph: its head, the order in which OLM v0 tries its entries, and its edges."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from kubyl_tui.domain.versions import parse
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage, ChannelEntry
from kubyl_tui.olm.fbc.ranges import skip_range
from widgets.words import several


class Unresolvable(Exception):
    """OLM v0 reports ResolutionFailed, and moves no operator in the namespace."""


class Edge(NamedTuple):
    start: CatalogBundle
    end: CatalogBundle
    field: str


def edge_to(entry: ChannelEntry, installed: CatalogBundle) -> str:
    """The field that lets the entry take the installed bundle's place; empty if none does."""
    if entry.replaces == installed.name:
        return "replaces"
    if installed.name in entry.skips:
        return "skips"
    version = parse(installed.version)
    return "skipRange" if version and skip_range(entry.skip_range)(version) else ""


def entries_of(package: CatalogPackage, channel: str) -> list[ChannelEntry]:
    return [entry for entry in package.channels[channel].entries if entry.name in package.bundles]


def edges_in(package: CatalogPackage, channel: str) -> Iterator[Edge]:
    """Every edge that ends in the channel. One may start in another channel."""
    for entry in entries_of(package, channel):
        for start in package.bundles.values():
            if start.name != entry.name and (field := edge_to(entry, start)):
                yield Edge(start, package.bundles[entry.name], field)


def channel_order(package: CatalogPackage) -> list[str]:
    return sorted(package.channels, key=lambda name: (name != package.default_channel, name))


@lru_cache(maxsize=1024)
def chain_of(package: CatalogPackage, channel: str) -> tuple[ChannelEntry, ...]:
    """The entries that OLM v0 can choose, from the head along `replaces`. Raises `Unresolvable`."""
    entries = {entry.name: entry for entry in entries_of(package, channel)}
    skipped = {name for entry in entries.values() for name in entry.skips}
    heads = sorted(entries.keys() - skipped - {entry.replaces for entry in entries.values()})
    where = f"channel {channel} of {package.name}"
    if not heads:
        raise Unresolvable(f"{where} has no head, an entry that no other replaces or skips")
    if heads[1:]:
        raise Unresolvable(f"{where} has more than one head: {several(heads, 4)}")
    walked: dict[str, ChannelEntry] = {}
    name = heads[0]
    while name in entries:
        if name in walked:
            raise Unresolvable(f"in {where}, `replaces` leads in a circle through {name}")
        walked[name] = entries[name]
        name = entries[name].replaces
    return tuple(entry for entry in walked.values() if entry.name not in skipped)


def head_of(package: CatalogPackage, channel: str) -> CatalogBundle:
    """For OLM v0. It need not be the highest version. Raises `Unresolvable`."""
    return package.bundles[chain_of(package, channel)[0].name]
