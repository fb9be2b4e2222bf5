"""Raw Kubernetes objects: how they are addressed, and the fields that every kind shares."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from kubyl_kube.errors import KubeError

Json = dict[str, Any]
Key = tuple[str, str]
"""Namespace (empty at cluster scope) and name."""


@dataclass(frozen=True, slots=True)
class Resource:
    """A kind as the API server serves it."""

    group: str
    version: str
    plural: str
    kind: str
    namespaced: bool = True

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, namespace: str = "") -> str:
        scope = f"/namespaces/{_segment(namespace)}" if namespace and self.namespaced else ""
        return f"{group_path(self.api_version)}{scope}/{_segment(self.plural)}"

    def ref(self, name: str, namespace: str = "") -> "Ref":
        return Ref(self, namespace if self.namespaced else "", name)

    def ref_to(self, obj: Json) -> "Ref":
        return self.ref(name_of(obj), namespace_of(obj))


@dataclass(frozen=True, slots=True)
class Ref:
    """The address of one object."""

    resource: Resource
    namespace: str
    name: str

    @property
    def path(self) -> str:
        if self.resource.namespaced and not self.namespace:
            raise KubeError(f"{self} needs a namespace")
        return f"{self.resource.path(self.namespace)}/{_segment(self.name)}"

    def __str__(self) -> str:
        return f"{self.resource.kind} {qualified(self.namespace, self.name)}"


class Identity(NamedTuple):
    """Two manifests with the same identity are the same object, whatever their API versions."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, manifest: Json) -> "Identity":
        return cls(*group_kind(manifest), *key_of(manifest))

    def __str__(self) -> str:
        return f"{self.kind} {qualified(self.namespace, self.name)}"


def group_path(api_version: str) -> str:
    group, version = split_api_version(api_version)
    return f"/apis/{_segment(group)}/{_segment(version)}" if group else f"/api/{_segment(version)}"


def _segment(text: str) -> str:
    # Names come from cluster data, and must never address another object or a whole collection.
    if text in ("", ".", "..") or "/" in text:
        raise KubeError(f"{text!r} is not a valid name")
    return quote(text, safe="")


def split_api_version(api_version: str) -> tuple[str, str]:
    group, _, version = api_version.rpartition("/")
    return group, version


def dig(obj: Any, *path: str, default: Any = None) -> Any:
    """The value at `path`, or `default` where it is missing or null."""
    for step in path:
        if not isinstance(obj, dict):
            return default
        obj = obj.get(step)
    return default if obj is None else obj


def text_at(obj: Any, *path: str) -> str:
    for step in path:  # Not through `dig`: this is the most called function by far.
        if not isinstance(obj, dict):
            return ""
        obj = obj.get(step)
    return "" if obj is None else str(obj)


def mappings_at(obj: Any, *path: str) -> list[Json]:
    """The mappings in the list at `path`. An open schema or an edited dump can hold anything."""
    found = dig(obj, *path)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def mapping_at(obj: Any, *path: str) -> Json:
    found = dig(obj, *path)
    return found if isinstance(found, dict) else {}


def texts_at(obj: Any, *path: str) -> list[str]:
    """The entries of the list at `path`, as text."""
    found = dig(obj, *path)
    return [str(each) for each in found if each is not None] if isinstance(found, list) else []


def number_at(obj: Any, *path: str) -> int | None:
    """None unless the value is a whole number."""
    found = dig(obj, *path)
    return found if type(found) is int else None


def name_of(obj: Json) -> str:
    return text_at(obj, "metadata", "name")


def namespace_of(obj: Json) -> str:
    return text_at(obj, "metadata", "namespace")


def uid_of(obj: Json) -> str:
    return text_at(obj, "metadata", "uid")


def resource_version_of(obj: Json | None) -> str:
    return text_at(obj, "metadata", "resourceVersion")


def key_of(obj: Json) -> Key:
    return namespace_of(obj), name_of(obj)


def keyed(objects: Iterable[Json]) -> dict[Key, Json]:
    """The objects by key. An aggregated API can repeat a name; a repeat gets a longer key."""
    found: dict[Key, Json] = {}
    for obj in objects:
        key = key_of(obj)
        found[(key[0], f"{key[1]}/{len(found)}") if key in found else key] = obj
    return found


def qualified(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def group_kind(obj: Json) -> tuple[str, str]:
    return split_api_version(text_at(obj, "apiVersion"))[0], text_at(obj, "kind")


def labels_of(obj: Json) -> dict[str, str]:
    return mapping_at(obj, "metadata", "labels")


def annotations_of(obj: Json) -> dict[str, str]:
    return mapping_at(obj, "metadata", "annotations")


def is_deleting(obj: Json) -> bool:
    return bool(dig(obj, "metadata", "deletionTimestamp"))


def owners_of(obj: Json) -> list[Json]:
    return mappings_at(obj, "metadata", "ownerReferences")


def controller_of(obj: Json) -> Json | None:
    return next((owner for owner in owners_of(obj) if owner.get("controller")), None)


def conditions_of(obj: Json) -> list[Json]:
    return mappings_at(obj, "status", "conditions")


def condition(obj: Json, kind: str) -> Json:
    """The status condition of that type; empty if there is none."""
    return next((c for c in conditions_of(obj) if c.get("type") == kind), {})


def is_true(obj: Json, kind: str) -> bool:
    return condition(obj, kind).get("status") == "True"


def parse_time(text: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def created_at(obj: Json) -> datetime | None:
    return parse_time(dig(obj, "metadata", "creationTimestamp"))


def new(resource: Resource, name: str, namespace: str = "", **parts: object) -> Json:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    head = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
    return {**head, **parts}


def kind_and_name(obj: Json | None) -> str:
    """`Kind name`, for an object or an owner reference."""
    return f"{text_at(obj, 'kind')} {text_at(obj, 'metadata', 'name') or text_at(obj, 'name')}"
