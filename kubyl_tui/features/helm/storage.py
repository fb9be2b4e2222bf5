"""Releases as Helm stores them: one Secret or ConfigMap for each revision, known by its labels."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import BadInput, KubeError, NotFound, is_outage
from kubyl_kube.feed import Query
from kubyl_kube.kinds import CONFIG_MAPS, SECRETS
from kubyl_kube.objects import (
    Json,
    Ref,
    created_at,
    namespace_of,
    qualified,
    resource_version_of,
    text_at,
    uid_of,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.features.helm.payload import Payload, Summary
from widgets.words import counted

DRIVERS = {"secret": SECRETS, "configmap": CONFIG_MAPS}
QUERIES = {
    driver: Query(resource, labels="owner=helm", metadata_only=True)
    for driver, resource in DRIVERS.items()
}
UNFINISHED = ("pending-install", "pending-upgrade", "pending-rollback", "uninstalling")
RETRY_SECONDS = 5
MOST_NAMED = 3
REDRAWS = 10
SMALLEST_BATCH = 64


class Address(NamedTuple):
    namespace: str
    name: str
    driver: str = "secret"

    def __str__(self) -> str:
        return qualified(self.namespace, self.name)


@dataclass(frozen=True, slots=True)
class ReleaseRevision:
    address: Address
    number: int
    status: str
    obj: Json = field(repr=False, compare=False)

    @property
    def ref(self) -> Ref:
        return DRIVERS[self.address.driver].ref_to(self.obj)

    @property
    def stamp(self) -> tuple[Address, int, str, str]:
        """Differs whenever the payload may."""
        return self.address, self.number, uid_of(self.obj), resource_version_of(self.obj)

    @property
    def created(self) -> datetime | None:
        """A restore from backup renews the object's own time, but not the label."""
        return self._time_in("createdAt") or created_at(self.obj)

    @property
    def modified(self) -> datetime | None:
        return self._time_in("modifiedAt")

    def _time_in(self, label: str) -> datetime | None:
        seconds = text_at(self.obj, "metadata", "labels", label)
        fits = seconds.isdecimal() and len(seconds) <= 10
        return datetime.fromtimestamp(int(seconds), UTC) if fits else None

    async def read(self, source: Source) -> Payload:
        return await asyncio.to_thread(Payload.stored_in, await source.get(self.ref))


@dataclass(frozen=True, slots=True)
class Release:
    address: Address
    revisions: tuple[ReleaseRevision, ...]
    """Newest first."""

    @property
    def newest(self) -> ReleaseRevision:
        return self.revisions[0]

    @property
    def unfinished(self) -> bool:
        return self.newest.status in UNFINISHED

    @property
    def running(self) -> ReleaseRevision:
        """What Helm upgrades from: the deployed revision, though later ones have failed."""
        return next((r for r in self.revisions if r.status == "deployed"), self.newest)

    @property
    def restored_on_failure(self) -> ReleaseRevision:
        """Where Helm's undo takes a failed upgrade. With no good revision, it does nothing."""
        good = (r for r in self.revisions if r.status in ("deployed", "superseded"))
        return next(good, self.running)

    @property
    def rollback_targets(self) -> tuple[ReleaseRevision, ...]:
        """Going back to an uninstalled revision installs it again."""
        return self.revisions if self.newest.status == "uninstalled" else self.revisions[1:]

    @property
    def last_good(self) -> ReleaseRevision | None:
        """The revision to go back to."""
        good = ("deployed", "superseded", "uninstalled")
        return next((r for r in self.rollback_targets if r.status in good), None)


def releases_in(driver: str, objects: Iterable[Json]) -> list[Release]:
    grouped: dict[Address, list[ReleaseRevision]] = defaultdict(list)
    for obj in objects:
        name, number, status = (
            text_at(obj, "metadata", "labels", label) for label in ("name", "version", "status")
        )
        # Anyone may label an object `owner=helm`; Helm finds no release in those that lack these.
        if name and number.isdecimal() and len(number) < 19:
            address = Address(namespace_of(obj), name, driver)
            grouped[address].append(ReleaseRevision(address, int(number), status or "unknown", obj))
    return [
        Release(address, tuple(sorted(revisions, key=lambda r: -r.number)))
        for address, revisions in grouped.items()
    ]


def _releases_of(stored: tuple[str, list[Json]]) -> list[Release]:
    return releases_in(*stored)


def releases(cache: Cache) -> list[Release]:
    parts = {
        f"{driver} {namespace}": (driver, objects)
        for driver, query in QUERIES.items()
        for namespace, objects in cache.by_namespace(query).items()
    }
    found = cache.derive(_releases_of, parts)
    return sorted((each for group in found for each in group), key=lambda each: each.address)


async def read_release(client: Client, address: Address) -> Release | None:
    """The release as it is now, whatever the feeds have seen."""
    labels = f"owner=helm,name={address.name}"
    objects = await client.list_all(DRIVERS[address.driver], address.namespace, labels=labels)
    return next(iter(releases_in(address.driver, objects)), None)


class Summaries(Lookup):
    """Reads each release's newest revision, once for as long as it does not change."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.known: dict[object, Summary | KubeError] = {}

    def wanted(self) -> Iterable[ReleaseRevision]:
        return (release.newest for release in releases(self.cache))

    async def catch_up(self) -> None:
        if not all(self.cache[query].settled.is_set() for query in QUERIES.values()):
            return
        wanted = {revision.stamp: revision for revision in self.wanted()}
        self.known = {stamp: self.known[stamp] for stamp in wanted if stamp in self.known}
        lacking = [
            r for s, r in wanted.items() if not isinstance(self.known.get(s), Summary | BadInput)
        ]
        # Making the rows costs as much as there are releases, so it is done only a few times.
        size = max(len(lacking) // REDRAWS, SMALLEST_BATCH)
        for start in range(0, len(lacking), size):
            await several_at_once(lacking[start : start + size], self._read)
            self.changed()
        errors = [each for each in self.known.values() if isinstance(each, KubeError)]
        failures = []
        if errors:
            causes = "; ".join(list(dict.fromkeys(map(str, errors)))[:MOST_NAMED])
            failures = [f"{counted(len(errors), 'revision')} could not be read: {causes}"]
        if failures != self.failures:
            self.failures = failures
            self.changed()
        if self.spawn and any(is_outage(error) for error in errors):
            asyncio.get_running_loop().call_later(RETRY_SECONDS, self.nudge)

    async def _read(self, revision: ReleaseRevision) -> None:
        try:
            obj = await self.cache.source.get(revision.ref)
            summary = await asyncio.to_thread(lambda: Payload.stored_in(obj).summary)
            self.known[revision.stamp] = summary
        except NotFound:
            pass  # It has just been removed, and the feed will say so.
        except KubeError as error:
            self.known[revision.stamp] = error

    async def reload(self) -> None:
        self.known = {}
        await self.catch_up()


class History(Summaries):
    """Reads every revision of the release whose history was opened last."""

    address: Address | None = None

    @property
    def release(self) -> Release | None:
        return next((each for each in releases(self.cache) if each.address == self.address), None)

    def wanted(self) -> Iterable[ReleaseRevision]:
        return release.revisions if (release := self.release) else ()
