"""A list with a cursor, whose entries take as many lines as they need. None is ever cut off."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from widgets.table import ROW_KEYS
from widgets.tones import COLOURS


@dataclass(frozen=True)
class Entry:
    lines: Sequence[Content]
    heading: Sequence[Content] = ()
    """Shown above the first of a run of entries that share it, and kept in view."""


class EntryList(Widget, can_focus=True, inherit_bindings=False):
    """Only the entries on screen are laid out, so ten thousand cost no more than a few."""

    BINDINGS: ClassVar[list[BindingType]] = [*ROW_KEYS]
    DEFAULT_CSS = "EntryList { height: 1fr; text-wrap: nowrap; text-overflow: clip; }"

    class Moved(Message):
        """The cursor is on another entry."""

    def __init__(self, titles: Callable[[int], Sequence[Content]] = lambda width: ()) -> None:
        """`titles` gives the lines that stay on top, for a width."""
        super().__init__()
        self.cursor = self._count = self._top = 0
        self._skipped = 0
        """Lines scrolled away of an entry that is taller than the list."""
        self._titles = titles
        self._make: Callable[[int, int], Entry] = lambda index, width: Entry(())
        self._made: dict[tuple[int, int], Entry] = {}

    def show(self, count: int, entry: Callable[[int, int], Entry]) -> None:
        """`entry` gives the one at an index, for a width."""
        self._count, self._make, self._made, self._top = count, entry, {}, 0
        self.move_to(0)

    def move_to(self, index: int) -> None:
        self.cursor, self._skipped = max(0, min(index, self._count - 1)), 0
        self.refresh()
        self.post_message(self.Moved())

    @property
    def _width(self) -> int:
        return max(1, self.size.width - 2)

    @property
    def _room(self) -> int:
        return max(1, self.size.height - len(self._titles(self._width)))

    def _entry(self, index: int) -> Entry:
        if (key := (index, self._width)) not in self._made:
            self._made[key] = self._make(*key)
        return self._made[key]

    def _lines_from(self, top: int) -> Iterator[tuple[int, bool, Content]]:
        """Each with its entry's index, and whether it is of the entry itself or of its heading."""
        for index in range(top, self._count):
            entry = self._entry(index)
            if index == top or entry.heading != self._entry(index - 1).heading:
                yield from ((index, False, line) for line in entry.heading)
            yield from ((index, True, line) for line in entry.lines)

    def _cursor_fits(self, top: int) -> bool:
        beyond = next(islice(self._lines_from(top), self._room + self._skipped, None), None)
        return not beyond or beyond[0] > self.cursor

    def _visible(self) -> list[tuple[int, bool, Content]]:
        self._top = max(min(self._top, self.cursor), self.cursor - self._room)
        while self._top < self.cursor and not self._cursor_fits(self._top):
            self._top += 1
        return list(islice(self._lines_from(self._top), self._skipped, self._skipped + self._room))

    def render(self) -> Content:
        lines = [Content(" ") + line for line in self._titles(self._width)]
        background = "on $primary 25%" if self.has_focus else "on $foreground 10%"
        for index, is_own, line in self._visible():
            if is_own and index == self.cursor:
                marked = Content.styled("▌", COLOURS["busy"]) + line
                padded = marked.pad_right(max(0, self.size.width - marked.cell_length))
                lines.append(padded.stylize_before(background))
            else:
                lines.append(Content(" ") + line)
        return Content("\n").join(lines)

    def action_move(self, step: int) -> None:
        if self._skipped if step < 0 else not self._cursor_fits(self.cursor):
            self._skipped, self._top = self._skipped + step, self.cursor
            self.refresh()
        elif 0 <= self.cursor + step < self._count:
            self.move_to(self.cursor + step)

    def action_page(self, pages: int) -> None:
        shown = {index for index, _, _ in self._visible()}
        self.move_to(self.cursor + pages * max(1, len(shown) - 1))

    def action_edge(self, end: int) -> None:
        self.move_to(end * self._count)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def on_click(self, event: events.Click) -> None:
        at, visible = event.y - len(self._titles(self._width)), self._visible()
        if 0 <= at < len(visible):
            self.move_to(visible[at][0])
            if event.chain == 2:
                self.app.simulate_key("enter")
