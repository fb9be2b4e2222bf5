"""Whatever is pressed, and however fast, the app stays up and finds its way back to the tabs."""

import asyncio
import os
import random

import pytest
from textual import events
from textual.command import CommandPalette
from textual.geometry import Size
from textual.widgets import Label

from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.features.review.ui.screen import ReviewScreen
from kubyl_tui.sandbox.samples import sample_objects
from kubyl_tui.shell.forms import Field, Form
from kubyl_tui.shell.help import HelpScreen
from kubyl_tui.shell.text import TextScreen
from kubyl_tui.shell.waiting import Cancelled, waiting_for
from tests.support.cluster import eventually
from tests.support.samples import add_olm
from tests.support.screens import NOW, app_on_cluster, app_on_dump, loaded, on, select, shows
from widgets.picker import ChoiceDialog
from widgets.wait import WaitDialog

SAMPLES = sample_objects(NOW)
FIRST_SEED, LAST_SEED = map(int, os.environ.get("MASH_SEEDS", "0-1").split("-"))
SEEDS = range(FIRST_SEED, LAST_SEED + 1)
KEYS = [
    *["escape", "enter", "ctrl+p"] * 6,
    *["d", "f1", "tab", "down", "colon", "space"] * 3,
    *"1234567890abcefghijklmnoprstuvwxyzANRSU",
    *["slash", "up", "left", "right", "end", "backspace", "ctrl+d", "ctrl+k", "ctrl+n", "ctrl+r"],
]
CHARACTERS = {"colon": ":", "slash": "/", "space": " ", "enter": "\r"}
SIZES = [(80, 24), (160, 50), (40, 10), (33, 7), (5, 3), (1, 1), (200, 2), (100, 30)]


def send_keys(app, *keys):
    """With no wait between them, unlike `pilot.press`."""
    for key in keys:
        app.post_message(events.Key(key, key if len(key) == 1 else CHARACTERS.get(key)))


def send_clicks(app, x, y, times):
    for kind in [events.MouseDown, events.MouseUp] * times:
        app.post_message(kind(None, x, y, 0, 0, 1, False, False, False))


def send_size(app, width, height):
    app.post_message(events.Resize(Size(width, height), Size(width, height)))


async def turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


def form():
    return Form("New", {"name": Field("Name"), "mode": Field("Mode", options=["a", "b"])}, {})


