"""A client for one pass over many objects, which fetches each list and each CRD once."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import Any, TypeVar

from kubyl_kube.client import Client, client_of
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, Ref, Resource
from kubyl_kube.source import Source

T = TypeVar("T")


class SharedReads(Client):
    """The shared answers age, so nothing that is about to write may rely on them."""

    def __init__(self, client: Client) -> None:
        super().__init__(client.transport, client._before_write)
        self._client = client
        self._answers: dict[Hashable, Any] = {}
        self._asking: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def _once(self, question: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        async with self._asking[question]:
            if question not in self._answers:
                try:
                    self._answers[question] = await read()
                except KubeError as error:
                    self._answers[question] = error
        answer: T | KubeError = self._answers[question]
        if isinstance(answer, KubeError):
            raise answer
        return answer

    async def server_version(self) -> str:
        return await self._once("version", super().server_version)

    def afresh(self) -> Client:
        return self._client

    async def resolve(self, api_version: str, kind: str) -> Resource:
        return await self._client.resolve(api_version, kind)

    async def get(self, ref: Ref) -> Json:
        read = partial(super().get, ref)
        return await (self._once(ref, read) if ref.resource == CRDS else read())

    async def list_all(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> list[Json]:
        read = partial(super().list_all, resource, namespace, labels=labels, fields=fields)
        return list(await self._once(("all", resource, namespace, labels, fields), read))

    async def list_cached(
        self, resource: Resource, namespace: str = "", **options: Any
    ) -> tuple[list[Json], str]:
        read = partial(super().list_cached, resource, namespace, **options)
        listed, version = await self._once((resource, namespace, *sorted(options.items())), read)
        return list(listed), version


def sharing_reads(source: Source) -> Source:
    client = client_of(source)
    return SharedReads(client) if client and not isinstance(client, SharedReads) else source
