"""A live API server, spoken to in raw JSON."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal

import orjson

from kubyl_kube.errors import ApiError, Forbidden, KubeError, NotFound, NotServed, api_error
from kubyl_kube.kubeconfig import Context, Target
from kubyl_kube.objects import (
    Json,
    Ref,
    Resource,
    dig,
    group_path,
    mappings_at,
    namespace_of,
    resource_version_of,
    split_api_version,
    text_at,
    texts_at,
)
from kubyl_kube.source import Discovery, Source
from kubyl_kube.transport import Transport, read_up_to, too_long

PAGE_SIZE = 500
MOST_ANSWER_BYTES = 2 * 2**30
MOST_EVENT_BYTES = 64 * 2**20
WATCH_SECONDS = 20
"""The server ends each watch after this long, so a longer silence means a dead connection."""
GRACE_SECONDS = 5.0

PatchType = Literal["merge-patch+json", "json-patch+json", "apply-patch+yaml"]
Propagation = Literal["Background", "Foreground", "Orphan"]
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"


class Client(Source):
    live = True

    def __init__(
        self, transport: Transport, before_write: Callable[[], None] | None = None
    ) -> None:
        self.transport = transport
        self._before_write = before_write
        self._served: dict[str, Json] = {}
        self._discovering: dict[str, asyncio.Lock] = {}

    @classmethod
    def connect(
        cls, target: Target, *, read_only: bool = False, context: Context | None = None
    ) -> "Client":
        """Nothing is sent, and no plugin runs, until the first request.

        `context` is the target's, if the kubeconfig has been read already.
        """
        return cls(Transport(target, read_only=read_only, context=context))

    def guarded(self, before_write: Callable[[], None]) -> "Client":
        """The same connection, calling `before_write` just before each write; it may raise."""
        return Client(self.transport, before_write)

    def afresh(self) -> "Client":
        """A client whose reads are never answered from memory."""
        return self

    @property
    def context(self) -> Context:
        return self.transport.context

    @property
    def default_namespace(self) -> str:
        return self.context.namespace

    async def close(self) -> None:
        await self.transport.close()

    async def _call(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        async with self.transport.open(
            method, path, query, body, headers, before_write=self._before_write
        ) as response:
            content = await read_up_to(response, MOST_ANSWER_BYTES)
        with suppress(orjson.JSONDecodeError):
            if isinstance(answer := orjson.loads(content), dict):
                return answer
        raise _bad_answer(f"{self.context.server} did not send a JSON object")

    async def server_version(self) -> str:
        return text_at(await self._call("GET", "/version"), "gitVersion")

    async def resolve(self, api_version: str, kind: str) -> Resource:
        entry = await self._discover(api_version, kind)
        group, version = split_api_version(api_version)
        return Resource(group, version, entry["name"], kind, entry["namespaced"])

    async def has_status_subresource(self, resource: Resource) -> bool:
        return bool((await self._discover(resource.api_version, resource.kind))["status"])

    async def storage_version_hash(self, resource: Resource) -> str:
        """Never cached. The hash changes when the server begins to store another version."""
        found = await self._described(group_path(resource.api_version), "resources")
        own = (e for e in mappings_at(found, "resources") if e.get("name") == resource.plural)
        return text_at(next(own, {}), "storageVersionHash")

    async def _discover(self, api_version: str, kind: str) -> Json:
        """Asks for one group version alone, since a dead aggregated API breaks full discovery."""
        async with self._discovering.setdefault(api_version, asyncio.Lock()):
            if kind not in self._served.get(api_version, {}):
                try:
                    found = await self._call("GET", group_path(api_version))
                    if "resources" not in found:
                        raise _bad_answer(f"{self.context.server} did not describe {api_version}")
                    listed = mappings_at(found, "resources")
                except NotFound:
                    listed = []
                names = {entry["name"] for entry in listed}
                self._served[api_version] = {
                    entry["kind"]: entry | {"status": entry["name"] + "/status" in names}
                    for entry in listed
                    if "/" not in entry["name"]
                }
            entry: Json | None = self._served[api_version].get(kind)
        if entry is None:
            raise NotServed(f"the cluster does not serve {kind} in {api_version}")
        return entry

    async def discover(self) -> Discovery:
        versions = ["v1"]
        for group in mappings_at(await self._described("/apis", "groups"), "groups"):
            listed = [group.get("preferredVersion"), *mappings_at(group, "versions")]
            versions += dict.fromkeys(filter(None, (text_at(v, "groupVersion") for v in listed)))
        failed: dict[str, KubeError] = {}

        async def kinds_in(api_version: str) -> list[Resource]:
            try:
                found = await self._described(group_path(api_version), "resources")
            except NotFound:
                return []  # Its last CRD has just gone.
            except KubeError as error:
                failed[api_version] = error
                return []
            group, version = split_api_version(api_version)
            return [
                Resource(group, version, entry["name"], entry["kind"], entry["namespaced"])
                for entry in mappings_at(found, "resources")
                if {"delete", "list", "watch"} <= set(texts_at(entry, "verbs"))
            ]

        preferred: dict[str, Resource] = {}
        for resources in await asyncio.gather(*map(kinds_in, versions)):
            for resource in resources:
                preferred.setdefault(str(resource), resource)
        return Discovery(list(preferred.values()), failed)

    async def _described(self, path: str, part: str) -> Json:
        found = await self._call("GET", path)
        if part not in found:
            raise _bad_answer(f"{self.context.server} did not describe {path}")
        return found

    async def get(self, ref: Ref) -> Json:
        return await self._call("GET", ref.path)

    async def stream(
        self,
        path: str,
        query: Mapping[str, str] | None = None,
        accept: str = "*/*",
        *,
        silence: float = 0,
    ) -> AsyncGenerator[bytes]:
        """The body of a GET as it arrives. The caller quotes `path` and limits what it keeps."""
        headers = {"Accept": accept}
        async with self.transport.open("GET", path, query, None, headers, silence=silence) as reply:
            async for chunk in reply.content.iter_any():
                yield chunk

    @asynccontextmanager
    async def listing(self, resource: Resource) -> AsyncIterator[None]:
        """Around a list: raises `NotServed` where that is why the server refused."""
        try:
            yield
        except NotFound:
            self._served.pop(resource.api_version, None)
            raise NotServed(f"the cluster does not serve {resource}") from None
        except Forbidden:
            # Rights are checked first, so a kind that does not exist gets a 403 as well.
            with suppress(ApiError):
                await self.resolve(resource.api_version, resource.kind)
            raise

    async def _list(
        self, resource: Resource, namespace: str, query: dict[str, str], metadata_only: bool = False
    ) -> Json:
        headers = {"Accept": _METADATA.format("List")} if metadata_only else None
        async with self.listing(resource):
            listing = await self._call("GET", resource.path(namespace), query, headers=headers)
        if "items" not in listing:  # Such as a gateway's login notice, which is no empty list.
            raise _bad_answer(f"{self.context.server} did not list {resource}")
        listing["items"] = [_tidy(resource, obj) for obj in mappings_at(listing, "items")]
        return listing

    def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[list[Json]]:
        return self._pages(resource, namespace, {"labelSelector": labels, "fieldSelector": fields})

    async def list_metadata(self, resource: Resource, namespace: str = "") -> list[Json]:
        pages = self._pages(resource, namespace, {}, metadata_only=True)
        return [obj async for page in pages for obj in page]

    async def _pages(
        self, resource: Resource, namespace: str, query: dict[str, str], metadata_only: bool = False
    ) -> AsyncIterator[list[Json]]:
        query = query | {"limit": str(PAGE_SIZE)}
        while True:
            listing = await self._list(resource, namespace, query, metadata_only)
            yield listing["items"]
            query["continue"] = text_at(listing, "metadata", "continue")
            if not query["continue"]:
                return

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
        """A quick list from the server's cache, which may lag, and the version to watch from.

        It is never older than the version `known`, as the cache of another replica can be.
        """
        query = {"labelSelector": labels, "fieldSelector": fields, "resourceVersion": "0"}
        listing = await self._list(resource, namespace, query, metadata_only)
        version = resource_version_of(listing)
        if (len(version), version) < (len(known), known) and version:
            del query["resourceVersion"]
            listing = await self._list(resource, namespace, query, metadata_only)
        return listing["items"], resource_version_of(listing)

    async def watch(
        self,
        resource: Resource,
        namespace: str,
        since: str,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> AsyncGenerator[tuple[str, Json]]:
        """Event types and objects, bookmarks included, until the server ends the watch."""
        query = {
            "watch": "true",
            "resourceVersion": since,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(WATCH_SECONDS),
            "labelSelector": labels,
            "fieldSelector": fields,
        }
        headers = {"Accept": _METADATA.format("")} if metadata_only else None
        path, silence = resource.path(namespace), WATCH_SECONDS + GRACE_SECONDS
        async with self.transport.open("GET", path, query, None, headers, silence=silence) as reply:
            # aiohttp's own line reader refuses long lines, and one CRD can be megabytes.
            line = bytearray()
            async for chunk in reply.content.iter_any():
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    yield _event(resource, line + end)
                    line.clear()
                line += rest
                if len(line) > MOST_EVENT_BYTES:
                    raise too_long(f"an event of {resource}", MOST_EVENT_BYTES)

    async def create(
        self,
        resource: Resource,
        body: Json,
        *,
        manager: str = "kubyl-tui",
        dry_run: bool = False,
        strict: bool = False,
    ) -> Json:
        query = _write_query(manager, dry_run, strict)
        return await self._call("POST", resource.path(namespace_of(body)), query, body)

    async def replace(
        self,
        ref: Ref,
        body: Json,
        *,
        status: bool = False,
        manager: str = "kubyl-tui",
        dry_run: bool = False,
        strict: bool = False,
    ) -> Json:
        path = ref.path + ("/status" if status else "")
        return await self._call("PUT", path, _write_query(manager, dry_run, strict), body)

    async def patch(
        self,
        ref: Ref,
        patch: Json | list[Json],
        patch_type: PatchType = "merge-patch+json",
        *,
        status: bool = False,
        manager: str = "kubyl-tui",
        force: bool = False,
        dry_run: bool = False,
        strict: bool = False,
    ) -> Json:
        """`apply-patch+yaml` is a server-side apply, the only type that takes `force`."""
        query = _write_query(manager, dry_run, strict) | {"force": "true" if force else ""}
        path = ref.path + ("/status" if status else "")
        headers = {"Content-Type": f"application/{patch_type}"}
        return await self._call("PATCH", path, query, patch, headers)

    async def delete(
        self,
        ref: Ref,
        *,
        uid: str = "",
        resource_version: str = "",
        propagation: Propagation = "Background",
        dry_run: bool = False,
    ) -> Json:
        preconditions = {"uid": uid, "resourceVersion": resource_version}
        options = {
            "propagationPolicy": propagation,
            "preconditions": {name: value for name, value in preconditions.items() if value},
            "dryRun": ["All"] if dry_run else [],
        }
        # The server reads the query if a proxy drops the body, so a dry run stays one.
        query = {"dryRun": "All"} if dry_run else None
        return await self._call("DELETE", ref.path, query, options)


def client_of(source: Source) -> Client | None:
    """For what only a cluster has: watches, logs, proxied services, a context and writes."""
    return source if isinstance(source, Client) else None


def _bad_answer(message: str) -> ApiError:
    return ApiError(502, "BadAnswer", message)


def _write_query(manager: str, dry_run: bool, strict: bool) -> dict[str, str]:
    return {
        "fieldManager": manager,
        "dryRun": "All" if dry_run else "",
        "fieldValidation": "Strict" if strict else "",
    }


def _tidy(resource: Resource, obj: Json) -> Json:
    """List items of built-in kinds name no kind, and `managedFields` can be most of an object."""
    obj["apiVersion"], obj["kind"] = resource.api_version, resource.kind
    dig(obj, "metadata", default={}).pop("managedFields", None)
    return obj


def _event(resource: Resource, line: bytearray) -> tuple[str, Json]:
    try:
        event = orjson.loads(line)
        change, obj = event["type"], dict(event["object"])
    except (ValueError, LookupError, TypeError):
        raise _bad_answer(f"the watch of {resource} did not send an event") from None
    if change == "ERROR":
        raise api_error(obj.get("code", 500), text_at(obj, "reason"), text_at(obj, "message"))
    return change, _tidy(resource, obj)
