"""The review's screen: the verdict on top, and a page for each kind of check."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, key_of, qualified
from kubyl_tui.domain.findings import Section
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.report import Review
from kubyl_tui.features.review.ui import cards
from kubyl_tui.features.review.ui.approve import approve
from kubyl_tui.features.review.ui.diff_page import DiffPage
from kubyl_tui.features.review.ui.export import export_dialog
from kubyl_tui.features.review.ui.findings_page import FindingsPage
from kubyl_tui.features.review.verdicts import Verdicts
from kubyl_tui.olm import plans
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.shell.actions import why_read_only
from kubyl_tui.shell.header import Header
from kubyl_tui.shell.host import Host
from widgets.banner import Banner
from widgets.details import Card, Details
from widgets.key_line import KeyLine
from widgets.tones import COLOURS, GLYPHS, Tone

VERDICT, DIFF = "Verdict", "Diff"
PAGES = [VERDICT, Section.CRDS, DIFF, *list(Section)[2:]]
_NUMBERS: dict[str, int] = {name: at for at, name in enumerate(PAGES, 1)}
_SHORT: dict[str, str] = {Section.COMPATIBILITY: "Compat", Section.CONDITION: "Hold"}
_WIDE_ENOUGH = 110
OpenGraph = Callable[[], Awaitable[bool]]
"""Opens the upgrade graph, and tells whether a plan was approved there."""


class VerdictPage(Details):
    DEFAULT_CSS = "VerdictPage { padding: 0 1; }"

    def take_focus(self) -> None:
        self.focus()


class ReviewScreen(Screen[bool], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "approve", "Approve", id="approve", tooltip="Approve this plan"),
        Binding("r", "repair", "Repair", id="repair", tooltip="Remove what blocks this plan"),
        Binding("d", "diff", "Diff", id="review.diff", tooltip="The CRDs, line by line"),
        Binding("ctrl+g", "graph", "Graph", id="graph", tooltip="Every hop after this one"),
        Binding("x", "export", "Export", id="review.export", tooltip="Save it as Markdown"),
        Binding("R", "again", "Review again", show=False, id="review.again"),
        Binding("escape,q", "dismiss", "Close", id="close"),
        Binding("tab,right", "turn(1)", "Next page", show=False, id="tab.next"),
        Binding("shift+tab,left", "turn(-1)", "Previous page", show=False, id="tab.previous"),
        *(
            Binding(str(at + 1), f"page({at})", str(name), show=False, id=f"page.{name.lower()}")
            for at, name in enumerate(PAGES)
        ),
    ]
    DEFAULT_CSS = """
    ReviewScreen {
        #tabs { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
        #tabs { height: 2; border-bottom: solid $foreground 20%; }
    }
    """

    def __init__(
        self,
        host: Host,
        plan: Json,
        package: str = "",
        *,
        foreseen: Review | None = None,
        graph: OpenGraph | None = None,
    ) -> None:
        """`foreseen` is the review of a hop for which OLM has made no plan yet."""
        super().__init__()
        self._foreseen, self._graph = foreseen, graph
        self.host, self.plan, self.package = host, plan, package
        self.review: Review | None = None
        self.page = 0
        self._verdict = VerdictPage()
        self.pages: dict[int, VerdictPage | FindingsPage | DiffPage] = {0: self._verdict}
        self._tones: dict[str, Tone] = {}

    def compose(self) -> ComposeResult:
        yield Header()
        yield Banner()
        tabs = Static(id="tabs")
        tabs.auto_links = False
        yield tabs
        yield Container(self._verdict, id="pages")
        yield KeyLine()

    def on_mount(self) -> None:
        self._progress("Reading the plan")
        self.run_worker(self._make_review(), exclusive=True)

    def on_resize(self) -> None:
        self._draw_tabs()

    def _progress(self, doing: str) -> None:
        self._draw_banner("REVIEWING", "busy", [str(move) for move in plans.moves(self.plan)])
        self._verdict.show([Card(f"{doing}…", tone="busy")])

    async def _make_review(self) -> None:
        review = self.review = self._foreseen or await review_plan(
            self.host.session.source, self.plan, self._progress
        )
        if not self._foreseen:
            Verdicts.of(self.host.cache).record(review)
        self._tones = {
            section: cards.tone_of([f for f in review.findings if f.section == section])
            for section in Section
        }
        moves = [str(operator.move) for operator in review.operators]
        self._draw_banner(review.verdict.upper(), cards.VERDICT_TONES[review.verdict], moves)
        self._verdict.show(
            [
                cards.verdict_card(review, repairable=self.check_action("repair", ())),
                cards.moves_facts(review),
                cards.outline_facts(review, _NUMBERS),
                *cards.reason_cards(review, _NUMBERS),
            ]
        )
        await self.action_page(self.page)

    def _draw_banner(self, word: str, tone: Tone, moves: list[str]) -> None:
        place = qualified(*key_of(self.plan)) if self.plan else "foreseen"
        self.query_one(Banner).show(word, tone, ", ".join(moves), place)

    def _draw_tabs(self) -> None:
        wide, labels = self.size.width >= _WIDE_ENOUGH, []
        for at, name in enumerate(PAGES):
            tone = self._tones.get(name, "")
            label = Content.assemble(
                (f" {at + 1} ", COLOURS["muted"]),
                (GLYPHS[tone] if wide else GLYPHS[tone].strip(), COLOURS[tone]),
                (
                    str(name) if wide else _SHORT.get(name, str(name)),
                    "bold underline $text-primary" if at == self.page else "",
                ),
            )
            labels.append(label.stylize(f"@click=screen.page({at})"))
        self.query_one("#tabs", Static).update(Content(" " * wide).join(labels), layout=False)

    async def action_page(self, number: int) -> None:
        """A page that is asked for too early opens when the review is ready."""
        self.page = number
        if self.review:
            if number not in self.pages:
                name = PAGES[number]
                self.pages[number] = (
                    FindingsPage(self.review, name)
                    if isinstance(name, Section)
                    else DiffPage(self.review)
                )
                await self.query_one("#pages").mount(self.pages[number])
            # While the page was mounted, a key may have turned it or begun a new review.
            if self.page in self.pages:
                self._reveal(self.page)
        self._draw_tabs()

    def _reveal(self, number: int) -> None:
        for at, page in self.pages.items():
            page.display = at == number
        self.pages[number].take_focus()
        self.refresh_bindings()

    async def action_diff(self) -> None:
        await self.action_page(PAGES.index(DIFF))

    async def action_turn(self, step: int) -> None:
        await self.action_page((self.page + step) % len(PAGES))

    async def on_findings_page_locate(self, event: FindingsPage.Locate) -> None:
        await self.action_diff()
        if isinstance(page := self.pages.get(self.page), DiffPage):
            page.locate(event.place)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "graph":
            return bool(self._graph)
        if self._foreseen and action in ("approve", "repair", "again"):
            return False
        if action == "diff":
            return PAGES[self.page] != DIFF
        if action == "repair":
            return bool(self.review and self.review.repairable and not self.host.session.read_only)
        if action == "approve":
            writable = not self.host.session.read_only
            return bool(self.review and writable and not self.review.superseded)
        return bool(self.review) or action not in ("export", "again")

    def why_not(self, action_id: str) -> str:
        if action_id == "graph":
            return "The graph opens from an operator's row."
        if self._foreseen and action_id in ("approve", "repair", "review.again"):
            return "No InstallPlan of this hop waits. Go back to the graph for that."
        if action_id == "approve" and self.host.session.read_only:
            return why_read_only(self.host, "Approve")
        if action_id == "repair" and self.review:
            if self.host.session.read_only:
                return why_read_only(self.host, "Repair")
            if not self.review.superseded:
                return "No finding of this review has a repair."
        if action_id == "review.diff":
            return "The diff is open already."
        if self.review and self.review.superseded:
            return self.review.superseded.message
        return "The review is not finished yet."

    def action_approve(self) -> None:
        async def approve_and_close() -> None:
            if await approve(self.host, self.plan, self.package):
                self.dismiss(True)

        self.host.start(approve_and_close)

    def action_repair(self) -> None:
        self.host.app.repair_reviewed(self)

    def action_graph(self) -> None:
        async def show_graph() -> None:
            if self._graph and await self._graph():
                self.dismiss()

        self.host.start(show_graph)

    def action_export(self) -> None:
        async def export() -> None:
            if self.review and (
                path := await self.host.show(export_dialog(self.host, self.review))
            ):
                self.host.tell(f"Saved {path}")

        self.host.start(export)

    def action_again(self) -> None:
        self._review_again()

    @work(exclusive=True)
    async def _review_again(self) -> None:
        try:
            plan = await self.host.session.source.get(INSTALL_PLANS.ref_to(self.plan))
        except KubeError as error:
            self.host.tell(f"The plan could not be read again: {error}", "error")
            return
        if not plans.awaits_approval(plan):
            self.host.tell("The plan no longer waits for approval.", "warning")
            return
        self.plan, self.review, self._tones = plan, None, {}
        self._progress("Reading the plan")
        self._reveal(0)
        self._draw_tabs()
        stale = [self.pages.pop(at) for at in list(self.pages) if at]
        # Not awaited: cancelling that wait, as a second `r` does, would cancel the whole app.
        self.query_one("#pages").remove_children(stale)
        await self._make_review()


async def open_review(
    host: Host, plan: Json, package: str = "", graph: OpenGraph | None = None
) -> bool:
    """Whether the plan was approved there. `package` is the operator that the user came from."""
    return bool(await host.show(ReviewScreen(host, plan, package, graph=graph)))
