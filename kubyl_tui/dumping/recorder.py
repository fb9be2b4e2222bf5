"""A source that keeps every answer the cluster gives."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable

from kubyl_kube.client import Client
from kubyl_kube.dump_index import Answer, Read
from kubyl_kube.errors import Forbidden, KubeError, NotFound, NotInDump, NotServed
from kubyl_kube.feed import Query
from kubyl_kube.kinds import SECRETS
from kubyl_kube.objects import Json, Ref, Resource, split_api_version
from kubyl_kube.source import Source

AT_ONCE = 8


class Recorder(Source):
    """Each question goes to the cluster once, and one about Secrets never does."""

    def __init__(self, client: Client, version: str) -> None:
        self.answers: dict[Read, Answer] = {}
        self._client, self._version = client, version
        self._locks: dict[Read, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._metadata_only: set[Read] = set()
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def _answer(self, read: Read, ask: Callable[[], Awaitable[list[Json]]]) -> list[Json]:
        if (read.api_version, read.kind) == ("v1", SECRETS.kind) and not read.discovery:
            raise NotInDump("the dump holds no Secret objects")
        async with self._locks[read], self._slots:
            if read in self._metadata_only and not read.metadata_only:
                # The two reads are equal as keys, but metadata cannot stand in for whole objects.
                self._metadata_only.remove(read)
                self.answers.pop(read, None)
            if read not in self.answers:
                if read.metadata_only:
                    self._metadata_only.add(read)
                try:
                    self.answers[read] = await ask()
                except KubeError as error:
                    self.answers[read] = error
        answer = self.answers[read]
        if isinstance(answer, KubeError):
            raise answer
        return answer

    async def listed(self, query: Query) -> list[Json]:
        resource, labels, fields = query.resource, query.labels, query.fields
        namespace = query.namespace if resource.namespaced else ""

        async def ask() -> list[Json]:
            try:
                if not query.metadata_only:
                    return await self._client.list_all(
                        resource, namespace, labels=labels, fields=fields
                    )
                found, _ = await self._client.list_cached(
                    resource, namespace, labels=labels, fields=fields, metadata_only=True
                )
            except Forbidden:
                # Rights are checked first, so a kind that does not exist gets a 403 as well.
                if unserved := await self._unserved(resource):
                    raise unserved from None
                raise
            return found

        kind = resource.api_version, resource.kind
        read = Read(*kind, namespace, labels, fields, metadata_only=query.metadata_only)
        return await self._answer(read, ask)

    async def _unserved(self, resource: Resource) -> NotServed | None:
        try:
            await self._client.resolve(resource.api_version, resource.kind)
        except KubeError as error:
            return error if isinstance(error, NotServed) else None
        return None

    async def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[list[Json]]:
        yield await self.listed(Query(resource, namespace, labels, fields))

    async def get(self, ref: Ref) -> Json:
        async def ask() -> list[Json]:
            found = await self._client.find(ref)
            if found:
                found["metadata"].pop("managedFields", None)
            return [found] if found else []

        read = Read(ref.resource.api_version, ref.resource.kind, ref.namespace, name=ref.name)
        for obj in await self._answer(read, ask):
            return obj
        raise NotFound(404, "NotFound", f"{ref} was not found")

    async def resolve(self, api_version: str, kind: str) -> Resource:
        async def ask() -> list[Json]:
            resource = await self._client.resolve(api_version, kind)
            return [{"plural": resource.plural, "namespaced": resource.namespaced}]

        [served] = await self._answer(Read(api_version, kind, discovery=True), ask)
        return Resource(
            *split_api_version(api_version), served["plural"], kind, served["namespaced"]
        )

    async def server_version(self) -> str:
        return self._version

    async def close(self) -> None:
        """The client is its caller's."""
