"""The main screen: header, tabs and footer for one session."""

import time
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Static

from kubyl_tui import header
from kubyl_tui.host import Host
from kubyl_tui.panes.view import PaneView, binding_for, view_of
from kubyl_tui.session_actions import SESSION_ACTIONS
from kubyl_tui.tabs import TABS

SHORTEST_PAUSE_SECONDS = 0.01
_ACTIONS = {action.id: action for action in SESSION_ACTIONS}


class Workspace(Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        *map(binding_for, SESSION_ACTIONS),
        # Priority opens the prompt before the next key is read, which could otherwise be an action.
        Binding(
            "colon",
            "app.jump",
            "Jump",
            show=False,
            id="jump",
            tooltip="To a tab, :ns NAME or :ctx NAME",
            priority=True,
        ),
        Binding("tab,right", "next_tab(1)", "Next tab", show=False, id="tab.next"),
        Binding("shift+tab,left", "next_tab(-1)", "Previous tab", show=False, id="tab.previous"),
        *(
            Binding(str(number), f"tab({name!r})", tab.title, show=False, id=f"tab.{name}")
            for number, (name, tab) in enumerate(TABS.items(), 1)
        ),
    ]
    DEFAULT_CSS = """
    Workspace {
        #tabs { height: 2; border-bottom: solid $foreground 20%; text-wrap: nowrap; }
        #status { height: auto; max-height: 3; background: $surface; }
    }
    """
    AUTO_FOCUS = ""

    def __init__(self, host: Host, tab: str) -> None:
        super().__init__()
        self.host, self.tab = host, tab
        self.views: dict[str, PaneView[Any]] = {}
        self._lines: dict[str, Content] = {}
        self._pause = SHORTEST_PAUSE_SECONDS
        self._update_due = False

    def compose(self) -> ComposeResult:
        yield header.Header()
        tabs = Static(id="tabs")
        tabs.auto_links = False
        yield tabs
        yield Container(self._new_view(self.tab), id="panes")
        yield Static(id="status")
        yield Footer(compact=True, show_command_palette=False)

    def _new_view(self, name: str) -> PaneView[Any]:
        self.views[name] = view_of(self.host, import_module(TABS[name].pane).PANE)
        return self.views[name]

    @property
    def view(self) -> PaneView[Any]:
        return self.views[self.tab]

    def on_mount(self) -> None:
        self.host.on_change = self._schedule_update
        self.set_interval(1, self.update)
        self.view.take_focus()
        self.update()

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
        if not (self.is_current and self.view.is_mounted):
            return
        self.view.update()
        self.query_one(header.Header).update()
        lines = {"tabs": header.tab_line(self.tab), "status": header.status_lines(self.host)}
        for name, line in lines.items():
            if name not in self._lines or not line.is_same(self._lines[name]):
                self.query_one(f"#{name}", Static).update(line, layout=name == "status")
                self.query_one(f"#{name}").display = bool(line)
        self._lines = lines
        # However busy the cluster, redrawing leaves most of the time to the keyboard.
        self._pause = max(SHORTEST_PAUSE_SECONDS, 4 * (time.perf_counter() - started))

    async def action_tab(self, name: str) -> None:
        if name not in self.views:
            await self.query_one("#panes").mount(self._new_view(name))
        self.tab = name
        for view in self.views.values():
            view.display = view is self.view
        self.view.take_focus()
        self.update()

    async def action_next_tab(self, step: int) -> None:
        names = list(TABS)
        await self.action_tab(names[(names.index(self.tab) + step) % len(names)])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "run":
            return True
        declared = _ACTIONS[str(parameters[0])]
        return bool(declared.when(self.host)) and not (
            declared.writes and self.host.session.read_only
        )

    def action_run(self, action_id: str) -> None:
        self.host.start(partial(_ACTIONS[action_id].run, self.host, self.host))
