"""A rule with a few words at its right end."""

from textual.content import Content
from textual.widget import Widget


class Caption(Widget):
    """A border's title would do, but changing it repaints all that is inside the border."""

    DEFAULT_CSS = "Caption { dock: top; height: 1; color: $foreground 20%; text-wrap: nowrap; }"

    def __init__(self) -> None:
        super().__init__()
        self.text = ""

    def show(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.refresh()

    def render(self) -> Content:
        rule = "─" * (self.size.width - len(self.text) - 3)
        return Content.assemble(rule, (f" {self.text} ", "$foreground 60%"), "─")
