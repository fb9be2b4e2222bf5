"""A rollout as it runs, the doctor on its first failure, and its record."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from kubyl_kube.objects import new
from kubyl_tui.features.doctor.examination import examine_afresh
from kubyl_tui.features.doctor.ui.pane import PANE as DOCTOR
from kubyl_tui.features.doctor.ui.pane import explain
from kubyl_tui.features.patching.approvals import Approval
from kubyl_tui.features.patching.rollout import Rollout
from kubyl_tui.features.patching.ui.following import ProgressDialog
from kubyl_tui.features.patching.wording import line_of, state_of, wave_lines
from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.record import ApprovalOutcome, Ending
from kubyl_tui.features.review.ticket import ticket
from kubyl_tui.features.review.ui.export import ExportDialog
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.waiting import waiting_for
from widgets.details import Block, Card
from widgets.plain import plain
from widgets.words import counted


def wave_blocks(rollout: Rollout) -> list[Block]:
    return [Card(title, lines) for title, lines in wave_lines(rollout.waves)]


class RolloutDialog(ProgressDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "leave", "Close", id="form.cancel"),
        Binding("w", "why", "Why", id="why"),
        Binding("x", "export", "Export", id="review.export", tooltip="Save the record as Markdown"),
    ]
    DEFAULT_CSS = "RolloutDialog > Vertical { width: 110; }"

    def __init__(
        self, host: Host, rollout: Rollout, accepted: Accepted, left_out: Sequence[Approval] = ()
    ) -> None:
        super().__init__(host, "Rollout")
        self.rollout, self.accepted, self.left_out = rollout, accepted, left_out
        for each in left_out:
            each.outcome = ApprovalOutcome(Ending.NOT_APPROVED, each.objection)
        rollout.report = lambda changed: self.draw()
        self.ended = False
        self._run: asyncio.Task[None] | None = None

    def on_mount(self) -> None:
        self.run_worker(self._roll())

    async def _roll(self) -> None:
        self._run = run = asyncio.create_task(self.rollout.run())
        try:
            await asyncio.wait([run])
        except asyncio.CancelledError:
            # Only the end of the app comes here, and then no screen is left to say it on.
            run.cancel()
            await asyncio.wait([run])
            lines = ["The rollout was interrupted.", *map(line_of, self.rollout.approvals)]
            self.app.exit(return_code=2, message=Text("\n".join(map(plain, lines))))
            raise
        self.ended = True
        self.draw()
        if not run.cancelled():
            run.result()
            if self._stuck and self.is_active:
                self.action_why()

    @property
    def _stuck(self) -> Approval | None:
        """The first that was approved, and did not become healthy."""
        return next((each for each in self.rollout.failures if not each.error), None)

    def _headline(self) -> Card:
        every = self.rollout.approvals
        well = sum(bool(each.outcome and each.outcome.ending == Ending.HEALTHY) for each in every)
        tally = f"{well} of {counted(len(every), 'plan')} healthy"
        if failures := self.rollout.failures:
            title = f"Stopped at {failures[0].session.name}: {tally}"
            return Card(title, [state_of(failures[0]), "No further plan is approved."], "error")
        if not self.ended:
            return Card(f"{tally} ({self.elapsed})", tone="busy")
        if well < len(every):
            return Card(f"Interrupted: {tally}", ["Approve again to do what is left."], "warning")
        return Card(f"Done: {tally}", tone="good")

    def blocks(self) -> list[Block]:
        left_out = [Card("Left out", list(map(line_of, self.left_out)))] if self.left_out else []
        return [self._headline(), *wave_blocks(self.rollout), *left_out]

    def keys(self) -> dict[str, str]:
        if not self.ended:
            return {"esc": "stop; what is approved goes on"}
        return ({"w": "why"} if self._stuck else {}) | {"x": "export the record", "esc": "close"}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "why":
            return bool(self._stuck)
        return action != "export" or self.ended

    def why_not(self, action_id: str) -> str:
        if action_id == "why":
            return "The doctor is for an approved plan that has failed."
        return "The record is ready when the rollout has ended."

    def action_leave(self) -> None:
        if self.ended and self.is_active:
            self.dismiss()
        elif self._run and not self._run.cancelling():
            self._run.cancel()

    def action_why(self) -> None:
        if stuck := self._stuck:
            self.host.start(partial(_diagnose, self.host, stuck))

    def action_export(self) -> None:
        async def export() -> None:
            now = self.host.now()
            records = [each.record for each in (*self.rollout.approvals, *self.left_out)]

            def page(details: bool) -> str:
                return ticket(records, self.accepted, now=now, details=details)

            if path := await self.host.show(ExportDialog(f"rollout-{now:%Y-%m-%d-%H%M}", page)):
                self.host.tell(f"Saved {path}")

        self.host.start(export)


async def _diagnose(host: Host, stuck: Approval) -> None:
    session, subject = stuck.session, stuck.subject
    if session is host.session:
        names = {"clusterServiceVersionNames": [move.csv for move in subject.moves]}
        await explain(host, [new(INSTALL_PLANS, subject.plan, subject.namespace, spec=names)])
        return
    report = await waiting_for(
        host, partial(examine_afresh, session.source, subject.namespace), "Asking the doctor…"
    )
    # With no actions, since a repair from here would go to the cluster that is open.
    rows = replace(
        DOCTOR.subject,
        queries=(),
        lookups=(),
        rows=lambda cache: report.findings,
        empty="The doctor finds no cause yet.",
    )
    hint = Card(f"These are on {session.name}. To repair one, switch there: :ctx {session.name}")
    pane = replace(DOCTOR, subject=rows, actions=(), banner=lambda host, rows: [hint])
    await open_pane(host, f"Doctor · {session.name} · {subject.namespace}", pane)
