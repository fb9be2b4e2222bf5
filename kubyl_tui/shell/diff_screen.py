"""A diff on a full screen. Secret values are hidden until the user reveals them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from kubyl_tui.domain.manifests import Pair
from kubyl_tui.shell.header import Header
from widgets.details import Block, Card, Details
from widgets.diff_model import FileDiff
from widgets.diff_view import DiffView
from widgets.key_line import KeyLine
from widgets.tones import Tone

SIDE_BY_SIDE_COLUMNS = 140
CLOSE = Binding("escape,q", "dismiss", "Close", id="close")


@dataclass(frozen=True)
class Differences:
    title: str
    pairs: Sequence[Pair]
    """The objects that differ."""
    tally: Sequence[str]
    tone: Tone = ""
    secrets: str = "Secret values"
    """What to call that which is hidden."""
    blocks: Sequence[Block] = ()
    """Shown under the tally."""
    more: Sequence[FileDiff] = ()
    """Shown after the pairs."""


class DiffScreen(Screen[bool]):
    """A subclass chooses the keys. The answer is True after `go_on`."""

    DEFAULT_CSS = "DiffScreen > Details { height: auto; max-height: 45%; background: $panel; }"
    AUTO_FOCUS = "DiffView"

    def __init__(
        self, differences: Differences | None = None, *, view: DiffView | None = None
    ) -> None:
        """A `view` that fills itself takes the place of `differences`."""
        super().__init__()
        self.differences = differences
        self.banner = Details(
            [Card(differences.title, ["Comparing…"], "busy")] if differences else ()
        )
        self.banner.display = view is None
        self.view = view or DiffView(side_by_side=self.app.size.width >= SIDE_BY_SIDE_COLUMNS)
        self.revealed = self.has_secrets = False

    def compose(self) -> ComposeResult:
        yield from (Header(), self.banner, self.view, KeyLine())

    def on_mount(self) -> None:
        if self.differences:
            self._redraw(self.differences)

    @work(exclusive=True)
    async def _redraw(self, differences: Differences, keep_place: bool = False) -> None:
        await self.draw(differences, keep_place)

    async def draw(self, differences: Differences, keep_place: bool = False) -> None:
        self.differences, pairs, reveal = differences, differences.pairs, self.revealed
        diffs, self.has_secrets = await asyncio.to_thread(
            lambda: ([p.diff(reveal=reveal) for p in pairs], any(p.has_secrets for p in pairs))
        )
        self.refresh_bindings()
        parts = [*differences.tally] if diffs else ["No differences", *differences.tally]
        if self.has_secrets:
            parts.append(f"{differences.secrets} are {'REVEALED' if reveal else 'hidden'}")
        card = Card(differences.title, [" · ".join(parts)], differences.tone)
        self.banner.show([card, *differences.blocks])
        self.view.show([*diffs, *differences.more], keep_place=keep_place)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "reveal" or self.has_secrets

    def action_go_on(self) -> None:
        self.dismiss(True)

    def action_reveal(self) -> None:
        assert self.differences
        self.revealed = not self.revealed
        self._redraw(self.differences, keep_place=True)
