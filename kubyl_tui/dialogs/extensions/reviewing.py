"""Makes a review while showing progress, and shows one in full."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from kubyl_tui.actions import Action
from kubyl_tui.dialogs.extensions.cards import verdict_card
from kubyl_tui.dialogs.listing import open_pane
from kubyl_tui.dialogs.review.cards import LEVEL_TONES
from kubyl_tui.dialogs.review.diff_page import DiffPage
from kubyl_tui.dialogs.waiting import with_progress
from kubyl_tui.extensions import kinds
from kubyl_tui.extensions.contents import Catalog, CatalogContents
from kubyl_tui.extensions.entry_checks import move_to
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.extensions.outlook import known_catalogs
from kubyl_tui.extensions.review import ChangeReview, review_change
from kubyl_tui.extensions.support import Support
from kubyl_tui.header import Header
from kubyl_tui.host import Host
from kubyl_tui.panes.pane import Pane
from kubyl_tui.review.findings import RANK, Finding
from kubyl_tui.review.report import OperatorReview, Review
from kubyl_tui.subjects import Column, Subject
from widgets.details import Card
from widgets.key_line import KeyLine


async def read_catalogs(host: Host, wanted: Callable[[Catalog], bool]) -> None:
    """Works from any tab."""
    queries = (kinds.CATALOGS, *kinds.SUPPORT)
    host.watch(queries)
    for query in queries:
        await host.cache[query].settled.wait()
    await CatalogContents.of(host.cache).read(wanted)


async def reviewed(
    host: Host, extension: Extension, before: Extension | None = None
) -> ChangeReview:
    async def work(progress: Callable[[str], None]) -> ChangeReview:
        progress("Reading the catalogs")
        await read_catalogs(host, lambda catalog: extension.selects(catalog.obj))
        catalogs, support = known_catalogs(host.cache), Support.of(host.cache)
        return await review_change(
            host.session.source, extension, catalogs, support, progress, before
        )

    return await with_progress(host, work, f"Reviewing {extension.name}")


class DiffScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss", "Close", id="close")]

    def __init__(self, review: ChangeReview) -> None:
        super().__init__()
        move = move_to(review.start, review.moves[0].bundle)
        self.page = DiffPage(Review([OperatorReview(move, review.crds, [])]))

    def compose(self) -> ComposeResult:
        yield Header()
        yield self.page
        yield KeyLine()


async def show_review(host: Host, review: ChangeReview) -> None:
    subject: Subject[Finding] = Subject(
        rows=lambda cache: review.findings,
        key=lambda finding: finding,
        columns=(
            Column(
                "Status",
                lambda finding: finding.level,
                tone=lambda finding: LEVEL_TONES[finding.level],
                order=lambda finding: RANK[finding.level],
            ),
            Column("Part", lambda finding: finding.section, optional=True),
            Column("Name", lambda finding: finding.subject),
            Column("Finding", lambda finding: finding.message),
        ),
        empty="No check found anything.",
    )
    diff: Action[None] = Action(
        "extensions.diff",
        "d",
        "CRD diff",
        lambda host, _: host.show(DiffScreen(review)),
        "The CRDs, line by line",
    )
    pane: Pane[Finding] = Pane(
        subject,
        lambda host, f: [Card(f.subject, [f.message], LEVEL_TONES[f.level])],
        documents=lambda finding: [review.extension.obj],
        tab_actions=(diff,) if review.crds else (),
        banner=lambda host: [verdict_card(review)],
    )
    await open_pane(host, f"Review of extension {review.extension.name}", pane)
