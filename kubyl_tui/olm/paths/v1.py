"""OLM v1's path: at each step the highest version that an edge of its channels leads to."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.versions import order
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage
from kubyl_tui.olm.paths.path import (
    HEAD,
    INSTALL,
    Hop,
    Stop,
    StopCause,
    UpgradePath,
    bundles_at,
    target_in,
)
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension, Installed
from kubyl_tui.olm.v1.resolution import ResolutionFailure, ResolvedBundle, course, edges_of

Offered = Sequence[tuple[ClusterCatalog, CatalogPackage]]


def extension_path(
    extension: Extension, offered: Offered | Unread, to: str | None = None
) -> UpgradePath:
    """With no `to`, where its spec takes it. Else the way there, whatever version the spec allows.

    `offered` comes from `resolution.offers`. Raises `BadInput` for an unknown version or range.
    """
    if isinstance(offered, Unread):
        message = f"The path is unknown: {offered.why}."
        start = _installed(extension, ())
        return UpgradePath(
            extension.package, start, stop=Stop(StopCause.UNKNOWN, message, offered.fix)
        )
    start = _installed(extension, (package for _, package in offered))
    free = extension if to is None else extension.asking_for("", extension.channels)
    target = _target(free, offered, to, start) if to else None
    moves, failure = course(free, offered, target if to != HEAD else None)
    path = UpgradePath(extension.package, start, target, _plans(free, moves))
    if failure and failure.tied:
        return replace(path, stop=_stop(free, offered, path, failure))
    if target and path.end and order(path.end.version) == order(target.version):
        return replace(path, target=path.end)
    if target and (pinned := _by_pins(free, offered, target)):
        return replace(path, plans=_plans(free, pinned))
    if to is None and not failure:
        return replace(path, target=path.end)
    return replace(path, stop=_stop(free, offered, path, failure))


def _installed(extension: Extension, packages: Iterable[CatalogPackage]) -> CatalogBundle | None:
    if not (installed := extension.installed):
        return None
    listed = (package.bundles.get(installed.name) for package in packages)
    return next(filter(None, listed), CatalogBundle(installed.name, installed.version))


def _target(
    extension: Extension, offered: Offered, to: str, start: CatalogBundle | None
) -> CatalogBundle | None:
    packages = [package for _, package in sorted(offered, key=lambda each: -each[0].priority)]
    if start and to.removeprefix("v") == start.version:
        return start
    if to == HEAD or not packages:
        return next(filter(None, (each.best(*extension.channels) for each in packages)), None)
    holder = next((each for each in packages if bundles_at(each, to)), packages[0])
    return target_in(holder, to, *extension.channels)


def _by_pins(extension: Extension, offered: Offered, target: CatalogBundle) -> list[ResolvedBundle]:
    """The highest successor can be a dead end, which pinning each version in turn avoids."""
    for catalog, package in offered:
        edges = edges_of(package, extension.channels)
        if extension.installed and (way := edges.path_from(extension.installed, target.name)):
            return [ResolvedBundle(catalog, package, each.bundle) for each in way]
    return []


def _plans(extension: Extension, moves: Sequence[ResolvedBundle]) -> tuple[tuple[Hop, ...], ...]:
    return tuple((hop,) for hop in hops_of(extension, moves))


def hops_of(extension: Extension, moves: Sequence[ResolvedBundle]) -> list[Hop]:
    start, hops = _installed(extension, (move.package for move in moves)), []
    for move in moves:
        edges, bundle = edges_of(move.package, extension.channels), move.bundle
        leaving = edges.successors(Installed(start.name, start.version)) if start else []
        way = next((each for each in leaving if each.bundle.name == bundle.name), None)
        edge = way.edge if way else "selfCertified" if start else INSTALL
        channel = way.channel if way else next(iter(extension.channels), "")
        hops.append(Hop(move.package, ("", move.catalog.name), channel, start, bundle, edge))
        start = bundle
    return hops


def _stop(
    extension: Extension, offered: Offered, path: UpgradePath, failure: ResolutionFailure | None
) -> Stop:
    here, target, channels = path.end, path.target, extension.channels
    if not (here and target) or (failure and failure.tied):
        fix = "Correct the extension's version, channels or selector, or a catalog's priority."
        message = f"OLM v1 cannot resolve {extension.package}: {failure or ResolutionFailure()}."
        return Stop(StopCause.UNRESOLVABLE, message, fix)
    where = f"channel {', '.join(channels)}" if channels else "any channel"
    if not any(target in package.versions(*channels) for _, package in offered):
        message = f"{target.version} is not in {where}."
        return Stop(StopCause.OFF_PATH, message, "Review that version with another --channel.")
    older = order(target.version) < order(here.version)
    message = (
        f"OLM v1 stays at {here.version}: no edge in {where} leads from there to"
        f" {'the older ' if older else ''}{target.version}."
    )
    fix = "Try another channel. upgradeConstraintPolicy: SelfCertified ignores edges, at your risk."
    return Stop(StopCause.OFF_PATH if older else StopCause.NO_EDGE, message, fix)
