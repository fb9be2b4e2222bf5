"""Chooses among the copies of an object, as several files of a dump may each hold one."""

from kubyl_kube.objects import (
    Json,
    group_kind,
    key_of,
    labels_of,
    qualified,
    resource_version_of,
    text_at,
    uid_of,
)

Kind = tuple[str, str]


class Copies:
    def __init__(self) -> None:
        self._found: dict[Kind, dict[object, tuple[Json, str]]] = {}

    def add(self, obj: Json, file: str) -> str:
        """Says so if an earlier file has another object of that name."""
        # This aggregated API lists one name several times, and only labels tell them apart.
        identity = key_of(obj), str(labels_of(obj)) if obj["kind"] == "PackageManifest" else ""
        found = self._found.setdefault(group_kind(obj), {})
        earlier, earlier_file = found.get(identity, (obj, file))
        if _recency(obj) >= _recency(earlier):
            found[identity] = obj, file
        if _are_one_object(earlier, obj):
            return ""
        return (
            f"{obj['kind']} {qualified(*key_of(obj))} is in {earlier_file} and, differently, in"
            f" {file}; the dump mixes clusters or times, and only one is shown"
        )

    def kinds(self) -> list[Kind]:
        return list(self._found)

    def latest(self, kind: Kind) -> list[Json]:
        return [obj for obj, _ in self._found.get(kind, {}).values()]


def _are_one_object(one: Json, other: Json) -> bool:
    if uid_of(one) or uid_of(other):
        return uid_of(one) == uid_of(other)
    return one == other or resource_version_of(one) != resource_version_of(other)


def _recency(obj: Json) -> tuple[str, int]:
    version = resource_version_of(obj)[:30]
    return text_at(obj, "metadata", "creationTimestamp"), int(version) if version.isdecimal() else 0
