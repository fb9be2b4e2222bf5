"""A cluster as it will be after writes that are not made yet, so that later ones can be judged."""

from collections.abc import AsyncIterator, Iterable, Mapping

from kubyl_kube.errors import NotFound
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import (
    Identity,
    Json,
    Ref,
    Resource,
    group_kind,
    name_of,
    namespace_of,
    owners_of,
    split_api_version,
    text_at,
)
from kubyl_kube.selectors import matches
from kubyl_kube.shared_reads import sharing_reads
from kubyl_kube.source import Discovery, Source
from kubyl_tui.domain.crd import Crd

Changes = Mapping[Identity, Json | None]
"""None is a deletion."""


class Foreseen(Source):
    """Only ever read. Instances stay as they are today, in the versions that are served today."""

    def __init__(self, today: Source, changes: Changes) -> None:
        self.today, self.changes = today, changes
        self.is_dump, self.is_foreign_dump = today.is_dump, today.is_foreign_dump
        self.taken_at, self.skipped = today.taken_at, today.skipped
        self._deleted = {(i.kind, i.namespace, i.name) for i, obj in changes.items() if not obj}
        self._crds = {
            (text_at(obj, "spec", "group"), text_at(obj, "spec", "names", "kind")): obj
            for identity, obj in changes.items()
            if obj and identity.kind == CRDS.kind
        }

    @classmethod
    def after(
        cls, source: Source, written: Iterable[Json], deleted: Iterable[Identity] = ()
    ) -> "Foreseen":
        earlier = source.changes if isinstance(source, Foreseen) else {}
        changes = {**earlier, **dict.fromkeys(deleted), **{Identity.of(o): o for o in written}}
        return cls(today_of(source), changes)

    def writes(self, ref: Ref) -> bool:
        """Whether the object will be created, changed or deleted."""
        return _identity(ref) in self.changes

    def leaves(self, resource: Resource) -> bool:
        """Whether every object of that kind stays as it is today."""
        return not self._deleted and all(each.kind != resource.kind for each in self.changes)

    @property
    def default_namespace(self) -> str:
        return self.today.default_namespace

    def is_complete(self, resource: Resource, namespace: str = "") -> bool:
        return self.today.is_complete(resource, namespace)

    def with_managed_fields(self) -> "Foreseen":
        return Foreseen(self.today.with_managed_fields(), self.changes)

    async def resolve(self, api_version: str, kind: str) -> Resource:
        group, version = split_api_version(api_version)
        if (crd := self._crds.get((group, kind))) and version in (served := Crd.of(crd)).served:
            return served.resource(version)
        return await self.today.resolve(api_version, kind)

    async def get(self, ref: Ref) -> Json:
        obj = self.changes[_identity(ref)] if self.writes(ref) else await self.today.get(ref)
        if obj is None or self._is_collected(obj):
            raise NotFound(404, "NotFound", f"{ref} will have been deleted")
        return obj

    async def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[list[Json]]:
        if not await self._is_new(resource):
            async for page in self.today.pages(resource, namespace, labels=labels, fields=fields):
                yield self._unchanged(resource, page)
        yield self._written(resource, namespace, labels, fields)

    async def list_all(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> list[Json]:
        """Not through `pages`, since a source that shares its reads shares only whole lists."""
        written = self._written(resource, namespace, labels, fields)
        if await self._is_new(resource):
            return written
        listed = await self.today.list_all(resource, namespace, labels=labels, fields=fields)
        return [*self._unchanged(resource, listed), *written]

    async def list_metadata(self, resource: Resource, namespace: str = "") -> list[Json]:
        listed = await self.today.list_metadata(resource, namespace)
        return [*self._unchanged(resource, listed), *self._written(resource, namespace)]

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
        listed, _ = await self.today.list_cached(
            resource, namespace, labels=labels, fields=fields, metadata_only=metadata_only
        )
        written = self._written(resource, namespace, labels, fields)
        return [*self._unchanged(resource, listed), *written], ""

    async def discover(self) -> Discovery:
        return await self.today.discover()

    async def server_version(self) -> str:
        return await self.today.server_version()

    async def close(self) -> None:
        """Leaves `today` open, for whoever opened it to close."""

    async def _is_new(self, resource: Resource) -> bool:
        """Whether a write defines the kind, which then has no instance yet."""
        crd = self._crds.get((resource.group, resource.kind))
        return bool(crd and await self.today.find(CRDS.ref(name_of(crd))) is None)

    def _unchanged(self, resource: Resource, listed: list[Json]) -> list[Json]:
        return [
            obj
            for obj in listed
            if Identity(resource.group, resource.kind, namespace_of(obj), name_of(obj))
            not in self.changes
            and not self._is_collected(obj)
        ]

    def _written(
        self, resource: Resource, namespace: str, labels: str = "", fields: str = ""
    ) -> list[Json]:
        return [
            obj
            for obj in filter(None, self.changes.values())
            if group_kind(obj) == (resource.group, resource.kind)
            and (not namespace or namespace_of(obj) in ("", namespace))
            and matches(obj, labels, fields)
            and not self._is_collected(obj)
        ]

    def _is_collected(self, obj: Json) -> bool:
        """The garbage collector takes an object once all its owners have gone."""
        owners = [(o.get("kind"), namespace_of(obj), o.get("name")) for o in owners_of(obj)]
        return bool(owners) and self._deleted.issuperset(owners)


def _identity(ref: Ref) -> Identity:
    return Identity(ref.resource.group, ref.resource.kind, ref.namespace, ref.name)


def today_of(source: Source) -> Source:
    return source.today if isinstance(source, Foreseen) else source


def sharing_todays_reads(source: Source) -> Source:
    """For a review of many hops, each of which asks for the same lists of the whole cluster."""
    shared = sharing_reads(today_of(source))
    return Foreseen(shared, source.changes) if isinstance(source, Foreseen) else shared


def crd_after(before: Crd | None, manifest: Json) -> Json:
    """The manifest as the cluster will hold it."""
    new = Crd.of(manifest | {"status": {}})
    stored = (before.after(new) if before else new).stored_versions
    return manifest | {"status": {"storedVersions": list(stored)}}
