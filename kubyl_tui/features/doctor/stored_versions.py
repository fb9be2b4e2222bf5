"""Taking a version out of a CRD's storedVersions: where its instances go, and at what cost."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from kubyl_kube.client import Client
from kubyl_kube.kinds import CRDS, address_of
from kubyl_kube.objects import (
    Json,
    Resource,
    key_of,
    mappings_at,
    resource_version_of,
    text_at,
    texts_at,
)
from kubyl_tui.domain.crd import Crd, maturity
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.instance_facts import LostField, instance_name
from kubyl_tui.domain.reading import list_in
from kubyl_tui.domain.schema_changes import schema_changes
from kubyl_tui.domain.schemas import pruned, show_path
from kubyl_tui.features.doctor.edits import Doubt, Edit, Repair
from widgets.words import counted, several


def dropped_versions(old: Crd, new: Crd) -> list[str]:
    return [version for version in old.stored_versions if version not in new.versions]


def common_version(old: Crd, new: Crd) -> str:
    """The version to store the instances in. Empty if the two CRDs share none."""

    def preference(version: str) -> tuple[object, ...]:
        return version == old.storage, version in old.served, version == new.storage

    shared = sorted(old.versions.keys() & new.versions.keys(), key=maturity, reverse=True)
    return max(shared, key=preference, default="")


@dataclass(frozen=True)
class StoredInstances:
    instances: list[Json] = field(default_factory=list, repr=False)
    refusals: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Migration:
    obj: Json = field(repr=False)
    """The live CRD."""
    target: str
    staying: Sequence[str] = ()
    """The versions that the new CRD has too."""
    moved_from: str = ""
    """The storage version before an interrupted run of this migration changed it."""

    @classmethod
    def towards(cls, obj: Json, new: Crd) -> "Migration | None":
        """None if the live CRD and `new` have no version in common."""
        target = common_version(Crd.of(obj), new)
        return cls(obj, target, list(new.versions)) if target else None

    @classmethod
    def of(cls, edit: Edit) -> "Migration":
        target, moved_from = (text_at(edit.patch, key) for key in ("storage", "movedFrom"))
        return cls(edit.obj, target, texts_at(edit.patch, "staying"), moved_from)

    @property
    def edit(self) -> Edit:
        how = {"storage": self.target, "staying": list(self.staying), "movedFrom": self.moved_from}
        return Edit("migrate", CRDS, self.obj, how)

    @cached_property
    def crd(self) -> Crd:
        return Crd.of(self.obj)

    @property
    def moves_storage(self) -> bool:
        return self.crd.storage != self.target

    @property
    def is_done(self) -> bool:
        return texts_at(self.obj, "status", "storedVersions") == [self.target]

    @cached_property
    def versions(self) -> list[Json]:
        """The CRD's `spec.versions`, once storage has moved."""
        listed = mappings_at(self.obj, "spec", "versions")
        return [each | {"storage": each.get("name") == self.target} for each in listed]

    @property
    def written_as(self) -> Resource | None:
        return address_of({"spec": self.obj["spec"] | {"versions": self.versions}})

    @property
    def views(self) -> list[Resource]:
        """Only the version that an instance is stored in shows all its values. Storage first."""
        crd = self.crd
        stored = [v for v in dict.fromkeys([crd.storage, *crd.stored_versions]) if v in crd.served]
        return list(map(crd.resource, stored or crd.served[-1:]))

    def patch_for(self, instance: Json) -> Json:
        """Server-side apply fails for good on an object whose managedFields name a lost version."""
        entries = mappings_at(instance, "metadata", "managedFields")
        group = self.crd.spec["group"]
        kept = [f"{group}/{version}" for version in (self.target, *self.staying)]
        renamed = [
            e if e.get("apiVersion") in kept else e | {"apiVersion": kept[0]} for e in entries
        ]
        if renamed == entries:
            return {}
        version = resource_version_of(instance)
        return {"metadata": {"managedFields": renamed, "resourceVersion": version}}

    def losses(self, view: Resource, instances: Iterable[Json]) -> Iterator[LostField]:
        """With no conversion webhook, a write prunes to its own schema and to that of storage."""
        crd, written = self.crd, self.written_as
        if not written or crd.has_webhook or not crd.prunes:
            return
        schemas = {version: crd.schema(version) for version in (written.version, self.target)}
        for obj in instances:
            lost = {place: v for v, schema in schemas.items() for place in pruned(obj, schema)}
            yield from (LostField(view.ref_to(obj), *each, True) for each in lost.items())

    async def survey(self, client: Client) -> StoredInstances:
        """The instances, and why rewriting them would lose a value."""
        name = self.crd.name
        if not self.written_as:
            return StoredInstances(
                [], [f"{name} serves no version, so its instances cannot be read."]
            )
        first: dict[tuple[str, str], Json] = {}
        lost: list[LostField] = []
        for view in self.views:
            listed = await list_in(client, view, "")
            if isinstance(listed, Unread):
                return StoredInstances(
                    [], [f"The instances of {name} cannot be read: {listed.why}."]
                )
            first = {key_of(obj): obj for obj in listed} | first
            lost += await asyncio.to_thread(list, self.losses(view, listed))
        refusals = [*map(loss_text, lost), *(self._unseen() if first else ())]
        return StoredInstances(list(first.values()), list(dict.fromkeys(refusals)))

    def _unseen(self) -> Iterator[str]:
        crd = self.crd
        hidden = (v for v in crd.stored_versions if v in crd.versions and v not in crd.served)
        for version in () if crd.has_webhook or not self.written_as else hidden:
            assert self.written_as
            changes = schema_changes(crd.schema(version), crd.schema(self.written_as.version))
            if fields := [show_path(change.path) for change in changes if change.loses_data]:
                yield (
                    f"{crd.name} does not serve its stored version {version}, so values in"
                    f" {several(fields)} cannot be seen, and would be lost. Set served: true on"
                    f" {version} first."
                )


