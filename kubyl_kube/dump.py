"""Saved objects, read through the same interface as a cluster."""

from collections.abc import AsyncIterator, Iterable

from kubyl_kube.dump_objects import times_in
from kubyl_kube.errors import NotFound, NotInDump
from kubyl_kube.objects import Json, Key, Ref, Resource, group_kind, keyed, split_api_version
from kubyl_kube.selectors import matches
from kubyl_kube.source import Source


class Dump(Source):
    """Objects keep the API version they were saved in, whichever version is asked for."""

    is_dump = True
    is_foreign_dump = True
    namespace = ""
    """The namespace that the dump is limited to, if its index names one."""

    def __init__(self, objects: Iterable[Json] = (), *, version: str = "") -> None:
        kinds: dict[tuple[str, str], list[Json]] = {}
        for obj in objects:
            kinds.setdefault(group_kind(obj), []).append(obj)
        self._kinds = {kind: keyed(held) for kind, held in kinds.items()}
        self._version = version
        self.taken_at = max(times_in(obj for held in kinds.values() for obj in held), default=None)

    def objects(self) -> list[Json]:
        return [obj for held in self._kinds.values() for obj in held.values()]

    def is_complete(self, resource: Resource, namespace: str = "") -> bool:
        return False

    def _held(self, group: str, kind: str) -> dict[Key, Json]:
        try:
            return self._kinds[group, kind]
        except KeyError:
            raise NotInDump(f"the dump holds no {kind} objects") from None

    async def resolve(self, api_version: str, kind: str) -> Resource:
        group, version = split_api_version(api_version)
        namespaced = any(namespace for namespace, _ in self._held(group, kind))
        return Resource(group, version, kind.lower(), kind, namespaced)

    async def get(self, ref: Ref) -> Json:
        obj = self._held(ref.resource.group, ref.resource.kind).get((ref.namespace, ref.name))
        if obj is None:
            raise NotFound(404, "NotFound", f"{ref} is not in the dump")
        return obj

    def _selected(self, resource: Resource, namespace: str, labels: str, fields: str) -> list[Json]:
        return [
            obj
            for (home, _), obj in self._held(resource.group, resource.kind).items()
            if (not namespace or not home or home == namespace) and matches(obj, labels, fields)
        ]

    async def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[list[Json]]:
        yield self._selected(resource, namespace, labels, fields)

    async def server_version(self) -> str:
        if not self._version:
            raise NotInDump("the dump does not record the Kubernetes version")
        return self._version

    async def close(self) -> None:
        """Objects in memory hold nothing open."""
