"""A full screen of text."""

from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Static

from kubyl_tui.header import Header
from widgets.plain import plain
from widgets.text_view import TextView


class TextScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss", "Close", id="close")]
    DEFAULT_CSS = """
    TextScreen > #title {
        height: 1; padding: 0 1; background: $panel; text-style: bold;
        text-wrap: nowrap; text-overflow: ellipsis;
    }
    """

    def __init__(self, title: str, text: str, language: Literal["", "yaml"] = "") -> None:
        super().__init__()
        self.heading = title
        self.view = TextView(text, language=language)

    def compose(self) -> ComposeResult:
        yield Header()
        yield Static(Content(plain(self.heading)), id="title")
        yield self.view
        yield Footer(compact=True, show_command_palette=False)
