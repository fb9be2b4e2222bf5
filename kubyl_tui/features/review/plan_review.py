"""Reviews an InstallPlan against the cluster, or the dump, that it is in."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import chain

from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import (
    Identity,
    Json,
    Resource,
    key_of,
    name_of,
    namespace_of,
    qualified,
    text_at,
)
from kubyl_kube.source import PartlyRead, Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import Finding, Level, Section, Unread, shorten
from kubyl_tui.domain.inspection import examined
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.domain.rehearsal.engine import rehearse
from kubyl_tui.features.review.checks import judge
from kubyl_tui.features.review.rbac import BINDINGS, ROLES
from kubyl_tui.features.review.report import SUPERSEDED, OperatorReview, Review
from kubyl_tui.features.review.surroundings import surroundings
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.features.review.writes import installed_files, with_outcomes, writes_for
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.bundles.planned import planned_bundle
from kubyl_tui.olm.bundles.shapes import well_formed
from kubyl_tui.olm.bundles.unpacked import step_identity
from kubyl_tui.olm.csvs import described_crds
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.plans import Move
from kubyl_tui.olm.queries import by_namespace
from kubyl_tui.olm.rules.neighbours import Company

Progress = Callable[[str], None]


async def waiting_plan(source: Source, package: str, namespace: str = "") -> Json:
    """The plan that waits for approval and moves `package`. A superseded one does not wait."""
    try:
        listed, damage = await source.list_all(INSTALL_PLANS, namespace), None
    except PartlyRead as error:
        listed, damage = error.objects, error  # The review itself then says what is unchecked.
    unapproved = sorted(filter(plans.awaits_approval, listed), key=plans.recency, reverse=True)
    waiting, moving, stale = [], [], []
    for home, found in by_namespace(unapproved).items():
        subscriptions = await list_in(source, SUBSCRIPTIONS, home)
        for plan in found:
            later = _successor(plan, listed, subscriptions)
            moves_it = package in (move.package for move in plans.moves(plan))
            if not later:
                waiting.append(plan)
            if moves_it and later:
                stale.append(f"{qualified(*key_of(plan))} is superseded by {later}")
            elif moves_it:
                moving.append(plan)
    if not moving:
        others = sorted({move.package for plan in waiting for move in plans.moves(plan)})
        where = f" in {namespace}" if namespace else ""
        hint = f"; plans wait for {', '.join(others)}" if others else ""
        nothing = f"no plan for {package} waits for approval{where}"
        if stale and not damage:
            raise plans.Superseded(f"{nothing}: InstallPlan {stale[0]}{hint}")
        raise damage or KubeError(nothing + hint)
    if len(homes := sorted(set(map(namespace_of, moving)))) > 1:
        raise KubeError(f"plans for {package} wait in {', '.join(homes)}; choose one with -n")
    return moving[0]


def _successor(plan: Json, neighbours: list[Json], subscriptions: list[Json] | Unread) -> str:
    known = [] if isinstance(subscriptions, Unread) else subscriptions
    return plans.successor_name(plan, neighbours, known)


async def review_plan(
    source: Source,
    plan: Json,
    progress: Progress = lambda _: None,
    *,
    send: bool = True,
    gone: Collection[Identity] = (),
) -> Review:
    """Raises nothing for what cannot be read: that becomes an `unchecked` finding.

    Without `send` there is no dry run. The objects in `gone` count as deleted beforehand.
    """
    judged = [await _review_move(source, plan, move, progress) for move in plans.moves(plan)]
    progress("Rehearsing the plan's writes")
    writes = [await asyncio.to_thread(writes_for, upgrade, around) for _, upgrade, around in judged]
    # All together, since one operator's write may need another's, or use up the same quota.
    rehearsal = await rehearse(source, chain(*writes), send=send, gone=gone)
    operators = [
        with_outcomes(*move, rehearsal.of(own)) for move, own in zip(judged, writes, strict=True)
    ]
    # Last, because a later plan may appear while many instances are read.
    return Review(operators, plan, await _plan_findings(source, plan))


async def _plan_findings(source: Source, plan: Json) -> list[Finding]:
    neighbours, subscriptions = await asyncio.gather(
        list_in(source, INSTALL_PLANS, namespace_of(plan)),
        list_in(source, SUBSCRIPTIONS, namespace_of(plan)),
    )
    subject, findings = f"InstallPlan {qualified(*key_of(plan))}", []
    if isinstance(neighbours, Unread):
        findings.append(neighbours.finding(Section.PLAN, "plan", subject, "for a later plan"))
    elif later := _successor(plan, neighbours, subscriptions):
        message = f"The plan is superseded by {later}: OLM has resolved the namespace again."
        findings.append(Finding(Section.PLAN, Level.WARNING, SUPERSEDED, subject, message))
    moved = {move.csv for move in plans.moves(plan)}
    strays = [step for step in plans.steps_of(plan) if text_at(step, "resolving") not in moved]
    if strays or not moved:
        what = ", ".join(" ".join(step_identity(step)) for step in strays) or "what it does"
        unread = Unread(f"the plan names no operator{' for that' if strays else ''}")
        findings.append(unread.finding(Section.PLAN, "plan", subject, shorten(what, 200)))
    return findings


async def _review_move(
    source: Source, plan: Json, move: Move, progress: Progress
) -> tuple[OperatorReview, Upgrade, Surroundings]:
    namespace, every_step = namespace_of(plan), plans.steps_of(plan)
    steps = [step for step in every_step if text_at(step, "resolving") == move.csv]
    progress(f"Reading the bundle of {move.package} {move.version}")
    (new, properties), old = await asyncio.gather(
        planned_bundle(source, steps), _running(source, namespace, move)
    )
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
    if isinstance(new, Unread) and not steps:
        findings.append(new.finding(Section.CRDS, "crd", move.csv, "its CRDs"))
        findings.append(new.finding(Section.INSTANCES, "instances", move.csv, "its instances"))
    progress(f"Comparing the CRDs of {move.package}")
    owned = described_crds(old.csv, "owned") if isinstance(old, Bundle) else []
    abandoned = {entry["name"] for entry in owned} - _crd_names(every_step) if steps else set()
    targets: dict[str, Crd | Unread | None] = dict.fromkeys(abandoned)
    if isinstance(new, Bundle):
        for entry in described_crds(new.csv, "required"):
            targets.pop(entry["name"], None)
        unplanned = Unread("the CSV owns it, but the plan has no step for it")
        targets |= {entry["name"]: unplanned for entry in described_crds(new.csv, "owned")}
        targets |= new.crds
    else:
        targets |= dict.fromkeys(_crd_names(steps), new)
    installed = {entry["name"] for entry in owned}
    pairs = [
        await _pair(source, name, targets[name], is_installed=name in installed)
        for name in sorted(targets)
    ]
    pairs = [await examined(source, pair, progress) for pair in pairs if pair.old or pair.new]
    upgrade = Upgrade(move, old, new, properties, pairs)
    progress(f"Checking compatibility of {move.package}")
    around = await surroundings(source, namespace, upgrade, steps, Company.of(plan, move.csv))
    upgrade = replace(upgrade, installed_files=await installed_files(source, namespace, upgrade))
    return await asyncio.to_thread(judge, upgrade, around, findings), upgrade, around


def _crd_names(steps: list[Json]) -> set[str]:
    return {name for kind, name in map(step_identity, steps) if kind == CRDS.kind}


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
                what = "what it grants today, so all of it is listed as new"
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

    return await asyncio.to_thread(compared)
