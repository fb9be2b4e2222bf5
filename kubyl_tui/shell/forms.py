"""A few labelled fields, asked for until what they lead to succeeds or the user gives up."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Input, Label, Static

from kubyl_kube.errors import KubeError
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.waiting import Cancelled
from kubyl_tui.shell.waiting import waiting_for as waiting_for
from kubyl_tui.shell.waiting import with_progress as with_progress
from widgets.details import Block, Blocks, Card
from widgets.key_line import key_hints
from widgets.picker import ChoiceDialog, Picker
from widgets.plain import plain
from widgets.text_entry import TextBox

Values = dict[str, str]


@dataclass(frozen=True)
class Field:
    label: str
    """At most 14 characters."""
    hint: str = ""
    suggestions: Sequence[str] = ()
    """Completions of free text."""
    options: Sequence[str] = ()
    """The only values allowed. The first stands in for one that is not among them."""
    secret: bool = False
    hidden: bool = False
    """The field does not apply with the other values as they are."""
    default: str = ""
    """The value until the user gives another; it may follow the other fields."""


Fields = Mapping[str, Field] | Callable[[Values], Mapping[str, Field]]
"""A function gives the same names, and the same kinds of field, whatever the values."""
Notes = Callable[[Values], Sequence[Block]]


class Form(ModalScreen[Values | None]):
    CSS_PATH = "forms.tcss"
    AUTO_FOCUS = "Input, Picker"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Go on", id="form.submit"),
        Binding("escape", "dismiss(None)", "Cancel", id="form.cancel"),
        # Priority moves the focus before the next key is read.
        Binding("tab,down", "step(1)", "Next field", id="form.next", priority=True),
        Binding("shift+tab,up", "step(-1)", "Previous field", id="form.previous", priority=True),
    ]

    def __init__(
        self,
        title: str,
        fields: Fields,
        values: Mapping[str, str],
        error: str = "",
        notes: Notes = lambda values: (),
        submit: str = "preview",
    ) -> None:
        super().__init__()
        self.heading, self.error, self._notes, self._submit = title, error, notes, submit
        self._fields_for = fields if callable(fields) else lambda values: fields
        self.values: Values = defaultdict(str, values)
        self.given = set(values)
        """The fields that no longer follow their defaults."""
        self.fields: Mapping[str, Field] = {}
        self._settle()

    def _settle(self) -> None:
        """Brings values and fields into line, as one field's options can follow another."""
        for _ in range(len(self._fields_for(self.values)) + 1):
            self.fields, before = self._fields_for(self.values), dict(self.values)
            for name, field in self.fields.items():
                value = self.values[name] if name in self.given else field.default
                if field.options and value not in field.options:
                    value = field.default if field.default in field.options else field.options[0]
                self.values[name] = value
            if self.values == before:
                return

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(plain(self.heading))
            for name, field in self.fields.items():
                with Horizontal(classes=f"of-{name}"):
                    yield Label(Content(plain(field.label)))
                    if field.options:
                        yield Picker(field.label, id=name)
                    else:
                        value = plain(self.values[name])
                        yield TextBox(value, id=name, compact=True, password=field.secret)
                yield Static(classes=f"hint of-{name}")
            yield Blocks()
            keys = {"enter": self._submit, "tab": "next field"}
            if any(field.options for field in self.fields.values()):
                keys["← → space"] = "choose"
            yield Static(key_hints(keys | {"esc": "cancel"}), id="keys")

    def on_mount(self) -> None:
        self._show()

    def on_resize(self) -> None:
        shown = sum(not field.hidden for field in self.fields.values())
        self.set_class(3 * shown + 10 > self.app.size.height, "-tight")

    def _show(self) -> None:
        self.on_resize()
        for name, field in self.fields.items():
            self.query(f".of-{name}").set(display=not field.hidden)
            hint = self.query_one(f".hint.of-{name}", Static)
            hint.update(Content(plain(field.hint)))
            hint.display &= bool(field.hint)
            widget, value = self.query_one(f"#{name}"), self.values[name]
            if isinstance(widget, Picker):
                widget.offer(field.options or [value], value)
            elif isinstance(widget, Input):
                widget.suggester = SuggestFromList(map(plain, field.suggestions))
                if name not in self.given:
                    widget.value = plain(value)
        blocks = [Card(self.error, tone="error")] if self.error else []
        self.query_one(Blocks).show(shown := [*blocks, *self._notes(self.values)])
        self.query_one(Blocks).display = bool(shown)

    def _read(self) -> None:
        for name in self.fields:
            widget = self.query_one(f"#{name}")
            assert isinstance(widget, Input | Picker)
            typed = isinstance(widget, Input) and not widget.password
            value = widget.value.strip() if typed else widget.value
            # Showing a text can tidy it, and that is no edit.
            if value not in (self.values[name], plain(self.values[name])):
                self.values[name] = value
                self.given.add(name)
        self._settle()
        self._show()

    def action_step(self, step: int) -> None:
        (self.focus_next if step > 0 else self.focus_previous)("Input, Picker")

    def on_input_changed(self) -> None:
        self._read()

    def on_picker_changed(self) -> None:
        self._read()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.action_submit()

    def action_submit(self) -> None:
        self._read()
        self.dismiss(dict(self.values))


async def ask(
    host: Host,
    title: str,
    fields: Fields,
    values: Mapping[str, str],
    attempt: Callable[[Values], Awaitable[object]],
    *,
    notes: Notes = lambda values: (),
    submit: str = "preview",
) -> Values | None:
    """The values that succeeded. The form comes back as typed if `attempt` raises or is False."""
    error = ""
    while typed := await host.show(form := Form(title, fields, values, error, notes, submit)):
        values, error = {name: typed[name] for name in form.given}, ""
        try:
            if await attempt(typed) is not False:
                return typed
        except Cancelled:
            pass
        except KubeError as refusal:
            error = str(refusal)
    return None


async def choose(host: Host, title: str, labels: Sequence[str]) -> int | None:
    return await host.show(ChoiceDialog(title, labels))


async def choose_if_many(host: Host, title: str, labels: Sequence[str]) -> int | None:
    return await choose(host, title, labels) if labels[1:] else 0
