"""The live cache: one kind, listed once and then kept current by a watch."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from kubyl_kube.client import Client, client_of
from kubyl_kube.errors import (
    Expired,
    KubeError,
    NotFound,
    NotInDump,
    NotServed,
    Unreachable,
    kind_of,
)
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, Key, Resource, key_of, keyed, resource_version_of
from kubyl_kube.source import PartlyRead, Source, list_widest

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 15.0
UNWATCHED_SECONDS = 3.0
"""With no watch for this long, the objects count as stale."""

_LOG = logging.getLogger("kubyl")

Listener = Callable[[Json | None, Json | None], None]
"""Called with an object before and after a change, or two Nones if `loaded` or `error` changed."""


@dataclass(frozen=True)
class Query:
    resource: Resource
    namespace: str = ""
    labels: str = ""
    fields: str = ""
    metadata_only: bool = False
    watchable: bool = True


class Feed:
    """Check `loaded` and `error` before trusting `objects`: empty may mean "could not tell"."""

    def __init__(
        self, source: Source, query: Query, listener: Listener | None = None, *, fallback: str = ""
    ) -> None:
        """`fallback` is the namespace to list if listing across namespaces is forbidden."""
        self.query = query
        self.objects: dict[Key, Json] = {}
        self.error: KubeError | None = None
        self.loaded = False
        """`objects` came from a successful list. With an `error` as well, they are stale."""
        self.stale_since: datetime | None = None
        self.namespace = query.namespace
        """The namespace that `objects` really covers; empty for all."""
        self.settled = asyncio.Event()
        """Set once the first list has succeeded or failed."""
        self._source, self._fallback = source, fallback
        self._listener = listener or (lambda before, after: None)
        self._version = ""
        self._heard_at = datetime.now(UTC)

    @property
    def absent(self) -> bool:
        """The source has no such kind."""
        return isinstance(self.error, NotServed | NotInDump)

    def covers(self, namespace: str) -> bool:
        """A feed that fell back to one namespace says nothing about the others."""
        return self.loaded and self.namespace in ("", namespace)

    def put(self, event: str, obj: Json) -> None:
        """Takes in one watch event."""
        key = key_of(obj)
        if event == "DELETED":
            self._listener(self.objects.pop(key, obj), None)
        elif event != "BOOKMARK":
            before, self.objects[key] = self.objects.get(key), obj
            self._listener(before, obj)

    async def load(self) -> None:
        """Lists once. A failure is kept in `error`."""
        query = self.query
        try:
            listed, _ = await list_widest(
                self._list, query.resource, query.namespace, self._fallback
            )
        except PartlyRead as error:
            self.loaded, self.error = True, error
            self._replace(keyed(error.objects))
            self._announce()
        except KubeError as error:
            self._fail(error)
        else:
            self.loaded, self.error, self.stale_since = True, None, None
            self._heard_at = datetime.now(UTC)
            self._replace(keyed(listed))
            self._announce()

    async def _list(self, namespace: str) -> list[Json]:
        query = self.query
        listed, self._version = await self._source.list_cached(
            query.resource,
            namespace,
            labels=query.labels,
            fields=query.fields,
            metadata_only=query.metadata_only,
            known=self._version,
        )
        self.namespace = namespace
        return listed

    def _replace(self, objects: dict[Key, Json]) -> None:
        before, self.objects = self.objects, objects
        for key in before.keys() | objects.keys():
            if before.get(key) != objects.get(key):
                self._listener(before.get(key), objects.get(key))

    def _fail(self, error: KubeError) -> None:
        if type(error) is not type(self.error):
            _LOG.info("cannot read %s: %s", self.query.resource, kind_of(error))
        self.error = error
        if self.absent:
            self.loaded, self.stale_since = False, None
            self._replace({})
        elif self.loaded:
            self.stale_since = self._heard_at
        self._announce()

    def _announce(self) -> None:
        self.settled.set()
        self._listener(None, None)

    async def run(self) -> None:
        """Keeps `objects` current until cancelled. With nothing to watch, it lists and returns."""
        pause, started = FIRST_PAUSE_SECONDS, time.monotonic()
        await self.load()
        while (client := client_of(self._source)) and self.query.watchable:
            if not self.error:
                await self._follow(client)
            elif self.absent and await _crd_appeared(client, self.query.resource):
                started = 0
            if time.monotonic() - started > LONGEST_PAUSE_SECONDS:
                pause = FIRST_PAUSE_SECONDS
            unwatched = asyncio.get_running_loop().call_later(UNWATCHED_SECONDS, self._fall_behind)
            try:
                await asyncio.sleep(pause)
                pause, started = min(pause * 2, LONGEST_PAUSE_SECONDS), time.monotonic()
                await self.load()
            finally:
                unwatched.cancel()

    def _fall_behind(self) -> None:
        if not self.error:
            self._fail(Unreachable(f"the watch of {self.query.resource} was lost; listing again"))

    async def _follow(self, client: Client) -> None:
        query = self.query
        try:
            while True:
                started = time.monotonic()
                events = client.watch(
                    query.resource,
                    self.namespace,
                    self._version,
                    labels=query.labels,
                    fields=query.fields,
                    metadata_only=query.metadata_only,
                )
                async with aclosing(events):
                    async for event, obj in events:
                        self._version, self._heard_at = resource_version_of(obj), datetime.now(UTC)
                        self.put(event, obj)
                if time.monotonic() - started < 1:
                    return  # Something cuts watches short, so back off rather than spin.
                self._heard_at = datetime.now(UTC)
        except (Expired, NotFound):
            # The version is too old or the CRD has changed; only a fresh list can catch up.
            return
        except KubeError as error:
            self._fail(error)


async def _crd_appeared(client: Client, resource: Resource) -> bool:
    """Waits for the CRD of an unserved kind. False at once if there is no way to wait for it."""
    fields = f"metadata.name={resource}"
    with suppress(KubeError):
        found, version = await client.list_cached(CRDS, fields=fields, metadata_only=True)
        while not found:
            started = time.monotonic()
            events = client.watch(CRDS, "", version, fields=fields, metadata_only=True)
            async with aclosing(events):
                async for event, obj in events:
                    version = resource_version_of(obj)
                    if event == "ADDED":
                        return True
            # An aggregated API adds kinds without a CRD, but those kinds cannot be watched anyway.
            if time.monotonic() - started < 1:
                break
    return False
