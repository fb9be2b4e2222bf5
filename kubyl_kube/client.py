"""A live API server, spoken to in raw JSON."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, Literal

import orjson

from kubyl_kube.discovery import DiscoveryClient
from kubyl_kube.errors import ApiError, Forbidden, NotFound, NotServed, api_error, bad_answer
from kubyl_kube.kubeconfig import Context, Target
from kubyl_kube.objects import (
    Json,
    Ref,
    Resource,
    dig,
    mappings_at,
    namespace_of,
    resource_version_of,
    text_at,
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
    _lists_managed_fields = False

    def __init__(
        self, transport: Transport, before_write: Callable[[], None] | None = None
    ) -> None:
        self.transport = transport
        self._before_write = before_write
        self._discovery = DiscoveryClient(partial(self._call, "GET"), lambda: self.context.server)

    @classmethod
    def connect(
        cls, target: Target, *, read_only: bool = False, context: Context | None = None
    ) -> "Client":
        """Nothing is sent, and no credential plugin runs, until the first request.

        Pass `context` if the kubeconfig has been read already.
        """
        return cls(Transport(target, read_only=read_only, context=context))

    def guarded(self, before_write: Callable[[], None]) -> "Client":
        """The same connection, with a hook that runs before each write and may raise to stop it."""
        return Client(self.transport, before_write)

    def with_managed_fields(self) -> "Client":
        client = Client(self.transport, self._before_write)
        client._lists_managed_fields = True
        return client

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
        raise bad_answer(f"{self.context.server} did not send a JSON object")

    async def server_version(self) -> str:
        return text_at(await self._call("GET", "/version"), "gitVersion")

    async def resolve(self, api_version: str, kind: str) -> Resource:
        return await self._discovery.resolve(api_version, kind)

    async def has_status_subresource(self, resource: Resource) -> bool:
        return await self._discovery.has_status_subresource(resource)

    async def storage_version_hash(self, resource: Resource) -> str:
        return await self._discovery.storage_version_hash(resource)

    async def discover(self) -> Discovery:
        return await self._discovery.deletable_kinds()

    async def get(self, ref: Ref) -> Json:
        return await self._call("GET", ref.path)

    async def get_metadata(self, ref: Ref) -> Json:
        return await self._call("GET", ref.path, headers={"Accept": _METADATA.format("")})

    async def stream(
        self,
        path: str,
        query: Mapping[str, str] | None = None,
        accept: str = "*/*",
        *,
        silence: float = 0,
    ) -> AsyncGenerator[bytes]:
        """Streams the body of a GET. The caller must URL-quote `path` and limit the size."""
        headers = {"Accept": accept}
        async with self.transport.open("GET", path, query, None, headers, silence=silence) as reply:
            async for chunk in reply.content.iter_any():
                yield chunk

    @asynccontextmanager
    async def listing(self, resource: Resource) -> AsyncIterator[None]:
        """Wraps a list request, and turns a 404 or 403 for an unknown kind into `NotServed`."""
        try:
            yield
        except NotFound:
            self._discovery.forget(resource.api_version)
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
        if "items" not in listing:  # A gateway's login notice must not pass for an empty list.
            raise bad_answer(f"{self.context.server} did not list {resource}")
        tidy = _typed if self._lists_managed_fields else _tidy
        listing["items"] = [tidy(resource, obj) for obj in mappings_at(listing, "items")]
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

        The list is never older than resourceVersion `known`, even if another replica answers.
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
    """None for a dump. Watches, logs, proxied Services and writes all need a live cluster."""
    return source if isinstance(source, Client) else None


def _write_query(manager: str, dry_run: bool, strict: bool) -> dict[str, str]:
    return {
        "fieldManager": manager,
        "dryRun": "All" if dry_run else "",
        "fieldValidation": "Strict" if strict else "",
    }


def _typed(resource: Resource, obj: Json) -> Json:
    obj["apiVersion"], obj["kind"] = resource.api_version, resource.kind
    return obj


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
        raise bad_answer(f"the watch of {resource} did not send an event") from None
    if change == "ERROR":
        raise api_error(obj.get("code", 500), text_at(obj, "reason"), text_at(obj, "message"))
    return change, _tidy(resource, obj)
