"""The line at the top of a screen that gives its verdict."""

from textual.content import Content
from textual.widgets import Static

from widgets.plain import plain
from widgets.tones import COLOURS, GLYPHS, Tone


class Banner(Static):
    DEFAULT_CSS = """
    Banner {
        height: 1; text-wrap: nowrap; text-overflow: ellipsis; background: $primary 15%;
        &.-good { background: $success 15%; }
        &.-warning { background: $warning 15%; }
        &.-error { background: $error 20%; }
    }
    """

    def show(self, word: str, tone: Tone, title: str, note: str = "") -> None:
        self.set_classes(f"-{tone}")
        line = Content.assemble(
            (f" {GLYPHS[tone]}{word} ", f"bold reverse {COLOURS[tone]}"),
            (plain(f" {title}"), "bold"),
            (plain(f"  {note}"), COLOURS["muted"]),
        )
        self.update(line, layout=False)
