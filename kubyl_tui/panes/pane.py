"""A tab is a subject, plus how to describe a row and what can be done with it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic

from textual.widget import Widget

from kubyl_kube.objects import Json
from kubyl_tui.actions import Action
from kubyl_tui.host import Host
from kubyl_tui.subjects import Row, Subject
from widgets.details import Block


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
    """Those that need no row."""
    family: Callable[[Row], Hashable] | None = None
    """For a tree: a family stays together and in order, and is sorted by its first row."""
    search: Callable[[Sequence[Row], str], Sequence[Row]] | None = None
    """The rows that a filter's text picks, best first, in place of matching their cells."""
    picture: Callable[[Host], Picture[Row]] | None = None
    """Makes a widget to stand left of the details."""
    banner: Callable[[Host], Sequence[Block]] = lambda host: ()
    """Shown above the table."""
