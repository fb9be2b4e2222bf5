"""The objects in one file of a dump."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from kubyl_kube.documents import check_shapes, missing_identity, parse, unpack_lists
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, conditions_of, dig, mappings_at, name_of, parse_time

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


def objects_in(text: str, name: str) -> tuple[list[Json], list[str]]:
    """The sound objects, and what is wrong with the rest. Raises `BadInput` if it is not parsed."""
    objects, faults = [], []
    for number, document in enumerate(unpack_lists(parse(text, name)), 1):
        if not (missing := missing_identity(document)):
            try:
                check_shapes(document, _SHAPES, f"{name}: {document['kind']} {name_of(document)}")
            except BadInput as error:
                faults.append(str(error))
            else:
                document["metadata"].pop("managedFields", None)
                objects.append(document)
        elif isinstance(document, dict) and _is_kubernetes(document):
            faults.append(f"{name}: document {number} has no {missing[0]}; is it cut short?")
    return objects, faults


def _is_kubernetes(document: Json) -> bool:
    """Support archives also hold summaries with `items` of their own, which are not objects."""
    if "apiVersion" not in document:
        return any("metadata" in item for item in mappings_at(document, "items"))
    return "items" in document or "metadata" in document or "kind" not in document


def without_labelled(data: bytes, label: str) -> bytes:
    """Blanks, unparsed, the objects with that label in YAML that kubectl or oc wrote.

    Any other layout is left for the parser. Lines keep their numbers.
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
    """Times that were past when the objects were saved."""
    for obj in objects:
        stamps = [dig(obj, *path) for path in _PAST_TIMES]
        for each in conditions_of(obj):
            stamps += [each.get("lastUpdateTime"), each.get("lastTransitionTime")]
        yield from filter(None, map(parse_time, filter(None, stamps)))
