"""Follows an install to its end, and approves its first plan if that is the one agreed to."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from kubyl_kube.errors import Changed, KubeError
from kubyl_kube.objects import Json, name_of, text_at, uid_of
from kubyl_tui.features.install.first_plan import (
    approve_if_as_shown,
)
from kubyl_tui.features.install.request import MANUAL, InstallRequest
from kubyl_tui.features.patching.ui.following import FollowingDialog
from kubyl_tui.features.review.ui.approve import approve
from kubyl_tui.features.review.ui.screen import open_review
from kubyl_tui.olm import plans
from kubyl_tui.olm.csvs import INITIALIZATION
from kubyl_tui.olm.following import APPROVING, STAGES, UpgradePhase, progress_of
from kubyl_tui.olm.join import Operator
from kubyl_tui.shell.actions import why_read_only
from kubyl_tui.shell.host import Host
from widgets.details import Card


class Following(FollowingDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("d", "review", "Review", id="review"),
        Binding("a", "approve", "Approve", id="approve"),
    ]

    def __init__(self, host: Host, request: InstallRequest, *, approves: bool) -> None:
        title = f"Installing {request} in {request.namespace}"
        super().__init__(host, title, request.namespace, progress_of(None))
        self.request, self.approves = request, approves
        self.operator: Operator | None = None
        self.doubts: list[str] = []
        """Why the first plan was left to the user."""
        self._approved = ""
        self._subscription = ""
        """The Subscription's uid when it was first seen."""
        self._sending = False

    async def catch_up(self) -> None:
        key = f"sub:{self.request.namespace}/{self.request.package}"
        found = self.operator = next((op for op in self.watcher.operators if op.key == key), None)
        self.state = progress_of(found, seen_before=self.state.reached > 0)
        self.objects = list(filter(None, [found.subscription, found.newest_csv])) if found else []
        self._subscription = self._subscription or uid_of(found.subscription if found else {})
        # Once a plan has been approved, by whomever, no other is the first.
        self.approves &= self.state.reached <= STAGES.index(APPROVING)
        if self.approves and found and self.state.phase == UpgradePhase.AWAITS_APPROVAL:
            self.draw()
            await self._approve(found.plan)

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
        self.watcher.changed.set()

    @property
    def _waiting_plan(self) -> Json:
        """The plan that is left for the user to review."""
        if self.approves or not self.operator or self.state.phase != UpgradePhase.AWAITS_APPROVAL:
            return {}
        return {} if name_of(self.operator.plan) == self._approved else self.operator.plan

    def keys(self) -> dict[str, str]:
        if self._waiting_plan:
            return {"d": "review", "a": "approve", "esc": "close"}
        return super().keys()

    def verdict(self) -> Card:
        request, detail, sentence = self.request, self.state.detail, self.sentence
        if self.state.phase == UpgradePhase.HEALTHY:
            stays = ["The operator stays on this version until you approve an upgrade."]
            needs = bool(text_at(request.channel.head, "metadata", "annotations", INITIALIZATION))
            use = (
                "The operator needs an instance to start work"
                if needs
                else "To use the operator, create an instance"
            )
            lines = stays * (request.approval == MANUAL) + [f"{use}: press n on the Operators tab."]
            return Card(f"{request.package} {detail} is running", lines, "good")
        if self.state.phase == UpgradePhase.FAILING:
            return Card("The install is failing", [sentence], "error")
        if plan := self._waiting_plan:
            title = f"Plan {name_of(plan)} " + ("was not approved" if self.doubts else "waits")
            held = (
                []
                if request.approval == MANUAL
                else ["A Manual Subscription in the namespace holds the plan."]
            )
            moves = f"The plan moves {', '.join(map(str, plans.moves(plan)))}."
            return Card(title, self.doubts or [*held, moves], "warning")
        if self.state.phase == UpgradePhase.AWAITS_APPROVAL:
            sentence = "Reviewing the plan before approval"
        lines = ["If you leave now, the first plan waits for your approval."] * self.approves
        return Card(f"{sentence} ({self.elapsed})", lines, "busy")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("review", "approve"):
            return bool(self._waiting_plan)
        return super().check_action(action, parameters)

    def why_not(self, action_id: str) -> str:
        if action_id == "approve" and self.host.session.read_only:
            return why_read_only(self.host, "Approve")
        if action_id == "why":
            return super().why_not(action_id)
        return "No InstallPlan of this install waits for you."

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
            message = f"{self.request} {needs} its plan approved: press a on the Operators tab."
            self.host.tell(message, "warning")
        self.dismiss()
