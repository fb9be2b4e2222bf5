"""Which installers the cluster has, for the header and the tabs, whichever tab is open."""

import asyncio
import time

from kubyl_kube.cache import Cache
from kubyl_kube.errors import NotServed
from kubyl_kube.feed import Feed, Query
from kubyl_kube.source import Source
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.olm.v1.kinds import CLUSTER_EXTENSIONS

PAUSE_SECONDS = 120
_NOTHING = "metadata.name=-"


def _queries() -> dict[str, Query]:
    from reconciler.api import DEPLOYMENTS  # Kept off the path to the first frame.

    return {
        "olm-v0": Query(SUBSCRIPTIONS, fields=_NOTHING, metadata_only=True),
        "olm-v1": Query(CLUSTER_EXTENSIONS, fields=_NOTHING, metadata_only=True),
        "cods": Query(DEPLOYMENTS, metadata_only=True),
    }


class Presence:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._probes: dict[str, Feed] = {}
        self._next_at = 0.0
        self.reading = False

    def claim_turn(self) -> bool:
        """Whether to `read` now."""
        if due := time.monotonic() >= self._next_at:
            self._next_at, self.reading = time.monotonic() + PAUSE_SECONDS, True
        return due

    def expire(self) -> None:
        self._next_at = 0.0

    async def read(self) -> None:
        self._probes = self._probes or {n: Feed(self._source, q) for n, q in _queries().items()}
        await asyncio.gather(*(probe.load() for probe in self._probes.values()))
        self.reading = False

    def _feed(self, cache: Cache, name: str) -> Feed:
        """A tab's own watch of the kind is fresher than the probe."""
        watched = cache.feeds.get(Query(self._probes[name].query.resource))
        return watched if watched and watched.settled.is_set() else self._probes[name]

    def lacking(self, cache: Cache) -> set[str]:
        """The installers that are known to be absent. Forbidden or unread is not absent."""
        return {n for n in self._probes if isinstance(self._feed(cache, n).error, NotServed)}

    def has_cods(self, cache: Cache) -> bool:
        return bool(self._probes and self._feed(cache, "cods").objects)
