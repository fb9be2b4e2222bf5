"""From a version in the graph to its review, and to the approval of each hop that leads there."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from kubyl_kube.access import Permission
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, namespace_of
from kubyl_tui.domain.findings import Unread, Verdict
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.features.lookahead.origin import Origin
from kubyl_tui.features.lookahead.report import HopReview, PathReview
from kubyl_tui.features.lookahead.ui import cards
from kubyl_tui.features.lookahead.v0.approving import Ascent
from kubyl_tui.features.review.report import Review
from kubyl_tui.features.review.ui.screen import ReviewScreen, open_review
from kubyl_tui.olm import plans
from kubyl_tui.olm.join import requested_approval
from kubyl_tui.olm.kinds import INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.status import plan_name
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.waiting import Report, with_progress
from widgets.details import Card
from widgets.tones import GLYPHS, Tone
from widgets.wait import WaitDialog
from widgets.words import counted

MOST_LISTED = 10
_PROMISE = (
    "Each later plan is approved once the hop before it runs, and only if it installs the bundles"
    " reviewed here and its own review finds nothing new. Otherwise the upgrade stops there."
    " A finished plan may get an annotation, which wakes OLM to make the next."
)


async def open_hop(host: Host, origin: Origin, step: Sequence[HopReview]) -> bool:
    """The real plan's review, if OLM has made that plan. Whether it was approved there."""
    if plan := await _waiting_plan(host, origin, step):
        return await open_review(host, plan, origin.package)
    await host.show(ReviewScreen(host, {}, foreseen=Review([each.review for each in step])))
    return False


async def _waiting_plan(host: Host, origin: Origin, step: Sequence[HopReview]) -> Json | None:
    if not (origin.is_saved and origin.is_subscription and (name := plan_name(origin.obj))):
        return None
    plan = await find(host.session.source, INSTALL_PLANS.ref(name, namespace_of(origin.obj)))
    if not (isinstance(plan, dict) and plans.awaits_approval(plan)):
        return None
    return plan if set(plans.csv_names(plan)) == {e.hop.bundle.name for e in step} else None


async def upgrade_to(host: Host, origin: Origin, whole: PathReview, name: str) -> Card | None:
    """How it ended; None if nothing was approved."""
    client, namespace = host.session.writer(), namespace_of(origin.obj)
    review = whole.up_to(name, host.now().date())
    _refuse_if_blocked(review)
    await host.require(Permission("patch", INSTALL_PLANS, namespace))
    listed = await list_in(client, SUBSCRIPTIONS, namespace)
    if not isinstance(listed, Unread) and "Manual" not in map(requested_approval, listed):
        raise KubeError(f"Approval is Automatic, so OLM upgrades {origin.package} by itself.")
    ascent = Ascent(client, origin.obj, review.steps, host.session.new_guards)

    async def first(report: Report) -> tuple[Json, Review]:
        ascent.report = report
        return await ascent.next_plan()

    plan, fresh = await with_progress(host, first, "Reviewing before approval")
    review = review.starting_with(fresh)
    _refuse_if_blocked(review)
    assert review.path.end
    title = f"Upgrade {origin.package} to {review.path.end.version}"
    extent = f"This approves {counted(len(ascent.steps), 'plan')}, and cannot be undone"
    summary = [
        cards.verdict_card([review]),
        Card(extent, [_PROMISE] if ascent.steps[1:] else []),
        *cards.reason_cards(review),
    ]
    change = replace(ascent.approval_of(plan, fresh), title=title)
    done = f"Approved {_moves(ascent.steps[0])}"
    if not await host.propose(change, summary, prod_word=origin.package, done=done):
        return None
    try:
        await _follow(host, ascent, plan, title)
    except KubeError as error:
        host.tell(f"{title}: stopped. {error}", "warning")
        return Card(f"{title}: stopped", [str(error), *_account(ascent, "warning")], "warning")
    return Card(f"{origin.package} {review.path.end.version} is running", _account(ascent), "good")


def _refuse_if_blocked(review: PathReview) -> None:
    for done in (each for each in review.hops if each.verdict == Verdict.BLOCKED):
        first = done.review.findings[0]
        raise KubeError(
            f"Nothing was approved, because {done.hop.move} is blocked. {first.subject}:"
            f" {first.message} Repair that, or upgrade to an earlier version."
        )


async def _follow(host: Host, ascent: Ascent, plan: Json, title: str) -> None:
    dialog = WaitDialog(title, ascent.stop_asked.set)

    def report(doing: str) -> None:
        lines = "\n".join(["", *_account(ascent, "busy"), "", doing])
        dialog.report(lines, "esc approves no further plan; what is approved goes on")

    ascent.report = report
    report("")
    dialog.work = task = asyncio.ensure_future(ascent.go_on_from(plan))
    try:
        await host.show(dialog)
    finally:
        ascent.stop_asked.set()
    await task


def _account(ascent: Ascent, current: Tone = "good") -> list[str]:
    def line(number: int, step: Sequence[HopReview]) -> str:
        if number < ascent.finished:
            return f"{GLYPHS['good']}{_moves(step)}: installed"
        glyph = GLYPHS[current if number == ascent.finished else "muted"]
        return f"{glyph}{_moves(step)}: {'' if number < ascent.approved else 'not '}approved"

    first = max(0, min(ascent.finished - MOST_LISTED // 2, len(ascent.steps) - MOST_LISTED))
    return [line(*each) for each in enumerate(ascent.steps)][first : first + MOST_LISTED]


def _moves(step: Sequence[HopReview]) -> str:
    return ", ".join(str(each.hop.move) for each in step)
