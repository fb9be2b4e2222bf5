"""What the diffs of Helm releases and of revisions share: a banner, and hidden Secret values."""

import asyncio
from collections.abc import Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.screen import Screen

from kubyl_tui.domain.manifests import Pair
from kubyl_tui.shell.header import Header
from widgets.details import Blocks, Details
from widgets.diff_model import FileDiff
from widgets.diff_view import DiffView
from widgets.key_line import KeyLine

SIDE_BY_SIDE_COLUMNS = 140
Result = TypeVar("Result")


class PairsScreen(Screen[Result]):
    def __init__(self, banner: Blocks | Details) -> None:
        super().__init__()
        self.banner = banner
        self.view = DiffView(side_by_side=self.app.size.width >= SIDE_BY_SIDE_COLUMNS)
        self.revealed = self.has_secrets = False

    def compose(self) -> ComposeResult:
        yield from (Header(), self.banner, self.view, KeyLine())

    async def draw(self, keep_place: bool = False) -> None:
        raise NotImplementedError

    async def diffs_of(self, pairs: Sequence[Pair]) -> list[FileDiff]:
        reveal = self.revealed
        diffs, self.has_secrets = await asyncio.to_thread(
            lambda: ([p.diff(reveal=reveal) for p in pairs], any(p.has_secrets for p in pairs))
        )
        self.refresh_bindings()
        return diffs

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "reveal" or self.has_secrets

    def action_reveal(self) -> None:
        self.revealed = not self.revealed
        self.run_worker(self.draw(keep_place=True), exclusive=True)
