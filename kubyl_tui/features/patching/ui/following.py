"""The dialog that follows an approval, or an install, until the operator runs."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from kubyl_kube.objects import Json
from kubyl_tui.features.doctor.ui.pane import explain
from kubyl_tui.features.patching.approvals import stuck_operators
from kubyl_tui.features.review.record import upgrade_of
from kubyl_tui.olm.following import (
    APPROVING,
    STAGES,
    Approved,
    UpgradePhase,
    UpgradeProgress,
    Watcher,
)
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import age, failures
from widgets.details import Block, Card, Details, Facts
from widgets.key_line import key_hints
from widgets.plain import plain
from widgets.tones import GLYPHS


class ProgressDialog(ModalScreen[None]):
    """A frame that is drawn anew every second."""

    DEFAULT_CSS = """
    ProgressDialog {
        align: center middle;
        & > Vertical {
            width: 78; max-width: 96%; height: auto; max-height: 100%;
            padding: 0 1; background: $surface;
            border: round $primary; border-title-style: bold; border-title-color: $foreground;
        }
        Details { height: auto; max-height: 70vh; margin: 1 0; }
    }
    """

    def __init__(self, host: Host, title: str) -> None:
        super().__init__()
        self.host, self.heading, self._started = host, title, host.now()

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def keys(self) -> dict[str, str]:
        raise NotImplementedError

    @property
    def elapsed(self) -> str:
        return age(self._started, self.host.now())

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(plain(self.heading))
            yield Details()
            yield Static(id="keys")

    def on_mount(self) -> None:
        self.set_interval(1, self.draw)
        self.draw()

    def draw(self) -> None:
        for details in self.query(Details):  # None before it is composed, or once it has closed.
            details.show(self.blocks())
        for hints in self.query("#keys").results(Static):
            hints.update(key_hints(self.keys()))


class FollowingDialog(ProgressDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "leave", "Close", id="form.cancel"),
        Binding("w", "why", "Why", id="why"),
    ]
    first_stage = 0

    def __init__(self, host: Host, title: str, namespace: str, state: UpgradeProgress) -> None:
        super().__init__(host, title)
        self.watcher = Watcher(host.session.source, namespace, stuck_operators)
        self.state = state
        self.objects: list[Json] = []
        """What to ask the doctor about."""

    async def catch_up(self) -> None:
        """Sets `state` and `objects` from the watcher."""
        raise NotImplementedError

    def verdict(self) -> Card:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.run_worker(self.watcher.run())
        self.run_worker(self._follow())

    async def _follow(self) -> None:
        while True:
            await self.watcher.next_change()
            await self.catch_up()
            self.draw()

    @property
    def sentence(self) -> str:
        return self.state.detail[:1].upper() + self.state.detail[1:]

    @property
    def unfinished(self) -> bool:
        return bool(self.objects) and self.state.phase in (
            UpgradePhase.UNDER_WAY,
            UpgradePhase.FAILING,
        )

    def blocks(self) -> list[Block]:
        verdict, cache = self.verdict(), self.watcher.cache
        marks = [GLYPHS["good"]] * self.state.reached + [GLYPHS[verdict.tone]]
        marks += [GLYPHS["muted"]] * len(STAGES)
        stages = [mark + stage for mark, stage in zip(marks, STAGES, strict=False)]
        blocks: list[Block] = [Facts("", [("", "\n".join(stages[self.first_stage :]))]), verdict]
        if unread := failures(cache, list(cache.feeds)):
            blocks.append(Card("Some objects cannot be watched", unread, "unknown"))
        return blocks

    def keys(self) -> dict[str, str]:
        leave = "close" if self.state.phase is UpgradePhase.HEALTHY else "stop following"
        return ({"w": "why"} if self.unfinished else {}) | {"esc": leave}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "why" or self.unfinished

    def why_not(self, action_id: str) -> str:
        return "The doctor is for an operator that is under way or stuck."

    def action_why(self) -> None:
        self.host.start(partial(explain, self.host, self.objects))

    def action_leave(self) -> None:
        if self.is_active:
            self.dismiss()


class FollowingApproval(FollowingDialog):
    first_stage = STAGES.index(APPROVING)

    def __init__(self, host: Host, plan: Json) -> None:
        self.plan, self.approved = plan, Approved.of(plan)
        namespace = self.approved.namespace
        state = UpgradeProgress(self.first_stage + 1, UpgradePhase.UNDER_WAY, "waiting for OLM")
        super().__init__(
            host, f"{upgrade_of(self.approved.moves)} in {namespace}", namespace, state
        )

    async def catch_up(self) -> None:
        self.state, found = self.watcher.progress(self.approved), self.watcher.operators
        moved = (self.approved.operator(move, found) for move in self.approved.moves)
        own = (obj for op in moved if op for obj in (op.subscription, op.newest_csv))
        self.objects = [*filter(None, own), self.plan]

    def verdict(self) -> Card:
        if self.state.phase is UpgradePhase.HEALTHY:
            return Card(f"{self.state.detail} is running", tone="good")
        if self.state.phase is UpgradePhase.FAILING:
            return Card("Approved, but the operator is failing", [self.sentence], "error")
        if self.state.phase is UpgradePhase.UNKNOWN:
            return Card("Approved, but the operator cannot be watched", tone="unknown")
        return Card(f"{self.sentence} ({self.elapsed})", ["OLM goes on if you leave."], "busy")


async def follow_approval(host: Host, plan: Json) -> None:
    await host.show(FollowingApproval(host, plan))
