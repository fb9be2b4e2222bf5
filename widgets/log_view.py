"""Lines that keep arriving. The view stays with the newest until the user scrolls away."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import ClassVar

from rich.cells import chop_cells
from rich.text import Text
from textual.binding import Binding, BindingType

from widgets.text_view import TextView

_ERROR = re.compile(r'^[EF]\d{4} |\b(?:ERROR|FATAL|panic:)|level"?[:=] ?"?(?:error|fatal)')


class LogView(TextView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("W", "wrap", "Wrap", id="view.wrap", tooltip="Fold long lines, or cut them")
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"log-view--error"}
    DEFAULT_CSS = "LogView > .log-view--error { color: $text-error; }"

    def __init__(self) -> None:
        super().__init__()
        self.limit = ""
        """Said in the status line when older lines are missing."""
        self.wrapped = False
        self._whole: list[str] = []
        self._dropped = 0
        self._starts = [0]
        """The first row of each line, and then the number of rows."""
        self._at_end = True

    def show_lines(self, lines: list[str], dropped: int, *, from_end: bool = False) -> None:
        """`lines` must be plain. `dropped` counts all that have left the top, ever."""
        line = bisect_right(self._starts, self.top_row) - 1
        within = self.top_row - self._starts[line] if self.wrapped else 0
        line -= dropped - self._dropped
        at_end = self._at_end or from_end
        self._whole, self._dropped = lines, dropped
        if self.wrapped:
            folded = [_fold(each, max(8, self.columns - 1)) for each in lines]
            self.lines = [row for rows in folded for row in rows]
            self._starts = [0, *accumulate(map(len, folded))]
        else:
            self.lines, self._starts = lines, list(range(len(lines) + 1))
        self.rows_changed(len(self.lines))
        kept = self._starts[min(line, len(lines))] + within if line >= 0 else 0
        self.show_from(self.row_count if at_end else kept)
        self._at_end = at_end

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._at_end = new_value >= self.max_scroll_y

    def jump_to(self, row: int) -> None:
        super().jump_to(row)
        self._at_end = False

    def on_resize(self) -> None:
        self.show_lines(self._whole, self._dropped)

    def action_bottom(self) -> None:
        super().action_bottom()
        self._at_end = True

    def action_wrap(self) -> None:
        self.wrapped, self.shift = not self.wrapped, 0
        self.show_lines(self._whole, self._dropped)

    def summary(self) -> str:
        return " · ".join(filter(None, (super().summary(), self.limit)))

    def draw_row(self, row: int) -> Text:
        text = super().draw_row(row)
        if _ERROR.search(self._whole[bisect_right(self._starts, row) - 1]):
            text.stylize_before(self.colour_of("log-view--error"))
        return text


def _fold(line: str, width: int) -> list[str]:
    if line.isascii():
        return [line[start : start + width] for start in range(0, len(line) or 1, width)]
    return chop_cells(line, width)
