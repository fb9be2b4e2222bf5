"""Screens that keep a pane up to date with the cluster and the clock."""

import time
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from kubyl_tui.shell.header import Header, Title
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.pane_view import PaneView, view_of
from widgets.key_line import KeyLine

SHORTEST_PAUSE_SECONDS = 0.01


class LiveScreen(Screen[Any], inherit_bindings=False):
    AUTO_FOCUS = ""

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host = host
        self._pause = SHORTEST_PAUSE_SECONDS
        self._update_due = False

    @property
    def view(self) -> PaneView[Any]:
        raise NotImplementedError

    def draw(self) -> None:
        """Brings what is around the pane up to date."""

    def on_mount(self) -> None:
        self.host.listeners.append(self._cache_changed)
        self.set_interval(1, self.update)
        self.view.take_focus()
        self.view.describe()
        self.draw()
        # Connecting loads libraries, which would hold up the first frame.
        self._update_due = True
        self.call_after_refresh(self.update)

    def on_unmount(self) -> None:
        if self._cache_changed in self.host.listeners:
            self.host.listeners.remove(self._cache_changed)

    def _cache_changed(self) -> None:
        if not self.view.follower.making:  # Otherwise its end calls this again.
            self._schedule_update()

    def on_resize(self) -> None:
        self._schedule_update()

    def on_screen_resume(self) -> None:
        self._schedule_update()

    def _schedule_update(self) -> None:
        if not self._update_due:
            self._update_due = True
            self.set_timer(self._pause, self.update)

    def update(self) -> None:
        self._update_due, started = False, time.perf_counter()
        if not (self.app.is_running and self.is_current and self.view.is_running):
            return
        self.view.update()
        self.query_one(Header).update()
        self.draw()
        # However busy the cluster, redrawing leaves most of the time to the keyboard.
        self._pause = max(SHORTEST_PAUSE_SECONDS, 4 * (time.perf_counter() - started))


class TabbedScreen(LiveScreen, inherit_bindings=False):
    """What an action may ask of the main screen."""

    views: dict[str, PaneView[Any]]

    async def action_tab(self, name: str) -> None:
        raise NotImplementedError

    def show_only(self, tab: str, text: str) -> None:
        bar = self.views[tab].filter_bar
        bar.value, bar.display = text, True


class PaneScreen(LiveScreen, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss", "Close", id="close"),
        Binding("R", "reload", "Reload", show=False, id="reload"),
    ]
    DEFAULT_CSS = "PaneScreen > Title { margin-bottom: 1; }"

    def __init__(self, host: Host, title: str, pane: Pane[Any]) -> None:
        super().__init__(host)
        self.heading, self._view = title, view_of(host, pane)

    @property
    def view(self) -> PaneView[Any]:
        return self._view

    def compose(self) -> ComposeResult:
        yield Header()
        yield Title(self.heading)
        yield self._view
        yield KeyLine()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "reload" or bool(self._view.pane.subject.lookups)

    def action_reload(self) -> None:
        self.host.reload(self._view.pane.subject.lookups)

    async def open(self) -> Any:
        """The screen's answer, if an action gave one. Feeds that only it needs stop with it."""
        subject = self._view.pane.subject
        own = {*subject.queries, *subject.extras} - self.host.watched.keys()
        try:
            return await self.host.show(self)
        finally:
            self.host.release(own)


async def open_pane(host: Host, title: str, pane: Pane[Any]) -> None:
    await PaneScreen(host, title, pane).open()