async def is_usable(pilot):
    """Escape leads back to the tabs, and an action runs there."""
    app = pilot.app

    async def back_on_the_tabs():
        await pilot.press("escape")
        idle = not any(worker.group == "actions" for worker in app.workers)
        return idle and app.screen_stack[1:] == [app.workspace]

    await eventually(back_on_the_tabs, 30)
    await pilot.press("escape", "escape", "1", "escape", "escape")
    app.host.set_namespace("")
    await select(pilot, "pantry")
    await pilot.press("y")
    await on(pilot, TextScreen)
    await shows(pilot, "kind: Subscription")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Mashed keys export reviews into the current folder."""
    monkeypatch.chdir(tmp_path)


async def mash(app, seed, monkeypatch):
    monkeypatch.setenv("KUBE_EDITOR", "true")
    monkeypatch.setattr("widgets.confirm.QUIET_SECONDS", 600)  # The samples must stay.
    monkeypatch.setattr(app, "exit", lambda *_, **__: None)  # `:q` is bound to be typed.
    dice = random.Random(seed)
    async with app.run_test(notifications=True) as pilot:
        await select(pilot, "pantry")
        for _ in range(150):
            width, height = app.size
            if (roll := dice.random()) < 0.75:
                send_keys(app, *[dice.choice(KEYS)] * dice.choice([1, 1, 1, 2, 3]))
            elif roll < 0.95:
                y = dice.choice([0.05, 0.99, dice.random(), dice.random()]) * height
                send_clicks(app, int(dice.random() * width), int(y), dice.choice([1, 2, 3]))
            else:
                send_size(app, *dice.choice(SIZES))
            await turns(dice.choice([0, 0, 1, 3, 10, 30, 100]))
            assert app.is_running and app.screen_stack[1] is app.workspace
        send_size(app, 100, 30)
        await is_usable(pilot)


@pytest.mark.parametrize("seed", SEEDS)
async def test_mashing_on_a_dump(seed, monkeypatch):
    await mash(app_on_dump(SAMPLES), seed, monkeypatch)


@pytest.mark.parametrize("seed", SEEDS)
async def test_mashing_on_a_cluster(plane, client, seed, monkeypatch):
    """Only here do forms, editors and previews open."""
    await add_olm(client)
    await mash(app_on_cluster(plane), f"cluster {seed}", monkeypatch)


async def test_an_action_opens_its_screen_once_the_palette_has_closed():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await select(pilot, "pantry")
        send_keys(pilot.app, "d", "ctrl+p")
        await pilot.pause()
        await pilot.press("ctrl+p")
        await on(pilot, CommandPalette)
        await pilot.press("escape")
        await on(pilot, ReviewScreen)
        await is_usable(pilot)


@pytest.mark.parametrize("keys", ["", "y"], ids=["over the tabs", "over an action's screen"])
async def test_a_double_click_outside_the_palette_closes_only_the_palette(keys):
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await select(pilot, "pantry")
        await pilot.press(*keys)
        beneath = await on(pilot, TextScreen) if keys else pilot.app.workspace
        await pilot.press("ctrl+p")
        palette = await on(pilot, CommandPalette)
        for _ in range(2):
            palette.post_message(events.Click(palette, 0, 0, 0, 0, 1, False, False, False))
        await eventually(lambda: not palette.is_attached)
        assert pilot.app.screen is beneath
        await is_usable(pilot)


async def test_a_covered_screen_closes_when_it_is_uncovered_with_its_first_answer():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await loaded(pilot)
        answers, choice = [], ChoiceDialog("Which?", ["a", "b"])
        await pilot.app.push_screen(choice, answers.append)
        await pilot.press("?")
        choice.dismiss(1)
        choice.dismiss(0)
        assert isinstance(pilot.app.screen, HelpScreen)
        await pilot.press("escape")
        await eventually(lambda: answers == [1])
        assert pilot.app.screen is pilot.app.workspace


async def test_an_action_ends_when_its_screen_is_taken_away():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await loaded(pilot)
        host, ended = pilot.app.host, asyncio.Event()

        async def action():
            with pytest.raises(Cancelled):
                await waiting_for(host, asyncio.Event().wait)
            ended.set()

        host.start(action)
        await on(pilot, WaitDialog)
        await pilot.app.pop_screen()
        await eventually(ended.is_set)
        await is_usable(pilot)


@pytest.mark.parametrize("width", [1, 5])
async def test_a_list_opens_on_a_tiny_terminal(width):
    async with app_on_dump(SAMPLES).run_test(size=(width, 10)) as pilot:
        await loaded(pilot)
        await pilot.press("ctrl+n")
        await on(pilot, ChoiceDialog)
        await shows(pilot, "caching")


async def test_a_click_on_a_widget_that_was_just_removed_does_nothing():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await loaded(pilot)
        app, label = pilot.app, Label("gone")
        label.styles.dock = "top"
        await app.screen.mount(label)
        await shows(pilot, "gone")
        with app.batch_update():  # Holds back the next frame.
            await label.remove()
            await app.on_event(events.MouseDown(None, 1, 0, 0, 0, 1, False, False, False))
        await is_usable(pilot)


async def test_a_lookup_is_closed_only_after_its_readers_have_ended():
    happened = []

    class Slow(Lookup):
        async def catch_up(self):
            happened.append("reading")
            try:
                await asyncio.Event().wait()
            finally:
                await turns(20)
                happened.append("ended")

        async def close(self):
            happened.append("closed")

    async with app_on_dump([]).run_test() as pilot:
        await loaded(pilot)
        pilot.app.host.follow(Slow)
        await eventually(lambda: happened)
        pilot.app.host.set_namespace("caching")
        await eventually(lambda: len(happened) == 3)
    assert happened == ["reading", "ended", "closed"]


async def test_a_form_may_be_closed_or_submitted_at_any_point_of_its_opening():
    async with app_on_dump([]).run_test() as pilot:
        await loaded(pilot)
        app, answers = pilot.app, []
        for count in range(8):
            app.push_screen(screen := form(), answers.append)
            await turns(count)
            await screen.dismiss(None)
        early = events.Key("enter", "\r")
        early._set_forwarded()  # As one that the screen beneath has just passed up.
        app.post_message(early)
        app.push_screen(form(), answers.append)
        await eventually(lambda: answers == [*[None] * 8, {"name": "", "mode": "a"}])


@pytest.mark.parametrize("quits", [False, True], ids=["shut down", "quit"])
@pytest.mark.parametrize("count", [0, 1, 3])
async def test_the_app_may_end_while_a_form_opens(count, quits):
    async with (app := app_on_dump([])).run_test() as pilot:
        await loaded(pilot)
        if quits:
            app.exit()
        app.push_screen(form())
        await turns(count)
        if quits:
            await eventually(lambda: not app.is_running)
    assert not app.return_code
