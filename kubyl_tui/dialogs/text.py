"""A full screen of text."""

import os
from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from kubyl_tui.dialogs.outside import run_outside
from kubyl_tui.dialogs.title import Title
from kubyl_tui.header import Header
from widgets.key_line import KeyLine
from widgets.text_view import TextView


class TextScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss", "Close", id="close"),
        Binding("Y", "copy", "Copy", id="copy", tooltip="Copy the text as it is shown"),
        Binding("vertical_line", "pager", "Pager", show=False, id="pager", tooltip="Open $PAGER"),
    ]

    def __init__(self, title: str, text: str, language: Literal["", "yaml"] = "") -> None:
        super().__init__()
        self.heading = title
        self.view = TextView(text, language=language)

    def compose(self) -> ComposeResult:
        yield Header()
        yield Title(self.heading)
        yield self.view
        yield KeyLine()

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.view.text)
        self.notify("Copied the text.")

    async def action_pager(self) -> None:
        if status := await run_outside(self.app, os.environ.get("PAGER") or "less", self.view.text):
            self.notify(f"The pager ended with status {status}.", severity="warning")
