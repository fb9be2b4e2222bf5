"""A graph with a row for each node and a vertical lane for each group, and its line drawing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from widgets.tones import Tone

HERE, ON_PATH, ELSEWHERE = "◉", "●", "○"


class GraphCell(NamedTuple):
    text: str = ""
    tone: Tone = ""


class Lane(NamedTuple):
    name: str
    notes: tuple[GraphCell, ...] = ()
    active: bool = False


class Node(NamedTuple):
    key: str
    lanes: frozenset[str]
    cells: tuple[GraphCell, ...]
    """The first is its name."""


@dataclass(frozen=True)
class Graph:
    lanes: Sequence[Lane] = ()
    """The earlier ones are drawn further left."""
    nodes: Sequence[Node] = ()
    """From the top down."""
    here: str = ""
    path: Sequence[str] = ()
    """The keys of the nodes that an arrow visits after `here`."""


class Line(NamedTuple):
    """A node's line, a lane's label, or a gap between two nodes."""

    arrow: str
    marks: tuple[tuple[str, Lane | None], ...]
    """One character for each column of lanes, with the lane that it belongs to."""
    node: Node | None = None
    label: Lane | None = None


def lines_of(graph: Graph, *, gaps: bool = False) -> list[Line]:
    rows = list(_rows(graph, gaps))
    spans = {
        lane: (rows.index(lane), max(at for at, row in enumerate(rows) if _is_in(row, lane)))
        for lane in graph.lanes
        if lane in rows
    }
    columns, arrows = _packed(spans), _arrows(graph, rows)

    def mark(at: int, column: list[Lane]) -> tuple[str, Lane | None]:
        row = rows[at]
        lane = next((each for each in column if spans[each][0] <= at <= spans[each][1]), None)
        if lane is None:
            return " ", None
        if isinstance(row, Node) and _is_in(row, lane):
            visited = ON_PATH if row.key in graph.path else ELSEWHERE
            return HERE if row.key == graph.here else visited, lane
        return "╭" if row == lane else "│", lane

    return [
        Line(
            arrows.get(at, ""),
            tuple(mark(at, column) for column in columns),
            row if isinstance(row, Node) else None,
            row if isinstance(row, Lane) else None,
        )
        for at, row in enumerate(rows)
    ]


def _is_in(row: Node | Lane | None, lane: Lane) -> bool:
    return isinstance(row, Node) and lane.name in row.lanes


def _rows(graph: Graph, gaps: bool) -> Iterator[Node | Lane | None]:
    """Each lane's label stands above its first node."""
    waiting = list(graph.lanes)
    for number, node in enumerate(graph.nodes):
        starting = [lane for lane in waiting if lane.name in node.lanes]
        waiting = [lane for lane in waiting if lane not in starting]
        if gaps and number:
            yield None
        yield from starting
        yield node


def _packed(spans: dict[Lane, tuple[int, int]]) -> list[list[Lane]]:
    """Lanes that never meet share a column, so a dozen of them can fit a narrow screen."""
    columns: list[list[Lane]] = []
    for lane, (top, bottom) in spans.items():
        for column in columns:
            if all(spans[other][1] < top or bottom < spans[other][0] for other in column):
                column.append(lane)
                break
        else:
            columns.append([lane])
    return columns


def _arrows(graph: Graph, rows: Sequence[Node | Lane | None]) -> dict[int, str]:
    places = {row.key: at for at, row in enumerate(rows) if isinstance(row, Node)}
    tips = {places[key]: "━▶" for key in graph.path if key in places}
    if tips and graph.here in places:
        tips.setdefault(places[graph.here], "━━")
    if not tips:
        return {}
    top, bottom = min(tips), max(tips)
    corners = {top: "┏", bottom: "┗"} if top < bottom else {top: "━"}
    return {
        at: corners.get(at, "┣") + tips[at] if at in tips else "┃" for at in range(top, bottom + 1)
    }
