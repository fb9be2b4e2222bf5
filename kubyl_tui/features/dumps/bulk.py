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
        self._seen: dict[Resource, _ByNamespace] = defaultdict(lambda: defaultdict(dict))
        self._whole: dict[Resource, bool] = {}
        """Whether `_seen` holds every object of a kind, once that kind's list has been tried."""
        self._listing: dict[Resource, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def find(self, ref: Ref) -> Json | None:
        seen = self._seen[ref.resource][ref.namespace]
        if ref.name in seen or await self._has_all(ref.resource):
            return seen.get(ref.name)
        found = await self._client.find(ref)
        return found and _saved(ref.resource, found)

    async def list_in(
        self, resource: Resource, namespace: str, labels: str = "", fields: str = ""
    ) -> list[Json]:
        plain = resource in _SMALL and not (labels or fields)
        if plain and namespace and await self._has_all(resource):
            return list(self._seen[resource][namespace].values())
        client = self._client.with_managed_fields() if _needs_writers(resource) else self._client
        listed = await client.list_all(resource, namespace, labels=labels, fields=fields)
        listed = [_saved(resource, obj) for obj in listed]
        seen = self._seen[resource]
        if plain and not namespace:
            for held in seen.values():
                held.clear()  # An object that an earlier list gave may have gone since.
            self._whole[resource] = True
        for obj in listed:
            seen[namespace_of(obj)][name_of(obj)] = obj
        return listed

    async def _has_all(self, resource: Resource) -> bool:
        self._asked[resource] += 1
        if resource in _SMALL and self._asked[resource] > MANY:
            async with self._listing[resource]:
                if resource not in self._whole:
                    try:
                        await self.list_in(resource, "")
                    except KubeError:
                        # The user may still have the right in single namespaces.
                        self._whole[resource] = False
        return self._whole.get(resource, False)


def _needs_writers(resource: Resource) -> bool:
    """A review asks who wrote instances, and the objects that a plan will overwrite."""
    return resource != kinds.CRDS and not resource.group.endswith(SUBSCRIPTIONS.group)


def _saved(resource: Resource, obj: Json) -> Json:
    if not _needs_writers(resource):
        return without_managed_fields(obj)
    obj["metadata"].setdefault("managedFields", [])
    keep_only_writers(obj)
    return obj
