"""How a manifest differs from the object that the cluster has."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import orjson

from kubyl_kube.dump_index import has_masked_values
from kubyl_kube.objects import (
    Json,
    annotations_of,
    dig,
    is_deleting,
    key_of,
    labels_of,
    mapping_at,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Finding, Level, Section, Unread, quoted
from kubyl_tui.domain.masking import LAST_APPLIED
from kubyl_tui.domain.patches import merge_patch, merged, paths_in, three_way
from kubyl_tui.domain.reading import find, is_served
from kubyl_tui.features.lookahead.gate.manifests import ProposedObject
from kubyl_tui.features.lookahead.gate.shapes import SHAPES, unknown_fields
from kubyl_tui.olm.v1.kinds import CATALOG_NAME_LABEL, CLUSTER_CATALOGS


@dataclass(eq=False)
class Change:
    manifest: ProposedObject
    before: Json | None = field(repr=False)
    """None if the object is new."""
    after: Json = field(repr=False)
    findings: list[Finding] = field(default_factory=list)
    is_known: bool = True
    """False if the cluster's object could not be read, or its kind is not served."""

    @cached_property
    def fields(self) -> list[str]:
        """Those that differ, dotted, such as `spec.channel`."""
        patch = merge_patch(_compared(self.before or {}), _compared(self.after))
        return [".".join(map(str, path)) for path in paths_in(patch)]

    def touches(self, *fields: str) -> bool:
        """Whether one of them differs, or anything in it or around it."""
        pairs = ((f"{a}.", f"{b}.") for a in self.fields for b in fields)
        return any(a.startswith(b) or b.startswith(a) for a, b in pairs)

    @property
    def action(self) -> str:
        if not self.is_known:
            return "unknown"
        return "create" if self.before is None else "change" if self.fields else "none"

    @property
    def differences(self) -> list[str]:
        """A `config` can hold passwords, so only its fields are named."""
        if self.action != "change":
            return []
        sides = _compared(self.before or {}), _compared(self.after)
        return [
            ".".join(map(str, path))
            + ("" if "config" in path else f": {' → '.join(_shown(dig(s, *path)) for s in sides)}")
            for path in paths_in(merge_patch(*sides))
        ]

    def note(self, level: Level, check: str, message: str, fix: str = "") -> None:
        subject = str(self.manifest)
        self.findings.append(Finding(Section.PLAN, level, check, subject, message, fix=fix))

    def doubt(self, unread: Unread, check: str, what: str) -> None:
        self.findings.append(unread.finding(Section.PLAN, check, str(self.manifest), what))


async def change_of(source: Source, manifest: ProposedObject) -> Change:
    resource, (namespace, name) = manifest.resource, key_of(manifest.obj)
    served = await is_served(source, resource.api_version, resource.kind)
    live = await find(source, resource.ref(name, namespace)) if served is not False else None
    saved = live if isinstance(live, dict) else None
    before = saved and _unmasked(saved, manifest.obj)
    change = Change(manifest, before, _applied(manifest, before))
    if served is False:
        change.is_known = False
        message = f"This cluster does not serve {resource}, so the manifest cannot be applied."
        change.note(Level.BLOCKER, "not-served", message, "Install that version of OLM first.")
    elif isinstance(live, Unread) and not source.is_foreign_dump:
        change.is_known = False
        change.doubt(live, "live-object", "how it differs from the cluster's")
    elif not before and not source.is_complete(resource, namespace):
        absent = Unread("the dump may be partial", fix="Use a dump from `kubyl-tui dump`.")
        change.doubt(absent, "live-object", "that it is new")
    elif before and is_deleting(before):
        going = Unread("it is being deleted", fix="Review again once it has gone.")
        change.doubt(going, "live-object", "what applying it does")
    if not change.touches("spec.config") and has_masked_values(dig(saved, "spec", "config")):
        masked = Unread("the dump masks them", fix="Review against the cluster itself.")
        change.doubt(masked, "live-object", "whether the values in its spec.config change")
    for unknown, near in unknown_fields(manifest.obj, resource):
        if dig(before, *unknown.split(".")) is None:
            message = f"{unknown} is no known field. The API server will drop it, or refuse it."
            fix = f"Write {near}." if near else "Correct its name or its indentation."
            change.note(Level.WARNING, "unknown-field", message, fix)
    if left_out := list(_left_out(change)):
        message = (
            f"The manifest leaves out {', '.join(left_out)}, which this review takes as removed."
            " An apply keeps a field that someone else has set."
        )
        change.note(Level.INFO, "field-left-out", message)
    return change


def _unmasked(saved: Any, stated: Any) -> Any:
    """Where a dump has masked a value, the manifest's is the best guess at it."""
    if isinstance(saved, dict) and isinstance(stated, dict):
        return {key: _unmasked(value, stated.get(key)) for key, value in saved.items()}
    if isinstance(saved, list) and isinstance(stated, list) and len(saved) == len(stated):
        return list(map(_unmasked, saved, stated))
    is_masked = isinstance(saved, str) and has_masked_values(saved)
    return stated if is_masked and stated is not None else saved


def _last_applied(live: Json) -> Json | None:
    with suppress(orjson.JSONDecodeError):
        if isinstance(applied := orjson.loads(annotations_of(live).get(LAST_APPLIED, "")), dict):
            return applied
    return None


def _applied(manifest: ProposedObject, live: Json | None) -> Json:
    """As `kubectl apply` leaves it. With no record of the last apply, the spec is replaced."""
    obj = manifest.obj
    if live:
        previous = _last_applied(live) or {"spec": live.get("spec")}
        stated, before = (
            {"spec": mapping_at(each, "spec"), "metadata": {"labels": labels_of(each)}}
            for each in (obj, previous)
        )
        obj = three_way(before, stated, live)
    obj = merged({"spec": SHAPES[manifest.resource].defaults}, obj)
    if manifest.resource == CLUSTER_CATALOGS:
        obj = merged(obj, {"metadata": {"labels": {CATALOG_NAME_LABEL: key_of(obj)[1]}}})
    return obj


def _left_out(change: Change) -> Iterator[str]:
    if change.before and not _last_applied(change.before):
        yield from (each for each in change.fields if dig(change.after, *each.split(".")) is None)


def _compared(obj: Json) -> Json:
    """Extensions select a ClusterCatalog by its labels."""
    spec = mapping_at(obj, "spec")
    for resource, shape in SHAPES.items():
        if obj.get("kind") == resource.kind:
            spec = merged(shape.defaults, spec)
    labels = labels_of(obj) if obj.get("kind") == CLUSTER_CATALOGS.kind else {}
    labels = {key: value for key, value in labels.items() if key != CATALOG_NAME_LABEL}
    return _without_empty({"spec": spec, "metadata": {"labels": labels}})


def _without_empty(value: Json) -> Json:
    """OLM writes empty fields back into a spec, where they mean what absent ones do."""
    inner = {k: _without_empty(v) if isinstance(v, dict) else v for k, v in value.items()}
    return {key: each for key, each in inner.items() if each not in (None, "", {}, [])}


def _shown(value: Any) -> str:
    return "(not set)" if value is None else value if isinstance(value, str) else quoted(value)
