"""A pane as a screen of its own, for drilling into a row."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kubyl_tui.dialogs.title import Title
from kubyl_tui.header import Header
from kubyl_tui.host import Host
from kubyl_tui.panes.pane import Pane
from kubyl_tui.panes.screen import LiveScreen
from kubyl_tui.panes.view import PaneView, view_of
from widgets.key_line import KeyLine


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
        """Its answer, if an action gave one. Feeds that only this screen needs stop with it."""
        subject = self._view.pane.subject
        own = {*subject.queries, *subject.extras} - self.host.watched.keys()
        try:
            return await self.host.show(self)
        finally:
            self.host.release(own)


async def open_pane(host: Host, title: str, pane: Pane[Any]) -> None:
    await PaneScreen(host, title, pane).open()
