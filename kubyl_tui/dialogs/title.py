"""The line under the header that says what a full screen shows."""

from textual.content import Content
from textual.widgets import Static

from widgets.plain import plain


class Title(Static):
    DEFAULT_CSS = """
    Title {
        height: 1; padding: 0 1; background: $panel; text-style: bold;
        text-wrap: nowrap; text-overflow: ellipsis;
    }
    """

    def __init__(self, text: str) -> None:
        super().__init__(Content(plain(text)), id="title")
