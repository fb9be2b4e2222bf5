"""A table that draws only its visible rows, with a cursor that follows a key."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip

from widgets.plain import plain
from widgets.sparing_view import SparingView
from widgets.tones import COLOURS, GLYPHS, Tone

GAP = 2
NARROWEST = 8
COMFORTABLE = 28
_ROLES = {
    "": "",
    "heading": "bold",
    "cursor": "bold on $primary 35%",
    "idle cursor": "bold on $foreground 10%",
}
_GUTTER = {(False, False): " ", (True, False): "▌", (False, True): "●", (True, True): "◉"}
"""By whether a row has the cursor, and a mark."""
Cell = tuple[str, Tone]


@dataclass(frozen=True)
class Heading:
    title: str
    width: int
    """That of its widest cell."""
    optional: bool = False


def fit(headings: Sequence[Heading], room: int) -> list[int]:
    """Column widths within `room`; 0 leaves a column out."""
    widths = [max(heading.width, cell_len(heading.title)) for heading in headings]

    def needed(cap: int) -> int:
        return sum(min(width, cap) + GAP for width in widths if width)

    for index in reversed(range(len(widths))):
        if headings[index].optional and needed(COMFORTABLE) > room:
            widths[index] = 0
    # The last column is the usual place for long prose, so it gives way first.
    last = max((index for index, width in enumerate(widths) if width), default=None)
    if last is not None and (excess := needed(room) - room) > 0:
        widths[last] = max(min(widths[last], room) - excess, min(widths[last], COMFORTABLE))
    cap = next((cap for cap in range(room, NARROWEST, -1) if needed(cap) <= room), NARROWEST)
    return [min(width, cap) for width in widths]


ROW_KEYS = [
    Binding("down,j", "move(1)", "Down", show=False, id="table.down"),
    Binding("up,k", "move(-1)", "Up", show=False, id="table.up"),
    Binding("pagedown,ctrl+f", "page(1)", "Page down", show=False, id="table.page_down"),
    Binding("pageup,ctrl+b", "page(-1)", "Page up", show=False, id="table.page_up"),
    Binding("home,g", "edge(0)", "First row", show=False, id="table.first"),
    Binding("end,G", "edge(1)", "Last row", show=False, id="table.last"),
]


class Table(SparingView, can_focus=True, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [*ROW_KEYS]
    DEFAULT_CSS = "Table { overflow-x: hidden; scrollbar-size-vertical: 1; }"

    class Moved(Message):
        """The cursor is on another row."""

    @dataclass
    class HeadingClicked(Message):
        column: int

    def __init__(self, *, id: str | None = None, on_move: Callable[[], None] | None = None) -> None:
        """`on_move` takes the place of `Moved`, so that its effect is in the same frame."""
        super().__init__(id=id)
        self._on_move = on_move or (lambda: self.post_message(self.Moved()))
        self.cursor = 0
        self.marked: Collection[Hashable] = ()
        """The keys of the rows that show a mark."""
        self._keys: Sequence[Hashable] = ()
        self._headings: Sequence[Heading] = ()
        self._cells: Callable[[int], Sequence[Cell]] = lambda index: ()
        self._asked: dict[int, tuple[Cell, ...]] = {}
        self._fitted: tuple[int, tuple[int, ...]] | None = None
        self._styles: dict[tuple[str, Tone], Style] = {}

    def show(
        self,
        headings: Sequence[Heading],
        keys: Sequence[Hashable],
        cells: Callable[[int], Sequence[Cell]],
    ) -> None:
        """`cells` gives the row at an index, and is asked only for rows on screen."""
        followed = self._keys[self.cursor] if self._keys else None
        index = keys.index(followed) if followed in keys else self.cursor
        if headings != self._headings:
            self._fitted = None
        self._headings, self._keys, self._cells = headings, keys, cells
        self._asked.clear()
        self.set_line_count(len(keys) + 1)
        self.move_to(index, reveal=index != self.cursor)

    def move_to(self, index: int, *, reveal: bool = True) -> None:
        self.cursor = max(0, min(index, len(self._keys) - 1))
        before = self.scroll_offset.y
        top = min(max(before, self.cursor - self._page + 1), self.cursor)
        if reveal and top != before:
            self.scroll_to(y=top, animate=False, immediate=True, force=True)
        if self.scroll_offset.y == before:  # Scrolling repaints every line anyway.
            super().redraw()
        self._on_move()

    def redraw(self) -> None:
        """Asks for the cells again, which a move of the cursor does not."""
        self._asked.clear()
        super().redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles.clear()

    @property
    def _page(self) -> int:
        return max(1, self.size.height - 1)

    @property
    def _widths(self) -> tuple[int, ...]:
        room = self.line_width
        if self._fitted is None or self._fitted[0] != room:
            self._fitted = room, tuple(fit(self._headings, room))
        return self._fitted[1]

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.move_to(self.cursor + pages * self._page)

    def action_edge(self, end: int) -> None:
        self.move_to(end * len(self._keys))

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) is None:
            return
        if spot.y:
            self.move_to(self.scroll_offset.y + spot.y - 1)
            if event.chain == 2:
                self.app.simulate_key("enter")
            return
        edge = 0
        for column, width in enumerate(self._widths):
            edge += width and width + GAP
            if spot.x < edge:
                self.post_message(self.HeadingClicked(column))
                return

    def line_key(self, y: int) -> Hashable:
        index, widths = self.scroll_offset.y + y - 1, self._widths
        if y == 0:
            return "heading", False, tuple((each.title, "") for each in self._headings), widths
        if index >= len(self._keys):
            return "", False, (), ()
        cursor = "cursor" if self.has_focus else "idle cursor"
        role, marked = cursor if index == self.cursor else "", self._keys[index] in self.marked
        if index not in self._asked:
            self._asked[index] = tuple(self._cells(index))
        return role, marked, self._asked[index], widths

    def draw_line(self, y: int, key: Any, width: int) -> Strip:
        role, marked, cells, widths = key
        segments = [Segment(_GUTTER["cursor" in role, marked], self._style(role, "busy"))]
        for (text, tone), room in zip(cells, widths, strict=True):
            if room:
                shown = _clipped(GLYPHS[tone] + plain(text) if text else "", room)
                segments.append(Segment(shown + " " * GAP, self._style(role, tone)))
        return Strip(segments).adjust_cell_length(width, self._style(role, ""))

    def _style(self, role: str, tone: Tone) -> Style:
        """Not from component classes, which are all worked out again whenever the focus moves."""
        if (role, tone) not in self._styles:
            colour = COLOURS[tone] if tone or role != "heading" else "$foreground 70%"
            own = self.app.stylesheet.parse_style(f"{colour} {_ROLES[role]}")
            self._styles[role, tone] = (self.visual_style + own).rich_style
        return self._styles[role, tone]


def _clipped(text: str, width: int) -> str:
    text = text[: width * 4]
    return (
        set_cell_size(text, width - 1) + "…"
        if cell_len(text) > width
        else set_cell_size(text, width)
    )
