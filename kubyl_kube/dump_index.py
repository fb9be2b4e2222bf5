"""Our own dumps: a List whose first item records each read of the cluster, and its answer."""

import json
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from datetime import datetime

import orjson

from kubyl_kube.dump import Dump
from kubyl_kube.errors import (
    ApiError,
    BadInput,
    KubeError,
    NotFound,
    NotInDump,
    NotServed,
    api_error,
)
from kubyl_kube.objects import (
    Json,
    Ref,
    Resource,
    format_time,
    key_of,
    namespace_of,
    parse_time,
    split_api_version,
    text_at,
)
from kubyl_kube.selectors import matches, terms
from kubyl_kube.source import Remembering

FORMAT = 2
"""The index is as in format 1. The number keeps old releases from trusting masked values."""
KIND = "DumpIndex"
_IDENTITY = {"apiVersion": "kubyl-tui/v1", "kind": KIND}
_STAND_IN = re.compile(r'"masked-[0-9a-f]{12}"')
Answer = list[Json] | KubeError


def stand_in(digest: bytes) -> str:
    """The placeholder that a dump stores for a masked string or number."""
    return f"masked-{digest[:6].hex()}"


def has_masked_values(value: object) -> bool:
    """Looks for placeholders in `value`, since a dump's objects can be read without its index."""
    return bool(_STAND_IN.search(json.dumps(value)))


@dataclass(frozen=True)
class Read:
    """One recorded request: a list, a get (with `name`), or API discovery (with `discovery`)."""

    api_version: str
    kind: str
    namespace: str = ""
    labels: str = ""
    fields: str = ""
    name: str = ""
    discovery: bool = False
    metadata_only: bool = field(default=False, compare=False)

    def includes(self, other: "Read") -> bool:
        """Whether this list holds every object that `other` could give."""
        return (
            not (self.name or self.discovery)
            and self.namespace in ("", other.namespace)
            and set(terms(self.labels)) <= set(terms(other.labels))
            and set(terms(self.fields)) <= {*terms(other.fields), f"metadata.name={other.name}"}
        )


_KEYS = {
    "api_version": "apiVersion",
    "kind": "kind",
    "namespace": "namespace",
    "labels": "labelSelector",
    "fields": "fieldSelector",
    "name": "name",
    "discovery": "discovery",
    "metadata_only": "metadataOnly",
}


def is_index(obj: Json) -> bool:
    return text_at(obj, "kind") == KIND and text_at(obj, "apiVersion").startswith("kubyl-tui/")


def indexed_list(
    answers: dict[Read, Answer], version: str, taken_at: datetime, namespace: str
) -> Json:
    """The document that `IndexedDump` reads. Each object is stored once, however often read."""
    positions: dict[bytes, int] = {}
    by_id: dict[int, int] = {}
    items: list[Json] = []

    def position(obj: Json) -> int:
        if id(obj) not in by_id:
            text = orjson.dumps(obj, option=orjson.OPT_SORT_KEYS)
            place = by_id[id(obj)] = positions.setdefault(text, len(items))
            if place == len(items):
                items.append(obj)
        return by_id[id(obj)] + 1

    reads = []
    for read, answer in answers.items():
        entry = {key: value for name, key in _KEYS.items() if (value := getattr(read, name))}
        if isinstance(answer, KubeError):
            entry["error"] = _saved(answer)
        elif read.discovery:
            entry["served"] = answer[0]
        else:
            entry["found"] = list(map(position, answer))
        reads.append(entry)
    index = _IDENTITY | {
        "metadata": {"name": "index"},
        "format": FORMAT,
        "takenAt": format_time(taken_at),
        "serverVersion": version,
        "scope": namespace,
        "objects": len(items),
        "reads": reads,
    }
    return {"apiVersion": "v1", "kind": "List", "items": [index, *items]}


def _saved(error: KubeError) -> Json:
    if isinstance(error, ApiError):
        return {"status": error.status, "reason": error.reason, "message": error.message}
    return {"reason": type(error).__name__, "message": str(error)}


def _restored(saved: Json) -> KubeError:
    reason, message = text_at(saved, "reason"), text_at(saved, "message")
    if "status" in saved:
        return api_error(int(saved["status"]), reason, message)
    return {"NotServed": NotServed, "NotInDump": NotInDump}.get(reason, KubeError)(message)


