"""The objects in a dump's files, and the choice among several copies of one."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from kubyl_kube.documents import Repeat, check_shapes, missing_identity, parse, unpack_lists
from kubyl_kube.dump_layout import Place, with_types
from kubyl_kube.errors import BadInput
from kubyl_kube.managed_fields import keep_only_writers
from kubyl_kube.objects import (
    Json,
    conditions_of,
    dig,
    group_kind,
    key_of,
    labels_of,
    mappings_at,
    name_of,
    parse_time,
    qualified,
    resource_version_of,
    split_api_version,
    text_at,
    uid_of,
)

_SHAPES: dict[str, type] = {
    "metadata.namespace": str,
    "metadata.labels": dict,
    "metadata.annotations": dict,
    "metadata.ownerReferences": list,
}
_PAST_TIMES = (
    ("metadata", "creationTimestamp"),
    ("status", "lastUpdated"),
    ("status", "lastUpdateTime"),
    ("status", "connectionState", "lastConnect"),
    ("status", "latestImageRegistryPoll"),
    ("lastTimestamp",),
)
_MARGIN = re.compile(rb"\n(?=[^\s])")
_DISCOVERY = "apidiscovery.k8s.io"
Fault = tuple[Place | None, str]
"""Where objects may be missing (None means anywhere), and the message that says why."""
Parsed = tuple[list[Json], list[Fault]]
Kind = tuple[str, str]


def objects_in(text: str, name: str) -> Parsed:
    """The valid objects, and the faults of the rest. Raises `BadInput` for bad YAML or JSON."""
    objects: list[Json] = []
    faults: list[Fault] = []
    documents = list(unpack_lists(with_types(_documents(text, name), f"/{name}")))
    for number, document in enumerate(documents, 1):
        if not isinstance(document, dict) or _type_of(document)[0] == _DISCOVERY:
            continue
        if not (missing := missing_identity(document)):
            try:
                check_shapes(document, _SHAPES, f"{name}: {document['kind']} {name_of(document)}")
            except BadInput as error:
                faults.append((None, str(error)))
            else:
                keep_only_writers(document)
                objects.append(document)
        elif _is_kubernetes(document):
            # If the file was cut off here, objects of any kind may be missing.
            cut = number == len(documents) and _ends_in_metadata(document)
            group, kind = _type_of(document)
            place = (
                None if cut or missing[0] != "metadata.name" else Place(group, kind.lower(), "", "")
            )
            faults.append(
                (place, f"{name}: document {number} has no {missing[0]}; is it cut short?")
            )
    return objects, faults


def _documents(text: str, name: str) -> list[Any]:
    """A repeated key is read as kubectl reads it, unless whole objects would be lost that way."""
    repeats: list[Repeat] = []
    documents = parse(text, name, repeats=repeats)
    for key, line in repeats:
        if key in ("apiVersion", "kind", "metadata", "items"):
            where = f"{name}: line {line}" if line else name
            hint = "two documents need a '---' line between them"
            raise BadInput(f"{where}: the key {key!r} is there twice ({hint})")
    return documents


def _type_of(document: Json) -> tuple[str, str]:
    return split_api_version(text_at(document, "apiVersion"))[0], text_at(document, "kind")


def _ends_in_metadata(document: Json) -> bool:
    return next(reversed(document)) == "metadata" and document["metadata"] != {}


def _is_kubernetes(document: Json) -> bool:
    """Support archives also hold summaries, other programs' settings, and lists with no types."""
    if "apiVersion" not in document:
        items = mappings_at(document, "items")
        return any("metadata" in item and item.keys() & {"apiVersion", "kind"} for item in items)
    api_version = text_at(document, "apiVersion")
    if (
        len(document) > 1
        and "kind" not in document
        and "/" not in api_version
        and api_version != "v1"
    ):
        return False  # Such as a chart's Chart.yaml.
    return "items" in document or "metadata" in document or "kind" not in document


def without_labelled(data: bytes, label: str) -> bytes:
    """Blanks out the objects with that label, without parsing, in YAML that kubectl or oc wrote.

    YAML in any other layout is returned unchanged. Line numbers stay the same.
    """
    key = label.encode() + b": "
    if not label or key not in data:
        return data
    if not data.startswith(b"items:") and b"\nitems:" not in data:
        lone = b"\n---" not in data and _is_labelled(data, key, b"")
        return b"" if lone else data
    return b"\n".join(
        b"\n" * part.count(b"\n") if part[:2] == b"- " and _is_labelled(part, key, b"  ") else part
        for part in _MARGIN.split(data)
    )


def _is_labelled(text: bytes, key: bytes, indent: bytes) -> bool:
    start = text.find(b"\n%bmetadata:" % indent)
    start = text.find(b"\n%b  labels:" % indent, start) if start >= 0 else -1
    if start < 0 or text.find(b"\n%bspec:" % indent, 0, start) >= 0:
        return False
    pattern = rb"\n[^\n]*(?:\n%b    [^\n]*)*?\n%b    %b" % (indent, indent, re.escape(key))
    return bool(re.compile(pattern).match(text, start))


def times_in(objects: Iterable[Json]) -> Iterator[datetime]:
    """Timestamps in the objects. The dump was taken no earlier than the latest of them."""
    for obj in objects:
        stamps = [dig(obj, *path) for path in _PAST_TIMES]
        for each in conditions_of(obj):
            stamps += [each.get("lastUpdateTime"), each.get("lastTransitionTime")]
        yield from filter(None, map(parse_time, filter(None, stamps)))


class Copies:
    def __init__(self) -> None:
        self._found: dict[Kind, dict[object, tuple[Json, str]]] = {}

    def add(self, obj: Json, file: str) -> str:
        """Returns a warning if an earlier file has a different object of that name."""
        # This aggregated API lists one name several times, and only labels tell them apart.
        identity = key_of(obj), str(labels_of(obj)) if obj["kind"] == "PackageManifest" else ""
        found = self._found.setdefault(group_kind(obj), {})
        earlier, earlier_file = found.get(identity, (obj, file))
        if _recency(obj) >= _recency(earlier):
            found[identity] = obj, file
        if _are_one_object(earlier, obj):
            return ""
        return (
            f"{obj['kind']} {qualified(*key_of(obj))} differs between {earlier_file} and"
            f" {file}; the dump mixes clusters or times, and only one copy is shown"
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
