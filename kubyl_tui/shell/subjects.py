"""What a tab lists. A pane and `get` show the same subject, so they cannot disagree."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from kubyl_kube.cache import Cache
from kubyl_kube.errors import NotInDump, NotServed
from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, parse_time
from kubyl_tui.domain.lookups import Lookup as Lookup
from widgets.plain import plain
from widgets.tones import Tone as Tone

Row = TypeVar("Row")


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    value: Callable[[Row], str | datetime | None]
    """A time is shown as an age."""
    tone: Callable[[Row], Tone] | None = None
    order: Callable[[Row], Any] | None = None
    """The sort key, where the value's own order will not do."""
    optional: bool = False
    """Left out, rightmost first, when the screen is narrow."""

    def text(self, row: Row, now: datetime) -> str:
        value = self.value(row)
        return age(value, now) if isinstance(value, datetime) else value or ""


@dataclass(frozen=True, kw_only=True)
class Subject(Generic[Row]):
    queries: tuple[Query, ...] = ()
    rows: Callable[[Cache], Sequence[Row]]
    """Makes the rows, in order. It must cope with feeds that failed, and change nothing: it may
    be given a frozen copy of the cache and its lookups. `Cache.derive` saves work between calls."""
    key: Callable[[Row], Hashable]
    columns: tuple[Column[Row], ...]
    to_json: Callable[[Row], Json] = lambda row: {}
    """For a subject that a command prints."""
    empty: str
    """Said when everything was read and there are no rows."""
    not_installed: str = ""
    """Said when the cluster serves none of `queries`."""
    empty_if_partial: str = "The dump holds none here, but it may be partial."
    extras: tuple[Query, ...] = ()
    """Feeds that only add detail: rows do not wait for them, and `get` succeeds without them."""
    lookups: tuple[type[Lookup], ...] = ()
    more_columns: Callable[[Cache], Sequence[Column[Row]]] = lambda cache: ()
    """Columns that depend on the data. They follow `columns`."""
    ages_in_seconds: int = 0
    """How often to make the rows again, where they depend on `cache.now()`."""

    def all_columns(self, cache: Cache) -> tuple[Column[Row], ...]:
        return (*self.columns, *self.more_columns(cache))

    def installed(self, cache: Cache) -> bool:
        served = [not isinstance(cache[query].error, NotServed) for query in self.queries]
        return any(served) or not served

    def unsaved(self, cache: Cache) -> NotInDump | None:
        """Set when a dump lacks the kind that rows are made from."""
        error = cache[self.queries[0]].error if self.queries else None
        return error if isinstance(error, NotInDump) else None

    def failures(self, cache: Cache) -> list[str]:
        of_lookups = [failure for each in self.lookups for failure in each.of(cache).failures]
        return list(dict.fromkeys([*failures(cache, self.queries), *of_lookups]))

    def notes(self, cache: Cache) -> list[str]:
        return [note for each in self.lookups for note in each.of(cache).notes]

    async def load(self, cache: Cache) -> None:
        """Reads everything once, as a command does."""
        await cache.load(self.queries + self.extras)
        await asyncio.gather(*(each.of(cache).refresh() for each in self.lookups))

    def nothing_here(self, cache: Cache) -> str:
        """Why there are no rows, when no read has failed."""
        if not self.installed(cache):
            return self.not_installed
        if error := self.unsaved(cache):
            return f"Nothing to show: {error}."
        if all(cache.source.is_complete(q.resource, cache.namespace) for q in self.queries[:1]):
            return self.empty
        return self.empty_if_partial


def failures(cache: Cache, queries: Sequence[Query]) -> list[str]:
    """What could not be read, each distinct cause once."""
    feeds = [cache[query] for query in queries]
    return list(dict.fromkeys(str(feed.error) for feed in feeds if feed.error and not feed.absent))


def narrowing(cache: Cache, queries: Sequence[Query]) -> str:
    """Says so when a feed had to fall back to one namespace."""
    for feed in (cache[query] for query in queries):
        if feed.namespace != feed.query.namespace:
            return (
                f"Showing namespace {feed.namespace} only: listing {feed.query.resource.plural}"
                " across namespaces is forbidden (403)."
            )
    return ""


def age_text(timestamp: object, now: datetime) -> str:
    """The age of a time as an object gives it; empty if it gives none."""
    moment = parse_time(timestamp)
    return age(moment, now) if moment else ""


def age(moment: datetime, now: datetime) -> str:
    seconds = max(0, int((now - moment).total_seconds()))
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length}{unit}"
    return f"{seconds}s"


def table(columns: Sequence[Column[Row]], rows: Sequence[Row]) -> str:
    now = datetime.now(UTC)
    lines = [[plain(column.title).upper() for column in columns]]
    lines += [[plain(column.text(row, now)) or "-" for column in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
