"""The diff of two revisions, or of a revision and the live objects."""

import asyncio
from collections import Counter
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType

from kubyl_tui.features.revisions.comparison import SETTINGS, compare_revisions, compare_with_live
from kubyl_tui.features.revisions.revision import Family, Revision
from kubyl_tui.features.revisions.standing import revision_standing
from kubyl_tui.features.revisions.subject import RevisionRow
from kubyl_tui.shell.diff_screen import CLOSE, Differences, DiffScreen
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.text import REVEAL
from widgets.details import Card
from widgets.picker import ChoiceDialog


class CompareScreen(DiffScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "c",
            "choose",
            "Compare",
            id="revisions.compare_with",
            tooltip="Another revision, or the live objects",
        ),
        REVEAL,
        CLOSE,
    ]
    DEFAULT_CSS = "CompareScreen > Details { scrollbar-gutter: auto; }"

    def __init__(
        self, host: Host, family: Family, revision: Revision, *, live: bool = False, first: str = ""
    ) -> None:
        """`first` is the title of an object to put at the top."""
        super().__init__()
        self.host, self.family, self.revision, self._first = host, family, revision, first
        self._live, self._other = live, family.before(revision)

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
        title = f"{self.family.name}: {sides}"
        self.revealed = self.has_secrets = False
        self.banner.show([Card(title, ["Reading…"], "busy")])
        self.view.show([])
        if self._live:
            pairs = await compare_with_live(source, self.revision)
        else:
            pairs = await compare_revisions(source, old, new)
        judged = await asyncio.to_thread(lambda: [(pair.verdict, pair) for pair in pairs])
        shown = [pair for verdict, pair in judged if verdict != "unchanged"]
        shown.sort(key=lambda pair: pair.title != self._first)
        counts = Counter(verdict for verdict, pair in judged if pair.title != SETTINGS)
        words = {"removed": "missing"} if self._live else {}
        parts = [f"{count} {words.get(verdict, verdict)}" for verdict, count in counts.items()]
        await self.draw(Differences(title, shown, parts, "warning" if counts["unknown"] else ""))

    def action_choose(self) -> None:
        others = [other for other in self.family.revisions if other.name != self.revision.name]
        labels = [f"Revision {r.number}  {revision_standing(r).word}  {r.bundle}" for r in others]

        def chosen(index: int | None) -> None:
            if index is not None:
                self._live, self._other = not index, others[index - 1] if index else None
                self._compare()

        title = f"Compare revision {self.revision.number} with"
        self.app.push_screen(ChoiceDialog(title, ["The live objects", *labels]), chosen)


async def open_comparison(host: Host, line: RevisionRow) -> None:
    await host.show(CompareScreen(host, line.family, line.shown or line.family.revisions[0]))
