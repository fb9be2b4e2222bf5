"""The CRDs line by line. The text is made on first use, off the event loop."""

import asyncio
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType

from kubyl_tui.domain.crd_diff import diff_of, line_of
from kubyl_tui.features.review.report import Review
from widgets.diff_model import FileDiff
from widgets.diff_view import DiffView


class DiffPage(DiffView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "D",
            "descriptions",
            "Descriptions",
            id="review.descriptions",
            tooltip="Hide or show changes to descriptions",
        )
    ]

    def __init__(self, review: Review) -> None:
        super().__init__([FileDiff.unknown("CRDs", "Comparing…")])
        pairs = (pair for operator in review.operators for pair in operator.crds)
        self.pairs = sorted(pairs, key=lambda pair: pair.state == "unchanged")
        self.descriptions = True
        self._made: dict[bool, list[FileDiff]] = {}
        self._wanted: tuple[str, ...] = ()

    def on_mount(self) -> None:
        self._compare()

    def take_focus(self) -> None:
        self.focus()

    def summary(self) -> str:
        if self.descriptions not in self._made:
            return "comparing…"
        return ("" if self.descriptions else "descriptions hidden · ") + super().summary()

    def action_descriptions(self) -> None:
        self.descriptions = not self.descriptions
        self.refresh()
        self._compare()

    @work(exclusive=True)
    async def _compare(self) -> None:
        descriptions = self.descriptions
        if descriptions not in self._made:
            self._made[descriptions] = [
                await asyncio.to_thread(diff_of, pair, descriptions=descriptions)
                for pair in self.pairs
            ] or [FileDiff.unknown("CRDs", "The plan lists none.")]
        self.show(self._made[descriptions])
        self.locate(self._wanted)

    def locate(self, place: tuple[str, ...]) -> None:
        """Goes to a finding's place, as soon as there is text to go to."""
        self._wanted = place
        if place and self.descriptions in self._made:
            self._wanted = ()
            self.call_after_refresh(lambda: self.jump_to(self._row_of(*place)))

    def _row_of(self, crd: str, version: str = "", *path: str) -> int:
        number = [pair.name for pair in self.pairs].index(crd)
        rows = [(at, row) for at, row in enumerate(self.rows) if row.file == number]
        for side in ("new", "old"):
            line = line_of(getattr(self.files[number], side), version, path)
            if line is None:
                continue
            for at, row in rows:
                if any(cell and (getattr(cell, side) or 0) >= line for cell in row.cells):
                    return at
        return rows[0][0] if rows else 0
