"""Saved objects, read through the same interface as a cluster."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime
from pathlib import Path

from kubyl_kube.documents import check_shapes, files_at, missing_identity, read_file, unpack_lists
from kubyl_kube.errors import BadInput, NotFound, NotInDump
from kubyl_kube.objects import (
    Json,
    Key,
    Ref,
    Resource,
    group_kind,
    key_of,
    keyed,
    labels_of,
    mappings_at,
    name_of,
    qualified,
    resource_version_of,
    split_api_version,
    text_at,
    uid_of,
)
from kubyl_kube.selectors import matches
from kubyl_kube.source import Source

_SHAPES: dict[str, type] = {
    "metadata.labels": dict,
    "metadata.annotations": dict,
    "metadata.ownerReferences": list,
}


class Dump(Source):
    """Objects keep the API version they were saved in, whichever version is asked for."""

    def __init__(self, objects: Iterable[Json] = (), *, version: str = "") -> None:
        kinds: dict[tuple[str, str], list[Json]] = {}
        for obj in objects:
            kinds.setdefault(group_kind(obj), []).append(obj)
        self._kinds = {kind: keyed(held) for kind, held in kinds.items()}
        self._version = version
        self.skipped: list[str] = []
        self.taken_at = _latest_time(self.objects())

    @classmethod
    def read(cls, path: Path) -> "Dump":
        """A file, or a folder such as a must-gather. Files that hold no objects are passed over."""
        found: dict[object, tuple[Json, Path]] = {}
        for file in files_at(path):
            for obj in _objects_in(file):
                # An aggregated API's objects have no UID, and only labels tell namesakes apart.
                marks = "" if uid_of(obj) else str(labels_of(obj))
                identity = group_kind(obj), key_of(obj), marks
                earlier, earlier_file = found.get(identity, (obj, file))
                if uid_of(earlier) != uid_of(obj):
                    raise BadInput(
                        f"{obj['kind']} {qualified(*key_of(obj))} has one UID in {earlier_file} and"
                        f" another in {file}; a dump must be of one cluster at one time"
                    )
                if _age_rank(obj) >= _age_rank(earlier):
                    found[identity] = obj, file
        if not found:
            raise BadInput(f"{path}: holds no Kubernetes objects")
        return cls(obj for obj, _ in found.values())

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

    async def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[list[Json]]:
        yield [
            obj
            for (home, _), obj in self._held(resource.group, resource.kind).items()
            if (not namespace or not home or home == namespace) and matches(obj, labels, fields)
        ]

    async def server_version(self) -> str:
        if not self._version:
            raise NotInDump("the dump does not record the Kubernetes version")
        return self._version

    async def close(self) -> None:
        """A dump holds nothing open."""


def _objects_in(file: Path) -> Iterable[Json]:
    for number, document in enumerate(unpack_lists(read_file(file)), 1):
        missing = missing_identity(document)
        if not missing:
            check_shapes(document, _SHAPES, f"{file}: {document['kind']} {name_of(document)}")
            document["metadata"].pop("managedFields", None)
            yield document
        elif isinstance(document, dict) and _is_kubernetes(document):
            # Passing over a file that was cut short would hide what it held.
            raise BadInput(f"{file}: document {number} has no {missing[0]}; is it cut short?")


def _is_kubernetes(document: Json) -> bool:
    """Support archives also hold summaries with `items` of their own, which are not objects."""
    if "apiVersion" not in document:
        return any("metadata" in item for item in mappings_at(document, "items"))
    return "items" in document or "metadata" in document or "kind" not in document


def _age_rank(obj: Json) -> int:
    version = resource_version_of(obj)
    return int(version) if version.isdecimal() else 0


def _latest_time(objects: Iterable[Json]) -> datetime | None:
    stamps = [text_at(obj, "metadata", "creationTimestamp") for obj in objects]
    stamps += [text_at(obj, "status", "lastUpdated") for obj in objects]
    try:
        return datetime.fromisoformat(max(stamps, default=""))
    except ValueError:
        return None
