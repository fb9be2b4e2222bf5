"""Versions that may lift a block, each claimed only as far as the data shows it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from kubyl_kube.objects import Json, annotations_of, mappings_at, name_of, text_at
from kubyl_tui.domain.findings import Finding, Level, Verdict, verdict_of
from kubyl_tui.domain.versions import order, parse
from kubyl_tui.features.readiness.assessment import (
    Clearance,
    Way,
)
from kubyl_tui.features.readiness.limits import DeclaredLimits, reasons_for
from kubyl_tui.features.readiness.releases import Platform, PlatformRelease
from kubyl_tui.olm import plans
from kubyl_tui.olm.csvs import PROPERTIES, version_of
from kubyl_tui.olm.fbc.packages import CatalogPackage as CatalogPackage
from kubyl_tui.olm.fbc.ranges import skip_range
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.packages.package import Channel, Package
from kubyl_tui.olm.platform import minor_of
from kubyl_tui.olm.v1.extension import Extension, Installed
from kubyl_tui.olm.v1.resolution import edges_of
from widgets.words import counted


class OfferedVersion(NamedTuple):
    version: str
    channel: str
    declared: DeclaredLimits
    route: str
    has_edge: bool = True


@dataclass(frozen=True)
class Blockage:
    """What stops one operator, for trying other versions against."""

    reasons: Sequence[Finding]
    target: PlatformRelease
    platform: Platform

    def way(self, candidate: OfferedVersion) -> Way | None:
        """None if that version is blocked as well."""
        declared = candidate.declared
        found = reasons_for(declared, self.target, self.platform)
        if verdict_of(found) is Verdict.BLOCKED:
            return None
        blocking = {each.check for each in self.reasons if each.level is Level.BLOCKER}
        lifted = blocking <= {each.check for each in found if isinstance(each, Clearance)}
        said = [candidate.route, *(each.message for each in found)]
        if not lifted:
            said.append("That version shows no such limit, but may still not fit.")
        running, needed = self.platform.release, minor_of(declared.min_kubernetes)
        if too_new := bool(running and needed and needed > running.kubernetes):
            said.append(f"That version needs Kubernetes {declared.min_kubernetes} first.")
        confirmed = candidate.has_edge and lifted and not too_new
        return Way(candidate.version, candidate.channel, confirmed, " ".join(said))


def operator_ways(op: Operator, package: Package | None, block: Blockage) -> list[Way]:
    """Confirmed ones first, then by how little has to change."""
    default = package.default_channel if package else ""
    own = text_at(op.subscription, "spec", "channel") or default
    channels = [*package.channels().values()] if package else []
    begun = [*_under_way(op, own, channels)]
    candidates = begun + [
        OfferedVersion(
            each.version, each.name, DeclaredLimits.of_csv(each.head), *_route(op, each, own)
        )
        for each in sorted(channels, key=lambda each: (each.name != own, order(each.version)))
        if order(each.version) > order(op.version)
        and (each.version, each.name) not in ((way.version, way.channel) for way in begun)
    ]
    ways = [block.way(candidate) for candidate in candidates]
    # A plan shows limits that the same version hides as the head of another channel.
    blocked = {each.version for each, way in zip(candidates, ways, strict=True) if way is None}
    left = [way for way in ways if way and way.version not in blocked]
    return sorted(left, key=lambda way: not way.confirmed)


def _under_way(op: Operator, channel: str, channels: list[Channel]) -> Iterator[OfferedVersion]:
    if op.newest_csv is not op.csv:
        route = f"That upgrade has begun ({op.reason}); the block ends with the old CSV."
        yield OfferedVersion(
            version_of(op.newest_csv), channel, DeclaredLimits.of_csv(op.newest_csv), route
        )
    elif plans.awaits_approval(op.plan):
        wanted = text_at(op.subscription, "status", "currentCSV")
        # A plan has only the properties; a channel's head of that version has the rest.
        declared = DeclaredLimits.of_csv(
            next((c.head for c in channels if c.version == op.target), {})
        )
        if planned := _planned_properties(op.plan, wanted):
            declared = replace(declared, annotations=declared.annotations | {PROPERTIES: planned})
        yield OfferedVersion(
            op.target, channel, declared, f"Plan {name_of(op.plan)} awaits approval."
        )


def _planned_properties(plan: Json, csv: str) -> str:
    lookups = mappings_at(plan, "status", "bundleLookups")
    holders = [each for each in lookups if each.get("identifier") == csv]
    steps = [s for s in plans.steps_of(plan) if text_at(s, "resource", "name") == csv]
    holders += map(plans.manifest_of, steps)
    texts = (
        text_at(each, "properties") or text_at(each, "metadata", "annotations", PROPERTIES)
        for each in holders
    )
    return next(filter(None, texts), "")


def _route(op: Operator, channel: Channel, own: str) -> tuple[str, bool]:
    head = "The head of its channel." if channel.name == own else "Needs a change of channel."
    if channel.deprecation:
        head += " The channel is deprecated."
    skips, installed = text_at(annotations_of(channel.head), "olm.skipRange"), parse(op.version)
    if skips and installed and skip_range(skips)(installed):
        return f"{head} Its skipRange, {skips}, takes {op.version} in.", True
    if name_of(op.csv) in (entry.name for entry in channel.entries):
        return f"{head} The channel lists {op.version} too, but its edges are not shown.", False
    return f"{head} Nothing shows an upgrade edge from {op.version} to it.", False


def extension_ways(extension: Extension, package: CatalogPackage, block: Blockage) -> list[Way]:
    """A ClusterCatalog has every edge, so the nearest version on the upgrade path is named."""
    start = extension.installed or Installed("", "")
    for channels in dict.fromkeys([extension.channels, ()]):
        for count, hop in enumerate(edges_of(package, channels).path_from(start), 1):
            bundle = hop.bundle
            declared = DeclaredLimits.of_entry(bundle)
            route = f"Upgrades reach that version in {counted(count, 'hop')}."
            route += "" if channels == extension.channels else " Needs a change of channel."
            if way := block.way(OfferedVersion(bundle.version, hop.channel, declared, route)):
                return [way]
    return []
