"""A subject's rows made ready to show: measured once, then filtered and sorted at each key."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, NamedTuple

from rich.cells import cell_len

from kubyl_kube.cache import Cache
from kubyl_tui.subjects import Column, Row, Subject, age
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


class _Line(NamedTuple):
    row: object
    text: str
    widths: tuple[int, ...]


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
    _measured: Mapping[Hashable, _Line] = field(default_factory=dict)
    _ranks: dict[int, list[Any]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        subject: Subject[Row],
        cache: Cache,
        family: Callable[[Row], Hashable] | None = None,
        earlier: "Sheet[Row] | None" = None,
    ) -> "Sheet[Row]":
        """Rows that `earlier` holds unchanged are not measured again."""
        # Half a join would show wrong statuses.
        ready = all(cache[query].settled.is_set() for query in subject.queries)
        rows, now = subject.rows(cache) if ready else (), cache.now()
        columns, keys = subject.all_columns(cache), list(map(subject.key, rows))
        known = earlier._measured if earlier and earlier.columns == columns else {}
        lines = []
        for key, row in zip(keys, rows, strict=True):
            cache.give_way()
            old = known.get(key)
            lines.append(old if old and old.row == row else _measure(row, columns, now))
        shapes = {line.widths for line in lines} or {(0,) * len(columns)}
        widths = [max(each) for each in zip(*shapes, strict=True)]
        first: dict[Hashable, int] = {}
        heads = [first.setdefault(family(row), at) for at, row in enumerate(rows)] if family else ()
        texts = [line.text for line in lines]
        return cls(columns, rows, keys, widths, texts, heads, dict(zip(keys, lines, strict=True)))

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


def _measure(row: Row, columns: Sequence[Column[Row]], now: datetime) -> _Line:
    texts, widths = [], []
    for column in columns:
        value = column.value(row)
        texts.append(text := age(value, now) if isinstance(value, datetime) else value or "")
        least = AGE_WIDTH if isinstance(value, datetime) else 0
        widths.append(max(least, cell_len(text)) + (GLYPH_WIDTH if column.tone else 0))
    return _Line(row, " ".join(texts).lower(), tuple(widths))


def _rank(column: Column[Row], row: Row) -> Any:
    if column.order:
        return column.order(row)
    value = column.value(row)
    # The youngest first, as an age reads.
    return not value, -value.timestamp() if isinstance(value, datetime) else (value or "").lower()
