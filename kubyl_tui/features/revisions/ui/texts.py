"""YAML with its Secret values hidden, and the reconciler's log."""

from collections.abc import Callable

from kubyl_tui.features.revisions.subject import RevisionRow
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.text import TextScreen, show_yaml

LOG_PAUSE_SECONDS = 0.5


async def open_yaml(host: Host, line: RevisionRow) -> None:
    await show_yaml(host, line.obj or {})


class ReconcilerLogScreen(TextScreen):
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


async def open_log(host: Host, line: RevisionRow) -> None:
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

    await host.show(ReconcilerLogScreen(f"Reconciler log of {name}", read))
