"""The packages of every CatalogSource, shared by all who need them."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from functools import partial

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client, client_of
from kubyl_kube.errors import ApiError, KubeError, NotInDump, NotServed, is_outage
from kubyl_kube.objects import Json, Key, key_of, text_at, uid_of
from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import connection_state
from kubyl_tui.olm.disk_cache import fingerprint
from kubyl_tui.olm.packages import store
from kubyl_tui.olm.packages.fetching import fetch
from kubyl_tui.olm.packages.package import Package
from kubyl_tui.olm.packages.store import PackageList
from widgets.words import counted

FRESH_FOR = timedelta(minutes=10)
LAG_SECONDS = 1.0
"""The package server learns of a catalog's change after we do."""
RETRY_SECONDS = (3.0, 15.0, 60.0)


def _is_ready(catalog: Json) -> bool:
    return connection_state(catalog) == "READY"


class Packages(Lookup):
    """The app starts from the list on disk. A command always asks the cluster.

    With `queries.CATALOG_SOURCES` among a subject's feeds, a catalog's change fetches it again.
    """

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.listing: PackageList | None = None
        """With an `error` as well, it is out of date."""
        self.error: KubeError | None = None
        self.by_catalog: dict[Key, dict[str, Package]] = {}
        self.names_only = False
        """For a command that only counts them."""
        self._fetched_for: str | None = None
        self._attempts = 0
        self._retries = 0

    @property
    def absent(self) -> bool:
        return isinstance(self.error, NotServed | NotInDump)

    @property
    def why_unknown(self) -> str:
        """Empty when the list can be trusted."""
        return str(self.error or ("" if self.listing else "still loading"))

    def find(self, catalog_namespace: str, catalog: str, name: str) -> Package | None:
        return self.by_catalog.get((catalog_namespace, catalog), {}).get(name)

    def covers(self, catalog: Key) -> bool:
        """Whether a catalog with no packages here could have shown some."""
        return self.listing is not None and self.listing.namespace in ("", catalog[0])

    async def catch_up(self) -> None:
        if self._fetched_for is None and not await self._open_saved():
            await self.reload()
        self._fetched_for = self._fetched_for or self._catalogs()
        if self._catalogs() not in ("", self._fetched_for):
            await asyncio.sleep(LAG_SECONDS)
            await self.reload()

    async def reload(self) -> None:
        self._retries = 0
        await self._fetch()

    def _catalogs(self) -> str:
        """A digest of all that decides what the catalogs offer. Empty if they are not known."""
        feed = self.cache[queries.CATALOG_SOURCES]
        if not (feed.loaded or feed.absent):
            return ""
        # A failing catalog flaps between other states for ever, and each fetch is megabytes.
        polled = "status", "latestImageRegistryPoll"
        return fingerprint(
            [
                (key, uid_of(obj), obj.get("spec"), _is_ready(obj), text_at(obj, *polled))
                for key, obj in sorted(feed.objects.items())
            ]
        )

    async def _open_saved(self) -> bool:
        """Whether a list was saved so lately that it need not be fetched."""
        if not (self.spawn and (client := client_of(self.cache.source))):
            return False
        self.loading = "Opening the saved packages"
        saved = await asyncio.to_thread(store.load, store.key_for(client, self.cache.namespace))
        if not (saved and saved.fetched_at):
            return False
        self._fetched_for = saved.catalogs
        self._show(saved)
        recent = timedelta() <= self.cache.now() - saved.fetched_at < FRESH_FOR
        return recent and not self._awaits_a_catalog()

    async def _fetch(self) -> None:
        source, before = self.cache.source, self._catalogs()
        self._attempts += 1
        self._count(0)
        self.changed()
        try:
            listing = await fetch(source, self.cache.namespace, self._count, self.names_only)
        except KubeError as error:
            self._fetched_for, self.error = before or self._catalogs(), error
            self._show(None if self.absent else self.listing)
        else:
            self._fetched_for, self.error = before or self._catalogs(), None
            if source.live:
                listing = replace(listing, fetched_at=self.cache.now(), catalogs=self._fetched_for)
            self._show(listing)
            if (client := client_of(source)) and not self.names_only:
                await self._save(client, listing)
        unsettled = is_outage(self.error) if self.error else self._awaits_a_catalog()
        if unsettled and self.spawn and self._retries < len(RETRY_SECONDS):
            self.spawn(partial(self._retry, self._attempts))

    def _count(self, so_far: int) -> None:
        self.loading = f"Fetching packages: {so_far:,} so far" if so_far else "Fetching packages"

    def _show(self, listing: PackageList | None) -> None:
        self.listing, self.loading, self.by_catalog = listing, "", {}
        for package in listing.packages if listing else ():
            self.by_catalog.setdefault(package.catalog_key, {})[package.name] = package
        failed = self.error and not self.absent
        dead = isinstance(self.error, ApiError) and self.error.status == 503
        cause = f"{self.error}. OLM's package server seems to be down." if dead else self.error
        self.failures = [f"Packages could not be fetched: {cause}"] if failed else []
        self.notes = []
        if listing and listing.namespace != self.cache.namespace:
            self.notes.append(
                f"Showing the packages that namespace {listing.namespace} sees: listing them"
                " across namespaces is forbidden (403)."
            )
        if listing and listing.nameless:
            self.notes.append(f"Left out: {counted(listing.nameless, 'package')} with no name.")
        self.changed()

    async def _save(self, client: Client, listing: PackageList) -> None:
        try:
            key = store.key_for(client, self.cache.namespace)
            await asyncio.to_thread(store.save, key, listing)
        except KubeError as error:
            self.notes.append(f"The packages are not cached: {error}")

    def _awaits_a_catalog(self) -> bool:
        """A catalog that is ready and shows no packages has most likely only just come up."""
        return self.cache.source.live and any(
            _is_ready(obj) and self.covers(key_of(obj))
            for obj in self.cache.objects(queries.CATALOG_SOURCES)
            if key_of(obj) not in self.by_catalog
        )

    async def _retry(self, attempt: int) -> None:
        await asyncio.sleep(RETRY_SECONDS[self._retries])
        async with self._busy:
            if attempt == self._attempts:
                self._retries += 1
                await self._fetch()
