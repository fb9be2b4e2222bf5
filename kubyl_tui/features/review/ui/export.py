"""Asks where to save a review as Markdown. It never replaces a file."""

import asyncio
import re
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from kubyl_tui.features.review.output import as_markdown
from kubyl_tui.features.review.report import Review
from widgets.key_line import key_hints
from widgets.plain import plain


class ExportDialog(ModalScreen[Path | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel", id="export.cancel")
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

    def __init__(self, review: Review) -> None:
        super().__init__()
        self.review = review

    def compose(self) -> ComposeResult:
        moves = [f"{op.move.package}-{op.move.version}" for op in self.review.operators[:1]]
        name = re.sub(r"[^\w.-]", "_", "-".join(["review", *moves]), flags=re.ASCII)[:100]
        with Vertical() as frame:
            frame.border_title = "Export as Markdown"
            yield Input(f"{name}.md", compact=True)
            yield Static(key_hints({"enter": "save", "esc": "cancel"}))

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        text = await asyncio.to_thread(as_markdown, self.review)
        try:
            path = Path(event.value.strip()).expanduser().absolute()
            path.touch(0o600, exist_ok=False)
            path.write_text(text, "utf-8")
        except (OSError, RuntimeError) as error:
            exists = isinstance(error, FileExistsError)
            why = "That exists already; choose another name." if exists else str(error)
            self.query_one(Static).update(Content.styled(plain(why), "$text-error"))
        else:
            self.dismiss(path)
