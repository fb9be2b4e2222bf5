from typing import ClassVar

from textual.app import App
from textual.events import Key

from widgets.diff_model import FileDiff, diff_texts
from widgets.diff_view import DiffView

OLD = "spec:\n" + "".join(f"  field{n}: {n}\n" for n in range(200))
NEW = OLD.replace("field50: 50", "field50: [b]fifty").replace("  field150: 150\n", "")


class Shown(App):
    BINDINGS: ClassVar = [("a", "exit_with('a')"), ("escape", "exit_with('escape')")]

    def __init__(self, *files):
        super().__init__()
        self.view = DiffView(files)
        self.reached = []

    def compose(self):
        yield self.view

    def action_exit_with(self, key):
        self.reached.append(key)

    @property
    def lines(self):
        rows = range(self.view.size.height)
        return [" ".join(self.view.render_line(y).text.split()) for y in rows]


async def test_unified_folds_context_and_names_the_place():
    app = Shown(diff_texts("one", OLD, NEW))
    async with app.run_test():
        assert app.lines[:7] == [
            "one +1 -2",
            "⋯ 48 unchanged lines spec",
            "49 49 field47: 47",
            "50 50 field48: 48",
            "51 51 field49: 49",
            "52 - field50: 50",
            "52 + field50: [b]fifty",
        ]
        assert app.lines[-1] == "2 changes · +1 -2 · one"


async def test_side_by_side_pairs_the_lines():
    app = Shown(diff_texts("one", OLD, NEW))
    async with app.run_test() as pilot:
        await pilot.press("s")
        assert "52 - field50: 50 │ 52 + field50: [b]fifty" in app.lines
        assert "152 - field150: 150 │" in app.lines


async def test_changes_are_stepped_through_and_folds_open():
    app = Shown(diff_texts("one", OLD, NEW))
    async with app.run_test() as pilot:
        await pilot.click(DiffView, offset=(5, 1))
        assert "⋯ 18 unchanged lines spec" in app.lines
        await pilot.press("z", "]", "]")
        assert app.lines[4] == "▶152 - field150: 150"
        assert app.lines[-1].startswith("change 2 of 2")
        await pilot.press("[")
        assert app.lines[4] == "▶ 52 - field50: 50"


async def test_search_finds_folded_lines_and_keeps_its_keys_from_the_screen():
    app = Shown(diff_texts("one", OLD, NEW))
    async with app.run_test() as pilot:
        await pilot.press("/", "a", "escape", "/", *"d99", "enter")
        assert app.reached == []
        assert "▶101 101 field99: 99" in app.lines
        await pilot.press("a", "escape")
        assert app.reached == ["a", "escape"]


async def test_a_search_typed_in_one_burst_is_still_a_search():
    app = Shown(diff_texts("one", OLD, NEW))
    async with app.run_test() as pilot:
        app.post_message(Key("slash", "/"))
        app.post_message(Key("a", "a"))
        await pilot.press("b")
        assert (app.reached, app.lines[-1]) == ([], "/ab▏")


async def test_without_colour_signs_and_underlines_mark_the_change(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    app = Shown(diff_texts("one", "image: web:v1\n", "image: web:v2\n"))
    async with app.run_test():
        assert app.lines[1:3] == ["1 - image: web:v1", "1 + image: web:v2"]
        assert [part.text for part in app.view.render_line(2) if part.style.underline] == ["v2"]


async def test_a_change_at_the_end_of_a_long_line_is_on_screen():
    app = Shown(diff_texts("long", "x " * 100 + "old\n", "x " * 100 + "new\n"))
    async with app.run_test():
        assert [line[-3:] for line in app.lines if line.endswith(("old", "new"))] == ["old", "new"]


async def test_an_unreadable_file_is_not_called_unchanged():
    app = Shown(FileDiff.unknown("secret", "403 Forbidden"), diff_texts("same", "a\n", "a\n"))
    async with app.run_test():
        assert app.lines[:4] == ["secret", "403 Forbidden", "", "same unchanged"]


async def test_deep_indentation_is_left_off():
    nested = "".join(f"{'  ' * depth}level{depth}:\n" for depth in range(40))
    app = Shown(diff_texts("deep", nested + " " * 80 + "a: 1\n", nested + " " * 80 + "a: 2\n"))
    async with app.run_test():
        assert app.lines[1].endswith("level35 › level36")
        assert app.lines[5:7] == ["41 - a: 1", "41 + a: 2"]
