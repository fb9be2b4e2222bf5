"""Approving a plan: a fresh review, its verdict with every operator moved, then the write."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, name_of
from kubyl_tui.dialogs.review.cards import reason_cards, verdict_card
from kubyl_tui.host import Host
from kubyl_tui.operators import plans
from kubyl_tui.review.findings import Verdict
from kubyl_tui.review.plan_review import review_plan
from kubyl_tui.review.report import Review
from widgets.counts import counted
from widgets.details import Card, Details


class Reviewing(ModalScreen[Review | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel", id="confirm.cancel")
    ]
    DEFAULT_CSS = """
    Reviewing {
        align: center middle;
        Details {
            width: 64; max-width: 96%; height: 6; padding: 1; background: $surface;
            border: round $primary;
        }
    }
    """

    def __init__(self, host: Host, plan: Json) -> None:
        super().__init__()
        self.host, self.plan = host, plan
        self.details = Details()
        self.details.border_subtitle = "esc cancels"
        self._review: Review | None = None

    def compose(self) -> ComposeResult:
        yield self.details

    def on_mount(self) -> None:
        self._progress("Reading the plan")
        self.run_worker(self._make_review())

    def _progress(self, doing: str) -> None:
        self.details.show([Card("Reviewing before approval", [f"{doing}…"], "busy")])

    async def _make_review(self) -> None:
        self._review = await review_plan(self.host.session.source, self.plan, self._progress)
        self.on_screen_resume()

    def on_screen_resume(self) -> None:
        # Under the help screen it must wait: dismissing closes whichever screen is on top.
        if self._review and self.is_active:
            self.dismiss(self._review)


async def approve(host: Host, plan: Json, package: str = "") -> bool:
    """Approves `plan` exactly as given. `package` is the operator that the user came from."""
    client = host.session.writer()
    # Always afresh: a review left open says nothing of instances made since.
    review = await host.show(Reviewing(host, plan))
    if review is None:
        return False
    if review.superseded:
        raise KubeError(f"Not approved. {review.superseded.message}")
    moves = [operator.move for operator in review.operators]
    packages = [move.package for move in moves] or [name_of(plan)]
    word = package if package in packages else packages[0]
    heading = f"It moves {counted(len(moves), 'operator')}, and cannot be undone"
    return await host.propose(
        plans.approval(client, plan),
        [verdict_card(review), Card(heading, list(map(str, moves))), *reason_cards(review)],
        prod_word=word,
        word=f"override {word}" if review.verdict == Verdict.BLOCKED else "",
        done=f"Approved {', '.join(map(str, moves))}",
    )
