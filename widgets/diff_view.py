"""One or several diffs, unified or side by side. Only the rows on screen are drawn."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType

from widgets.diff_model import FileDiff, changed_words, headings_above
from widgets.diff_rows import Cell, Layout, Row, lay_out
from widgets.line_view import LineView
from widgets.words import counted

OPEN_LINES = 15
"""How many lines a fold gives up at each end when it is opened."""
NARROWEST_CELL = 8
_changed_words = lru_cache(maxsize=256)(changed_words)


class DiffView(LineView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right_square_bracket", "change(1)", "Next change", id="diff.next_change"),
        Binding(
            "left_square_bracket",
            "change(-1)",
            "Previous change",
            show=False,
            id="diff.previous_change",
        ),
        Binding("right_curly_bracket", "file(1)", "Next file", show=False, id="diff.next_file"),
        Binding(
            "left_curly_bracket", "file(-1)", "Previous file", show=False, id="diff.previous_file"
        ),
        Binding("s", "split", "Split", id="diff.split", tooltip="Unified or side by side"),
        Binding("o", "open_folds", "More context", show=False, id="diff.more_context"),
        Binding("z", "fold", "Unfold", id="diff.fold", tooltip="Show or fold all unchanged lines"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"diff-view--{part}"
        for part in ("title", "note", "fold", "added", "removed", "added-word", "removed-word")
    }
    DEFAULT_CSS = """
    DiffView {
        & > .diff-view--title { background: $primary 30%; color: $text; text-style: bold; }
        & > .diff-view--note { color: $text-warning; }
        & > .diff-view--fold { background: $primary 8%; color: $text-primary; }
        & > .diff-view--added { background: $success 14%; color: $text-success; }
        & > .diff-view--removed { background: $error 14%; color: $text-error; }
        & > .diff-view--added-word { background: $success 40%; color: $text; text-style: bold; }
        & > .diff-view--removed-word { background: $error 45%; color: $text; text-style: bold; }
        &:nocolor > .diff-view--added-word, &:nocolor > .diff-view--removed-word {
            text-style: bold underline;
        }
    }
    """

    def __init__(self, files: Sequence[FileDiff] = (), *, side_by_side: bool = False) -> None:
        super().__init__()
        self.side_by_side = side_by_side
        self.folded = True
        self.rows: list[Row] = []
        self._change_rows: list[int] = []
        self._laid_out_for = 0
        self._take(files)

    def _take(self, files: Sequence[FileDiff]) -> None:
        self.files = files
        self._opened: set[tuple[int, int]] = set()
        self._headings: dict[tuple[int, int], str] = {}
        self._counts = [(file.added, file.removed) for file in files]
        longest = max((max(len(file.old), len(file.new)) for file in files), default=0)
        self._digits = max(2, len(str(longest)))

    def show(self, files: Sequence[FileDiff], *, keep_place: bool = False) -> None:
        """Make each file with `diff_model.diff_texts`, in a thread if it may be large."""
        self._take(files)
        if not keep_place:
            self.rows = []
        self._lay_out()

    def on_resize(self) -> None:
        if self.columns != self._laid_out_for:
            self._lay_out()

    @property
    def _cell_width(self) -> int:
        if self.side_by_side:
            return max(NARROWEST_CELL, (self.columns - 1) // 2 - self._digits - 4)
        return max(NARROWEST_CELL, self.columns - 2 * self._digits - 5)

    def _lay_out(self) -> None:
        self._laid_out_for = self.columns
        if not self.columns:
            return
        place = self.rows[min(self.top_row, len(self.rows) - 1)][1:3] if self.rows else (0, -1)
        layout = Layout(self._cell_width, self.side_by_side, self.folded, self._opened)
        self.rows = lay_out(self.files, layout)
        self._change_rows = [at for at, row in enumerate(self.rows) if row.starts_change]
        self.rows_changed(len(self.rows))
        self.show_from(bisect_left(self.rows, place, key=lambda row: row[1:3]))

    def summary(self) -> str:
        if not self.rows:
            return ""
        total = len(self._change_rows)
        parts = [counted(total, "change")] if total else []
        if self.marked in self._change_rows:
            parts = [f"change {self._change_rows.index(self.marked) + 1:,} of {total:,}"]
        if total:
            added, removed = map(sum, zip(*self._counts, strict=True))
            parts.append(f"+{added:,} -{removed:,}")
        at = self.marked if self.marked is not None else self.top_row
        file = self.files[self.rows[min(at, len(self.rows) - 1)].file]
        return " · ".join([*parts, file.title])

    def prepare_search(self, pattern: re.Pattern[str]) -> None:
        for number, file in enumerate(self.files):
            self._opened |= {
                (number, at) for at, line in enumerate(file.new) if pattern.search(line)
            }
        self._lay_out()

    def matching_rows(self, pattern: re.Pattern[str]) -> list[int]:
        def holds_match(row: Row) -> bool:
            file = self.files[row.file]
            if row.kind == "title":
                return bool(pattern.search(file.title))
            for cell in filter(None, row.cells):
                match = pattern.search(cell.line(file), cell.start, cell.end + len(pattern.pattern))
                if match and match.start() < cell.end:
                    return True
            return False

        return [at for at, row in enumerate(self.rows) if holds_match(row)]

    def draw_row(self, row: int) -> Text:
        laid = self.rows[row]
        file = self.files[laid.file]
        match laid.kind:
            case "title":
                return self._draw_title(row, file, *self._counts[laid.file])
            case "note":
                part = file.note[laid.hidden.start : laid.hidden.stop]
                return Text(f" {part}", self.style_of("diff-view--note"))
            case "fold":
                return self._draw_fold(laid, file)
        cells = [self._draw_cell(row, file, cell, side) for side, cell in enumerate(laid.cells)]
        return Text("│", self.colour_of("line-view--muted")).join(cells) if cells else Text()

    def _draw_title(self, row: int, file: FileDiff, added: int, removed: int) -> Text:
        counts = f"+{added:,} -{removed:,}" if file.changes else "" if file.note else "unchanged"
        title = Text(file.title)
        self.mark_matches(title, row, file.title, 0)
        title.truncate(max(1, self.columns - len(counts) - 3), overflow="ellipsis", pad=True)
        return Text.assemble(" ", title, " ", counts, style=self.style_of("diff-view--title"))

    def _draw_fold(self, row: Row, file: FileDiff) -> Text:
        label, below = f" ⋯ {len(row.hidden):,} unchanged lines  ", row.hidden.stop
        if (row.file, below) not in self._headings:
            headings = headings_above(file.new, below) if below < len(file.new) else []
            self._headings[row.file, below] = " › ".join(headings)
        path, room = self._headings[row.file, below], max(2, self.columns - len(label) - 1)
        if len(path) > room:
            path = "…" + path[1 - room :]
        muted = self.colour_of("line-view--muted")
        return Text.assemble(label, (path, muted), style=self.style_of("diff-view--fold"))

    def _draw_cell(self, row: int, file: FileDiff, cell: Cell | None, side: int) -> Text:
        width = self._cell_width
        if cell is None:
            return Text(" " * (width + self._digits + 4))
        line, kind = cell.line(file), {"+": "added", "-": "removed"}.get(cell.sign)
        text = Text(line[cell.start : cell.end])
        if kind and cell.old is not None and cell.new is not None:
            words = _changed_words(file.old[cell.old], file.new[cell.new])[cell.sign == "+"]
            style = self.style_of(f"diff-view--{kind}-word")
            for start, end in words:
                if end > cell.start:
                    text.stylize(style, max(0, start - cell.start), end - cell.start)
        self.mark_matches(text, row, line, cell.start)
        text.truncate(width, overflow="crop", pad=True)
        positions = [None if cell.sign == "+" else cell.old, None if cell.sign == "-" else cell.new]
        numbers = "".join(
            f"{'' if at is None else '↪' if cell.continues else at + 1:>{self._digits}} "
            for at in (positions[side : side + 1] if self.side_by_side else positions)
        )
        pointer = "▶" if row == self.marked and not side else " "
        tint = self.style_of(f"diff-view--{kind}") if kind else Style()
        ink = Style(color=self.rich_style.color, bgcolor=tint.bgcolor)
        muted = self.colour_of("line-view--muted")
        return Text.assemble(pointer, (numbers, muted), (cell.sign, tint), " ", text, style=ink)

    def action_change(self, step: int) -> None:
        self.step_through(self._change_rows, step)

    def action_file(self, step: int) -> None:
        self.step_through([at for at, row in enumerate(self.rows) if row.kind == "title"], step)

    def action_split(self) -> None:
        self.side_by_side = not self.side_by_side
        self._lay_out()

    def action_fold(self) -> None:
        self.folded = not self.folded
        self._opened.clear()
        self._lay_out()

    def action_open_folds(self) -> None:
        self._open(self.rows[self.top_row : self.top_row + self.page_rows])

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y < self.page_rows:
            self._open(self.rows[self.top_row + offset.y :][:1])

    def _open(self, rows: Sequence[Row]) -> None:
        folds = [row for row in rows if row.kind == "fold"]
        for fold in folds:
            edges = (*fold.hidden[:OPEN_LINES], *fold.hidden[-OPEN_LINES:])
            self._opened |= {(fold.file, line) for line in edges}
        if folds:
            self._lay_out()
