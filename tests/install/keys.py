"""Driving the install and uninstall dialogs by keys."""

import re

from kubyl_tui.shell.forms import Form
from tests.support.cluster import eventually
from tests.support.screens import burst, checked, screen_text, select, shows

SIZE = (120, 40)


async def open_install(pilot, package, **values):
    await select(pilot, package)
    await pilot.press("i")
    await fill(pilot, **values)


async def fill(pilot, **values):
    app = pilot.app
    await eventually(lambda: isinstance(app.screen, Form) and app.focused)
    for name, value in values.items():
        while app.focused.id != name:
            await pilot.press("tab")
        if options := app.screen.fields[name].options:
            turns = options.index(value) - options.index(app.screen.values[name])
            await pilot.press(*["right"] * (turns % len(options)))
        else:
            await pilot.press("end", "ctrl+u")
            await burst(pilot, value)
        await pilot.pause()


async def open_uninstall(pilot, package, choice=0):
    await select(pilot, package)
    await pilot.press("ctrl+d")
    await shows(pilot, "what should be deleted?")
    await pilot.press(*"j" * choice, "enter")


async def agree(pilot, word=""):
    """Confirms, where exactly `word` is asked for. Returns what the dialog said."""
    dialog = await checked(pilot)
    said = screen_text(pilot.app)
    assert (dialog.word, dialog.passed) == (word, True), said
    await burst(pilot, word)
    await pilot.press("enter" if word else "y")
    await eventually(lambda: pilot.app.screen is not dialog)
    return " ".join(re.sub("[│┃▎]", " ", said).split())


async def told(pilot, text):
    """The notification that holds `text`, once there is one."""

    def check():
        messages = [note.message for note in pilot.app._notifications]
        assert any(text in message for message in messages), (messages, screen_text(pilot.app))
        return next(message for message in messages if text in message)

    return await eventually(check, 30)
