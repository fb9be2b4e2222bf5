"""A subject's rows made ready to show, and kept in step with the cache."""

import asyncio
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, NamedTuple

from rich.cells import cell_len

from kubyl_kube.cache import Cache
from kubyl_tui.domain.log import report_bug
from kubyl_tui.domain.lookups import frozen
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import Column, Row, Subject, age
from widgets.filter_bar import matching

GLYPH_WIDTH = 2
AGE_WIDTH = 4
"""An age grows while the sheet stays, up to `119m`."""
INLINE_OBJECTS = 600
"""Rows of more objects than this take longer than a frame to make."""
BUSY_SHARE = 0.04
LONGEST_BATCH_SECONDS = 0.5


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


class _MeasuredRow(NamedTuple):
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
    _measured: Mapping[Hashable, _MeasuredRow] = field(default_factory=dict)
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
            old = known.get(key)
            lines.append(
                old if old and (old.row is row or old.row == row) else _measure(row, columns, now)
            )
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


def _measure(row: Row, columns: Sequence[Column[Row]], now: datetime) -> _MeasuredRow:
    texts, widths = [], []
    for column in columns:
        value = column.value(row)
        texts.append(text := age(value, now) if isinstance(value, datetime) else value or "")
        least = AGE_WIDTH if isinstance(value, datetime) else 0
        widths.append(max(least, cell_len(text)) + (GLYPH_WIDTH if column.tone else 0))
    return _MeasuredRow(row, " ".join(texts).lower(), tuple(widths))


def _rank(column: Column[Row], row: Row) -> Any:
    if column.order:
        return column.order(row)
    value = column.value(row)
    # The youngest first, as an age reads.
    return not value, -value.timestamp() if isinstance(value, datetime) else (value or "").lower()


class SheetFollower(Generic[Row]):
    def __init__(self, host: Host, pane: Pane[Row], on_sheet: Callable[[], None]) -> None:
        self._host, self._pane, self._on_sheet = host, pane, on_sheet
        self.sheet: Sheet[Row] = Sheet()
        self.sort: Sort | None = None
        self.bug = ""
        """Why there is no sheet, if making it failed."""
        self.making: asyncio.Task[None] | None = None
        self.loading = True
        """The last sheet was made before all its lookups had finished."""
        self._feeds_at: object = None
        self._read_at: tuple[object, object] = None, None
        self._cache = host.cache

    def catch_up(self) -> None:
        host, subject, cache = self._host, self._pane.subject, self._host.cache
        lookups = [host.follow(kind) for kind in subject.lookups]
        queries = [*subject.queries, *subject.extras, *(q for at in lookups for q in at.queries)]
        host.watch(queries)
        if (feeds := (cache, cache.changes(queries))) != self._feeds_at:
            self._feeds_at = feeds
            for lookup in lookups:
                lookup.nudge()
        if cache is not self._cache:
            self.stop()
            self._cache, self.sheet = cache, Sheet()
        period = subject.ages_in_seconds and host.now().timestamp() // subject.ages_in_seconds
        in_cells = [lookup.version for lookup in lookups if lookup.read_by_cells], period
        state = (feeds, [lookup.version for lookup in lookups]), in_cells
        if state == self._read_at or self.making:
            return
        for lookup in lookups:
            lookup.on_screen()
        # A cell may read from a lookup, so an equal row proves nothing once one has changed.
        earlier = self.sheet if state[1] == self._read_at[1] else None
        self._read_at = state
        size = sum(len(cache[query].objects) for query in queries) + len(self.sheet.rows)
        if size > INLINE_OBJECTS:
            self.making = asyncio.create_task(self._make_aside(frozen(cache), earlier))
        else:
            self._take(self._make(cache, earlier))

    @property
    def is_settled(self) -> bool:
        """After `catch_up`: every list has been answered or refused, and the sheet shows that."""
        subject = self._pane.subject
        feeds = (self._cache[query] for query in (*subject.queries, *subject.extras))
        return all(feed.settled.is_set() for feed in feeds) and not (self.loading or self.making)

    def stop(self) -> None:
        if self.making:
            self.making.cancel()
        self.making = None

    def _make(self, cache: Cache, earlier: Sheet[Row] | None) -> Sheet[Row] | Exception:
        try:
            sheet = Sheet.of(self._pane.subject, cache, self._pane.family, earlier)
            sheet.sort([], self.sort)  # Has the ranks made here too.
        except Exception as error:
            return error
        return sheet

    async def _make_aside(self, still: Cache, earlier: Sheet[Row] | None) -> None:
        def make() -> tuple[Sheet[Row] | Exception, float]:
            started = time.thread_time()
            return self._make(still, earlier), time.thread_time() - started

        made, took = await asyncio.to_thread(make)
        self._take(made)
        # A pass goes through every row, so on a busy cluster the next takes many events at once.
        await asyncio.sleep(min(took / BUSY_SHARE, LONGEST_BATCH_SECONDS))
        self.making = None
        self._host.on_change()

    def _take(self, made: Sheet[Row] | Exception) -> None:
        if isinstance(made, Exception):
            self.sheet, self.bug = Sheet(), report_bug(made)
        else:
            self.sheet, self.bug = made, ""
        self._on_sheet()
        self.loading = any(kind.of(self._cache).loading for kind in self._pane.subject.lookups)
