"""Asks a cluster or a dump for its PackageManifests."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from kubyl_kube.client import Client, client_of
from kubyl_kube.errors import KubeError
from kubyl_kube.long_list import items_in
from kubyl_kube.objects import Json
from kubyl_kube.source import Source, list_widest
from kubyl_tui.olm.kinds import PACKAGE_MANIFESTS
from kubyl_tui.olm.packages.package import Package, package_from
from kubyl_tui.olm.packages.store import PackageList
from kubyl_tui.olm.queries import GLOBAL_CATALOG_NAMESPACES

OnPackagesRead = Callable[[int], None]
_NAMES = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


async def fetch(
    source: Source, namespace: str, count: OnPackagesRead, names_only: bool = False
) -> PackageList:
    """A namespace sees its own catalogs and the global ones. No namespace means all."""
    if not (client := client_of(source)):
        return await _collect(_saved(source), namespace, count, saved=True)

    async def fetch_in(scope: str) -> PackageList:
        return await _collect(_served(client, scope, names_only), scope, count)

    listing, _ = await list_widest(fetch_in, PACKAGE_MANIFESTS, namespace, client.default_namespace)
    return listing


async def _saved(source: Source) -> AsyncIterator[Any]:
    for item in await source.list_all(PACKAGE_MANIFESTS):
        yield item


async def _served(client: Client, namespace: str, names_only: bool) -> AsyncIterator[Any]:
    path, accept = PACKAGE_MANIFESTS.path(namespace), _NAMES if names_only else "application/json"
    chunks = client.stream(path, accept=accept)
    async with client.listing(PACKAGE_MANIFESTS), aclosing(chunks):
        async for item in items_in(chunks, str(PACKAGE_MANIFESTS)):
            yield item


async def _collect(
    items: AsyncIterator[Any], namespace: str, count: OnPackagesRead, *, saved: bool = False
) -> PackageList:
    found: dict[tuple[str, ...], Package] = {}
    visible, nameless = (namespace, *GLOBAL_CATALOG_NAMESPACES), 0
    async for item in items:
        if not (package := package_from(item)):
            nameless += 1
        elif not (saved and namespace) or package.catalog_namespace in visible:
            found[package.name, *package.catalog_key] = package
            count(len(found))
    # The server's order changes from call to call.
    return PackageList([found[key] for key in sorted(found)], None, namespace, nameless)


async def whole_manifest(source: Source, package: Package, namespace: str = "") -> Json:
    """By a list, as a GET by name answers from any one of the catalogs that have the name."""
    where = namespace if source.live else ""
    named = await source.list_all(PACKAGE_MANIFESTS, where, fields=f"metadata.name={package.name}")
    for manifest in named:
        if (found := package_from(manifest)) and found.catalog_key == package.catalog_key:
            return manifest
    raise KubeError(f"Catalog {package.catalog_name} no longer offers {package.name}.")
