"""Watches of managed objects: metadata only, by label, and only for the kinds in use."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from kubyl_kube.client import Client
from kubyl_kube.feed import Feed, Query
from kubyl_kube.objects import Json, Ref, Resource, owners_of
from reconciler import api


@dataclass
class _Watch:
    feed: Feed
    task: asyncio.Task[None]
    users: set[str] = field(default_factory=set)


class Watches:
    """Calls `wake` with the name of each revision that a change may concern."""

    def __init__(
        self, client: Client, tasks: asyncio.TaskGroup, wake: Callable[[str], None]
    ) -> None:
        self._client = client
        self._tasks = tasks
        self._wake = wake
        self._watches: dict[Resource, _Watch] = {}

    async def use(self, revision_name: str, resource: Resource) -> None:
        """Returns once the kind has been listed, so that the watch misses no later change."""
        if resource not in self._watches:
            query = Query(resource, labels=api.MANAGED_SELECTOR, metadata_only=True)
            feed = Feed(self._client, query, lambda old, new: self._changed(resource, old, new))
            self._watches[resource] = _Watch(feed, self._tasks.create_task(feed.run()))
        watch = self._watches[resource]
        watch.users.add(revision_name)
        await watch.feed.settled.wait()

    def release(self, revision_name: str) -> None:
        for resource, watch in list(self._watches.items()):
            watch.users.discard(revision_name)
            if not watch.users:
                self._watches.pop(resource).task.cancel()

    def heard(self, ref: Ref) -> Json | None:
        """The object's metadata as last heard; None if it is absent or if the watch is down."""
        feed = self._watches[ref.resource].feed
        return None if feed.error else feed.objects.get((ref.namespace, ref.name))

    def failures(self, revision_name: str) -> list[str]:
        return [
            f"cannot watch {resource}, so drift is found late: {watch.feed.error}"
            for resource, watch in self._watches.items()
            if revision_name in watch.users and watch.feed.error and not watch.feed.absent
        ]

    def _changed(self, resource: Resource, before: Json | None, after: Json | None) -> None:
        if before is None and after is None:
            # The watch failed or began again, and events may have been lost.
            watch = self._watches.get(resource)
            names = set(watch.users) if watch else set()
        else:
            owners = owners_of(before or {}) + owners_of(after or {})
            names = {owner["name"] for owner in owners if api.refers_to(owner, api.OBJECT_SETS)}
        for name in names:
            self._wake(name)
