"""The diff of two revisions, or of a revision and the live objects."""

import asyncio
from collections import Counter
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from kubyl_tui.dialogs.revisions.texts import REVEAL
from kubyl_tui.header import Header
from kubyl_tui.host import Host
from kubyl_tui.revisions.comparison import SETTINGS, Pair, compare_revisions, compare_with_live
from kubyl_tui.revisions.families import Family
from kubyl_tui.revisions.revision import Revision
from kubyl_tui.revisions.standing import revision_standing
from kubyl_tui.revisions.subject import Line
from widgets.details import Blocks, Card
from widgets.diff_model import FileDiff
from widgets.diff_view import DiffView
from widgets.key_line import KeyLine
from widgets.picker import Choice

SIDE_BY_SIDE_COLUMNS = 140


class CompareScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "c",
            "choose",
            "Compare",
            id="revisions.compare_with",
            tooltip="Another revision, or the live objects",
        ),
        REVEAL,
        Binding("escape,q", "dismiss", "Close", id="close"),
    ]
    DEFAULT_CSS = "CompareScreen > Blocks { background: $panel; }"

    def __init__(
        self, host: Host, family: Family, revision: Revision, *, live: bool = False, first: str = ""
    ) -> None:
        """`first` is the title of an object to put at the top."""
        super().__init__()
        self.host, self.family, self.revision, self._first = host, family, revision, first
        self.banner = Blocks()
        self.view = DiffView(side_by_side=host.app.size.width >= SIDE_BY_SIDE_COLUMNS)
        self._live, self._other = live, family.before(revision)
        self._pairs: list[Pair] = []
        self._heading = ""
        self._revealed = self._has_secrets = False

    def compose(self) -> ComposeResult:
        yield Header()
        yield self.banner
        yield self.view
        yield KeyLine()

    def on_mount(self) -> None:
        self._compare()

    @work(exclusive=True)
    async def _compare(self) -> None:
        source, old, new = self.host.session.source, self._other, self.revision
        if old and old.number > new.number:
            old, new = new, old
        before = f"revision {old.number}" if old else "nothing earlier"
        sides = f"{before} → revision {new.number}"
        if self._live:
            sides = f"revision {self.revision.number} → live objects (declared fields)"
        self._heading, self._revealed, self._has_secrets = (
            f"{self.family.name}: {sides}",
            False,
            False,
        )
        self.banner.show([Card(self._heading, ["Reading…"], "busy")])
        self.view.show([])
        if self._live:
            self._pairs = await compare_with_live(source, self.revision)
        else:
            self._pairs = await compare_revisions(source, old, new)
        await self._draw()

    async def _draw(self, keep_place: bool = False) -> None:
        def differences() -> tuple[Counter[str], list[FileDiff], bool]:
            judged = [(pair.verdict, pair) for pair in self._pairs]
            shown = [pair for verdict, pair in judged if verdict != "unchanged"]
            shown.sort(key=lambda pair: pair.title != self._first)
            counts = Counter(verdict for verdict, pair in judged if pair.title != SETTINGS)
            diffs = [pair.diff(reveal=self._revealed) for pair in shown]
            return counts, diffs, any(pair.has_secrets for pair in shown)

        counts, diffs, self._has_secrets = await asyncio.to_thread(differences)
        words = {"removed": "missing"} if self._live else {}
        parts = [f"{count} {words.get(verdict, verdict)}" for verdict, count in counts.items()]
        if not diffs:
            parts.insert(0, "No differences")
        if self._has_secrets:
            parts.append(f"Secret values are {'REVEALED' if self._revealed else 'hidden'}")
        card = Card(self._heading, [" · ".join(parts)], "warning" if counts["unknown"] else "")
        self.banner.show([card])
        self.view.show(diffs, keep_place=keep_place)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "reveal" or self._has_secrets

    def action_reveal(self) -> None:
        self._revealed = not self._revealed
        self.run_worker(self._draw(keep_place=True), exclusive=True)

    def action_choose(self) -> None:
        others = [other for other in self.family.revisions if other.name != self.revision.name]
        labels = [f"Revision {r.number}  {revision_standing(r).word}  {r.bundle}" for r in others]

        def chosen(index: int | None) -> None:
            if index is not None:
                self._live, self._other = not index, others[index - 1] if index else None
                self._compare()

        title = f"Compare revision {self.revision.number} with"
        self.app.push_screen(Choice(title, ["The live objects", *labels]), chosen)


async def open_comparison(host: Host, line: Line) -> None:
    await host.show(CompareScreen(host, line.family, line.shown or line.family.revisions[0]))
