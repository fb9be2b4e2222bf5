"""A tab: a subject, its details and actions, and the notices above its table."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic

from textual.widget import Widget

from kubyl_kube.objects import Json
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import Row, Subject, age, failures, narrowing
from widgets.details import Block, Card
from widgets.words import counted

MOST_CAUSES = 4


class Picture(Widget, Generic[Row]):
    def show_row(self, row: Row) -> None:
        """Called again every second, and when the cursor moves."""


@dataclass(frozen=True)
class Pane(Generic[Row]):
    subject: Subject[Row]
    details: Callable[[Host, Row], Sequence[Block]]
    """Asked again every second, so it may show times."""
    documents: Callable[[Row], Sequence[Json]] | None
    """What `y` shows; None where rows stand for no objects."""
    actions: tuple[Action[Row], ...] = ()
    """One that takes the key `y` or `enter` replaces the usual meaning."""
    tab_actions: tuple[Action[None], ...] = ()
    """The actions that need no row."""
    family: Callable[[Row], Hashable] | None = None
    """For a tree: a family stays together and in order, and is sorted by its first row."""
    search: Callable[[Sequence[Row], str], Sequence[Row]] | None = None
    """The rows that a filter's text picks, best first, in place of matching their cells."""
    picture: Callable[[Host], Picture[Row]] | None = None
    """Makes a widget to stand left of the details."""
    banner: Callable[[Host, Sequence[Row]], Sequence[Block]] = lambda host, rows: ()
    """Shown above the table. It is given all rows, whatever the filter."""
    first_step: str = ""
    """What to do next on a cluster that has no rows yet."""


def notices(host: Host, pane: Pane[Row], total: int, shown: int) -> list[Card]:
    cache, subject = host.cache, pane.subject
    feeds = [cache[query] for query in subject.queries]
    busy = [lookup.loading for kind in subject.lookups if (lookup := kind.of(cache)).loading]
    if not all(feed.settled.is_set() for feed in feeds):
        busy = busy or ["Loading…"]
    cards = []
    if failed := subject.failures(cache):
        if stale := [feed.stale_since for feed in feeds if feed.stale_since]:
            title = f"Not live: these rows are {age(min(stale), host.now())} old"
        else:
            title = "This list is incomplete" if total else "This list could not be read"
        cards.append(Card(title, failed[: 1 if stale and total else MOST_CAUSES], "error"))
    if busy:
        cards.append(Card(busy[0], busy[1:], "busy"))
    elif not total and not failed:
        title, *lines = subject.nothing_here(cache).split("\n")
        if cache.namespace and subject.installed(cache):
            lines.append(f"Only namespace {cache.namespace} is shown; :ns all shows every one.")
        if pane.first_step and cache.source.live and subject.installed(cache):
            lines.append(pane.first_step)
        cards.append(Card(title, lines, "muted"))
    if not (busy or failed) and (lacking := failures(cache, subject.extras)):
        cards.append(Card("Some details are unknown", lacking, "warning"))
    if narrowed := narrowing(cache, subject.queries):
        cards.append(Card(narrowed, tone="warning"))
    if notes := subject.notes(cache):
        cards.append(Card(notes[0], notes[1:], "muted"))
    unread = cache.source.skipped
    if skipped := [file for file in unread if not any(file in failure for failure in failed)]:
        title = f"{counted(len(skipped), 'file')} of the dump could not be read"
        cards.append(Card(title, skipped[:MOST_CAUSES], "warning"))
    if total and not shown:
        cards.append(Card(f"None of the {total:,} rows matches the filter.", tone="muted"))
    return cards
