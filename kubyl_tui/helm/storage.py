"""Releases as Helm stores them: one Secret or ConfigMap for each revision, known by its labels."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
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
from kubyl_tui.helm.payload import Payload

DRIVERS = {"secret": SECRETS, "configmap": CONFIG_MAPS}
QUERIES = {
    driver: Query(resource, labels="owner=helm", metadata_only=True)
    for driver, resource in DRIVERS.items()
}
UNFINISHED = ("pending-install", "pending-upgrade", "pending-rollback", "uninstalling")


class Address(NamedTuple):
    namespace: str
    name: str
    driver: str = "secret"

    def __str__(self) -> str:
        return qualified(self.namespace, self.name)


@dataclass(frozen=True, slots=True)
class Revision:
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
    revisions: tuple[Revision, ...]
    """Newest first."""

    @property
    def newest(self) -> Revision:
        return self.revisions[0]

    @property
    def unfinished(self) -> bool:
        return self.newest.status in UNFINISHED

    @property
    def running(self) -> Revision:
        """What Helm upgrades from: the deployed revision, though later ones have failed."""
        return next((r for r in self.revisions if r.status == "deployed"), self.newest)

    @property
    def restored_on_failure(self) -> Revision:
        """Where Helm's undo takes a failed upgrade. With no good revision, it does nothing."""
        good = (r for r in self.revisions if r.status in ("deployed", "superseded"))
        return next(good, self.running)

    @property
    def rollback_targets(self) -> tuple[Revision, ...]:
        """Going back to an uninstalled revision installs it again."""
        return self.revisions if self.newest.status == "uninstalled" else self.revisions[1:]

    @property
    def last_good(self) -> Revision | None:
        """The revision to go back to."""
        good = ("deployed", "superseded", "uninstalled")
        return next((r for r in self.rollback_targets if r.status in good), None)


def releases_in(driver: str, objects: Iterable[Json]) -> list[Release]:
    grouped: dict[Address, list[Revision]] = defaultdict(list)
    for obj in objects:
        name, number, status = (
            text_at(obj, "metadata", "labels", label) for label in ("name", "version", "status")
        )
        # Anyone may label an object `owner=helm`; Helm finds no release in those that lack these.
        if name and number.isdecimal() and len(number) < 19:
            address = Address(namespace_of(obj), name, driver)
            grouped[address].append(Revision(address, int(number), status or "unknown", obj))
    return [
        Release(address, tuple(sorted(revisions, key=lambda r: -r.number)))
        for address, revisions in grouped.items()
    ]


def releases(cache: Cache) -> list[Release]:
    found = (releases_in(driver, cache.objects(query)) for driver, query in QUERIES.items())
    return sorted((each for group in found for each in group), key=lambda each: each.address)


async def read_release(client: Client, address: Address) -> Release | None:
    """As it is now, whatever the feeds have seen."""
    labels = f"owner=helm,name={address.name}"
    objects = await client.list_all(DRIVERS[address.driver], address.namespace, labels=labels)
    return next(iter(releases_in(address.driver, objects)), None)
