"""What moving a release from one manifest to another deletes."""

from dataclasses import dataclass, field, replace

from kubyl_kube.objects import Identity, Json, dig, namespace_of
from kubyl_kube.source import Source
from kubyl_tui.domain.deletion import NAMESPACE, Account, account_for
from kubyl_tui.domain.findings import Finding, Level
from kubyl_tui.features.helm.cautions import remark
from kubyl_tui.features.helm.manifest import CRD, POLICY, Manifest, annotation
from kubyl_tui.features.helm.resources import ReleaseObject, read_members
from kubyl_tui.features.helm.undo import CLAIMS, deletes_its_claims, is_claim_of
from kubyl_tui.features.revisions.losses import REACH, Losses, LostObject, instances_now


class Erasure(LostObject):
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
        remark(Level.INFO, "kept", member.identity, f"It stays: {POLICY} is keep.")
        for member in kept
        if Identity.of(as_found(member)) not in taken
    ]
    notes += [
        remark(Level.INFO, "kept", member.identity, "Its volume claims stay.")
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
        return Erasure(identity, "with its volume claims")
    return LostObject(identity, reach)
