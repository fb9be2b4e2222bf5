"""Lays diffs out as screen rows: folded, wrapped, and in one column or two."""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from rich.cells import chop_cells

from widgets.diff_model import FileDiff, Hunk

CONTEXT_LINES = 3
SMALLEST_FOLD = 3
KEPT_INDENT = 8


class Cell(NamedTuple):
    """As much of one line as fits in a row."""

    sign: Literal[" ", "-", "+"]
    old: int | None
    new: int | None
    """For a changed line, the other side's position is that of the line it is compared with."""
    start: int = 0
    end: int = 0
    continues: bool = False

    def line(self, file: FileDiff) -> str:
        return file.old[self.old or 0] if self.sign == "-" else file.new[self.new or 0]


class Row(NamedTuple):
    kind: Literal["title", "note", "gap", "fold", "lines"]
    file: int
    position: int = 0
    """The line of the new text at or after this row, by which a new layout finds its place."""
    cells: tuple[Cell | None, ...] = ()
    hidden: range = range(0)
    """For a fold, its lines of the new text; for a note, its characters."""
    starts_change: bool = False


class Layout(NamedTuple):
    width: int
    """Columns for the text of one cell."""
    side_by_side: bool
    folded: bool
    opened: Container[tuple[int, int]]
    """File and line of the new text, for context that the reader has asked to see."""


def lay_out(files: Sequence[FileDiff], layout: Layout) -> list[Row]:
    rows: list[Row] = []
    for number, file in enumerate(files):
        rows.append(Row("title", number, -1))
        if file.note:
            spans = _wrap(file.note, 0, layout.width * (2 if layout.side_by_side else 1))
            rows += [Row("note", number, -1, hidden=range(*span)) for span in spans]
        section: list[Cell | Hunk] = []
        for piece in _pieces(number, file, layout):
            if isinstance(piece, range):
                rows += _section(number, file, section, layout)
                rows.append(Row("fold", number, piece.start, hidden=piece))
                section = []
            else:
                section.append(piece)
        rows += _section(number, file, section, layout)
        rows.append(Row("gap", number, len(file.new)))
    return rows[:-1]


def _pieces(number: int, file: FileDiff, layout: Layout) -> Iterator[Cell | Hunk | range]:
    """In order: each unchanged line that shows, each change, and each fold."""
    i = j = 0
    for change in (*file.changes, None):
        stop = change.new.start if change else len(file.new)
        foldable = range(j + CONTEXT_LINES * bool(i or j), stop - CONTEXT_LINES * bool(change))
        hidden = [
            layout.folded and line in foldable and (number, line) not in layout.opened
            for line in range(j, stop)
        ]
        for is_hidden, group in groupby(hidden):
            size = len(list(group))
            if is_hidden and size >= SMALLEST_FOLD:
                yield range(j, j + size)
            else:
                yield from (Cell(" ", i + step, j + step) for step in range(size))
            i, j = i + size, j + size
        if change:
            yield change
            i, j = change.old.stop, change.new.stop


def _section(
    number: int, file: FileDiff, pieces: list[Cell | Hunk], layout: Layout
) -> Iterator[Row]:
    margin = _margin(file, pieces)

    def parts(cell: Cell) -> list[Cell]:
        if (cell.old if cell.sign == "-" else cell.new) is None:
            return []
        spans = _wrap(cell.line(file), margin, layout.width)
        return [Cell(*cell[:3], start, end, start > margin) for start, end in spans]

    for piece in pieces:
        if isinstance(piece, Cell):
            # An unfolded file is nearly all such lines, so they skip what changed ones need.
            at = piece.new or 0
            for start, end in _wrap(file.new[at], margin, layout.width):
                part = Cell(" ", piece.old, at, start, end, start > margin)
                yield Row("lines", number, at, (part, part) if layout.side_by_side else (part,))
            continue
        pairs = [
            (parts(Cell("-", old, new)), parts(Cell("+", old, new)))
            for old, new in zip_longest(piece.old, piece.new)
        ]
        rows: list[tuple[Cell | None, ...]]
        if layout.side_by_side:
            rows = [cells for pair in pairs for cells in zip_longest(*pair)]
        else:
            rows = [(cell,) for side in (0, 1) for pair in pairs for cell in pair[side]]
        position = piece.new.start
        for at, cells in enumerate(rows):
            if cells[-1] and cells[-1].sign == "+":
                position = cells[-1].new or 0
            yield Row("lines", number, position, cells, starts_change=not at)


def _margin(file: FileDiff, pieces: list[Cell | Hunk]) -> int:
    """Indentation to leave off: deep in a schema it fills the screen. The fold names the place."""
    lines: list[str] = []
    for piece in pieces:
        if isinstance(piece, Cell):
            lines.append(piece.line(file))
        else:
            lines += (*(file.old[i] for i in piece.old), *(file.new[j] for j in piece.new))
    shared = min((len(line) - len(line.lstrip(" ")) for line in lines if line), default=0)
    return shared if shared > KEPT_INDENT else 0


def _wrap(line: str, start: int, width: int) -> list[tuple[int, int]]:
    """Long lines wrap, so that no change can hide beyond the edge of the screen."""
    if len(line) <= start + width and line.isascii():
        return [(start, max(start, len(line)))]
    spans: list[tuple[int, int]] = []
    while True:
        part = line[start : start + width]
        end = start + len(part if part.isascii() else chop_cells(part, width)[0])
        if end >= len(line):
            return [*spans, (start, end)]
        end = line.rfind(" ", (start + end) // 2, end) + 1 or max(end, start + 1)
        spans.append((start, end))
        start = end
