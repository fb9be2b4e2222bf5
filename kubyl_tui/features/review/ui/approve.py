"""Approving a plan: a fresh review, its verdict with every operator moved, then the write."""

from functools import partial

from kubyl_kube.access import Permission
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, key_of, name_of
from kubyl_tui.domain.findings import Verdict
from kubyl_tui.features.review.approval import approval
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.ui.cards import reason_cards, verdict_card
from kubyl_tui.features.review.verdicts import Verdicts
from kubyl_tui.olm import kinds
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.waiting import Cancelled, with_progress
from widgets.details import Card
from widgets.words import counted


async def approve(host: Host, plan: Json, package: str = "") -> bool:
    """Approves `plan` exactly as given. `package` is the operator that the user came from."""
    client = host.session.writer()
    await host.require(Permission("patch", kinds.INSTALL_PLANS, *key_of(plan)))
    # Always afresh: a review left open says nothing of instances made since.
    try:
        review = await with_progress(
            host, partial(review_plan, client, plan), "Reviewing before approval"
        )
    except Cancelled:
        return False
    Verdicts.of(host.cache).record(review)
    if review.superseded:
        raise KubeError(f"Not approved. {review.superseded.message}")
    moves = [operator.move for operator in review.operators]
    packages = [move.package for move in moves] or [name_of(plan)]
    word = package if package in packages else packages[0]
    heading = f"This InstallPlan moves {counted(len(moves), 'operator')}, and OLM cannot undo that"
    return await host.propose(
        approval(client, plan, review),
        [verdict_card(review), Card(heading, list(map(str, moves))), *reason_cards(review)],
        prod_word=word,
        word=f"override {word}" if review.verdict == Verdict.BLOCKED else "",
        done=f"Approved {', '.join(map(str, moves))}",
    )
