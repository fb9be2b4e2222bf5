"""Which rows a pane shows, and in what order."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kubyl_tui.subjects import Column, Row
from widgets.filter_bar import matcher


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


def order(column: Column[Row], row: Row) -> Any:
    if column.order:
        return column.order(row)
    value = column.value(row)
    # The youngest first, as an age reads.
    return not value, -value.timestamp() if isinstance(value, datetime) else (value or "").lower()


def arrange(
    rows: Sequence[Row],
    texts: Sequence[Sequence[str]],
    columns: Sequence[Column[Row]],
    query: str,
    sort: Sort | None,
    family: Callable[[Row], Hashable] | None = None,
) -> list[Row]:
    """A family's first row stays as long as any of its rows matches."""
    passes = matcher(query)
    families: dict[Hashable, list[int]] = {}
    for index, row in enumerate(rows):
        families.setdefault(family(row) if family else index, []).append(index)
    groups = list(families.values())
    if sort:
        column = columns[sort.column]
        groups.sort(key=lambda group: order(column, rows[group[0]]), reverse=sort.descending)
    shown: list[Row] = []
    for head, *rest in groups:
        kept = [rows[index] for index in rest if passes(" ".join(texts[index]))]
        if kept or passes(" ".join(texts[head])):
            shown += [rows[head], *kept]
    return shown
