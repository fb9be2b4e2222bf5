"""Lays diffs out as screen rows: folded, wrapped, and in one column or two."""

from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, groupby, pairwise, zip_longest
from typing import Literal, NamedTuple

from rich.cells import chop_cells

from widgets.diff_model import Change, FileDiff

CONTEXT_LINES = 3
SMALLEST_FOLD = 3


class Cell(NamedTuple):
    """As much of one line as fits in a row."""

    sign: Literal[" ", "-", "+"]
    old: int | None
    new: int | None
    """For a changed line, the other side's position is that of the line it is compared with."""
    start: int = 0
    end: int = 0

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
            spans = _wrap(file.note, layout.width * (2 if layout.side_by_side else 1))
            rows += [Row("note", number, -1, hidden=range(*span)) for span in spans]
        i = j = 0
        for change in file.changes:
            rows += _context(number, file, i - j, range(j, change.new.start), layout)
            first, *rest = _change(number, file, change, layout)
            rows += [first._replace(starts_change=True), *rest]
            i, j = change.old.stop, change.new.stop
        rows += _context(number, file, i - j, range(j, len(file.new)), layout)
        rows.append(Row("gap", number, len(file.new)))
    return rows[:-1]


def _context(number: int, file: FileDiff, lag: int, lines: range, layout: Layout) -> Iterator[Row]:
    follows_change = bool(lines.start or lag)
    precedes_change = bool(file.changes) and lines.stop <= file.changes[-1].new.start
    foldable = range(
        lines.start + CONTEXT_LINES * follows_change, lines.stop - CONTEXT_LINES * precedes_change
    )

    def is_hidden(line: int) -> bool:
        return layout.folded and line in foldable and (number, line) not in layout.opened

    for hidden, group in groupby(lines, is_hidden):
        run = list(group)
        if hidden and len(run) >= SMALLEST_FOLD:
            yield Row("fold", number, run[0], hidden=range(run[0], run[-1] + 1))
            continue
        for line in run:
            for start, end in _wrap(file.new[line], layout.width):
                cell = Cell(" ", line + lag, line, start, end)
                yield Row("lines", number, line, (cell, cell) if layout.side_by_side else (cell,))


def _change(number: int, file: FileDiff, change: Change, layout: Layout) -> Iterator[Row]:
    def parts(cell: Cell) -> list[Cell]:
        if (cell.old if cell.sign == "-" else cell.new) is None:
            return []
        return [Cell(*cell[:3], *span) for span in _wrap(cell.line(file), layout.width)]

    pairs = [
        (parts(Cell("-", old, new)), parts(Cell("+", old, new)))
        for old, new in zip_longest(change.old, change.new)
    ]
    rows: list[tuple[Cell | None, ...]]
    if layout.side_by_side:
        rows = [cells for pair in pairs for cells in zip_longest(*pair)]
    else:
        rows = [(cell,) for side in (0, 1) for pair in pairs for cell in pair[side]]
    position = change.new.start
    for cells in rows:
        if cells[-1] and cells[-1].sign == "+":
            position = cells[-1].new or 0
        yield Row("lines", number, position, cells)


def _wrap(line: str, width: int) -> list[tuple[int, int]]:
    """Long lines wrap, so that no change can hide beyond the edge of the screen."""
    if line.isascii():
        return [(start, start + width) for start in range(0, len(line) or 1, width)]
    return list(pairwise([0, *accumulate(map(len, chop_cells(line, width)))]))
