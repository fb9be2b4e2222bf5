"""One revision, in any of the shapes that upstream has given it.

Shapes are told apart by their fields, since all have the same API version.
"""

from dataclasses import dataclass, field
from functools import cached_property

from kubyl_kube.objects import (
    Json,
    Resource,
    annotations_of,
    condition,
    controller_of,
    dig,
    is_deleting,
    is_true,
    labels_of,
    mapping_at,
    mappings_at,
    name_of,
    number_at,
    text_at,
    uid_of,
)
from kubyl_tui.revisions.phasing import USUAL_PROBES
from reconciler import api

EXTENSION_REVISIONS = Resource(
    api.GROUP, "v1", "clusterextensionrevisions", "ClusterExtensionRevision", namespaced=False
)


@dataclass(frozen=True)
class Entry:
    """One object as a phase lists it: inline, in a Secret, or in a way not known here."""

    phase: str
    protection: str
    inline: Json | None = field(repr=False)
    secret_ref: Json | None
    stored_as: str


def entries_in(spec: Json) -> list[Entry]:
    """Of a revision's spec, or of a template's."""
    return [
        Entry(
            text_at(phase, "name"),
            text_at(spec | phase | entry, "collisionProtection") or "Prevent",
            entry.get("inlineManifest") or entry.get("object"),
            mapping_at(entry, "secretRef") or mapping_at(entry, "ref") or None,
            text_at(entry, "type"),
        )
        for phase in mappings_at(spec, "phases")
        for entry in mappings_at(phase, "objects")
    ]


def health_of(obj: Json) -> Json:
    """The condition that says whether it is healthy now. Upstream has used both names."""
    return condition(obj, "Ready") or condition(obj, "Available")


def is_stale(found: Json, obj: Json) -> bool:
    """Whether a condition was written before the object's latest change."""
    observed, generation = found.get("observedGeneration"), dig(obj, "metadata", "generation")
    return None not in (observed, generation) and observed != generation


@dataclass(frozen=True)
class Revision:
    obj: Json = field(repr=False)

    def __str__(self) -> str:
        return f"{self.obj['kind']} {self.name}"

    @property
    def name(self) -> str:
        return name_of(self.obj)

    @property
    def uid(self) -> str:
        return uid_of(self.obj)

    @property
    def number(self) -> int:
        return api.revision_number(self.obj)

    @property
    def spec(self) -> Json:
        return mapping_at(self.obj, "spec")

    @property
    def group(self) -> str:
        """Empty in the older shapes, which belong to a ClusterExtension."""
        return api.group_of(self.obj)

    @property
    def extension(self) -> str:
        labels = labels_of(self.obj)
        named = text_at(labels, f"{api.GROUP}/owner-name") or text_at(labels, f"{api.GROUP}/owner")
        return named or text_at(controller_of(self.obj), "name")

    @property
    def previous(self) -> list[str]:
        return [text_at(earlier, "name") for earlier in mappings_at(self.spec, "previous")]

    @property
    def bundle(self) -> str:
        notes = annotations_of(self.obj)
        parts = (text_at(notes, f"{api.GROUP}/{key}") for key in ("package-name", "bundle-version"))
        return " ".join(filter(None, parts))

    @property
    def lifecycle(self) -> str:
        return text_at(self.spec, "lifecycleState") or "Active"

    @property
    def live(self) -> bool:
        return self.lifecycle != "Archived" and not is_deleting(self.obj)

    @property
    def health(self) -> Json:
        return health_of(self.obj)

    @property
    def torn_down(self) -> bool:
        if self.lifecycle != "Archived":
            return False
        # The oldest shape reports nothing after its teardown, and only drops its finalizer.
        unguarded = not self.group and not dig(self.obj, "metadata", "finalizers")
        return unguarded or self.health.get("reason") == "Archived"

    @property
    def completed(self) -> bool:
        return api.is_completed(self.obj) or is_true(self.obj, "Succeeded")

    @cached_property
    def entries(self) -> list[Entry]:
        return entries_in(self.spec)

    @property
    def phase_names(self) -> list[str]:
        return [text_at(phase, "name") for phase in api.phases_of(self.obj)]

    @property
    def observed_phases(self) -> dict[str, Json]:
        observed = mappings_at(self.obj, "status", "observedPhases")
        return {text_at(phase, "name"): phase for phase in observed}

    @property
    def probes(self) -> list[Json]:
        if self.obj.get("kind") == EXTENSION_REVISIONS.kind:
            return USUAL_PROBES  # That kind's controller has them built in.
        return mappings_at(self.spec, "progressionProbes")

    @property
    def ready_count(self) -> int | None:
        """None where the controller has not counted, as in the older shapes."""
        return number_at(self.obj, "status", "objectCounts", "ready")