def loss_text(lost: LostField) -> str:
    who, where = instance_name(lost.instance), show_path(lost.place)
    return f"{lost.lacking} has no field {where}, so {who} would lose its value."


def migrating(migrations: Sequence[Migration]) -> Repair:
    targets = several(sorted({each.target for each in migrations}))
    leaving = sorted(
        {v for each in migrations for v in each.crd.stored_versions if v != each.target}
    )
    effects = ["The operator keeps running, and every version that is served stays served."]
    if moved := sum(each.moves_storage for each in migrations):
        effects.append(f"{targets} becomes the storage version of {counted(moved, 'CRD')}.")
    effects += [
        f"Each instance, in every namespace, is stored again as {targets}. No value changes.",
        "Its managedFields are moved off the versions that go, or server-side apply would fail.",
        f"Only then is {several(leaving)} taken out of status.storedVersions.",
    ]
    cautions = [
        f"A webhook converts {each.crd.kind}, and can be tried only once storage has moved. If it"
        " drops a value, storage is moved back and no instance is rewritten."
        for each in migrations
        if each.crd.has_webhook and each.moves_storage
    ]
    label = f"Rewrite the instances as {targets}, and drop {several(leaving)} from storedVersions"
    return Repair(label, [each.edit for each in migrations], effects, cautions)


async def surveyed(client: Client, edits: Iterable[Edit]) -> tuple[list[Json], list[Doubt]]:
    """The instances that these edits rewrite, and what speaks against that."""
    migrations = [Migration.of(edit) for edit in edits if edit.verb == "migrate"]
    surveys = await asyncio.gather(*(each.survey(client) for each in migrations))
    doubts = [Doubt(text, refuses=True) for survey in surveys for text in survey.refusals]
    return [obj for survey in surveys for obj in survey.instances], doubts
