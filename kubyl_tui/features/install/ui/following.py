"""Follows an install to its end, and approves its first plan if that is the one agreed to."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from kubyl_kube.cache import Cache
from kubyl_kube.errors import Changed, KubeError
from kubyl_kube.objects import Json, name_of, text_at, uid_of
from kubyl_tui.features.doctor.ui.pane import explain
from kubyl_tui.features.install.first_plan import (
    approve_if_as_shown,
)
from kubyl_tui.features.install.request import MANUAL, InstallRequest
from kubyl_tui.features.review.ui.approve import approve
from kubyl_tui.features.review.ui.screen import open_review
from kubyl_tui.olm import plans, queries
from kubyl_tui.olm.csvs import INITIALIZATION
from kubyl_tui.olm.following import APPROVING, STAGES, Phase, progress_of
from kubyl_tui.olm.join import Operator, operators
from kubyl_tui.shell.actions import why_read_only
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import age, failures
from widgets.details import Block, Card, Details, Facts
from widgets.key_line import key_hints
from widgets.plain import plain
from widgets.tones import GLYPHS

_QUERIES = (queries.SUBSCRIPTIONS, queries.INSTALL_PLANS, queries.CSVS, queries.OPERATOR_GROUPS)


class Following(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "leave", "Close", id="form.cancel"),
        Binding("d", "review", "Review", id="review"),
        Binding("a", "approve", "Approve", id="approve"),
        Binding("w", "why", "Why", id="why"),
    ]
    DEFAULT_CSS = """
    Following {
        align: center middle;
        & > Vertical {
            width: 78; max-width: 96%; height: auto; max-height: 100%;
            padding: 0 1; background: $surface;
            border: round $primary; border-title-style: bold; border-title-color: $foreground;
        }
        Details { height: auto; max-height: 70vh; margin: 1 0; }
    }
    """

    def __init__(self, host: Host, request: InstallRequest, *, approves: bool) -> None:
        super().__init__()
        self.host, self.request, self.approves = host, request, approves
        self.cache = Cache(host.session.source, request.namespace)
        self.operator: Operator | None = None
        self.state = progress_of(None)
        self.doubts: list[str] = []
        """Why the first plan was left to the user."""
        self._approved = ""
        self._subscription = ""
        """Its uid when it was first seen."""
        self._sending = False
        self._started = host.now()
        self._changed = asyncio.Event()
        self.cache.listener = lambda before, after: self._changed.set()

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(
                plain(f"Installing {self.request} in {self.request.namespace}")
            )
            yield Details()
            yield Static(id="keys")

    def on_mount(self) -> None:
        for query in _QUERIES:
            self.run_worker(self.cache[query].run())
        self.run_worker(self._follow())
        self.set_interval(1, self._draw)
        self._draw()

    async def _follow(self) -> None:
        await asyncio.gather(*(self.cache[query].settled.wait() for query in _QUERIES))
        key = f"sub:{self.request.namespace}/{self.request.package}"
        while await self._changed.wait():
            self._changed.clear()
            found = next((op for op in operators(self.cache) if op.key == key), None)
            self.state = progress_of(found, seen_before=self.state.reached > 0)
            self.operator = found
            self._subscription = self._subscription or uid_of(found.subscription if found else {})
            # Once a plan has been approved, by whomever, no other is the first.
            self.approves &= self.state.reached <= STAGES.index(APPROVING)
            self._draw()
            if self.approves and found and self.state.phase == Phase.AWAITS_APPROVAL:
                await self._approve(found.plan)
                self._draw()

    async def _approve(self, plan: Json) -> None:
        try:
            client = self.host.session.writer()
            self.doubts = await approve_if_as_shown(
                client, self.request, self._subscription, plan, self._before_approval
            )
        except Changed:
            return  # The watch brings the plan as it is now.
        except KubeError as error:
            self.doubts = [str(error)]
        finally:
            self._sending = False
        self.approves = False
        self._approved = "" if self.doubts else name_of(plan)

    def _before_approval(self) -> None:
        if not self.is_active:
            raise Changed("the dialog is not in sight")
        self._sending = True

    def on_screen_resume(self) -> None:
        self._changed.set()

    @property
    def _waiting_plan(self) -> Json:
        """The plan that is left for the user to review."""
        if self.approves or not self.operator or self.state.phase != Phase.AWAITS_APPROVAL:
            return {}
        return {} if name_of(self.operator.plan) == self._approved else self.operator.plan

    @property
    def _unfinished(self) -> bool:
        return bool(self.operator) and self.state.phase in (
            Phase.UNDER_WAY,
            Phase.FAILING,
        )

    def _draw(self) -> None:
        failing = self.state.phase == Phase.FAILING
        now = GLYPHS["error" if failing else "warning" if self._waiting_plan else "busy"]
        marks = [GLYPHS["good"]] * self.state.reached + [now] + [GLYPHS["muted"]] * len(STAGES)
        stages = "\n".join(mark + stage for mark, stage in zip(marks, STAGES, strict=False))
        blocks: list[Block] = [Facts("", [("", stages)]), self._verdict()]
        if unread := failures(self.cache, _QUERIES):
            blocks.append(Card("Some of it cannot be followed", unread, "unknown"))
        self.query_one(Details).show(blocks)
        keys = {"d": "review", "a": "approve"} if self._waiting_plan else {}
        done = self.state.phase == Phase.HEALTHY
        leave = "close" if done or keys else "stop following"
        keys |= ({"w": "why"} if self._unfinished else {}) | {"esc": leave}
        self.query_one("#keys", Static).update(key_hints(keys))

    def _verdict(self) -> Card:
        request, detail = self.request, self.state.detail
        sentence = detail[:1].upper() + detail[1:]
        if self.state.phase == Phase.HEALTHY:
            stays = ["It stays on this version until you approve an upgrade."]
            needs = bool(text_at(request.channel.head, "metadata", "annotations", INITIALIZATION))
            use = "It needs an instance to start work" if needs else "To use it, create an instance"
            lines = stays * (request.approval == MANUAL) + [f"{use}: c on the Operators tab."]
            return Card(f"{request.package} {detail} is running", lines, "good")
        if self.state.phase == Phase.FAILING:
            return Card("The install is failing", [sentence], "error")
        if plan := self._waiting_plan:
            title = f"Plan {name_of(plan)} " + ("was not approved" if self.doubts else "waits")
            held = [] if request.approval == MANUAL else ["A Manual neighbour holds it."]
            moves = f"It moves {', '.join(map(str, plans.moves(plan)))}."
            return Card(title, self.doubts or [*held, moves], "warning")
        if self.state.phase == Phase.AWAITS_APPROVAL:
            sentence = "Reviewing its plan before approval"
        lines = ["If you leave now, its first plan waits for you."] * self.approves
        return Card(f"{sentence} ({age(self._started, self.host.now())})", lines, "busy")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "why":
            return self._unfinished
        return action not in ("review", "approve") or bool(self._waiting_plan)

    def why_not(self, action_id: str) -> str:
        if action_id == "approve" and self.host.session.read_only:
            return why_read_only(self.host, "Approve")
        if action_id == "why":
            return "The doctor is for an install that is under way or stuck."
        return "No InstallPlan of this install waits for you."

    def action_why(self) -> None:
        objects = [self.operator.subscription, self.operator.newest_csv] if self.operator else []
        self.host.start(partial(explain, self.host, list(filter(None, objects))))

    def _hand_over(self, dialog: Callable[[Host, Json, str], Awaitable[object]]) -> None:
        self.host.start(partial(dialog, self.host, self._waiting_plan, self.request.package))

    def action_review(self) -> None:
        self._hand_over(open_review)

    def action_approve(self) -> None:
        self._hand_over(approve)

    def action_leave(self) -> None:
        if not self.is_active:
            return
        if self.approves or self._waiting_plan:
            needs = "may still need" if self._sending else "needs"
            message = f"{self.request} {needs} its plan approved: a on the Operators tab."
            self.host.tell(message, "warning")
        self.dismiss()
