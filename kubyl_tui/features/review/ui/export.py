"""Asks where to save a review as Markdown. It never replaces a file."""

import asyncio
import re
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from kubyl_kube.files import create_privately
from kubyl_tui.features.review.record import PlanRecord
from kubyl_tui.features.review.report import Review
from kubyl_tui.features.review.ticket import ticket
from kubyl_tui.shell.host import Host
from widgets.key_line import key_hints
from widgets.plain import plain
from widgets.text_entry import TextBox


class ExportDialog(ModalScreen[Path | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel", id="export.cancel"),
        Binding("tab", "details", "Details", id="export.details", priority=True),
    ]
    DEFAULT_CSS = """
    ExportDialog {
        align: center middle;
        & > Vertical {
            width: 76; max-width: 96%; height: auto; padding: 1 1 0 1; background: $surface;
            border: round $primary; border-title-style: bold; border-title-color: $foreground;
        }
        Input { background: $panel; }
        Static { margin-top: 1; }
    }
    """

    def __init__(self, name: str, markdown: Callable[[bool], str]) -> None:
        """`markdown` is told whether the details are wanted."""
        super().__init__()
        self.file_name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:100] + ".md"
        self.markdown, self.details = markdown, False

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = "Export as Markdown"
            yield TextBox(self.file_name, compact=True)
            yield Static(self._choice(), id="choice")
            yield Static(key_hints({"enter": "save", "tab": "details", "esc": "cancel"}), id="hint")

    def _choice(self) -> Content:
        box = "[x]" if self.details else "[ ]"
        return Content(f"Saves one page for a change ticket.\n{box} Details: add every finding")

    def action_details(self) -> None:
        self.details = not self.details
        self.query_one("#choice", Static).update(self._choice())

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        text = await asyncio.to_thread(self.markdown, self.details)
        try:
            path = Path(event.value.strip()).expanduser().absolute()
            create_privately(path, text)
        except (OSError, RuntimeError) as error:
            exists = isinstance(error, FileExistsError)
            why = "That file exists already; choose another name." if exists else str(error)
            self.query_one("#hint", Static).update(Content.styled(plain(why), "$text-error"))
        else:
            self.dismiss(path)


def export_dialog(host: Host, review: Review) -> ExportDialog:
    moves = [f"{op.move.package}-{op.move.version}" for op in review.operators[:1]]
    records = [PlanRecord(host.session.name, review, host.session.prod)]
    return ExportDialog(
        "-".join(["review", *moves]),
        lambda details: ticket(records, now=host.now(), details=details),
    )
