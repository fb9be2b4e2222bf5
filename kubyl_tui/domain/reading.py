"""Reads from a source, with each failure kept as a value that names the missing permission."""

from collections.abc import Awaitable
from typing import TypeVar

from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.objects import Json, Ref, Resource
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread

T = TypeVar("T")


async def attempt(reading: Awaitable[T], permission: str) -> T | Unread:
    try:
        return await reading
    except KubeError as error:
        return Unread.of(error, permission)


def permission_to(verb: str, resource: Resource, namespace: str) -> str:
    return f"{verb} {resource}" + (f" in the namespace {namespace}" if namespace else "")


async def find(source: Source, ref: Ref) -> Json | Unread | None:
    return await attempt(source.find(ref), permission_to("get", ref.resource, ref.namespace))


async def list_in(source: Source, resource: Resource, namespace: str) -> list[Json] | Unread:
    permission = permission_to("list", resource, namespace)
    return await attempt(source.list_all(resource, namespace), permission)


async def is_served(source: Source, api_version: str, kind: str) -> bool | Unread:
    try:
        await source.resolve(api_version, kind)
    except NotServed:
        return False
    except KubeError as error:
        return Unread.of(error, f"read the discovery of {api_version}")
    return True
