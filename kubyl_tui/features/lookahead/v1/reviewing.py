"""From a ClusterExtension and a target to the review of every hop."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, Key
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.domain.reading import list_in
from kubyl_tui.features.lookahead.report import Onlooker, PathReview, path_findings, today_on
from kubyl_tui.features.lookahead.v1.hops import review_hops
from kubyl_tui.features.review.arrivals import Progress
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.paths.path import UpgradePath
from kubyl_tui.olm.paths.v1 import Offered, extension_path
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.resolution import offers, selected
from kubyl_tui.olm.v1.support import Support

_NAME_IT = "Name the catalog's image or folder, as in `review PACKAGE --catalog IMAGE`."


async def review_extension(
    source: Source,
    reader: CatalogReader,
    extension: Extension,
    to: str | None,
    catalogs: Catalog | Sequence[Json] | None = None,
    progress: Progress = lambda doing: None,
    onlooker: Onlooker = lambda so_far: None,
) -> PathReview:
    """With no `to`, as far as its spec takes it.

    `catalogs` stands for the cluster's: one catalog's content, or ClusterCatalogs to choose from.
    """
    contents: dict[Key, Catalog] = {}
    offered = await _offered(source, reader, extension, catalogs, contents)
    path = await asyncio.to_thread(extension_path, extension, offered, to)
    findings = [
        *path_findings(path, today_on(source)),
        *_spec_findings(extension, path, to),
        *(note for content in contents.values() for note in content.notes),
    ]
    listed = [] if isinstance(offered, Unread) else sorted(offered, key=lambda e: -e[0].priority)
    packages = [*(hop.package for hop in path.hops), *(package for _, package in listed), None]
    review = PathReview(path, f"ClusterExtension {extension.name}", [], findings, packages[0])
    onlooker(review)
    cache = Cache(source)
    await cache.load([*kinds.SUPPORT, kinds.EXTENSIONS])
    hops = await review_hops(
        source,
        reader,
        contents,
        extension,
        path.hops,
        Support.of(cache),
        progress,
        lambda so_far: onlooker(replace(review, hops=so_far)),
    )
    return replace(review, hops=hops)


async def _offered(
    source: Source,
    reader: CatalogReader,
    extension: Extension,
    catalogs: Catalog | Sequence[Json] | None,
    contents: dict[Key, Catalog],
) -> Offered | Unread:
    if isinstance(catalogs, Catalog):
        contents["", catalogs.name] = catalogs
        only = ClusterCatalog({"metadata": {"name": catalogs.name}}, catalogs.packages)
        return [(only, found)] if (found := catalogs.packages.get(extension.package)) else []
    listed = await list_in(source, kinds.CLUSTER_CATALOGS, "") if catalogs is None else catalogs
    if isinstance(listed, Unread):
        return Unread(listed.why, fix=_NAME_IT)
    read = []
    for each in selected(extension, (ClusterCatalog(obj, None) for obj in listed)):
        content = await reader.catalog(each.obj)
        if isinstance(content, Unread):
            return Unread(content.why, fix=_NAME_IT)
        contents["", each.name] = content
        read.append(ClusterCatalog(each.obj, content.packages))
    return await asyncio.to_thread(offers, extension, read)


def _spec_findings(extension: Extension, path: UpgradePath, to: str | None) -> Iterator[Finding]:
    def finding(level: Level, check: str, message: str, fix: str) -> Finding:
        return Finding(Section.PLAN, level, check, extension.name, message, fix=fix)

    if extension.installed and extension.status.word == "Upgrading":
        message = (
            f"An upgrade from {extension.version} is rolling out, and OLM v1 finishes it first."
        )
        yield finding(Level.UNCHECKED, "rolling-out", message, "Review again once it has finished.")
    if path.hops and not extension.namespace:
        what = "that it keeps its namespace. If not, OLM v1 deletes the old one with all it holds"
        yield Unread("the bundle chooses the name").finding(
            Section.PLAN, "namespace", extension.name, what
        )
    if to and path.hops:
        versions = ", then to ".join(hop.bundle.version for hop in path.hops)
        allowed = extension.wanted or "any version"
        message = f"OLM v1 takes what spec.source.catalog.version allows, now {allowed}."
        yield finding(
            Level.INFO, "path-pins", message, f"To take exactly this path, set it to {versions}."
        )
