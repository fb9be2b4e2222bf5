"""Draws the visible lines of a graph, with a cursor that follows a node."""

import re
from bisect import bisect_left
from typing import ClassVar

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message

from widgets.graph import Graph, GraphCell, Lane, Line, Node, lines_of
from widgets.line_view import LineView
from widgets.plain import plain

WIDEST_CELL = 28
ROOM_FOR_LAST_CELL = 26
MARGIN_ROWS = 2
_TONES = ("good", "warning", "error", "busy", "unknown", "muted")


class GraphView(LineView):
    """On a narrow screen it leaves out the columns before the last, from right to left."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"graph--{name}" for name in (*_TONES, "cursor", "arrow", "lane")
    }
    DEFAULT_CSS = """
    GraphView {
        background: $background;
        overflow-y: auto;
        & > .graph--good { color: $text-success; }
        & > .graph--warning { color: $text-warning; }
        & > .graph--error { color: $text-error; }
        & > .graph--busy { color: $text-primary; }
        & > .graph--unknown { color: $text-accent; }
        & > .graph--muted { color: $foreground 60%; }
        & > .graph--lane { color: $foreground 50%; }
        & > .graph--arrow { color: $text-primary; text-style: bold; }
        & > .graph--cursor { background: $primary 35%; }
    }
    """

    class Moved(Message):
        """The cursor is on another node."""

    def __init__(self, lanes_are: str = "Lanes") -> None:
        super().__init__()
        self.graph, self._lanes_are = Graph(), lanes_are
        self.lines: list[Line] = []
        self.cursor = 0
        """An index of the graph's nodes."""
        self._rows: list[int] = []
        """Each node's line."""
        self._widths: list[int] = []

    @property
    def node(self) -> Node | None:
        return self.graph.nodes[self.cursor] if self.graph.nodes else None

    def show(self, graph: Graph, key: str = "") -> None:
        """The cursor stays on its node. A `key` moves it, and brings the arrow into sight."""
        before = self.node
        wanted, keys = key or (before.key if before else ""), [node.key for node in graph.nodes]
        self.graph, self.cursor = graph, keys.index(wanted) if wanted in keys else 0
        self._lay_out()
        if key or not before or before.key not in keys:
            self.call_after_refresh(self._frame_path)

    def on_resize(self) -> None:
        self._lay_out()
        self._frame_path()

    def _lay_out(self) -> None:
        graph = self.graph
        gaps = 2 * len(graph.nodes) + len(graph.lanes) <= self.page_rows
        self.lines = lines_of(graph, gaps=gaps)
        self._rows = [at for at, line in enumerate(self.lines) if line.node]
        columns = zip(*(node.cells[:-1] for node in graph.nodes), strict=True)
        widths = [min(WIDEST_CELL, max(cell_len(plain(c.text)) for c in each)) for each in columns]
        room = self.columns - ROOM_FOR_LAST_CELL - (len(self._drawing(0)) if self.lines else 0)
        while len(widths) > 2 and sum(width + 2 for width in widths if width) > room:
            widths.pop()
        self._widths = widths
        self.rows_changed(len(self.lines))

    def _frame_path(self) -> None:
        """As much of the arrow as fits on the screen with the cursor."""
        if arrow := [at for at, line in enumerate(self.lines) if line.arrow] or self._at_cursor:
            self.show_from((arrow[0] + arrow[-1] + 1 - self.page_rows) // 2)
            self.move_to(self.cursor)

    @property
    def _at_cursor(self) -> list[int]:
        return self._rows[self.cursor : self.cursor + 1]

    def move_to(self, index: int) -> None:
        if not self._rows:
            return
        index = max(0, min(index, len(self._rows) - 1))
        row, margin = self._rows[index], min(MARGIN_ROWS, (self.page_rows - 1) // 2)
        top = max(row + margin + 1 - self.page_rows, min(self.top_row, row - margin))
        self.show_from(top if index or row >= self.page_rows else 0)
        if index != self.cursor:
            self.cursor = index
            self.post_message(self.Moved())
        self.refresh()

    def action_rows(self, count: int) -> None:
        self.move_to(self.cursor + count)

    def action_top(self) -> None:
        self.move_to(0)

    def action_bottom(self) -> None:
        self.move_to(len(self._rows))

    def jump_to(self, row: int) -> None:
        self.marked = row
        self.move_to(bisect_left(self._rows, row))

    def on_click(self, event: events.Click) -> None:
        if event.y < self.page_rows:
            self.move_to(bisect_left(self._rows, self.top_row + event.y))

    def matching_rows(self, pattern: re.Pattern[str]) -> list[int]:
        def words(line: Line) -> str:
            cells = line.node.cells if line.node else ()
            return line.label.name if line.label else " ".join(cell.text for cell in cells)

        return [at for at, line in enumerate(self.lines) if pattern.search(words(line))]

    def summary(self) -> str:
        """Names the lanes at the cursor, whose labels may be far above."""
        if not self._rows:
            return ""
        place = f"{self.cursor + 1} of {len(self._rows)}"
        lanes = [lane.name for _, lane in self.lines[self._rows[self.cursor]].marks if lane]
        named = f" · {self._lanes_are} from the left: {', '.join(lanes)}" if lanes else ""
        return plain(place + named)

    def _colour(self, tone: str) -> Style:
        return self.colour_of(f"graph--{tone}") if tone else Style()

    def _lane_colour(self, lane: Lane | None) -> Style:
        return self._colour("arrow" if lane and lane.active else "lane")

    def _drawing(self, row: int) -> Text:
        line = self.lines[row]
        text = Text("▸" if row in self._at_cursor else " ")
        text.append(f"{line.arrow:<4}" if self.graph.path else " ", self._colour("arrow"))
        spaced, leader = 2 * len(line.marks) <= self.columns // 4, None
        for mark, lane in line.marks:
            leader = lane if mark == "╭" else leader
            fill = "─" if leader else " "
            text.append(mark if lane else fill, self._lane_colour(lane or leader))
            text.append(fill if spaced else "", self._lane_colour(leader))
        return text

    def draw_row(self, row: int) -> Text:
        line, text = self.lines[row], self._drawing(row)
        if lane := line.label:
            text.append(f" {plain(lane.name)}", self._lane_colour(lane) if lane.active else "bold")
            for note in lane.notes:
                text.append(f"  {plain(note.text)}", self._colour(note.tone))
        elif node := line.node:
            text.append(" ")
            for cell, width in zip(node.cells, self._widths, strict=False):
                if width:
                    text += self._fitted(cell, width) + "  "
            text += self._fitted(node.cells[-1], max(1, self.columns - text.cell_len - 1))
        if row in self._at_cursor:
            text.style = Style(bgcolor=self.style_of("graph--cursor").bgcolor, bold=True)
        self.mark_matches(text, row, text.plain, 0)
        return text

    def _fitted(self, cell: GraphCell, width: int) -> Text:
        text = Text(plain(cell.text), self._colour(cell.tone))
        text.truncate(width, overflow="ellipsis", pad=True)
        return text
