"""The feeds that several views share, so that each kind is watched once."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from kubyl_kube.feed import Feed, Listener, Query
from kubyl_kube.objects import Json
from kubyl_kube.source import Source

Given = TypeVar("Given")
Made = TypeVar("Made")


class Cache:
    def __init__(self, source: Source, namespace: str = "") -> None:
        self.source = source
        self.namespace = namespace
        self.feeds: dict[Query, Feed] = {}
        self.listener: Listener = lambda before, after: None
        self.now: Callable[[], datetime] = lambda: datetime.now(UTC)
        self.shared: dict[type, Any] = {}
        """Other state that must live exactly as long as these feeds, keyed by its type."""
        self._changes: dict[Query, int] = {}
        self._derived: dict[object, dict[str, tuple[Any, Any]]] = {}

    def __getitem__(self, query: Query) -> Feed:
        """The feed for `query`, confined to this cache's namespace. It is not started."""
        if query not in self.feeds:
            confined = self.namespace if query.resource.namespaced else ""
            scoped = replace(query, namespace=query.namespace or confined)

            def changed(before: Json | None, after: Json | None) -> None:
                self._changes[query] = self._changes.get(query, 0) + 1
                self.listener(before, after)

            self.feeds[query] = Feed(
                self.source, scoped, changed, fallback=self.source.default_namespace
            )
        return self.feeds[query]

    def objects(self, query: Query) -> list[Json]:
        """The objects read so far. The feed's `loaded` and `error` say whether any are missing."""
        return list(self[query].objects.values())

    def changes(self, queries: Iterable[Query]) -> int:
        """A number that rises whenever one of these feeds changes."""
        return sum(self._changes.get(query, 0) for query in queries)

    def by_namespace(self, query: Query) -> defaultdict[str, list[Json]]:
        grouped = defaultdict(list)
        for (namespace, _), obj in self[query].objects.items():
            grouped[namespace].append(obj)
        return grouped

    def derive(
        self,
        make: Callable[[Given], Made],
        parts: Mapping[str, Given],
        remake: Callable[[Given, Made], Made] | None = None,
    ) -> list[Made]:
        """Calls the pure function `make` on each part, reusing the result of an unchanged part.

        Comparing parts is quick, because a feed replaces only the objects that change. Any thread
        may call this method, since a result is reused only for an equal part.
        `remake` gives what `make` would, and may save work with the changed part's last result.
        """
        before, after = self._derived.get(make, {}), {}
        for name, given in parts.items():
            known = before.get(name)
            if known and known[0] == given:
                after[name] = known
            else:
                after[name] = given, remake(given, known[1]) if known and remake else make(given)
        self._derived[make] = after
        return [made for _, made in after.values()]

    def frozen(self) -> "Cache":
        """A copy that no watch changes, for reading in a thread."""
        still = copy(self)
        still.feeds = {query: copy(feed) for query, feed in self.feeds.items()}
        for feed in still.feeds.values():
            feed.objects, feed.settled = feed.objects.copy(), copy(feed.settled)
        return still

    async def load(self, queries: Iterable[Query]) -> None:
        await asyncio.gather(*(self[query].load() for query in queries))
