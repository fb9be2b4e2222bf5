"""The diff of two revisions, or of a revision and the live objects."""

import asyncio
from collections import Counter
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType

from kubyl_tui.domain.manifests import Pair
from kubyl_tui.features.revisions.comparison import SETTINGS, compare_revisions, compare_with_live
from kubyl_tui.features.revisions.revision import Family, Revision
from kubyl_tui.features.revisions.standing import revision_standing
from kubyl_tui.features.revisions.subject import RevisionRow
from kubyl_tui.shell.diff_screen import PairsScreen
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.text import REVEAL
from widgets.details import Blocks, Card
from widgets.picker import ChoiceDialog


class CompareScreen(PairsScreen[None]):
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
        super().__init__(Blocks())
        self.host, self.family, self.revision, self._first = host, family, revision, first
        self._live, self._other = live, family.before(revision)
        self._pairs: list[Pair] = []
        self._heading = ""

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
        self._heading = f"{self.family.name}: {sides}"
        self.revealed = self.has_secrets = False
        self.banner.show([Card(self._heading, ["Reading…"], "busy")])
        self.view.show([])
        if self._live:
            self._pairs = await compare_with_live(source, self.revision)
        else:
            self._pairs = await compare_revisions(source, old, new)
        await self.draw()

    async def draw(self, keep_place: bool = False) -> None:
        judged = await asyncio.to_thread(lambda: [(pair.verdict, pair) for pair in self._pairs])
        shown = [pair for verdict, pair in judged if verdict != "unchanged"]
        diffs = await self.diffs_of(sorted(shown, key=lambda pair: pair.title != self._first))
        counts = Counter(verdict for verdict, pair in judged if pair.title != SETTINGS)
        words = {"removed": "missing"} if self._live else {}
        parts = [f"{count} {words.get(verdict, verdict)}" for verdict, count in counts.items()]
        if not diffs:
            parts.insert(0, "No differences")
        if self.has_secrets:
            parts.append(f"Secret values are {'REVEALED' if self.revealed else 'hidden'}")
        card = Card(self._heading, [" · ".join(parts)], "warning" if counts["unknown"] else "")
        self.banner.show([card])
        self.view.show(diffs, keep_place=keep_place)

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
