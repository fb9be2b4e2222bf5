"""The packages of every ClusterCatalog, from the disk cache or else from catalogd."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from kubyl_kube.cache import Cache
from kubyl_kube.client import client_of
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, condition, is_true, name_of, number_at, text_at, uid_of
from kubyl_kube.source import Source
from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.olm.fbc import store
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.v1 import catalogd, kinds

RETRY_SECONDS = 30
REPORT_SECONDS = 0.5


@dataclass(frozen=True)
class ClusterCatalog:
    """A ClusterCatalog with what is known of its content."""

    obj: Json = field(repr=False)
    packages: Mapping[str, CatalogPackage] | None = field(repr=False)
    """By name. None until they have been read."""
    unread: str = ""
    """Why `packages` is None."""

    @property
    def name(self) -> str:
        return name_of(self.obj)

    @property
    def priority(self) -> int:
        return number_at(self.obj, "spec", "priority") or 0

    @property
    def enabled(self) -> bool:
        return text_at(self.obj, "spec", "availabilityMode") != "Unavailable"


class CatalogContents(Lookup):
    """A subject that lists it also lists `kinds.CATALOGS`, among its queries or its extras."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.followers: list[Callable[[], None]] = []
        self._read: dict[str, dict[str, CatalogPackage]] = {}
        self._failed: dict[str, tuple[float, str]] = {}
        self._reading: dict[str, int] = {}
        self._locks: dict[str, asyncio.Lock] = {}
        self._reported = 0.0

    def catalogs(self) -> list[ClusterCatalog]:
        """Every ClusterCatalog, by name."""
        return [self._view(obj) for obj in sorted(self.cache.objects(kinds.CATALOGS), key=name_of)]

    def packages(self) -> Iterator[tuple[ClusterCatalog, CatalogPackage]]:
        """For eligibility: `judge(package.traits, Support.of(cache))`."""
        for catalog in self.catalogs():
            for package in (catalog.packages or {}).values():
                yield catalog, package

    def _view(self, obj: Json) -> ClusterCatalog:
        if obstacle := _obstacle(obj):
            return ClusterCatalog(obj, None, obstacle)
        if (key := _key(obj)) in self._read:
            return ClusterCatalog(obj, self._read[key])
        return ClusterCatalog(obj, None, self._failed.get(key, (0, "it has not been read yet"))[1])

    async def catch_up(self) -> None:
        await self.read(lambda catalog: True)

    async def reload(self) -> None:
        self.forget_failures()
        await self.catch_up()

    def forget_failures(self) -> None:
        self._failed.clear()

    async def read(self, wanted: Callable[[ClusterCatalog], bool]) -> None:
        """Reads the catalogs that are wanted and not yet known. Safe to call at any time."""
        usable = [each for each in self.catalogs() if not _obstacle(each.obj)]
        current = {_key(each.obj) for each in usable}
        self._read = {key: read for key, read in self._read.items() if key in current}
        await asyncio.gather(*(self._ensure(each.obj) for each in usable if wanted(each)))
        self._publish()

    async def _ensure(self, obj: Json) -> None:
        key = _key(obj)
        async with self._locks.setdefault(key, asyncio.Lock()):
            failed = self._failed.get(key)
            if key in self._read or (failed and time.monotonic() - failed[0] < RETRY_SECONDS):
                return
            self._reading[name_of(obj)] = 0
            self._publish()
            try:
                self._read[key] = await self._fetch(obj)
            except KubeError as error:
                self._failed[key] = time.monotonic(), str(error)
            finally:
                self._reading.pop(name_of(obj), None)
                self._publish()

    async def _fetch(self, obj: Json) -> dict[str, CatalogPackage]:
        def report(size: int) -> None:
            self._reading[name_of(obj)] = size
            if time.monotonic() - self._reported > REPORT_SECONDS:
                self._publish()

        return await served_packages(self.cache.source, obj, report)

    def _publish(self) -> None:
        reading = [
            f"{name} ({size >> 20:,} MiB)" if size else name for name, size in self._reading.items()
        ]
        loading = f"Reading ClusterCatalog {', '.join(reading)}…" if reading else ""
        failures: list[str] = []
        notes: list[str] = []
        for each in self.catalogs():
            failed = _key(each.obj) in self._failed
            if each.packages is None and each.enabled and (failed or _obstacle(each.obj)):
                told = failures if failed and self.cache.source.live else notes
                told.append(
                    f"The packages of ClusterCatalog {each.name} are unknown: {each.unread}"
                )
        if (loading, failures, notes) != (self.loading, self.failures, self.notes):
            self.loading, self.failures, self.notes = loading, failures, notes
            self._reported = time.monotonic()
            self.changed()
            for follower in self.followers:
                follower()


async def served_packages(
    source: Source, obj: Json, report: catalogd.OnBytesRead
) -> dict[str, CatalogPackage]:
    digest = store.digest_of(obj)
    if digest and (kept := await asyncio.to_thread(store.recall, digest)) is not None:
        return kept
    if not (client := client_of(source)):
        raise KubeError("a dump does not hold a catalog's content")
    packages = await catalogd.read_packages(client, obj, report)
    # catalogd may have moved to a newer image meanwhile, and sent that one's content.
    with suppress(KubeError):
        now = await source.get(kinds.CLUSTER_CATALOGS.ref_to(obj))
        if packages and digest and store.digest_of(now) == digest:
            await asyncio.to_thread(store.remember, digest, packages)
    return packages


def _key(obj: Json) -> str:
    return store.digest_of(obj) or f"{uid_of(obj)} {text_at(obj, 'status', 'lastUnpacked')}"


def _obstacle(obj: Json) -> str:
    if not ClusterCatalog(obj, None).enabled:
        return "it is switched off"
    if is_true(obj, "Serving"):
        return ""
    message = text_at(condition(obj, "Progressing"), "message")
    return f"it is not being served{f' ({message})' if message else ' yet'}"
