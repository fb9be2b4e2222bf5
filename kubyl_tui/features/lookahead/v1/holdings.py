"""An extension's CRDs and their instances, which go when it, or a bundle that had them, goes."""

from collections.abc import Sequence

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, Unread
from kubyl_tui.domain.instances import InstanceCount, count_instances
from kubyl_tui.domain.reading import attempt
from kubyl_tui.olm.bundles.shapes import well_formed
from kubyl_tui.olm.v1.extension import Extension

CRD_DELETED = "crd-deleted"


async def owned_crds(source: Source, extension: Extension) -> list[Crd] | Unread:
    async def read() -> list[Crd]:
        found = await source.list_all(CRDS, labels=extension.owner_labels)
        if not found and not source.is_complete(CRDS):
            raise KubeError("the dump holds none of its CRDs")
        return [Crd.of(well_formed(obj, "its CRD")) for obj in found]

    return await attempt(read(), f"list {CRDS}")


async def holdings(source: Source, crds: Sequence[Crd]) -> list[InstanceCount]:
    """Those with the most to lose first."""
    found = await several_at_once(crds, lambda crd: count_instances(source, crd.document))
    return sorted(found, key=lambda each: (each.instances == 0, each.crd))


def loss_finding(loss: InstanceCount) -> Finding:
    message = f"OLM v1 will delete this CRD with all its instances. {loss}."
    fix = "Save its instances first, or stay on a version that has the CRD."
    return Finding(
        Section.CRDS, Level.WARNING, CRD_DELETED, loss.crd, message, fix=fix, harm=Harm.DATA_LOSS
    )


def beyond(
    now: Sequence[InstanceCount] | Unread, shown: Sequence[InstanceCount] | Unread
) -> list[str]:
    """What would be lost now that the user was not told of."""
    if isinstance(shown, Unread):
        return []
    if isinstance(now, Unread):
        return [f"its CRDs can no longer be listed: {now.why}"]
    told = {each.crd: each.instances for each in shown}

    def was_told(each: InstanceCount) -> bool:
        before = told.get(each.crd, -1)
        if isinstance(before, Unread):
            return True
        return isinstance(each.instances, int) and each.instances <= before

    return [f"now {each}" for each in now if not was_told(each)]
