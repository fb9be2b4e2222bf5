"""The OperatorHub list."""

import asyncio

from kubyl_kube.cache import Cache
from kubyl_kube.errors import Forbidden, NotInDump, NotServed
from kubyl_kube.objects import Json, key_of, qualified
from kubyl_tui.domain.versions import order
from kubyl_tui.features.hub import offers as installs
from kubyl_tui.features.hub.offers import HubRow, offers
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import source_health
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.packages.package import capability_rank
from kubyl_tui.olm.v1 import kinds as v1
from kubyl_tui.olm.v1.contents import CatalogContents
from kubyl_tui.shell.subjects import Column, Lookup, Subject, age, failures


def _blockers(row: HubRow) -> str:
    """Only a ClusterCatalog's rows have this cell, which so tells them from a CatalogSource's."""
    if not (verdict := row.eligibility):
        return ""
    if verdict.blockers:
        return f"{len(verdict.blockers)} found"
    return "None known" if verdict.tone == "good" else "Unknown"


_ELIGIBILITY: Column[HubRow] = Column(
    "v1 blockers", _blockers, tone=lambda row: row.eligibility.tone if row.eligibility else ""
)
_DESCRIPTIVE: tuple[Column[HubRow], ...] = (
    Column("Provider", lambda row: row.package.provider, optional=True),
    Column(
        "Capability",
        lambda row: row.package.capability,
        order=lambda row: capability_rank(row.package.capability),
        optional=True,
    ),
    Column("Summary", lambda row: row.package.summary[:120], optional=True),
)


class _Support(Lookup):
    """Eligibility rests on CRDs, which are worth reading only where there is a ClusterCatalog."""

    async def catch_up(self) -> None:
        if self.cache[v1.CATALOGS].objects and not self.queries:
            self.queries = v1.SUPPORT
            self.changed()


class _Hub(Subject[HubRow]):
    """Rows come from lookups and wait for no feed, so that the saved list shows at once."""

    async def load(self, cache: Cache) -> None:
        async def cluster_catalogs() -> None:
            await cache.load([v1.CATALOGS])
            await (support := _Support.of(cache)).refresh()
            await asyncio.gather(CatalogContents.of(cache).refresh(), cache.load(support.queries))

        feeds = [query for query in self.extras if query != v1.CATALOGS]
        await asyncio.gather(Packages.of(cache).refresh(), cache.load(feeds), cluster_catalogs())

    def installed(self, cache: Cache) -> bool:
        errors = Packages.of(cache).error, cache[queries.CATALOG_SOURCES].error
        return not all(isinstance(e, NotServed) for e in (*errors, cache[v1.CATALOGS].error))

    def unsaved(self, cache: Cache) -> NotInDump | None:
        error = Packages.of(cache).error
        return error if isinstance(error, NotInDump) else None

    def failures(self, cache: Cache) -> list[str]:
        found, error = super().failures(cache), Packages.of(cache).error
        if isinstance(error, NotServed) and cache[queries.CATALOG_SOURCES].loaded:
            found.append(f"OLM's package server is missing: {error}")
        # Only admins may read OLM v1 by default, which must not fail everyone else's v0 list.
        hidden = not error and isinstance(cache[v1.CATALOGS].error, Forbidden)
        return found + ([] if hidden else failures(cache, [v1.CATALOGS]))

    def notes(self, cache: Cache) -> list[str]:
        known, notes = Packages.of(cache), super().notes(cache)
        if known.listing and known.listing.fetched_at and known.spawn:
            ago = age(known.listing.fetched_at, cache.now())
            notes.insert(0, f"Fetched {ago} ago; R fetches again.")
        if known.listing and cache.namespace:
            notes.append(f"Status leaves out Subscriptions outside namespace {cache.namespace}.")
        if known.listing and not cache.source.is_complete(SUBSCRIPTIONS, cache.namespace):
            notes.append("The dump may be partial, so more may be installed than Status says.")
        for obj in cache.objects(queries.CATALOG_SOURCES) if known.listing else ():
            # The package server drops a failing catalog's packages without a word.
            status, tone, _ = source_health(obj)
            if tone in ("error", "busy") or (
                tone != "good" and key_of(obj) not in known.by_catalog
            ):
                said = "may be out of date" if key_of(obj) in known.by_catalog else "are missing"
                notes.append(f"Catalog {qualified(*key_of(obj))}: {status}. Its packages {said}.")
        return notes


def _to_json(row: HubRow) -> Json:
    package, channels = row.package, row.channels()
    return {
        "name": package.name,
        "displayName": package.title,
        "olm": row.olm,
        "catalog": package.catalog,
        "catalogNamespace": package.catalog_namespace or None,
        "provider": package.provider or None,
        "summary": package.summary or None,
        "categories": package.categories,
        "capability": package.capability or None,
        "defaultChannel": package.default_channel or None,
        "version": package.version or None,
        "channels": {name: channel.version or None for name, channel in channels.items()},
        "deprecation": package.deprecation or None,
        "installed": None if row.why_unsure and not row.installs else bool(row.installs),
        "installs": [
            {
                "olm": each.olm,
                "namespace": each.namespace,
                "version": each.version or None,
                "status": each.status,
                "catalog": each.catalog and qualified(*each.catalog),
            }
            for each in row.installs
        ],
        "eligibility": row.eligibility and row.eligibility.to_json(),
    }


SUBJECT: Subject[HubRow] = _Hub(
    extras=(queries.CATALOG_SOURCES, v1.CATALOGS, *installs.QUERIES),
    lookups=(Packages, CatalogContents, _Support),
    rows=offers,
    key=lambda row: row.package[:3],
    columns=(
        Column("Name", lambda row: row.package.name),
        Column(
            "Version", lambda row: row.package.version, order=lambda row: order(row.package.version)
        ),
        Column(
            "Status",
            lambda row: row.status[0],
            tone=lambda row: row.status[1],
            order=lambda row: row.urgency,
        ),
        Column("Catalog", lambda row: row.catalog_label),
    ),
    more_columns=lambda cache: [_ELIGIBILITY] * bool(cache[v1.CATALOGS].objects) + [*_DESCRIPTIVE],
    to_json=_to_json,
    empty="No catalog offers a package here.\nThe Catalogs tab can add one.",
    not_installed=queries.NO_OLM,
)
