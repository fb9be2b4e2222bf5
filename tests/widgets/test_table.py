from hypothesis import given
from hypothesis import strategies as st
from textual.app import App

from tests.support.screens import screen_text
from widgets.filter_bar import matching
from widgets.plain import plain
from widgets.table import GAP, NARROWEST, Heading, Table, fit

HEADINGS = st.lists(
    st.builds(Heading, st.just("A"), st.integers(0, 300), st.booleans()), max_size=7
)


@given(HEADINGS, st.integers(7 * (NARROWEST + GAP), 300))
def test_columns_fit_and_only_optional_ones_go(headings, room):
    widths = fit(headings, room)
    assert sum(width + GAP for width in widths if width) <= room
    assert all(width or heading.optional for heading, width in zip(headings, widths, strict=True))


@given(st.text(), st.booleans())
def test_plain_text_has_no_control_codes_and_is_stable(text, multiline):
    cleaned = plain(text + "\x1b]0;x\x07\x9b\u202e", multiline=multiline)
    allowed = "\n" if multiline else ""
    assert not [c for c in cleaned if (c < " " or "\x7f" <= c <= "\x9f") and c not in allowed]
    assert plain(cleaned, multiline=multiline) == cleaned


@given(st.text("abAB ", min_size=1).filter(str.strip), st.text("abAB "))
def test_an_inverted_filter_keeps_exactly_the_rest(query, text):
    assert matching(query, [text.lower()]) != matching("!" + query, [text.lower()])
    assert matching(query.swapcase(), [(text + query).lower()])


async def test_the_cursor_follows_its_key_and_only_visible_rows_are_drawn():
    drawn = set()

    def show(names):
        table.show([Heading("NAME", 9)], names, lambda i: drawn.add(i) or [(names[i], "")])

    app, table = App(), Table()
    async with app.run_test(size=(30, 10)) as pilot:
        await app.mount(table)
        table.focus()
        names = [f"row {number}" for number in range(10_000)]
        show(names)
        await pilot.press("j", "j")
        show(names[::-1])
        await pilot.pause()
        assert "▌row 2 " in screen_text(app)
        assert len(drawn) < 50


async def test_a_redraw_shows_changed_cells_and_a_move_asks_for_none():
    asked, names = [], ["one", "two"]
    app, table = App(), Table()
    async with app.run_test(size=(30, 10)) as pilot:
        await app.mount(table)
        table.focus()
        table.show([Heading("NAME", 9)], [1, 2], lambda i: asked.append(i) or [(names[i], "")])
        await pilot.pause()
        asked.clear()
        await pilot.press("j")
        assert "▌two" in screen_text(app) and not asked
        names[1] = "changed"
        table.redraw()
        await pilot.pause()
        assert "▌changed" in screen_text(app)