class IndexedDump(Remembering, Dump):
    """Replays the cluster's answers and errors. An unrecorded request raises `NotInDump`."""

    is_foreign_dump = False

    class Edited(BadInput):
        """The objects are no longer those that the index was made for."""

    def __init__(self, index: Json, objects: list[Json], name: str) -> None:
        if index.get("format") not in (1, FORMAT):
            raise BadInput(
                f"{name}: is a dump of format {index.get('format')}, and this kubyl-tui reads"
                f" formats 1 and {FORMAT}; upgrade kubyl-tui"
            )
        super().__init__(version=text_at(index, "serverVersion"))
        self.taken_at, self.namespace = parse_time(index.get("takenAt")), text_at(index, "scope")
        self._objects = objects
        self._answers: dict[tuple[str, str], dict[Read, Answer]] = defaultdict(dict)
        try:
            if index["objects"] != len(objects):
                raise ValueError
            for entry in index["reads"]:
                self._add(entry)
        except (ValueError, LookupError, TypeError):
            message = f"{name}: its objects do not match its index, so it was cut short or edited"
            raise self.Edited(message) from None

    def _add(self, entry: Json) -> None:
        given = {name: entry[key] for name, key in _KEYS.items() if key in entry}
        read = Read(**{k: v if v is True else str(v) for k, v in given.items()})  # type: ignore[arg-type]
        answer: Answer
        if "error" in entry:
            answer = _restored(entry["error"])
        elif read.discovery:
            answer = [{key: entry["served"][key] for key in ("plural", "namespaced")}]
        else:
            answer = [self._objects[place - 1] for place in entry["found"]]
            if any(obj["kind"] != read.kind for obj in answer):
                raise ValueError
        self._answers[read.api_version, read.kind][read] = answer

    def objects(self) -> list[Json]:
        return self._objects

    def is_complete(self, resource: Resource, namespace: str = "") -> bool:
        return any(
            isinstance(answer, NotServed)
            or (
                read.namespace in ("", namespace)
                and not read.discovery
                and isinstance(answer, list)
            )
            for read, answer in self._answers[resource.api_version, resource.kind].items()
        )

    def _candidates(self, asked: Read) -> Iterator[Answer]:
        answers = self._answers[asked.api_version, asked.kind]
        if asked in answers:
            yield answers[asked]
        for read, answer in answers.items():
            if isinstance(answer, list) and read.includes(asked) and not asked.discovery:
                found = [obj for obj in answer if _is_asked_for(obj, asked)]
                if not (read.metadata_only and found):
                    yield found
        for read, answer in answers.items():
            if isinstance(answer, NotServed) or (
                isinstance(answer, KubeError) and read.includes(asked)
            ):
                yield answer

    def _answer(self, asked: Read) -> list[Json]:
        answer = next(self._candidates(asked), None)
        if answer is None:
            some = any(not read.discovery for read in self._answers[asked.api_version, asked.kind])
            raise NotInDump(
                f"the dump holds only some {asked.kind} objects"
                if some
                else f"the dump holds no {asked.kind} objects"
            )
        if isinstance(answer, KubeError):
            raise answer
        return answer

    async def resolve(self, api_version: str, kind: str) -> Resource:
        [served] = self._answer(Read(api_version, kind, discovery=True))
        group, version = split_api_version(api_version)
        return Resource(group, version, str(served["plural"]), kind, bool(served["namespaced"]))

    async def get(self, ref: Ref) -> Json:
        resource = ref.resource
        for obj in self._answer(
            Read(resource.api_version, resource.kind, ref.namespace, name=ref.name)
        ):
            return obj
        raise NotFound(404, "NotFound", f"{ref} was not in the cluster")

    async def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[list[Json]]:
        scope = namespace if resource.namespaced else ""
        yield list(self._answer(Read(resource.api_version, resource.kind, scope, labels, fields)))


def _is_asked_for(obj: Json, asked: Read) -> bool:
    if asked.name:
        return key_of(obj) == (asked.namespace, asked.name)
    return asked.namespace in ("", namespace_of(obj)) and matches(obj, asked.labels, asked.fields)
