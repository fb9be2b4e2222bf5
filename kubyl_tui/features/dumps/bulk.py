"""Answers many questions about one kind from a single list, of which only the answers are saved."""

import asyncio
from collections import Counter, defaultdict

from kubyl_kube import kinds
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.managed_fields import keep_only_writers, without_managed_fields
from kubyl_kube.objects import Json, Ref, Resource, name_of, namespace_of
from kubyl_tui.olm.kinds import INSTALL_PLANS, OPERATOR_CONDITIONS, OPERATOR_GROUPS, SUBSCRIPTIONS

MANY = 50
"""How many questions go to the server one by one before their kind is listed."""
_SMALL = {
    *(INSTALL_PLANS, OPERATOR_CONDITIONS, OPERATOR_GROUPS, SUBSCRIPTIONS),
    *(kinds.ROLES, kinds.ROLE_BINDINGS, kinds.CLUSTER_ROLES, kinds.CLUSTER_ROLE_BINDINGS),
    *(kinds.NAMESPACES, kinds.RESOURCE_QUOTAS, kinds.LIMIT_RANGES),
    *(kinds.DEPLOYMENTS, kinds.SERVICES, kinds.SERVICE_ACCOUNTS),
}
"""A cluster's ConfigMaps, CRDs or copied CSVs can be gigabytes."""
_ByNamespace = dict[str, dict[str, Json]]


class BulkReads:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._asked = Counter[Resource]()
        self._listed: dict[Resource, _ByNamespace | None] = {}
        self._listing: dict[Resource, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def find(self, ref: Ref) -> Json | None:
        if (everything := await self._everything(ref.resource)) is None:
            found = await self._client.find(ref)
            return found and _saved(ref.resource, found)
        return everything[ref.namespace].get(ref.name)

    async def list_in(self, resource: Resource, namespace: str) -> list[Json]:
        if not namespace or (everything := await self._everything(resource)) is None:
            return await self._list_all(resource, namespace)
        return list(everything[namespace].values())

    async def _list_all(self, resource: Resource, namespace: str) -> list[Json]:
        if not _needs_writers(resource):
            return await self._client.list_all(resource, namespace)
        listed = await self._client.with_managed_fields().list_all(resource, namespace)
        return [_saved(resource, obj) for obj in listed]

    async def _everything(self, resource: Resource) -> _ByNamespace | None:
        self._asked[resource] += 1
        if resource not in _SMALL or self._asked[resource] <= MANY:
            return None
        async with self._listing[resource]:
            if resource not in self._listed:
                self._listed[resource] = await self._list(resource)
        return self._listed[resource]

    async def _list(self, resource: Resource) -> _ByNamespace | None:
        grouped: _ByNamespace = defaultdict(dict)
        try:
            for obj in await self._list_all(resource, ""):
                grouped[namespace_of(obj)][name_of(obj)] = obj
        except KubeError:
            return None  # The user may still have the right in single namespaces.
        return grouped


def _needs_writers(resource: Resource) -> bool:
    """A review asks who wrote instances, and the objects that a plan will overwrite."""
    return resource != kinds.CRDS and not resource.group.endswith(SUBSCRIPTIONS.group)


def _saved(resource: Resource, obj: Json) -> Json:
    if not _needs_writers(resource):
        return without_managed_fields(obj)
    obj["metadata"].setdefault("managedFields", [])
    keep_only_writers(obj)
    return obj
