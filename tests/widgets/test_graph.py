"""The graph's line drawing, and its cursor."""

import random

import pytest
from textual.app import App

from tests.support.screens import screen_text
from widgets.graph import Graph, GraphCell, Lane, Node, lines_of
from widgets.graph_view import GraphView


def graph_of(lanes, keys, **more):
    nodes = [
        Node(
            key,
            frozenset(name for name in lanes if key in lanes[name]),
            (GraphCell(key), GraphCell()),
        )
        for key in keys
    ]
    return Graph(list(map(Lane, lanes)), nodes, **more)


def test_lanes_and_the_arrow():
    graph = graph_of({"main": "ecba", "next": "fed"}, "fedcba", here="a", path="ce")
    drawn = [f"{line.arrow:3}{''.join(m for m, _ in line.marks)}" for line in lines_of(graph)]
    assert drawn == ["    ╭", "    ○", "   ╭│", "┏━▶●●", "┃  │○", "┣━▶● ", "┃  ○ ", "┗━━◉ "]


@pytest.mark.parametrize("seed", range(30))
def test_each_node_is_marked_once_in_each_of_its_lanes(seed):
    rng, keys = random.Random(seed), [str(number) for number in range(25)]
    lanes = {
        f"lane {n}": rng.sample(keys[(at := rng.randrange(20)) : at + 6], rng.randint(0, 5))
        for n in range(8)
    }
    lines = lines_of(graph_of(lanes, keys), gaps=bool(seed % 2))
    assert [line.node.key for line in lines if line.node] == keys
    assert {line.label.name for line in lines if line.label} == {n for n in lanes if lanes[n]}
    for line in filter(lambda line: line.node, lines):
        assert sorted(lane.name for mark, lane in line.marks if mark == "○") == sorted(
            line.node.lanes
        )


def test_lanes_that_never_meet_share_a_column():
    lines = lines_of(graph_of({letter: letter for letter in "abcdef"}, "abcdef"))
    assert {len(line.marks) for line in lines} == {1}


async def test_only_visible_lines_are_drawn_and_the_cursor_keeps_its_node():
    keys, drawn = [f"n{number}" for number in range(2000)], set()

    class Counting(GraphView):
        def draw_row(self, row):
            drawn.add(row)
            return super().draw_row(row)

    view = Counting()

    class Showing(App):
        def compose(self):
            yield view

    async with Showing().run_test(size=(40, 10)) as pilot:
        view.show(graph_of({"[b]all\x1b": set(keys)}, keys))
        await pilot.press("j")
        assert "[b]all" in screen_text(pilot.app) and view.node.key == "n1"
        await pilot.press(*"/n1500", "enter")
        view.show(graph_of({}, keys[1000:]))
        await pilot.pause()
        assert view.node.key == "n1500" and len(drawn) < 60
