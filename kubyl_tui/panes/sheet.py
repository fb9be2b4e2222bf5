"""A subject's rows made ready to show: measured once, then filtered and sorted at each key."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic

from rich.cells import cell_len

from kubyl_kube.cache import Cache
from kubyl_tui.subjects import Column, Row, Subject
from widgets.filter_bar import matching

GLYPH_WIDTH = 2
AGE_WIDTH = 4
"""An age grows while the sheet stays, up to `119m`."""


@dataclass(frozen=True)
class Sort:
    column: int
    descending: bool = False

    @staticmethod
    def after_choosing(current: "Sort | None", column: int) -> "Sort | None":
        """Choosing one column again and again goes up, down, then back to the natural order."""
        if current is None or current.column != column:
            return Sort(column)
        return None if current.descending else Sort(column, descending=True)


@dataclass(frozen=True)
class Sheet(Generic[Row]):
    columns: Sequence[Column[Row]] = ()
    rows: Sequence[Row] = ()
    keys: Sequence[Hashable] = ()
    widths: Sequence[int] = ()
    texts: Sequence[str] = ()
    """Each row's cells as one string in lower case, for the filter."""
    heads: Sequence[int] = ()
    """For a tree, the index of the first row of each row's family."""
    _ranks: dict[int, list[Any]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, subject: Subject[Row], cache: Cache, family: Callable[[Row], Hashable] | None = None
    ) -> "Sheet[Row]":
        # Half a join would show wrong statuses.
        ready = all(cache[query].settled.is_set() for query in subject.queries)
        rows, now = subject.rows(cache) if ready else (), cache.now()
        columns = subject.all_columns(cache)
        cells = [[column.text(row, now) for row in rows] for column in columns]
        widths = [_width(*both, rows) for both in zip(columns, cells, strict=True)]
        texts = [" ".join(line).lower() for line in zip(*cells, strict=True)]
        first: dict[Hashable, int] = {}
        heads = [first.setdefault(family(row), at) for at, row in enumerate(rows)] if family else ()
        return cls(columns, rows, [subject.key(row) for row in rows], widths, texts, heads)

    def filtered(self, query: str) -> list[int]:
        """A family's first row stays as long as any of its rows matches."""
        found = matching(query, self.texts)
        return sorted({*found, *(self.heads[at] for at in found)}) if self.heads else found

    def ranks(self, column: int) -> list[Any]:
        if column not in self._ranks:
            ranks = [_rank(self.columns[column], row) for row in self.rows]
            self._ranks[column] = [ranks[head] for head in self.heads] or ranks
        return self._ranks[column]

    def sort(self, indexes: list[int], sort: Sort | None) -> None:
        """A family stays together and in order, and goes by its first row."""
        if self.heads:
            indexes.sort(key=self.heads.__getitem__)
        if sort and sort.column < len(self.columns):
            indexes.sort(key=self.ranks(sort.column).__getitem__, reverse=sort.descending)


def _width(column: Column[Row], texts: Sequence[str], rows: Sequence[Row]) -> int:
    sample = next((column.value(row) for row, text in zip(rows, texts, strict=True) if text), None)
    least = AGE_WIDTH if isinstance(sample, datetime) else 0
    return max([least, *map(cell_len, set(texts))]) + (GLYPH_WIDTH if column.tone else 0)


def _rank(column: Column[Row], row: Row) -> Any:
    if column.order:
        return column.order(row)
    value = column.value(row)
    # The youngest first, as an age reads.
    return not value, -value.timestamp() if isinstance(value, datetime) else (value or "").lower()
