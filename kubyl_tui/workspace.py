"""The main screen: header, tabs and footer for one session."""

from collections.abc import Collection
from importlib import import_module
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widgets import Static

from kubyl_tui.features.tabs import INSTALLERS, KEYS, TABS
from kubyl_tui.session_actions import SESSION_ACTIONS
from kubyl_tui.shell import header
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import TabbedScreen
from kubyl_tui.shell.pane_view import PaneView, binding_for, view_of
from widgets.key_line import KeyLine
from widgets.tones import COLOURS

_ACTIONS = {action.id: action for action in SESSION_ACTIONS}


def tab_line(current: str, width: int, unused: Collection[str] = ()) -> Content:
    """As many full titles as fit, the current tab's first."""
    titles = {name: tab.short for name, tab in TABS.items()}
    room = width - 1 - sum(len(title) + 3 for title in titles.values())
    roomy = room >= sum(len(tab.title) - len(tab.short) + 2 for tab in TABS.values())
    for name in (current, *TABS):
        if (extra := len(TABS[name].title) - len(titles[name])) <= room:
            titles[name], room = TABS[name].title, room - extra
    labels = [
        Content.assemble((f" {KEYS.get(name, '·')} ", COLOURS["muted"]), title)
        .stylize("italic $foreground 35%" if name in unused else "")
        .stylize("bold underline $text-primary" if name == current else "", 3)
        .stylize(f"@click=screen.tab({name!r})")
        for name, title in titles.items()
    ]
    return Content("  " if roomy else "").join(labels)


class Workspace(TabbedScreen, inherit_bindings=False):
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
            Binding(key, f"tab({name!r})", TABS[name].title, show=False, id=f"tab.{name}")
            for name, key in KEYS.items()
        ),
    ]
    DEFAULT_CSS = """
    Workspace {
        #tabs { height: 2; border-bottom: solid $foreground 20%; text-wrap: nowrap; }
        #panes { visibility: hidden; }
        #status { height: auto; max-height: 3; background: $surface; }
    }
    """

    def __init__(self, host: Host, tab: str) -> None:
        super().__init__(host)
        self.tab = tab
        self.views = {}
        self._lines: dict[str, Content] = {}

    def compose(self) -> ComposeResult:
        yield header.Header()
        tabs = Static(id="tabs")
        tabs.auto_links = False
        yield tabs
        first = self._new_view(self.tab)
        first.opens_on, first.opens_with = self.host.session.opens_on, self.host.session.opens_with
        yield Container(first, id="panes")
        yield Static(id="status")
        yield KeyLine()

    def _new_view(self, name: str) -> PaneView[Any]:
        self.views[name] = view_of(self.host, import_module(TABS[name].pane).PANE)
        return self.views[name]

    @property
    def view(self) -> PaneView[Any]:
        return self.views[self.tab]

    def draw(self) -> None:
        self.host.probe()
        lacking = self.host.presence.lacking(self.host.cache)
        unused = [name for name, installers in INSTALLERS.items() if installers <= lacking]
        tabs = tab_line(self.tab, self.app.size.width, unused)
        lines = {"tabs": tabs, "status": header.status_lines(self.host)}
        for name, line in lines.items():
            if name not in self._lines or not line.is_same(self._lines[name]):
                self.query_one(f"#{name}", Static).update(line, layout=name == "status")
                self.query_one(f"#{name}").display = bool(line)
        self._lines = lines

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
        return bool(declared.when(self.host)) and declared.offered(self.host)

    def why_not(self, action_id: str) -> str:
        action = _ACTIONS.get(action_id)
        return action.why_not(self.host, self.host) if action else ""

    def action_run(self, action_id: str) -> None:
        _ACTIONS[action_id].start(self.host, None)
