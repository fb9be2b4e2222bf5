"""What moving a release from one manifest to another deletes, and what the server says to it."""

from collections.abc import Iterable

from kubyl_kube.client import Client
from kubyl_kube.errors import ApiError, KubeError, NotFound, NotServed
from kubyl_kube.objects import Identity, Json, dig, namespace_of
from kubyl_kube.source import Source
from kubyl_kube.steps import several_at_once
from kubyl_tui.helm.cautions import remark
from kubyl_tui.helm.manifest import CRD, POLICY, Manifest, annotation
from kubyl_tui.helm.resources import address_in, read_members
from kubyl_tui.helm.values import withheld
from kubyl_tui.review.findings import Finding, Level
from kubyl_tui.revisions.losses import REACH, Loss, Losses, instances_now
from reconciler.content import Declared
from reconciler.refusals import safe_text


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


async def refusals(
    client: Client, old: Manifest, new: Manifest, namespace: str, secrets: Iterable[str]
) -> list[Finding]:
    """Helm's own dry run sends no object to the server, so it misses an immutable field."""

    async def objection(identity: Identity) -> Finding | None:
        manifest: Json = new.objects[identity]
        try:
            ref = await address_in(client, manifest, namespace)
            await client.patch(
                ref, manifest, "apply-patch+yaml", manager="helm", force=True, dry_run=True
            )
        except (NotFound, NotServed):
            pass  # The release itself may bring the namespace or the kind.
        except KubeError as error:
            reason = withheld(safe_text(error, Declared(manifest, "")), secrets)
            if isinstance(error, ApiError) and error.status < 500:
                return remark(Level.WARNING, "refused", identity, f"It fails a dry run: {reason}")
            return remark(Level.UNCHECKED, "refused", identity, f"It had no dry run: {reason}")
        return None

    changed = [key for key, obj in new.objects.items() if old.objects.get(key) != obj]
    return list(filter(None, await several_at_once(changed, objection)))
