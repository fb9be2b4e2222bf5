"""Keys that arrive together are applied in the order typed."""

import pytest
from textual import events
from textual.app import App

from kubyl_tui.shell.editor import _Area
from tests.support.cluster import eventually
from widgets.text_entry import TextBox


@pytest.mark.parametrize("kind", [TextBox, _Area])
async def test_a_character_does_not_overtake_an_editing_key(kind):
    box = kind()

    class Typing(App):
        def compose(self):
            yield box

    async with Typing().run_test() as pilot:
        box.focus()
        await pilot.pause()
        for key in ("a", "7", "home", "b", "end", "backspace", "5", "z"):
            pilot.app.post_message(events.Key(key, key if len(key) == 1 else None))

        def text():
            return box.value if kind is TextBox else box.text

        await eventually(lambda: "z" in text())
        assert text() == "ba5z"


async def test_a_character_after_enter_is_not_submitted():
    submitted = []

    class Typing(App):
        def compose(self):
            yield TextBox()

        def on_input_submitted(self, event):
            submitted.append(event.value)

    async with Typing().run_test() as pilot:
        for key in ("a", "enter", "z"):
            pilot.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await eventually(lambda: submitted)
    assert submitted == ["a"]
