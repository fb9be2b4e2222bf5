"""Keeps a pane's sheet in step with the cache, off the event loop when it is large."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic

from kubyl_kube.cache import Cache
from kubyl_tui.host import Host
from kubyl_tui.log import report_bug
from kubyl_tui.panes.pane import Pane
from kubyl_tui.panes.sheet import Sheet, Sort
from kubyl_tui.subjects import Row

LONGEST_PAINT_SECONDS = 0.1
INLINE_OBJECTS = 600
"""Rows of more objects than this take longer than a frame to make."""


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
        self._earlier: Sheet[Row] | None = None
        self._cache = host.cache
        self._sat_out = 0.0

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
        state = feeds, ([lookup.version for lookup in lookups], period)
        if state == self._read_at or self.making:
            return
        # A cell may read from a lookup, so an equal row proves nothing once one has changed.
        self._earlier = self.sheet if state[1] == self._read_at[1] else None
        self._read_at = state
        size = sum(len(cache[query].objects) for query in queries) + len(self.sheet.rows)
        if size > INLINE_OBJECTS:
            self.making = asyncio.create_task(self._make_aside(cache.frozen(self._give_way)))
        else:
            self._take(self._make(cache))

    def stop(self) -> None:
        if self.making:
            self.making.cancel()
        self.making = None

    def _give_way(self) -> None:
        """Two threads share one interpreter, so this one sits out the painting of a key."""
        if not self._host.painted.is_set() and self._host.last_input != self._sat_out:
            self._sat_out = self._host.last_input
            self._host.painted.wait(LONGEST_PAINT_SECONDS)

    def _make(self, cache: Cache) -> Sheet[Row] | Exception:
        cache.give_way()
        try:
            sheet = Sheet.of(self._pane.subject, cache, self._pane.family, self._earlier)
            sheet.sort([], self.sort)  # Has the ranks made here too.
        except Exception as error:
            return error
        return sheet

    async def _make_aside(self, frozen: Cache) -> None:
        started = time.perf_counter()
        made = await asyncio.to_thread(self._make, frozen)
        took = time.perf_counter() - started
        if isinstance(made, RuntimeError):  # A lookup changed a collection that was being read.
            made = self._make(self._cache)
        self._take(made)
        await asyncio.sleep(min(2 * took, 1))  # However busy the cluster, it takes no whole core.
        self.making = None
        self._host.on_change()

    def _take(self, made: Sheet[Row] | Exception) -> None:
        if isinstance(made, Exception):
            self.sheet, self.bug = Sheet(), report_bug(made)
        else:
            self.sheet, self.bug = made, ""
        self._earlier = None
        self._on_sheet()
        self.loading = any(kind.of(self._cache).loading for kind in self._pane.subject.lookups)
