"""Keeps the objects of one revision current.

Watches carry metadata alone, and a changed object is then read whole. They select by place and not
by label, since an object in collision has none of the controller's labels.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from functools import partial

from kubyl_kube.errors import KubeError
from kubyl_kube.feed import Feed, Query
from kubyl_kube.objects import Identity, Json, Ref, Resource, key_of, resource_version_of
from kubyl_kube.source import Source
from kubyl_tui.domain.manifests import Live
from kubyl_tui.features.revisions.contents import Contents, read_contents, read_live
from kubyl_tui.features.revisions.revision import Revision

MOST_NAMESPACES = 3
"""A kind that is spread over more gets one watch across them all."""
PAUSE_SECONDS = 0.2


def queries_for(refs: Collection[Ref]) -> dict[Ref, Query]:
    """Few and narrow: one for each kind and namespace, by name where only one name is wanted."""
    homes: dict[Resource, set[str]] = {}
    for ref in refs:
        homes.setdefault(ref.resource, set()).add(ref.namespace)
    places: dict[tuple[Resource, str], list[Ref]] = {}
    for ref in refs:
        spread = len(homes[ref.resource]) > MOST_NAMESPACES
        places.setdefault((ref.resource, "" if spread else ref.namespace), []).append(ref)
    queries: dict[Ref, Query] = {}
    for (resource, namespace), members in places.items():
        name, *others = {ref.name for ref in members}
        fields = "" if others else f"metadata.name={name}"
        query = Query(resource, namespace, fields=fields, metadata_only=True)
        queries |= dict.fromkeys(members, query)
    return queries


class Follower:
    def __init__(self, source: Source, revision: Revision) -> None:
        self.revision = revision
        self.contents = Contents()
        self.live: dict[Identity, Live] = {}
        self.wake = asyncio.Event()
        """Set it to have whatever is unread or unwatched tried again."""
        self._source = source
        self._refs: dict[Identity, Ref] = {}
        self._queries: dict[Ref, Query] = {}
        self._feeds: dict[Query, Feed] = {}
        self._down: set[Query] = set()

    @property
    def failures(self) -> list[str]:
        """Why watches are down."""
        return [str(feed.error) for feed in self._feeds.values() if feed.error and not feed.absent]

    async def run(self, report: Callable[[], Awaitable[None]]) -> None:
        """Calls `report` after each reading, until cancelled."""
        async with asyncio.TaskGroup() as watches:
            while True:
                self.wake.clear()
                if not self.contents.items or self.contents.unreadable:
                    self.contents = await read_contents(self._source, self.revision.entries)
                await self._watch(watches)
                due = [item for item in self.contents.items if self._is_due(item.identity)]
                self.live |= await read_live(self._source, due)
                await report()
                await asyncio.sleep(PAUSE_SECONDS)
                await self.wake.wait()

    async def _watch(self, watches: asyncio.TaskGroup) -> None:
        # A kind may be served only once an earlier phase has run. The read reports the failure.
        for item in self.contents.items:
            with suppress(KubeError):
                self._refs[item.identity] = await item.address(self._source)
        self._queries = queries_for(self._refs.values())
        for query in set(self._queries.values()) - self._feeds.keys():
            self._feeds[query] = Feed(self._source, query, partial(self._heard, query))
            watches.create_task(self._feeds[query].run())

    def _heard(self, query: Query, before: Json | None, after: Json | None) -> None:
        feed = self._feeds[query]
        if obj := before or after:
            namespace, name = key_of(obj)
            if query.resource.ref(name, namespace) in self._queries:
                self.wake.set()
        elif not feed.error:
            self._down.discard(query)
            self.wake.set()
        elif query not in self._down:  # Reading at each failed retry would be polling.
            self._down.add(query)
            self.wake.set()

    def _is_due(self, identity: Identity) -> bool:
        ref, read = self._refs.get(identity), self.live.get(identity)
        if ref is None or identity not in self.live or isinstance(read, KubeError):
            return True
        feed = self._feeds[self._queries[ref]]
        heard = feed.objects.get((ref.namespace, ref.name))
        return bool(feed.error) or (
            feed.loaded and resource_version_of(heard) != resource_version_of(read)
        )
