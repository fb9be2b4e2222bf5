"""Where an extension can go from the version it has, as far as its catalogs tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from kubyl_kube.cache import Cache
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.versions import order
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import CatalogContents, ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension, Installed
from kubyl_tui.olm.v1.resolution import Successor, edges_of, offers


@dataclass(frozen=True)
class Outlook:
    catalog: str = ""
    package: CatalogPackage | None = None
    path: tuple[Successor, ...] = ()
    unknown: str = ""
    """Why nothing can be said."""
    beyond: str = ""
    """A version higher than the path reaches: in another channel, or with no edge to it."""
    lower: str = ""
    """With no path: a lower version that an edge leads to, as when a package is renumbered."""


def known_catalogs(cache: Cache) -> list[ClusterCatalog] | Unread:
    feed = cache[kinds.CATALOGS]
    if feed.loaded:
        return CatalogContents.of(cache).catalogs()
    if feed.error:
        return Unread.of(feed.error, f"list {kinds.CLUSTER_CATALOGS}")
    return Unread("the ClusterCatalogs are still being read")


def outlook_of(extension: Extension, catalogs: Sequence[ClusterCatalog] | Unread) -> Outlook:
    offered = offers(extension, catalogs)
    if isinstance(offered, Unread):
        return Outlook(unknown=offered.why)
    if not offered:
        return Outlook(unknown=f"no catalog that it selects has the package {extension.package}")
    installed = extension.installed
    paths = [_path(p, extension.channels, installed) if installed else () for _, p in offered]
    (catalog, package), path = max(
        zip(offered, paths, strict=True), key=lambda each: (bool(each[1]), each[0][0].priority)
    )
    reached = path[-1].bundle.version if path else extension.version
    best = package.best()
    beyond = best.version if installed and best and order(best.version) > order(reached) else ""
    hops = (
        edges_of(package, extension.channels).successors(installed)
        if installed and not path
        else []
    )
    lower = hops[0].bundle.version if hops else ""
    return Outlook(catalog.name, package, path, beyond=beyond, lower=lower)


@lru_cache(maxsize=1024)
def _path(
    package: CatalogPackage, channels: tuple[str, ...], installed: Installed
) -> tuple[Successor, ...]:
    return tuple(edges_of(package, channels).path_from(installed))
