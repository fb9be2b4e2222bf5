"""The CRDs that uninstalled operators have left, and the plan that deletes the empty ones."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

from kubyl_kube.changes import Batch, Plan, Precondition
from kubyl_kube.client import Client
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, labels_of, name_of, text_at, uid_of
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.instances import count_instances
from kubyl_tui.features.install.removal import Remove
from kubyl_tui.olm.claims import claims_on, owned_crds
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.listing import Listing, list_visible
from kubyl_tui.olm.v1.kinds import extension_of
from widgets.words import counted

MEMBER_OF = "operators.coreos.com/"
"""OLM labels an operator's CRDs with this and `<package>.<namespace>`, and never takes it off."""


@dataclass(frozen=True)
class UnusedCrds:
    package: str
    removable: list[Json] = field(repr=False)
    kept: dict[str, str]
    """Why, by the CRD's name."""


async def read_unused_crds(source: Source, only: str = "") -> list[UnusedCrds]:
    """Of every package, or `only` one. Raises unless the whole cluster can be seen."""
    listings = await asyncio.gather(
        *(list_visible(source, resource) for resource in (CRDS, CSVS, SUBSCRIPTIONS, INSTALL_PLANS))
    )
    if unread := next((listing.unread for listing in listings if listing.unread), None):
        raise KubeError(f"Which CRDs no operator needs is unknown: {unread.why}.")
    crds, *others = listings
    owned, left = owned_crds(others[0].objects), defaultdict(list)
    for crd in crds.objects:
        package = _package_of(crd)
        if package and only in ("", package) and name_of(crd) not in owned:
            left[package].append(CRDS.ref_to(crd))
    found = []
    for package, refs in sorted(left.items()):
        present = filter(None, await several_at_once(refs, source.find))
        if whole := [crd for crd in present if not extension_of(crd)]:
            found.append(await _judged(source, package, whole, others))
    return found


def _package_of(crd: Json) -> str:
    members = (key.removeprefix(MEMBER_OF) for key in labels_of(crd) if key.startswith(MEMBER_OF))
    return min((member.rsplit(".", 1)[0] for member in members), default="")


async def _judged(
    source: Source, package: str, crds: list[Json], others: list[Listing]
) -> UnusedCrds:
    owned = [{"name": name_of(crd), "kind": text_at(crd, "spec", "names", "kind")} for crd in crds]
    claims = claims_on(
        package, [{"spec": {"customresourcedefinitions": {"owned": owned}}}], *others
    )

    async def reason(crd: Json) -> str:
        return "; ".join(claims[name_of(crd)].reasons) or await _in_use(source, crd)

    reasons = zip(map(name_of, crds), await several_at_once(crds, reason), strict=True)
    kept = {name: why for name, why in reasons if why}
    return UnusedCrds(package, [crd for crd in crds if name_of(crd) not in kept], kept)


async def _in_use(source: Source, crd: Json) -> str:
    """An instance may be anybody's, and no operator is left to run its finalizers."""
    if release := text_at(crd, "metadata", "annotations", "meta.helm.sh/release-name"):
        return f"it belongs to the Helm release {release}"
    found = (await count_instances(source, crd)).instances
    if isinstance(found, Unread):
        return f"its instances are unknown: {found.why}"
    return f"it has {counted(found, 'instance')}" if found else ""


def clearing_plan(client: Client, shown: UnusedCrds, *preconditions: Precondition) -> Plan:
    async def objections() -> list[str]:
        now = await read_unused_crds(client, shown.package)
        free = {uid_of(crd) for each in now for crd in each.removable}
        doubted = [CRDS.ref_to(crd) for crd in shown.removable if uid_of(crd) not in free]
        return [f"{ref} may be in use now" for ref in doubted if await client.find(ref)]

    removals = [Remove.of(CRDS, crd) for crd in shown.removable]
    batch = Batch(f"delete {counted(len(removals), 'CRD')}", removals)
    title = f"Clean up after {shown.package}"
    return Plan(client, title, (batch,), (Precondition(objections), *preconditions))
