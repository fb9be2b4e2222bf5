"""The `:` prompt."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Input, Label

from widgets.text_entry import TextBox


class _Prompt(TextBox):
    def key_enter(self, event: events.Key) -> None:
        # The usual binding runs late, when keys typed after Enter may have joined the text.
        event.stop()
        self.post_message(self.Submitted(self, self.value))


class JumpPrompt(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss('')", "Close", id="close")]
    DEFAULT_CSS = """
    JumpPrompt {
        background: transparent;
        Horizontal { dock: bottom; height: 1; background: $panel; }
        Input { width: 1fr; }
    }
    """

    def __init__(self, suggestions: Sequence[str]) -> None:
        super().__init__()
        self.suggestions = suggestions

    def compose(self) -> ComposeResult:
        hint = "a tab's name, ns NAME, ctx NAME, or q"
        suggester = SuggestFromList(self.suggestions)
        yield Horizontal(Label(":"), _Prompt(placeholder=hint, suggester=suggester, compact=True))

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())
