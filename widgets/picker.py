"""Choosing one of a few options: on one line of a form, or from a list."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import OptionList

from widgets.plain import plain


class ChoiceDialog(ModalScreen[int | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss(None)", "Cancel", id="form.cancel"),
        Binding("j", "move(1)", "Down", id="choice.down"),
        Binding("k", "move(-1)", "Up", id="choice.up"),
    ]
    DEFAULT_CSS = """
    ChoiceDialog {
        align: center middle;
        & > OptionList, & > OptionList:focus {
            width: 78; max-width: 96%; height: auto; max-height: 100%; padding: 0 1;
            background: $surface; border: round $primary;
            border-title-color: $foreground; border-title-style: bold;
        }
    }
    """

    def __init__(self, title: str, options: Sequence[str], highlighted: int = 0) -> None:
        super().__init__()
        self.options = OptionList(*(Content(plain(option)) for option in options))
        self.options.border_title = Content(plain(title))
        self.options.highlighted = highlighted

    def compose(self) -> ComposeResult:
        yield self.options

    def action_move(self, step: int) -> None:
        at = (self.options.highlighted or 0) + step
        self.options.highlighted = at % max(1, self.options.option_count)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)


class Picker(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "turn(1)", "Next option", id="picker.next"),
        Binding("left", "turn(-1)", "Previous option", id="picker.previous"),
        Binding("space", "list", "List the options", id="picker.list"),
    ]
    DEFAULT_CSS = "Picker { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    class Changed(Message):
        """The user picked another option."""

    def __init__(self, title: str, *, id: str) -> None:
        super().__init__(id=id)
        self.heading = title
        self.options: Sequence[str] = ()
        self.value = ""

    def offer(self, options: Sequence[str], value: str) -> None:
        self.options, self.value = options, value
        self.refresh()

    def render(self) -> Content:
        if len(self.options) < 2:
            return Content(plain(self.value))
        place = f"  {self.options.index(self.value) + 1} of {len(self.options)}"
        return Content.assemble("‹ ", plain(self.value), " ›", (place, "$foreground 60%"))

    def _pick(self, index: int | None) -> None:
        if index is not None:
            self.offer(self.options, self.options[index % len(self.options)])
            self.post_message(self.Changed())

    def action_turn(self, step: int) -> None:
        self._pick(self.options.index(self.value) + step)

    def action_list(self) -> None:
        choice = ChoiceDialog(self.heading, self.options, self.options.index(self.value))
        self.app.push_screen(choice, self._pick)

    def on_click(self) -> None:
        if self.screen.is_active:  # A double click opens one list.
            self.action_list()
