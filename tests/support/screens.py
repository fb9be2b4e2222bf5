"""Helpers for driving the app."""

import asyncio
from datetime import UTC, datetime

from textual import events
from textual._context import visible_screen_stack

from kubyl_kube.dump import Dump
from kubyl_tui.app import KubylApp
from kubyl_tui.shell.header import Header
from kubyl_tui.shell.session import Session
from tests.support.brisk import drained
from tests.support.cluster import eventually
from widgets.confirm import ConfirmDialog

NOW = datetime(2027, 3, 1, 12, tzinfo=UTC)


def app_on_dump(objects, *, tab="operators", version="v1.34.3", **session):
    """The app on those objects, with the clock fixed at NOW."""
    dump = Dump(objects, version=version)
    return KubylApp(Session(dump, "sample", locked=True, **session), tab=tab, now=lambda: NOW)


def app_on_cluster(plane, *, tab="operators", **session):
    """The app on a real cluster. Keywords set the session's fields, such as `prod`."""
    connected = Session.connect(plane.target)
    vars(connected).update(session)
    return KubylApp(connected, tab=tab)


def screen_text(app):
    """What is on the screen now."""
    visible_screen_stack.set(app._background_screens)  # Or a dialog would keep a blank backdrop.
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def burst(pilot, text):
    """Keys that arrive together, as over a slow link. `pilot.press` waits after each."""
    names = {"\r": "enter", ":": "colon", "/": "slash", " ": "space"}
    for character in text:
        pilot.app.post_message(events.Key(names.get(character, character), character))
    await drained(pilot.app)
    await pilot.pause(0)


async def shows(pilot, *texts):
    """Waits until every text is on the screen."""

    def check():
        shown = screen_text(pilot.app)
        assert all(text in shown for text in texts), f"{texts} not all in:\n{shown}"
        return shown

    return await eventually(check, 30)


async def loaded(pilot):
    """Waits until the open tab has read everything, and has drawn it."""
    await eventually(lambda: hasattr(pilot.app, "workspace") and pilot.app.workspace.is_mounted)
    workspace = pilot.app.workspace
    await pilot.pause()
    subject = workspace.view.pane.subject
    feeds = [workspace.host.cache[query] for query in subject.queries + subject.extras]
    await asyncio.gather(*(feed.settled.wait() for feed in feeds))
    workspace.update()
    await eventually(lambda: all(kind.of(workspace.host.cache).at_rest for kind in subject.lookups))
    workspace.update()
    await eventually(
        lambda: not (workspace.view.follower.making or workspace.host.presence.reading)
    )
    workspace.draw()
    workspace.query_one(Header).update()
    await pilot.pause()
    return workspace.view


async def select(pilot, text):
    """Moves the cursor, with keys, to the first row that holds `text`."""
    view = await loaded(pilot)
    now, columns = pilot.app.host.now(), view.pane.subject.columns

    def place():
        rows = (" ".join(column.text(row, now) for column in columns) for row in view.shown)
        return [index for index, row in enumerate(rows) if text in row]

    await pilot.press("g", *"j" * (await eventually(place))[0])
    await pilot.pause()


async def checked(pilot):
    """Waits for a confirm dialog that takes an answer, and returns it."""
    app = pilot.app
    await eventually(lambda: isinstance(app.screen, ConfirmDialog) and app.screen.ready)
    await pilot.pause()
    return app.screen


async def on(pilot, kind):
    """Waits for a screen of that class, and returns it."""
    await eventually(lambda: isinstance(pilot.app.screen, kind) and pilot.app.screen.is_mounted)
    await pilot.pause()
    return pilot.app.screen
