"""Puts saved or invented objects into a cluster, status and owners included."""

import asyncio
from collections.abc import Iterable

from kubyl_kube.client import Client
from kubyl_kube.errors import Conflict, NotServed
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, conditions_of, dig, owners_of, uid_of

SERVED_SECONDS = 30
AT_ONCE = 32
_SERVER_SET = ("uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp")


async def load_objects(client: Client, objects: Iterable[Json], *, apply: bool = False) -> None:
    """Creates owners first, and gives owner references the new UIDs.

    With the old UIDs, the garbage collector would delete the objects. The server delays each create
    under a new CRD by two seconds; `apply` avoids that, but refuses unknown fields.
    """
    objects = list(objects)
    new_uids: dict[str, str] = {}
    slots = asyncio.Semaphore(AT_ONCE)

    async def load(obj: Json) -> None:
        async with slots:
            created = await _create(client, obj, new_uids, apply)
        if uid_of(obj):
            new_uids[uid_of(obj)] = uid_of(created)

    foundations = (CRDS.kind, NAMESPACES.kind)
    await asyncio.gather(*(load(obj) for obj in objects if obj["kind"] in foundations))
    waiting = [obj for obj in objects if obj["kind"] not in foundations]
    while waiting:
        unborn = {uid_of(obj) for obj in waiting}
        blocked = [any(owner["uid"] in unborn for owner in owners_of(obj)) for obj in waiting]
        ready = [
            obj for obj, held in zip(waiting, blocked, strict=True) if not held or all(blocked)
        ]
        await asyncio.gather(*map(load, ready))
        loaded = set(map(id, ready))
        waiting = [obj for obj in waiting if id(obj) not in loaded]


def without_server_fields(obj: Json) -> Json:
    return obj | {"metadata": {k: v for k, v in obj["metadata"].items() if k not in _SERVER_SET}}


async def _create(client: Client, saved: Json, new_uids: dict[str, str], apply: bool) -> Json:
    body = without_server_fields(saved)
    body["metadata"]["ownerReferences"] = [
        owner | {"uid": new_uids[owner["uid"]]}
        for owner in owners_of(saved)
        if owner["uid"] in new_uids
    ]
    resource = await client.resolve(body["apiVersion"], body["kind"])
    ref = resource.ref_to(body)
    try:
        created = await (
            client.patch(ref, body, "apply-patch+yaml") if apply else client.create(resource, body)
        )
    except Conflict:
        return await client.get(ref)
    status = body.get("status")
    if resource == CRDS:
        await until_served(client, created)
        stored = dig(status, "storedVersions")
        status = {"storedVersions": stored} if stored else None
    if status and resource != NAMESPACES and await client.has_status_subresource(resource):
        return await client.patch(ref, {"status": status}, status=True)
    return created


async def backdate(client: Client, crd: Json) -> None:
    """Ends the five seconds after a CRD is established, in which each create is held up for two."""
    served = await client.get(ref := CRDS.ref_to(crd))
    aged = [each | {"lastTransitionTime": "2020-01-01T00:00:00Z"} for each in conditions_of(served)]
    await client.patch(ref, {"status": {"conditions": aged}}, status=True)


async def until_served(client: Client, crd: Json) -> None:
    spec = crd["spec"]
    client = Client(client.transport)  # The caller's may remember a deleted CRD of this name.
    async with asyncio.timeout(SERVED_SECONDS):
        for version in (v["name"] for v in spec["versions"] if v["served"]):
            while True:
                try:
                    await client.resolve(f"{spec['group']}/{version}", spec["names"]["kind"])
                    break
                except NotServed:
                    await asyncio.sleep(0.05)
