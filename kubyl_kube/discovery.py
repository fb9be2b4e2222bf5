"""API discovery: asks the server which kinds it serves, and at which paths."""

import asyncio
from collections.abc import Awaitable, Callable

from kubyl_kube.errors import KubeError, NotFound, NotServed, bad_answer
from kubyl_kube.objects import (
    Json,
    Resource,
    group_path,
    mappings_at,
    split_api_version,
    text_at,
    texts_at,
)
from kubyl_kube.source import Discovery


class DiscoveryClient:
    """`get` fetches a path from the API server, and `server` gives the URL to name in errors."""

    def __init__(self, get: Callable[[str], Awaitable[Json]], server: Callable[[], str]) -> None:
        self._get = get
        self._server = server
        self._served: dict[str, Json] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def resolve(self, api_version: str, kind: str) -> Resource:
        return _resource(api_version, await self._entry(api_version, kind))

    async def has_status_subresource(self, resource: Resource) -> bool:
        return bool((await self._entry(resource.api_version, resource.kind))["status"])

    async def storage_version_hash(self, resource: Resource) -> str:
        """Never cached. The hash changes when the server begins to store another version."""
        entries = await self._entries(resource.api_version)
        own = (entry for entry in entries if entry.get("name") == resource.plural)
        return text_at(next(own, {}), "storageVersionHash")

    def forget(self, api_version: str) -> None:
        self._served.pop(api_version, None)

    async def deletable_kinds(self) -> Discovery:
        versions = ["v1"]
        for group in await self._list_at("/apis", "groups"):
            listed = [group.get("preferredVersion"), *mappings_at(group, "versions")]
            versions += dict.fromkeys(filter(None, (text_at(v, "groupVersion") for v in listed)))
        failed: dict[str, KubeError] = {}

        async def kinds_in(api_version: str) -> list[Resource]:
            try:
                entries = await self._entries(api_version)
            except NotFound:
                return []  # The group's last CRD has just been deleted.
            except KubeError as error:
                failed[api_version] = error
                return []
            return [
                _resource(api_version, entry)
                for entry in entries
                if {"delete", "list", "watch"} <= set(texts_at(entry, "verbs"))
            ]

        preferred: dict[str, Resource] = {}
        for resources in await asyncio.gather(*map(kinds_in, versions)):
            for resource in resources:
                preferred.setdefault(str(resource), resource)
        return Discovery(list(preferred.values()), failed)

    async def _entry(self, api_version: str, kind: str) -> Json:
        """Asks for one group version alone, since a dead aggregated API breaks full discovery."""
        async with self._locks.setdefault(api_version, asyncio.Lock()):
            if kind not in self._served.get(api_version, {}):
                try:
                    entries = await self._entries(api_version)
                except NotFound:
                    entries = []
                names = {entry["name"] for entry in entries}
                self._served[api_version] = {
                    entry["kind"]: entry | {"status": entry["name"] + "/status" in names}
                    for entry in entries
                    if "/" not in entry["name"]
                }
            entry: Json | None = self._served[api_version].get(kind)
        if entry is None:
            raise NotServed(f"the cluster does not serve {kind} in {api_version}")
        return entry

    async def _entries(self, api_version: str) -> list[Json]:
        return await self._list_at(group_path(api_version), "resources")

    async def _list_at(self, path: str, field: str) -> list[Json]:
        found = await self._get(path)
        if field not in found:
            raise bad_answer(f"{self._server()} did not describe its API {field} at {path}")
        return mappings_at(found, field)


def _resource(api_version: str, entry: Json) -> Resource:
    group, version = split_api_version(api_version)
    return Resource(group, version, entry["name"], entry["kind"], entry["namespaced"])
