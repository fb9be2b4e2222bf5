"""A screen that keeps a pane up to date with the cluster and the clock."""

import time
from typing import Any

from textual.screen import Screen

from kubyl_tui.header import Header
from kubyl_tui.host import Host
from kubyl_tui.panes.view import PaneView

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
        self.host.listeners.append(self._schedule_update)
        self.set_interval(1, self.update)
        self.view.take_focus()
        self.view.describe()
        self.draw()
        # Connecting loads libraries, which would hold up the first frame.
        self._update_due = True
        self.call_after_refresh(self.update)

    def on_unmount(self) -> None:
        if self._schedule_update in self.host.listeners:
            self.host.listeners.remove(self._schedule_update)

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
