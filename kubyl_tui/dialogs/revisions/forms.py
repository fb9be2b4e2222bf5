"""Small dialogs: a few labelled fields, a choice from a list, and a wait."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Input, Label, OptionList, Static

from kubyl_kube.errors import KubeError
from kubyl_tui.host import Host
from widgets.details import Blocks, Card
from widgets.plain import plain

Result = TypeVar("Result")


@dataclass(frozen=True)
class Field:
    label: str
    hint: str
    choices: Sequence[str] = ()


class Form(ModalScreen[dict[str, str] | None]):
    CSS_PATH = "forms.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel", id="form.cancel"),
        Binding("down", "app.focus_next", "Next field", id="form.next"),
        Binding("up", "app.focus_previous", "Previous field", id="form.previous"),
    ]

    def __init__(
        self, title: str, fields: Mapping[str, Field], values: Mapping[str, str], error: str = ""
    ) -> None:
        super().__init__()
        self.heading, self.fields, self.values, self.error = title, fields, values, error

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(plain(self.heading))
            for name, field in self.fields.items():
                with Horizontal():
                    yield Label(field.label)
                    suggester = SuggestFromList(field.choices)
                    value = plain(self.values.get(name, ""))
                    yield Input(value, id=name, compact=True, suggester=suggester)
                yield Static(Content(field.hint), classes="hint")
            if self.error:
                yield Blocks([Card(self.error, tone="error")])
            key = "bold $text-accent"
            keys = ("enter", key), " preview  ", ("tab", key), " next field  ", ("esc", key)
            yield Static(Content.assemble(*keys, " cancel"), id="keys")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if self.is_active:  # A second Enter may be queued, and would close the screen beneath.
            self.dismiss({str(field.id): field.value.strip() for field in self.query(Input)})


class Choice(ModalScreen[int | None]):
    CSS_PATH = "forms.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel", id="form.cancel"),
        Binding("j", "move(1)", "Down", id="choice.down"),
        Binding("k", "move(-1)", "Up", id="choice.up"),
    ]

    def __init__(self, title: str, options: Sequence[str]) -> None:
        super().__init__()
        self.options = OptionList(*(Content(plain(option)) for option in options))
        self.options.border_title = Content(plain(title))

    def compose(self) -> ComposeResult:
        yield self.options

    def action_move(self, step: int) -> None:
        at = (self.options.highlighted or 0) + step
        self.options.highlighted = at % self.options.option_count

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.is_active:
            self.dismiss(event.option_index)


class Wait(ModalScreen[Result | KubeError]):
    CSS_PATH = "forms.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel", id="form.cancel")
    ]

    def __init__(self, work: Callable[[], Awaitable[Result]]) -> None:
        super().__init__()
        self._work = work

    def compose(self) -> ComposeResult:
        yield Blocks([Card("Working out what this would do…", ["esc cancels"], "busy")])

    def on_mount(self) -> None:
        self.run_worker(self._finish())

    async def _finish(self) -> None:
        outcome: Result | KubeError
        try:
            outcome = await self._work()
        except KubeError as error:
            outcome = error
        while not self.is_active:  # Help may be open over it.
            await asyncio.sleep(0.1)
        self.dismiss(outcome)

    def action_cancel(self) -> None:
        self.dismiss(KubeError("Cancelled; nothing was written."))


async def waiting_for(host: Host, work: Callable[[], Awaitable[Result]]) -> Result:
    """Holds the keyboard, or a `y` meant for the list could land on the preview and confirm it."""
    outcome = await host.show(Wait(work))
    if isinstance(outcome, KubeError):
        raise outcome
    return outcome
