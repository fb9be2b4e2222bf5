"""The instances of one kind, with what their own status says of them."""

from dataclasses import dataclass, field
from functools import cached_property

from kubyl_kube.cache import Cache
from kubyl_kube.documents import to_yaml
from kubyl_kube.feed import Query
from kubyl_kube.objects import (
    Json,
    Resource,
    conditions_of,
    created_at,
    dig,
    is_deleting,
    key_of,
    name_of,
    namespace_of,
    text_at,
    texts_at,
)
from kubyl_tui.domain.masking import masked
from kubyl_tui.features.manage.apis import ignores
from kubyl_tui.olm.join import Operator
from kubyl_tui.shell.subjects import Column, Subject, Tone

_FAULTS = ("Failed", "Degraded", "Error", "HasErrors", "NotReady", "ReleaseFailed", "Failure")
_READINESS = ("Ready", "Available")
_URGENCY: list[Tone] = ["error", "warning", "busy", "unknown", "muted", "good"]


@dataclass(frozen=True)
class Instance:
    obj: Json = field(repr=False)
    status: str
    tone: Tone
    message: str

    @cached_property
    def spec_text(self) -> str:
        spec = self.obj.get("spec")
        return to_yaml(masked(spec)).strip() if isinstance(spec, dict) and spec else ""


def finalizers_of(obj: Json) -> str:
    return ", ".join(texts_at(obj, "metadata", "finalizers"))


def instance(op: Operator, obj: Json) -> Instance:
    if is_deleting(obj):
        return Instance(
            obj, "Deleting", "busy", f"waiting for {finalizers_of(obj) or 'the server'}"
        )
    if why := ignores(op, namespace_of(obj)):
        # Another installation of the operator may be the one that writes its status.
        status = _by_status(obj).status if obj.get("status") else "Not watched"
        return Instance(obj, status, "muted", why)
    return _by_status(obj)


def _by_status(obj: Json) -> Instance:
    """Kinds share no status, so only the common conventions get a verdict."""
    conditions = {text_at(said, "type"): said for said in conditions_of(obj)}
    for kind in _FAULTS:
        if (fault := conditions.get(kind)) and fault.get("status") in ("True", True):
            return Instance(obj, kind, "error", _message(fault))
    for kind in _READINESS:
        if said := conditions.get(kind):
            if _is_behind(obj, said):
                return Instance(obj, "Changed", "busy", "its status is of an earlier generation")
            if said.get("status") in ("True", True):
                return Instance(obj, kind, "good", _message(said))
            if said.get("status") in ("False", False):
                return Instance(obj, f"Not {kind.lower()}", "warning", _message(said))
            return Instance(obj, "Unknown", "unknown", _message(said))
    phase = dig(obj, "status", "phase") or dig(obj, "status", "state")
    if isinstance(phase, str):
        tone: Tone = "error" if phase in _FAULTS else "muted"
        return Instance(obj, phase, tone, text_at(obj, "status", "message"))
    return Instance(obj, "See details" if obj.get("status") else "No status", "muted", "")


def _message(said: Json) -> str:
    return text_at(said, "message") or text_at(said, "reason")


def _is_behind(obj: Json, said: Json) -> bool:
    seen = said.get("observedGeneration") or dig(obj, "status", "observedGeneration")
    generation = dig(obj, "metadata", "generation")
    return isinstance(seen, int) and isinstance(generation, int) and seen < generation


def instances_subject(op: Operator, resource: Resource) -> Subject[Instance]:
    query = Query(resource)

    def rows(cache: Cache) -> list[Instance]:
        found = sorted(cache.objects(query), key=lambda obj: key_of(obj)[::-1])
        return [instance(op, obj) for obj in found]

    place: Column[Instance] = Column("Namespace", lambda row: namespace_of(row.obj))
    return Subject(
        queries=(query,),
        rows=rows,
        key=lambda row: key_of(row.obj),
        columns=(
            Column("Name", lambda row: name_of(row.obj)),
            *([place] if resource.namespaced else []),
            Column(
                "Status",
                lambda row: row.status,
                tone=lambda row: row.tone,
                order=lambda row: _URGENCY.index(row.tone),
            ),
            Column("Age", lambda row: created_at(row.obj)),
            Column("Message", lambda row: row.message, optional=True),
        ),
        empty=f"There is no {resource.kind} here.",
        not_installed=f"The cluster does not serve {resource}.",
    )
