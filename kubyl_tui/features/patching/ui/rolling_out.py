"""Approving many plans: one preview, then the waves as they run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.objects import Json
from kubyl_tui.features.patching import decisions
from kubyl_tui.features.patching.approvals import Approval, previewed, waves
from kubyl_tui.features.patching.locating import once_each
from kubyl_tui.features.patching.rollout import Rollout
from kubyl_tui.features.patching.ui.accepting import ask_to_accept
from kubyl_tui.features.patching.ui.waves import RolloutDialog, wave_blocks
from kubyl_tui.features.patching.wording import line_of
from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.record import shared_findings
from kubyl_tui.features.review.verdicts import Verdicts
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.waiting import Cancelled, Report, with_progress
from widgets.confirm import Checked, ConfirmDialog
from widgets.details import Block, Card
from widgets.words import counted, several

_HOW = (
    "Each plan is reviewed and rehearsed again at its turn, and followed until its operator is"
    " healthy. The first failure stops the rest. An approval cannot be undone."
)


@dataclass(frozen=True)
class Pick:
    session: Session
    plan: Json
    verdicts: Verdicts
    """Of the list that it was picked from."""


async def roll_out(
    host: Host, picks: Sequence[Pick], earlier: Sequence[Approval] = (), unread: Sequence[str] = ()
) -> bool:
    """Whether it was started. `earlier` must be healthy first; `unread` are clusters' faults."""
    try:
        found = await _decided(host, picks)
    except Cancelled:
        return False
    going = [each for each in found if not each.objection]
    cautions = [
        *_listed("Left out", [line_of(each) for each in found if each.objection]),
        *_listed("Not read, and left out", unread),
    ]
    if not going:
        await host.show(ConfirmDialog("Approve", [], check=partial(_refused, cautions)))
        return False
    rollout = Rollout(waves([*earlier, *going]), now=host.now)
    accepted = decisions.accepted_in(host.cache)
    if not await _confirmed(host, rollout, cautions, accepted):
        return False
    await host.show(RolloutDialog(host, rollout, accepted, [e for e in found if e.objection]))
    return True


async def _decided(host: Host, picks: Sequence[Pick]) -> list[Approval]:
    """Only the rehearsal shows every finding, so the user is asked about them after it."""
    found = await with_progress(host, partial(_preview, host, picks), "Reviewing before approval")
    accepted = decisions.accepted_in(host.cache)
    open_ones = [
        each
        for each in found
        if each.review and each.review.verdict != "blocked" and not each.review.superseded
        if accepted.left_in(each.review)
    ]
    if open_ones and await ask_to_accept(host, [each.record for each in open_ones]):
        return await with_progress(host, partial(_preview, host, picks), "Reviewing again")
    return found


async def _preview(host: Host, picks: Sequence[Pick], report: Report) -> list[Approval]:
    accepted, done = decisions.read_accepted(host.cache), 0

    async def one(pick: Pick) -> Approval:
        nonlocal done
        each = await previewed(pick.session, pick.plan, accepted)
        if each.review:
            pick.verdicts.record(each.review)
        if "--accept" in each.objection:
            each.objection = "its findings are not accepted; K accepts them"
        done += 1
        report(f"{done} of {counted(len(picks), 'plan')} reviewed and rehearsed")
        return each

    return once_each(await several_at_once(picks, one))


def _listed(title: str, lines: Sequence[str]) -> list[Block]:
    return [Card(title, list(lines), "error")] if lines else []


async def _refused(cautions: list[Block]) -> Checked:
    return Checked(False, cautions)


async def _confirmed(
    host: Host, rollout: Rollout, cautions: list[Block], accepted: Accepted
) -> bool:
    going = [each for each in rollout.approvals if each.review]
    names = list(dict.fromkeys(each.session.name for each in going))
    prod = [each for each in going if each.session.prod]
    packages = {move.package for each in prod for move in each.subject.moves}
    managed = [f"{each.session.name}: {line}" for each in going for line in each.managed]
    taken = [
        f"• {finding.subject}: {finding.message} Accepted: {entry.reason or entry.id}"
        for id, _, finding, _ in shared_findings(each.record for each in going)
        if (entry := accepted.of(id, finding))
    ]
    blocks: list[Block] = [
        *cautions,
        *([Card("Managed from Git", managed, "warning")] if managed else []),
        *wave_blocks(rollout),
        *([Card("Accepted findings", taken, "warning")] if taken else []),
        Card("How it runs", [_HOW]),
    ]
    dialog = ConfirmDialog(
        f"Approve {counted(len(going), 'plan')} on {counted(len(names), 'cluster')}",
        blocks,
        where=("PROD · " if prod else "") + several(names, 3),
        word="" if not prod else min(packages) if len(packages) == 1 else "approve",
        danger=bool(prod),
    )
    return bool(await host.show(dialog))
