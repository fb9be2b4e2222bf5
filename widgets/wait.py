"""A dialog that holds the keyboard while something slow runs."""

import asyncio
from collections.abc import Callable
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from widgets.details import Blocks, Card


class WaitDialog(ModalScreen[None]):
    """Closes when `work` is done. Escape calls `cancel`, and closes nothing by itself."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel", id="form.cancel")
    ]
    DEFAULT_CSS = """
    WaitDialog {
        align: center middle;
        Blocks {
            width: 78; max-width: 96%; max-height: 100%; padding: 0 1;
            background: $surface; border: round $primary;
        }
    }
    """

    def __init__(self, title: str, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.heading, self._cancel = title, cancel
        self.work: asyncio.Future[Any] | None = None
        self.blocks = Blocks()
        self.report("")

    def compose(self) -> ComposeResult:
        yield self.blocks

    def report(self, doing: str, hint: str = "esc cancels") -> None:
        self.blocks.show([Card(self.heading, list(filter(None, [doing, hint])), "busy")])

    def on_mount(self) -> None:
        if self.work:
            self.work.add_done_callback(lambda _: self.dismiss())

    def action_cancel(self) -> None:
        self._cancel()
