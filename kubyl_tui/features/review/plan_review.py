"""Reviews an InstallPlan against the cluster, or the dump, that it is in."""

import asyncio
from collections.abc import Collection
from functools import partial

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import (
    Identity,
    Json,
    key_of,
    namespace_of,
    qualified,
    text_at,
)
from kubyl_kube.shared_reads import sharing_reads
from kubyl_kube.source import PartlyRead, Source
from kubyl_tui.domain.findings import Finding, Level, Section, Unread, shorten
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.features.review.arrivals import Arrival, Progress, review_arrivals
from kubyl_tui.features.review.report import SUPERSEDED, Review
from kubyl_tui.olm import plans
from kubyl_tui.olm.bundles.planned import planned_bundle
from kubyl_tui.olm.bundles.unpacked import step_identity
from kubyl_tui.olm.kinds import INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.plans import Move
from kubyl_tui.olm.queries import by_namespace
from kubyl_tui.olm.rules.neighbours import Company


class NothingWaits(KubeError):
    """No plan for the package awaits approval."""


async def waiting_plan(source: Source, package: str, namespace: str = "") -> Json:
    """The plan that waits for approval and moves `package`. A superseded one does not wait."""
    try:
        listed, damage = await source.list_all(INSTALL_PLANS, namespace), None
    except PartlyRead as error:
        listed, damage = error.objects, error  # The review itself then says what is unchecked.
    unapproved = sorted(filter(plans.awaits_approval, listed), key=plans.recency, reverse=True)
    waiting, moving, stale = [], list[Json](), []
    concerned = {namespace_of(plan) for plan in unapproved if _moves(plan, package)}
    for home, found in sorted(
        by_namespace(unapproved).items(), key=lambda i: i[0] not in concerned
    ):
        if moving and home not in concerned:
            break  # The other namespaces matter only to the hint.
        subscriptions = await list_in(source, SUBSCRIPTIONS, home)
        for plan in found:
            later = _successor(plan, listed, subscriptions)
            moves_it = _moves(plan, package)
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
        raise damage or NothingWaits(nothing + hint)
    if len(homes := sorted(set(map(namespace_of, moving)))) > 1:
        raise KubeError(f"plans for {package} wait in {', '.join(homes)}; choose one with -n")
    return moving[0]


def _moves(plan: Json, package: str) -> bool:
    return any(move.package == package for move in plans.moves(plan))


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
    reads, namespace = sharing_reads(source), namespace_of(plan)
    arrivals = [await _arrival(reads, plan, move, progress) for move in plans.moves(plan)]
    operators = await review_arrivals(reads, namespace, arrivals, progress, send=send, gone=gone)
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
        fix = "Review the later plan instead."
        findings.append(Finding(Section.PLAN, Level.WARNING, SUPERSEDED, subject, message, fix=fix))
    moved = {move.csv for move in plans.moves(plan)}
    strays = [step for step in plans.steps_of(plan) if text_at(step, "resolving") not in moved]
    if strays or not moved:
        what = ", ".join(" ".join(step_identity(step)) for step in strays) or "what it does"
        unread = Unread(f"the plan names no operator{' for that' if strays else ''}")
        findings.append(unread.finding(Section.PLAN, "plan", subject, shorten(what, 200)))
    return findings


async def _arrival(source: Source, plan: Json, move: Move, progress: Progress) -> Arrival:
    steps = [step for step in plans.steps_of(plan) if text_at(step, "resolving") == move.csv]
    progress(f"Reading the bundle of {move.package} {move.version}")
    crds = [CRDS.ref(name) for kind, name in map(step_identity, steps) if kind == CRDS.kind]
    # The live CRDs are needed next, and can be on their way while the bundle is parsed.
    (new, properties), _ = await asyncio.gather(
        planned_bundle(source, steps), several_at_once(crds, partial(find, source))
    )
    return Arrival(move, new, properties, steps, Company.of(plan, move.csv))
