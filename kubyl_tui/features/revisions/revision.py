"""Revisions in any of upstream's shapes, grouped under what they are revisions of."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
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
    owners_of,
    text_at,
    uid_of,
)
from kubyl_tui.features.revisions.phasing import USUAL_PROBES
from reconciler import api

EXTENSION_REVISIONS = Resource(
    api.GROUP, "v1", "clusterextensionrevisions", "ClusterExtensionRevision", namespaced=False
)


@dataclass(frozen=True)
class PhaseEntry:
    """One object as a phase lists it: inline, in a Secret, or in a way not known here."""

    phase: str
    protection: str
    inline: Json | None = field(repr=False)
    secret_ref: Json | None
    stored_as: str


def entries_in(spec: Json) -> list[PhaseEntry]:
    """Of a revision's spec, or of a template's."""
    return [
        PhaseEntry(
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
    def entries(self) -> list[PhaseEntry]:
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


@dataclass(frozen=True)
class Family:
    name: str
    deployment: Json | None = field(repr=False)
    revisions: tuple[Revision, ...]
    """Newest first."""
    older_shape: bool = False

    @property
    def kind(self) -> str:
        if self.deployment:
            return api.DEPLOYMENTS.kind
        return "ClusterExtension" if self.older_shape else "Group"

    @property
    def template(self) -> Json:
        return mapping_at(self.deployment, "spec", "template")

    @property
    def head(self) -> Revision | None:
        """The revision that is rolling out or serving."""
        live = (revision for revision in self.revisions if revision.live)
        return next((r for r in live if not self.deployment or self.owns(r)), None)

    @property
    def extension(self) -> str:
        """The ClusterExtension that owns the deployment, if one does."""
        owners = owners_of(self.deployment or {})
        return next((text_at(o, "name") for o in owners if o.get("kind") == "ClusterExtension"), "")

    def owns(self, revision: Revision) -> bool:
        return self.deployment is not None and api.is_controlled_by(revision.obj, self.deployment)

    def deadline_of(self, revision: Revision | None) -> datetime | None:
        """Only the head has one. In the older shapes it carries the deadline itself."""
        if revision is None or revision is not self.head or revision.completed:
            return None
        return api.deadline(self.deployment or revision.obj, revision.obj)

    def before(self, revision: Revision) -> Revision | None:
        return next((other for other in self.revisions if other.number < revision.number), None)

    def named(self, name: str) -> Revision | None:
        return next((revision for revision in self.revisions if revision.name == name), None)

    def controlling(self, obj: Json) -> Revision | None:
        """The member that controls a live object."""
        uid = dig(controller_of(obj), "uid")
        return next((revision for revision in self.revisions if revision.uid == uid), None)


def families(deployments: Iterable[Json], objects: Iterable[Json]) -> list[Family]:
    revisions = sorted(map(Revision, objects), key=lambda revision: revision.number)
    parents = {(name_of(deployment), False): deployment for deployment in deployments}
    members: dict[tuple[str, bool], list[Revision]] = {key: [] for key in parents}
    homes: dict[str, str] = {}
    for revision in revisions:
        inherited = next((homes[name] for name in revision.previous if name in homes), "")
        home = revision.group or revision.extension or inherited or revision.name
        homes[revision.name] = home
        members.setdefault((home, not revision.group), []).insert(0, revision)
    return [
        Family(name, parents.get((name, older)), tuple(found), older)
        for (name, older), found in sorted(members.items())
    ]
