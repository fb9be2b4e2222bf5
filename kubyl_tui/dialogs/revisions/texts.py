"""YAML with its Secret values hidden, and the reconciler's log."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType

from kubyl_kube.documents import to_yaml
from kubyl_kube.objects import Json, name_of
from kubyl_tui.dialogs.text import TextScreen
from kubyl_tui.host import Host
from kubyl_tui.revisions.masking import decoded, masked
from kubyl_tui.revisions.subject import Line

REVEAL = Binding("v", "reveal", "Reveal", id="reveal", tooltip="Show or hide the Secret values")
LOG_PAUSE_SECONDS = 0.5


class YamlScreen(TextScreen):
    BINDINGS: ClassVar[list[BindingType]] = [REVEAL]

    def __init__(self, title: str, hidden: str, revealed: str) -> None:
        super().__init__(title, hidden, "yaml")
        self._texts = [hidden, revealed]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "reveal" or self._texts[0] != self._texts[1]

    def action_reveal(self) -> None:
        self._texts.reverse()
        self.view.show(self._texts[0])


async def show_yaml(host: Host, obj: Json) -> None:
    def texts() -> tuple[str, str]:
        hidden = masked(obj)
        text = to_yaml(hidden)
        return text, text if hidden == obj else to_yaml(decoded(obj))

    await host.show(YamlScreen(f"{obj['kind']} {name_of(obj)}", *await asyncio.to_thread(texts)))


async def open_yaml(host: Host, line: Line) -> None:
    await show_yaml(host, line.obj or {})


class LogScreen(TextScreen):
    """Follows the end of the log, unless the reader has scrolled away from it."""

    def __init__(self, title: str, read: Callable[[], str]) -> None:
        super().__init__(title, read())
        self._read = read

    def on_mount(self) -> None:
        self.call_after_refresh(self.view.action_bottom)
        self.set_interval(LOG_PAUSE_SECONDS, self._catch_up)

    def _catch_up(self) -> None:
        if (text := self._read()) != self.view.text:
            following = self.view.is_vertical_scroll_end
            self.view.show(text)
            if following:
                self.view.action_bottom()


async def open_log(host: Host, line: Line) -> None:
    name = line.family.name

    def read() -> str:
        if not (controller := host.reconciler.controller):
            return (
                "The embedded reconciler is off, so there is no log here.\n"
                "A controller that runs elsewhere writes its log to its own standard error."
            )
        lines = [
            f"{entry.time.astimezone():%H:%M:%S}  {entry.level:<7}  {entry.message}"
            for entry in controller.journal.entries(name)
        ]
        return "\n".join(lines) or f"Nothing is logged for {name}. Reconciler: {controller.state}"

    await host.show(LogScreen(f"Reconciler log of {name}", read))
