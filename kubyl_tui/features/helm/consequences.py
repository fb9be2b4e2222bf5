"""What a run of helm deletes: on its way to the new manifest, and if it undoes a failure.

Helm undoes an install with an uninstall, and an upgrade with a rollback. Neither knows which
objects the run made and which it adopted.
"""

import re
from dataclasses import dataclass, field, replace

from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.objects import (
    Identity,
    Json,
    Resource,
    dig,
    mappings_at,
    name_of,
    namespace_of,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.deletion import NAMESPACE, Account, account_for
from kubyl_tui.domain.findings import Finding, Level
from kubyl_tui.features.helm.cautions import remark
from kubyl_tui.features.helm.manifest import CRD, POLICY, Manifest, annotation
from kubyl_tui.features.helm.resources import ReleaseObject, read_members
from kubyl_tui.features.revisions.losses import REACH, Losses, LostObject, instances_now

CLAIMS = Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim")
VOLUMES = Resource("", "v1", "persistentvolumes", "PersistentVolume", namespaced=False)


@dataclass(frozen=True)
class Undo:
    namespace: str
    applied: Manifest
    restored: Manifest | None
    """The revision that a failed upgrade goes back to. None for an install."""
    runs_delete_hooks: bool = False
    """Such a hook may clean up what the resource policy would have spared."""
    changes_crds: bool = False
    """Then objects may exist whose API version is not served yet."""

    async def casualties(self, source: Source) -> list[str]:
        """An object that cannot be read counts as one."""
        restored = self.restored.objects if self.restored else {}
        added = {key: obj for key, obj in self.applied.objects.items() if key not in restored}
        found = []
        for member in await read_members(source, added, self.namespace):
            live = member.live
            if isinstance(live, dict):
                found += [] if self._spares(member) else [str(member.identity)]
            elif live is None:
                found += await self._storage_taken_over(source, member)
            elif self.changes_crds or not isinstance(live, NotServed):
                found.append(f"{member.identity} (which could not be read)")
        return [*found, *self.applied.unreadable]

    def _spares(self, member: ReleaseObject) -> bool:
        if self.restored is None:
            return member.identity in self.applied.kept and not self.runs_delete_hooks
        # A rollback asks the live object, which the failed upgrade may or may not have reached.
        return all(annotation(each, POLICY) == "keep" for each in (member.live, member.manifest))

    async def _storage_taken_over(self, source: Source, member: ReleaseObject) -> list[str]:
        """A new object can take older storage along when it is deleted."""
        kind, manifest = member.identity[:2], member.manifest
        try:
            if kind == ("apps", "StatefulSet") and deletes_its_claims(manifest):
                claims = await source.list_all(CLAIMS, namespace_of(manifest) or self.namespace)
                names = map(name_of, claims)
                return [f"{CLAIMS.kind} {name}" for name in names if is_claim_of(name, manifest)]
            if kind == ("", CLAIMS.kind) and (name := text_at(manifest, "spec", "volumeName")):
                volume = await source.find(VOLUMES.ref(name))
                if volume and dig(volume, "spec", "persistentVolumeReclaimPolicy") != "Retain":
                    return [f"{VOLUMES.kind} {name}"]
        except KubeError:
            return [f"the storage of {member.identity} (which could not be read)"]
        return []


def deletes_its_claims(stateful_set: Json) -> bool:
    policy = dig(stateful_set, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    return bool(policy == "Delete" and dig(stateful_set, "spec", "volumeClaimTemplates"))


def is_claim_of(name: str, stateful_set: Json) -> bool:
    return any(
        re.fullmatch(
            re.escape(f"{text_at(template, 'metadata', 'name')}-{name_of(stateful_set)}-") + r"\d+",
            name,
        )
        for template in mappings_at(stateful_set, "spec", "volumeClaimTemplates")
    )


class LostWithData(LostObject):
    """A loss that takes data along, though its kind seldom does."""

    @property
    def grave(self) -> bool:
        return True


@dataclass(frozen=True)
class Removals:
    losses: Losses
    staying: list[Finding] = field(default_factory=list)
    """What leaves the release but stays in the cluster."""

    @property
    def going(self) -> list[Identity]:
        named = [loss.identity for loss in self.losses.objects]
        return [*named, *(loss.identity for loss in self.losses.account.losses)]

    def deletes_namespace(self, name: str) -> bool:
        return any(each[:2] == NAMESPACE and each.name == name for each in self.going)

    def leaves_claims_of(self, obj: Json) -> bool:
        if not dig(obj, "spec", "volumeClaimTemplates") or deletes_its_claims(obj):
            return False
        lost = (is_claim_of(each.name, obj) for each in self.going if each.kind == CLAIMS.kind)
        return not (self.deletes_namespace(namespace_of(obj)) or any(lost))


async def removals(
    source: Source, old: Manifest, new: Manifest, namespace: str, *, uninstalling: bool = False
) -> Removals:
    deleted: list[ReleaseObject] = []
    kept: list[ReleaseObject] = []
    leaving = {
        identity: obj for identity, obj in old.objects.items() if identity not in new.objects
    }
    unscoped = {identity._replace(namespace="") for identity in new.objects}
    for member in await read_members(source, leaving, namespace):
        identity, live = member.identity, member.live
        # A namespace on a cluster-scoped manifest means nothing, so it makes no other object.
        cluster_wide = isinstance(live, dict) and not namespace_of(live)
        if live is None or (cluster_wide and identity._replace(namespace="") in unscoped):
            continue
        # An uninstall asks the stored manifest, so annotating the live object does not save it.
        spared = (identity in old.kept) if uninstalling else (annotation(live, POLICY) == "keep")
        (kept if spared else deleted).append(member)

    def placed(manifest: Json) -> Json:
        home = {"namespace": namespace_of(manifest) or namespace}
        return manifest | {"metadata": manifest["metadata"] | home}

    def as_found(member: ReleaseObject) -> Json:
        return member.live if isinstance(member.live, dict) else placed(member.manifest)

    account = Account()
    if deleted:
        staying = [*map(as_found, kept), *map(placed, new.objects.values())]
        account = await account_for(source, map(as_found, deleted), staying=staying)
    objects = [await _loss(source, member) for member in deleted]
    losses = Losses(
        objects, unknown=old.unreadable + new.unreadable, account=account
    ).gravest_first()
    taken = {loss.identity for loss in account.losses}
    found = Removals(losses)
    notes = [
        remark(Level.INFO, "kept", member.identity, f"This object stays: {POLICY} is keep.")
        for member in kept
        if Identity.of(as_found(member)) not in taken
    ]
    notes += [
        remark(Level.INFO, "kept", member.identity, "Its PersistentVolumeClaims stay.")
        for member in deleted
        if found.leaves_claims_of(as_found(member))
    ]
    return replace(found, staying=notes)


async def _loss(source: Source, member: ReleaseObject) -> LostObject:
    identity, live = member.identity, member.live
    reach = REACH.get(identity[:2], "")
    if not isinstance(live, dict):
        return LostObject(identity, ", ".join(filter(None, (reach, f"if it exists ({live})"))))
    if identity[:2] == CRD:
        return LostObject(identity, reach + await instances_now(source, live))
    if deletes_its_claims(live):
        return LostWithData(identity, "with its volume claims")
    return LostObject(identity, reach)
