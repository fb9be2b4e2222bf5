"""Read-only text of any length, with light YAML colouring."""

import re
from typing import ClassVar, Literal

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType

from widgets.line_view import LineView
from widgets.plain import plain

SIDEWAYS_STEP = 8
_YAML = re.compile(
    r"""\s*(?:(?P<comment>\#.*|---$)|(?:-\s+)*
    (?:(?P<key>[^\s:'"]+(?::[^\s:]+)*|'[^']*'|"[^"]*"):(?:\s+|$))?
    (?P<literal>(?:true|false|null|-?[0-9.]+|\[\]|\{\}|[|>][-+]?)$)?)""",
    re.VERBOSE,
)


class TextView(LineView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "sideways(1)", "Scroll right", show=False, id="view.right"),
        Binding("left", "sideways(-1)", "Scroll left", show=False, id="view.left"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        "text-view--key",
        "text-view--literal",
        "text-view--comment",
    }
    DEFAULT_CSS = """
    TextView {
        & > .text-view--key { color: $text-primary; }
        & > .text-view--literal { color: $text-accent; }
        & > .text-view--comment { color: $foreground 55%; text-style: italic; }
    }
    """

    def __init__(self, text: str = "", *, language: Literal["", "yaml"] = "") -> None:
        super().__init__()
        self.language = language
        self.shift = 0
        """Characters scrolled off to the left."""
        self._take(text)

    def _take(self, text: str) -> None:
        self.text = plain(text, multiline=True)
        self.lines = self.text.removesuffix("\n").split("\n") if text else []

    def on_mount(self) -> None:
        self.rows_changed(len(self.lines))

    def show(self, text: str) -> None:
        """Keeps the scroll position and the search, so a live text can be shown again."""
        self._take(text)
        self.rows_changed(len(self.lines))

    def summary(self) -> str:
        last = min(self.top_row + self.page_rows, len(self.lines))
        place = f"lines {self.top_row + 1:,}-{last:,} of {len(self.lines):,}" if last else "empty"
        return f"{place} · column {self.shift + 1}" if self.shift else place

    def matching_rows(self, pattern: re.Pattern[str]) -> list[int]:
        return [row for row, line in enumerate(self.lines) if pattern.search(line)]

    def draw_row(self, row: int) -> Text:
        line, width = self.lines[row], self.columns - 1
        text = Text(line[self.shift : self.shift + width + 1])
        if self.language and (parts := _YAML.match(line)):
            for part in ("key", "literal", "comment"):
                start, end = (max(0, edge - self.shift) for edge in parts.span(part))
                text.stylize(self.colour_of(f"text-view--{part}"), start, end)
        self.mark_matches(text, row, line, self.shift)
        text.truncate(width, overflow="ellipsis")
        return Text.assemble(" ", text)

    def jump_to(self, row: int) -> None:
        if self.pattern and (match := self.pattern.search(self.lines[row])):
            fits = cell_len(self.lines[row][: match.end()]) < self.columns - 1
            self.shift = 0 if fits else max(0, match.start() - self.columns // 4)
        super().jump_to(row)

    def action_sideways(self, steps: int) -> None:
        longest = max(map(len, self.lines), default=0)
        self.shift = max(0, min(self.shift + steps * SIDEWAYS_STEP, longest - SIDEWAYS_STEP))
        self.refresh()
