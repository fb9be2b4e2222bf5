"""A client for one pass over many objects, which fetches each list and each CRD once."""

from functools import partial
from typing import Any

from kubyl_kube.client import Client, client_of
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, Ref, Resource, resource_version_of, uid_of
from kubyl_kube.source import Remembering, Source


class SharedReads(Remembering, Client):
    """The shared answers go stale, so never use this client to check before a write."""

    def __init__(self, client: Client, crds: dict[str, Json]) -> None:
        super().__init__(client.transport, client._before_write)
        self._client, self._crds = client, crds

    async def server_version(self) -> str:
        return await self.once("version", super().server_version)

    def afresh(self) -> Client:
        return self._client

    async def resolve(self, api_version: str, kind: str) -> Resource:
        return await self._client.resolve(api_version, kind)

    async def get(self, ref: Ref) -> Json:
        if ref.resource != CRDS:
            return await super().get(ref)
        return await self.once(ref, partial(self._crd, ref))

    async def _crd(self, ref: Ref) -> Json:
        held = self._crds.pop(ref.name, None)
        if not held or _edition(held) != _edition(await self.get_metadata(ref)):
            held = await super().get(ref)
        self._crds[ref.name] = held
        return held

    async def list_all(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> list[Json]:
        read = partial(super().list_all, resource, namespace, labels=labels, fields=fields)
        return list(await self.once(("all", resource, namespace, labels, fields), read))

    async def list_cached(
        self, resource: Resource, namespace: str = "", **options: Any
    ) -> tuple[list[Json], str]:
        read = partial(super().list_cached, resource, namespace, **options)
        listed, version = await self.once((resource, namespace, *sorted(options.items())), read)
        return list(listed), version


def _edition(obj: Json) -> tuple[str, str]:
    return uid_of(obj), resource_version_of(obj)


def sharing_reads(source: Source, crds: dict[str, Json] | None = None) -> Source:
    """Passes that are given the same `crds` download a CRD again only if it has changed."""
    if not (client := client_of(source)) or isinstance(client, SharedReads):
        return source
    return SharedReads(client, {} if crds is None else crds)
