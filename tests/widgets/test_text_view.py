from textual.app import App

from widgets.text_view import TextView


class Shown(App):
    def __init__(self, text):
        super().__init__()
        self.view = TextView(text, language="yaml")

    def compose(self):
        yield self.view

    def line(self, y):
        return self.view.render_line(y).text.strip()


async def test_moving_through_a_long_text():
    app = Shown("".join(f"key{n}: {n}\n" for n in range(32_000)))
    async with app.run_test() as pilot:
        await pilot.press("j", "j", "k")
        assert app.line(0) == "key1: 1"
        await pilot.press("G")
        assert app.line(22) == "key31999: 31999"
        assert app.line(23) == "lines 31,978-32,000 of 32,000"
        await pilot.press("g", "right")
        assert app.line(10) == "10"


async def test_search_goes_round_and_scrolls_sideways():
    app = Shown("first: needle\n" + "filler\n" * 100 + "far: " + "x" * 300 + " Needle\n")
    async with app.run_test() as pilot:
        await pilot.press("/", *"needle", "enter", "n")
        assert app.line(22).endswith("x Needle")
        assert app.line(23).startswith("/needle: 2 of 2")
        await pilot.press("n")
        assert app.line(0) == "first: needle"
        await pilot.press("/", *"absent", "enter")
        assert app.line(23).startswith("/absent: no matches")


async def test_text_is_neither_markup_nor_terminal_codes():
    app = Shown("")
    async with app.run_test():
        app.view.show("a: [red]b[/]\x1b[2J\n")
        assert app.line(0) == "a: [red]b[/][2J"
        key, value = (s for s in app.view.render_line(0) if s.text.strip())
        assert (key.text, key.style.color != value.style.color) == ("a", True)
