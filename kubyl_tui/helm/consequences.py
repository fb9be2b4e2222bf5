"""What moving a release from one manifest to another deletes."""

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import dig, namespace_of
from kubyl_kube.source import Source
from kubyl_tui.helm.cautions import remark
from kubyl_tui.helm.manifest import CRD, POLICY, Manifest, annotation
from kubyl_tui.helm.resources import read_members
from kubyl_tui.review.findings import Finding, Level
from kubyl_tui.revisions.losses import REACH, Loss, Losses, instances_now


class Erasure(Loss):
    """A loss that takes data along, though its kind seldom does."""

    @property
    def grave(self) -> bool:
        return True


async def removals(
    source: Source, old: Manifest, new: Manifest, namespace: str, *, uninstalling: bool = False
) -> tuple[Losses, list[Finding]]:
    """What goes, and what leaves the release but stays in the cluster."""
    losses = Losses(unknown=old.unreadable + new.unreadable)
    staying = []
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
        if (identity in old.kept) if uninstalling else (annotation(live, POLICY) == "keep"):
            staying.append(remark(Level.INFO, "kept", identity, f"It stays: {POLICY} is keep."))
            continue
        reach = REACH.get(identity[:2], "")
        if isinstance(live, KubeError):
            doubt = f"if it exists ({live})"
            losses.objects.append(Loss(identity, ", ".join(filter(None, (reach, doubt)))))
        elif identity[:2] == CRD:
            losses.objects.append(Loss(identity, reach + await instances_now(source, live)))
        elif not dig(live, "spec", "volumeClaimTemplates"):
            losses.objects.append(Loss(identity, reach))
        elif dig(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete":
            losses.objects.append(Erasure(identity, "with its volume claims"))
        else:
            losses.objects.append(Loss(identity))
            staying.append(remark(Level.INFO, "kept", identity, "Its volume claims stay."))
    return losses.gravest_first(), staying
