"""The reads that a live cluster and a dump both answer."""

import asyncio
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from kubyl_kube.errors import Forbidden, KubeError, NotFound, NotInDump
from kubyl_kube.objects import Json, Ref, Resource

T = TypeVar("T")


class PartlyRead(KubeError):
    """A list that may lack members, as when a file of a dump is damaged."""

    def __init__(self, message: str, objects: list[Json]) -> None:
        super().__init__(message)
        self.objects = objects


@dataclass(frozen=True)
class Discovery:
    """Every kind that the garbage collector can delete, each in its preferred version."""

    resources: Sequence[Resource]
    failed: dict[str, KubeError]
    """By API version: the groups that did not say which kinds they have."""


class Source(ABC):
    """Every method raises a `KubeError` when it cannot tell; none passes that off as "empty"."""

    live = False
    """The source's objects can change, and can be watched."""
    is_dump = False
    is_foreign_dump = False
    """Another tool's dump, with no record of what was collected: a missing object may yet exist."""
    taken_at: datetime | None = None
    """When the objects were saved. None for a live cluster, and for a dump that gives no clue."""
    skipped: Sequence[str] = ()
    """A dump's unusable files, with causes. The list grows as more kinds are asked for."""

    @property
    def default_namespace(self) -> str:
        """Where to look when listing across namespaces is forbidden; empty for nowhere."""
        return ""

    def is_complete(self, resource: Resource, namespace: str = "") -> bool:
        """Whether an object missing from this list is missing from the cluster too."""
        return True

    @abstractmethod
    async def resolve(self, api_version: str, kind: str) -> Resource:
        """How a kind is addressed."""

    @abstractmethod
    async def get(self, ref: Ref) -> Json:
        """One object, read afresh."""

    @abstractmethod
    def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[list[Json]]:
        """The objects of a kind, read afresh, a page at a time. No namespace means all."""

    @abstractmethod
    async def server_version(self) -> str:
        """The API server's `gitVersion`."""

    @abstractmethod
    async def close(self) -> None: ...

    async def once(self, question: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        """Calls `read`. A source whose answers never change may reuse its answer to `question`."""
        return await read()

    def with_managed_fields(self) -> "Source":
        """The same source, for a reader that needs `managedFields` in lists as well as in gets."""
        return self

    async def discover(self) -> Discovery:
        raise NotInDump("a dump does not record every kind that its cluster serves")

    async def list_metadata(self, resource: Resource, namespace: str = "") -> list[Json]:
        """Like `list_all`, but the objects may have only `apiVersion`, `kind` and `metadata`."""
        return await self.list_all(resource, namespace)

    async def list_cached(
        self,
        resource: Resource,
        namespace: str = "",
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
        known: str = "",
    ) -> tuple[list[Json], str]:
        """A quick list, which may lag, and the version to watch from, if there is one."""
        return await self.list_all(resource, namespace, labels=labels, fields=fields), ""

    async def find(self, ref: Ref) -> Json | None:
        """Like `get`, but None when the object is known to be absent."""
        try:
            return await self.get(ref)
        except NotFound:
            return None

    async def list_all(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> list[Json]:
        pages = self.pages(resource, namespace, labels=labels, fields=fields)
        return [obj async for page in pages for obj in page]


class Remembering(Source):
    """A source that gives the same answer each time, so that work on its answers can be shared."""

    @cached_property
    def _results(self) -> dict[Hashable, tuple[asyncio.Lock, list[Any]]]:
        return defaultdict(lambda: (asyncio.Lock(), []))

    async def once(self, question: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        asking, held = self._results[question]
        async with asking:
            if not held:
                try:
                    held.append(await read())
                except KubeError as error:
                    held.append(error)
        result: T | KubeError = held[0]
        if isinstance(result, KubeError):
            raise result
        return result


async def list_widest(
    list_in: Callable[[str], Awaitable[T]], resource: Resource, namespace: str, fallback: str
) -> tuple[T, Forbidden | None]:
    """Lists in `namespace`, or in all if it is empty. If all is forbidden, lists in `fallback`.

    After a fallback the 403 is returned too, since the list says nothing of other namespaces.
    """
    try:
        return await list_in(namespace), None
    except Forbidden as refusal:
        if namespace or not (fallback and resource.namespaced):
            raise
        return await list_in(fallback), refusal
