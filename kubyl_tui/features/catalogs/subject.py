"""The Catalogs list: CatalogSources and ClusterCatalogs, their health and their packages."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

from kubyl_kube.cache import Cache
from kubyl_kube.errors import Forbidden
from kubyl_kube.objects import Json, created_at, key_of, name_of, namespace_of, text_at
from kubyl_tui.olm import kinds, queries
from kubyl_tui.olm.catalogs import (
    Health,
    catalog_of,
    cluster_catalog_health,
    connection_state,
    dependents,
    is_cluster_catalog,
    names_of,
    source_health,
    users_of,
)
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.v1 import kinds as v1
from kubyl_tui.olm.v1.contents import CatalogContents
from kubyl_tui.shell.subjects import Column, Subject, failures


@dataclass(frozen=True)
class CatalogRow:
    obj: Json = field(repr=False)
    packages: list[str] | None
    why_uncounted: str
    users: list[str]
    """The Subscriptions that name it, or the ClusterExtensions that may draw on it."""
    why_more_users: str

    @property
    def is_v1(self) -> bool:
        return is_cluster_catalog(self.obj)

    @property
    def health(self) -> Health:
        return (cluster_catalog_health if self.is_v1 else source_health)(self.obj)

    @property
    def source(self) -> str:
        if self.is_v1:
            return self.spec("source", "image", "ref")
        return self.spec("image") or self.spec("address") or self.spec("configMap")

    def spec(self, *path: str) -> str:
        return text_at(self.obj, "spec", *path)


def _offered(known: Packages, obj: Json) -> tuple[list[str] | None, str]:
    if known.why_unknown:
        return None, known.why_unknown
    if packages := known.by_catalog.get(key_of(obj)):
        return list(packages), ""
    # The package server drops a failing catalog's packages without a word.
    if connection_state(obj) != "READY":
        return None, "the catalog is not ready"
    if not known.covers(key_of(obj)):
        return None, "its namespace's packages are forbidden"
    if not known.cache.source.is_complete(kinds.PACKAGE_MANIFESTS):
        return None, "the dump holds none of them"
    return [], ""


def catalogs(cache: Cache) -> list[CatalogRow]:
    subscribed = defaultdict(list)
    for subscription in cache.objects(queries.SUBSCRIPTIONS):
        subscribed[catalog_of(subscription)].append(subscription)

    def row(obj: Json, packages: list[str] | None, why_uncounted: str) -> CatalogRow:
        is_v1 = is_cluster_catalog(obj)
        candidates = cache.objects(v1.EXTENSIONS) if is_v1 else subscribed[key_of(obj)]
        users = names_of(dependents(obj, candidates))
        return CatalogRow(
            obj, packages, why_uncounted, users, queries.why_unsure(cache, users_of(obj))
        )

    known = Packages.of(cache)
    rows = [row(obj, *_offered(known, obj)) for obj in cache.objects(queries.CATALOG_SOURCES)]
    for each in CatalogContents.of(cache).catalogs():
        rows.append(row(each.obj, None if each.packages is None else [*each.packages], each.unread))
    return sorted(rows, key=lambda row: key_of(row.obj)[::-1])


class _Catalogs(Subject[CatalogRow]):
    """Here packages are only a detail, and OLM v1 is readable only by admins by default."""

    async def load(self, cache: Cache) -> None:
        # A count is not worth megabytes of manifests, or a ClusterCatalog's whole content.
        (known := Packages.of(cache)).names_only = True
        await asyncio.gather(cache.load(self.queries), known.refresh())

    def _v1_is_hidden(self, cache: Cache) -> bool:
        forbidden = isinstance(cache[v1.CATALOGS].error, Forbidden)
        return forbidden and cache[queries.CATALOG_SOURCES].loaded

    def failures(self, cache: Cache) -> list[str]:
        return failures(cache, self.queries[:1] if self._v1_is_hidden(cache) else self.queries)

    def notes(self, cache: Cache) -> list[str]:
        notes = [failure for each in self.lookups for failure in each.of(cache).failures]
        if self._v1_is_hidden(cache):
            notes.append("Any ClusterCatalogs are left out: listing them is forbidden (403).")
        return notes


def _to_json(row: CatalogRow) -> Json:
    return {
        "name": name_of(row.obj),
        "namespace": namespace_of(row.obj) or None,
        "kind": row.obj["kind"],
        "displayName": row.spec("displayName") or None,
        "publisher": row.spec("publisher") or None,
        "source": row.source or None,
        "status": row.health.status,
        "message": row.health.message or None,
        "state": connection_state(row.obj) or None,
        "packages": None if row.packages is None else len(row.packages),
    }


SUBJECT: Subject[CatalogRow] = _Catalogs(
    queries=(queries.CATALOG_SOURCES, v1.CATALOGS),
    lookups=(Packages, CatalogContents),
    extras=(queries.SUBSCRIPTIONS, v1.EXTENSIONS),
    rows=catalogs,
    key=lambda row: key_of(row.obj),
    columns=(
        Column("Name", lambda row: name_of(row.obj)),
        Column("Namespace", lambda row: "(ClusterCatalog)" if row.is_v1 else namespace_of(row.obj)),
        Column("Status", lambda row: row.health.status, tone=lambda row: row.health.tone),
        Column(
            "Packages",
            lambda row: "unknown" if row.packages is None else str(len(row.packages)),
            order=lambda row: -1 if row.packages is None else len(row.packages),
        ),
        Column("Publisher", lambda row: row.spec("publisher"), optional=True),
        Column("Age", lambda row: created_at(row.obj), optional=True),
        Column("Source", lambda row: row.source, optional=True),
    ),
    to_json=_to_json,
    empty="There are no catalogs here.",
    not_installed=queries.NO_OLM,
)
