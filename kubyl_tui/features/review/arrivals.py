"""Reviews the bundles that OLM v0 installs together, whether or not it has made their plan."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import (
    Identity,
    Json,
    Resource,
    dig,
    name_of,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import Finding, Section, Unread
from kubyl_tui.domain.inspection import examined
from kubyl_tui.domain.memo import SharedMemo, digest
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.domain.rehearsal.engine import rehearse
from kubyl_tui.features.review.checks import judge
from kubyl_tui.features.review.rbac import BINDINGS, ROLES
from kubyl_tui.features.review.report import OperatorReview
from kubyl_tui.features.review.side_effects import survivors
from kubyl_tui.features.review.surroundings import surroundings
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.features.review.writes import installed_files, with_outcomes, writes_for
from kubyl_tui.olm import csvs
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.bundles.shapes import well_formed
from kubyl_tui.olm.bundles.unpacked import step_identity
from kubyl_tui.olm.csvs import described_crds
from kubyl_tui.olm.kinds import CSVS, SUBSCRIPTIONS
from kubyl_tui.olm.plans import Move
from kubyl_tui.olm.rules.neighbours import Company

Progress = Callable[[str], None]
_PAIRS = SharedMemo[CrdPair](1024)


@dataclass(frozen=True)
class Arrival:
    move: Move
    new: Bundle | Unread
    properties: list[Json]
    steps: list[Json] = field(default_factory=list, repr=False)
    """Its own steps of an InstallPlan, if there is one."""
    company: Company | None = None
    installed_files: list[Json] | None = field(default=None, repr=False)
    """What the version before it ships. None has that looked up in the cluster."""

    @property
    def crd_names(self) -> set[str] | None:
        """The CRDs that it ships, which a plan names even if the bundle cannot be read."""
        if self.steps:
            return {name for kind, name in map(step_identity, self.steps) if kind == CRDS.kind}
        return set(self.new.crds) if isinstance(self.new, Bundle) else None


async def review_arrivals(
    source: Source,
    namespace: str,
    arrivals: Sequence[Arrival],
    progress: Progress,
    *,
    send: bool = True,
    gone: Collection[Identity] = (),
) -> list[OperatorReview]:
    judged = [await _review_arrival(source, namespace, each, progress, send) for each in arrivals]
    progress("Rehearsing the plan's writes")
    writes = [
        await asyncio.to_thread(writes_for, upgrade, around, arrival.steps)
        for (_, upgrade, around), arrival in zip(judged, arrivals, strict=True)
    ]
    # All together, since one operator's write may need another's, or use up the same quota.
    rehearsal = await rehearse(source, chain(*writes), send=send, gone=gone)
    return [
        with_outcomes(*move, rehearsal.of(own)) for move, own in zip(judged, writes, strict=True)
    ]


async def _review_arrival(
    source: Source, namespace: str, arrival: Arrival, progress: Progress, send: bool
) -> tuple[OperatorReview, Upgrade, Surroundings]:
    move, new, shipped = arrival.move, arrival.new, arrival.crd_names
    old = await _running(source, namespace, move)
    findings: list[Finding] = []
    if old is None:
        move = replace(move, from_csv="", from_version="")
    if isinstance(old, Bundle):
        move = replace(move, from_version=csvs.version_of(old.csv))
        if isinstance(new, Bundle):
            live, findings = await _live_rbac(source, namespace, new)
            old = replace(old, others=live)
    if isinstance(old, Unread):
        findings.append(
            old.finding(Section.CRDS, "crd", move.from_csv, "for CRDs that it gives up")
        )
    if isinstance(new, Unread) and shipped is None:
        findings.append(new.finding(Section.CRDS, "crd", move.csv, "its CRDs"))
        findings.append(new.finding(Section.INSTANCES, "instances", move.csv, "its instances"))
    progress(f"Comparing the CRDs of {move.package}")
    owned = described_crds(old.csv, "owned") if isinstance(old, Bundle) else []
    installed = {entry["name"] for entry in owned}
    taken_over = arrival.company.crds if arrival.company else frozenset()
    abandoned = set() if shipped is None else installed - shipped - taken_over
    targets: dict[str, Crd | Unread | None] = dict.fromkeys(abandoned)
    if isinstance(new, Bundle):
        for entry in described_crds(new.csv, "required"):
            targets.pop(entry["name"], None)
        unplanned = Unread("the CSV owns it, but the plan has no step for it")
        targets |= {entry["name"]: unplanned for entry in described_crds(new.csv, "owned")}
        targets |= new.crds
    else:
        targets |= dict.fromkeys(shipped or (), new)
    pairs = [
        await _pair(source, name, targets[name], is_installed=name in installed)
        for name in sorted(targets)
    ]
    pairs = [await examined(source, pair, progress) for pair in pairs if pair.old or pair.new]
    upgrade = Upgrade(move, old, new, arrival.properties, pairs)
    progress(f"Checking compatibility of {move.package}")
    around = await surroundings(source, namespace, upgrade, arrival.steps, arrival.company)
    files: list[Json] | Unread | None = arrival.installed_files
    if files is None:
        files = await installed_files(source, namespace, upgrade)
    if isinstance(files, Unread):
        what = "which of its objects will be deleted"
        findings.append(files.finding(Section.WORKLOAD, "object-deleted", move.from_csv, what))
        files = None
    upgrade = replace(upgrade, installed_files=files)
    if send:
        findings += await survivors(source, namespace, upgrade)
    return await asyncio.to_thread(judge, upgrade, around, findings), upgrade, around


async def _running(source: Source, namespace: str, move: Move) -> Bundle | Unread | None:
    csv = await find(source, CSVS.ref(move.from_csv, namespace)) if move.from_csv else None
    if move.from_csv and csv is None:
        # A first install may name the catalog's previous version too. A Subscription tells which.
        subscriptions = await list_in(source, SUBSCRIPTIONS, namespace)
        if isinstance(subscriptions, Unread):
            return subscriptions
        if any(text_at(s, "status", "installedCSV") == move.from_csv for s in subscriptions):
            return Unread(f"the installed CSV {move.from_csv} is missing")
    try:
        return Bundle.of(move.from_csv, [(move.from_csv, csv)]) if isinstance(csv, dict) else csv
    except BadInput as error:
        return Unread(str(error))


async def _live_rbac(
    source: Source, namespace: str, new: Bundle
) -> tuple[list[Json], list[Finding]]:
    """The roles and bindings that the bundle's own files will overwrite."""
    live, findings = [], []
    for obj in new.others:
        if (kind := obj["kind"]) in ROLES + BINDINGS:
            namespaced = not kind.startswith("Cluster")
            resource = Resource(
                "rbac.authorization.k8s.io", "v1", f"{kind.lower()}s", kind, namespaced
            )
            ref = resource.ref(name_of(obj), namespace)
            found = _well_formed(await find(source, ref))
            if isinstance(found, Unread):
                what = "what this object grants today, so all its rules are listed as gained"
                findings.append(found.finding(Section.RBAC, "rbac", str(ref), what))
            elif found:
                live.append(found)
    return live, findings


def _well_formed(found: Json | Unread | None) -> Json | Unread | None:
    try:
        return well_formed(found, name_of(found)) if isinstance(found, dict) else found
    except BadInput as error:
        return Unread(str(error))


async def _pair(
    source: Source, name: str, new: Crd | Unread | None, *, is_installed: bool
) -> CrdPair:
    found = await find(source, CRDS.ref(name))
    if found is None and is_installed and source.is_foreign_dump:
        found = Unread("the running CSV owns this CRD, but the dump does not hold it")

    def compared() -> CrdPair:
        live = _well_formed(found)
        pair = CrdPair(name, Crd.of(live) if isinstance(live, dict) else live, new)
        _ = pair.state, pair.changes  # Both are cached, and too slow for the event loop.
        return pair

    def remembered() -> CrdPair:
        if not (isinstance(found, dict) and isinstance(new, Crd)):
            return compared()
        live = [found.get("apiVersion"), found.get("spec"), dig(found, "status", "storedVersions")]
        # The pair keeps `new` alive, so no other object can come to have its id.
        return _PAIRS.get((name, id(new), digest(live)), compared)

    return await asyncio.to_thread(remembered)
