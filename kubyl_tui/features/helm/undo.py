"""What Helm's undo on failure would delete that was there before the run.

Helm undoes an install with an uninstall, and an upgrade with a rollback. Neither knows which
objects the run made and which it adopted.
"""

import re
from dataclasses import dataclass

from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.objects import Json, Resource, dig, mappings_at, name_of, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.features.helm.manifest import POLICY, Manifest, annotation
from kubyl_tui.features.helm.resources import ReleaseObject, read_members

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
