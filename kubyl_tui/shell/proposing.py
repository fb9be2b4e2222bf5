"""The one way from a plan to a write on screen: summary, dry run, consent, progress, outcome."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

from rich.text import Text
from textual.app import App
from textual.screen import Screen

from kubyl_kube import changes
from kubyl_kube.errors import Changed, KubeError, Unreachable
from kubyl_tui.domain import gitops
from kubyl_tui.domain.declared import can_be_committed
from kubyl_tui.domain.log import report_bug
from kubyl_tui.shell.session import Session
from widgets.confirm import Checked
from widgets.details import Block, Card
from widgets.plain import plain
from widgets.wait import WaitDialog

UNNOTICED_SECONDS = 0.3
_REMINDERS = {
    "error": "Still blocked: if you go on, the change will fail",
    "warning": "Still risky: if you go on, you accept the warnings above",
    "unknown": "Still unchecked: if you go on, you accept what could not be checked",
}
_CHECKED_WHEN_RUN = (
    '"Checked when run": no dry run covers that step, so it may fail once you confirm.'
)


class Caveat(Card):
    """A verdict or findings in a summary. The confirmation then ends on it, and not in green."""


class Prompter(Protocol):
    """The part of the host that talks to the user."""

    @property
    def app(self) -> App[Any]: ...

    @property
    def session(self) -> Session: ...

    async def show(self, screen: Screen[None]) -> None: ...

    async def confirm(self, title: str, blocks: Sequence[Block], **options: Any) -> bool: ...


async def propose(
    host: Prompter,
    plan: changes.Plan,
    summary: Sequence[Block],
    word: str,
    *,
    danger: bool,
    show_yaml: Callable[[], None],
) -> bool:
    """False if the user declines. Raises if the plan fails and is not finished after all."""
    if managed := gitops.warnings(plan.targets):
        summary = [Card("Managed from Git", managed, "warning"), *summary]
    check = partial(_rehearse, plan, summary) if plan.steps else None
    options = {"check": check, "show_yaml": show_yaml if can_be_committed(plan) else None}
    if not await host.confirm(plan.title, summary, word=word, danger=danger, **options):
        return False
    stopped: changes.Stopped | None = None
    while True:
        try:
            await _execute(host, plan)
            return True
        except changes.Stopped as error:
            failure = stopped = error
        except KubeError as error:
            if stopped:
                raise KubeError(f"{error}. Before that: {stopped}") from None
            kind = Changed if isinstance(error, Changed) else KubeError
            raise kind(f"Nothing was written: {error}") from None
        title, outcome = f"{plan.title}: stopped", _outcome(failure)
        if not failure.rest or not await host.confirm(title, outcome, word=word, danger=danger):
            raise failure
        plan = failure.rest


def _outcome(stopped: changes.Stopped) -> list[Block]:
    again = "What has taken effect meanwhile is checked first, and not repeated."
    return [
        Card(stopped.failure, tone="error"),
        *([Card("Already done", stopped.done, "good")] if stopped.done else []),
        *([Card("Not done", stopped.not_done, "muted")] if stopped.not_done else []),
        Card("Run the rest again?", [again]),
    ]


async def _rehearse(plan: changes.Plan, summary: Sequence[Block]) -> Checked:
    results = await changes.dry_run(plan)
    if refused := [f"{result.step}: {result.error}" for result in results if result.error]:
        return Checked(False, [Card("The server's dry run failed", refused, "error")])
    lines = [f"{r.step}" if r.checked else f"{r.step} (checked when run)" for r in results]
    note = [] if all(result.checked for result in results) else [_CHECKED_WHEN_RUN]
    caveats = (each for each in summary if isinstance(each, Caveat) and each.tone in _REMINDERS)
    if caveat := next(caveats, None):
        reminder = Card(_REMINDERS[caveat.tone], (), caveat.tone, small_print=[*lines, *note])
        return Checked(True, [reminder])
    if not any(result.checked for result in results):
        return Checked(True, [Card("Steps", lines, small_print=note)])
    return Checked(True, [Card("The server's dry run passed", lines, "good", small_print=note)])


async def _execute(host: Prompter, plan: changes.Plan) -> None:
    progress = changes.Progress()
    dialog = WaitDialog(plan.title, progress.stop_asked.set)
    progress.report = lambda doing: dialog.report(
        doing, "esc stops" if progress.interruptible else ""
    )
    progress.report("Checking that nothing has changed")
    dialog.work = task = asyncio.ensure_future(changes.execute(plan, progress))
    try:
        await asyncio.wait([task], timeout=UNNOTICED_SECONDS)
        if not task.done():
            await host.show(dialog)
        await task
    except asyncio.CancelledError:
        # Only the end of the app cancels an action, and then no screen is left to say it on.
        if not task.done() or task.cancelled() or task.exception():
            account = f"{_at_quitting(plan, progress)} Cluster: {host.session.name}"
            host.app.exit(return_code=2, message=Text(plain(account)))
        raise
    except KubeError:
        raise
    except Exception as bug:
        if progress.step is None:
            raise
        raise changes.Stopped(plan, progress.step, Unreachable(report_bug(bug))) from None
    finally:
        task.cancel()


def _at_quitting(plan: changes.Plan, progress: changes.Progress) -> str:
    if progress.step is None and not plan.done:
        return f"{plan.title}: nothing was written."
    stopped = changes.Stopped(plan, progress.step or 0, Unreachable("kubyl-tui was closed"))
    return f"{plan.title}: stopped. {stopped}."
