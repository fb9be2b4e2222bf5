"""Small writes that fail if their object has changed since it was read."""

from contextlib import suppress

from kubyl_kube.client import Client
from kubyl_kube.errors import NotFound
from kubyl_kube.objects import (
    Json,
    Resource,
    conditions_of,
    name_of,
    resource_version_of,
    uid_of,
)
from reconciler.journal import Journal


async def patch_metadata(client: Client, resource: Resource, obj: Json, **fields: object) -> Json:
    patch = {"metadata": fields | {"resourceVersion": resource_version_of(obj)}}
    return await client.patch(resource.ref_to(obj), patch)


async def delete_unchanged(client: Client, resource: Resource, obj: Json) -> None:
    with suppress(NotFound):
        await client.delete(
            resource.ref_to(obj), uid=uid_of(obj), resource_version=resource_version_of(obj)
        )


async def write_status(
    client: Client, journal: Journal, group: str, resource: Resource, obj: Json, status: Json
) -> Json:
    """Writes only a status that differs, and logs each condition that says something new."""
    if status == obj.get("status", {}):
        return obj
    written = await client.replace(resource.ref_to(obj), obj | {"status": status}, status=True)
    known = set(map(_summary, conditions_of(obj)))
    for summary in map(_summary, conditions_of(written)):
        if summary not in known:
            journal.add(group, "info", f"{name_of(obj)}: {summary}")
    return written


def _summary(condition: Json) -> str:
    return "{type}={status} ({reason}): {message}".format_map(condition)
