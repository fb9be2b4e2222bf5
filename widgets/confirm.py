"""Asks before something is done, optionally after a check and a typed word."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.timer import Timer
from textual.widgets import Input, Static

from widgets.details import Block, Card, Details
from widgets.key_line import key_hints
from widgets.plain import plain
from widgets.text_entry import TextBox

QUIET_SECONDS = 0.3


@dataclass(frozen=True)
class Checked:
    passed: bool
    blocks: Sequence[Block]


class ConfirmDialog(ModalScreen[bool]):
    """Enter alone never confirms: it takes `y`, or the word and then Enter.

    `y` counts only once the keyboard has been still for a moment with the whole question showing,
    so a key that was typed ahead, held down or meant for another screen confirms nothing.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "confirm", "Confirm", id="confirm.yes"),
        Binding("escape,n", "dismiss(False)", "Cancel", id="confirm.cancel"),
        Binding("ctrl+y", "yaml", "YAML to commit", id="confirm.yaml"),
        Binding("down", "scroll(1)", "Scroll down", show=False, id="confirm.down"),
        Binding("up", "scroll(-1)", "Scroll up", show=False, id="confirm.up"),
        Binding("pagedown", "page(1)", "Page down", show=False, id="confirm.page_down"),
        Binding("pageup", "page(-1)", "Page up", show=False, id="confirm.page_up"),
    ]
    DEFAULT_CSS = """
    ConfirmDialog {
        align: center middle;
        & > Vertical {
            width: 96; max-width: 96%; height: auto; max-height: 100%;
            padding: 0 1; background: $surface;
            border: round $primary; border-title-style: bold; border-title-color: $foreground;
        }
        &.-danger > Vertical { border: heavy $error; border-subtitle-style: bold; }
        Details { height: auto; max-height: 70vh; margin-top: 1; }
        #prompt { margin-top: 1; }
        Input { background: $panel; }
    }
    """

    def __init__(
        self,
        title: str,
        blocks: Sequence[Block],
        *,
        where: str = "",
        word: str = "",
        danger: bool = False,
        check: Callable[[], Awaitable[Checked]] | None = None,
        show_yaml: Callable[[], None] | None = None,
    ) -> None:
        super().__init__(classes="-danger" if danger else "")
        self.heading, self.blocks, self.where, self.word = title, blocks, where, word
        self._check, self._show_yaml = check, show_yaml
        self.passed: bool | None = None if check else True
        """None while the check runs."""
        self.ready = False
        """It takes an answer now."""
        self._mistyped = False
        self._stillness: Timer | None = None

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(plain(self.heading))
            frame.border_subtitle = Content(plain(self.where))
            waiting = [Card("Checking…", tone="busy")] if self._check else []
            details = Details([*self.blocks, *waiting])
            details.can_focus = not self.word
            yield details
            yield Static(id="prompt")
            if self.word:
                yield TextBox(compact=True)

    def on_mount(self) -> None:
        self.watch(self.query_one(Details), "show_vertical_scrollbar", self._show_prompt)
        if self._check:
            self._run_check(self._check)
        else:
            self._get_ready()

    def on_key(self) -> None:
        if self._stillness and not self.ready:
            self._get_ready()

    def _get_ready(self) -> None:
        if self._stillness:
            self._stillness.stop()
        if self.word or not self.passed:
            self._ask()
        else:
            self._stillness = self.set_timer(QUIET_SECONDS, self._ask)

    def _ask(self) -> None:
        self.ready = True
        self._show_prompt()

    @work
    async def _run_check(self, check: Callable[[], Awaitable[Checked]]) -> None:
        result = await check()
        self.passed = result.passed
        # A refusal goes on top, where a long summary cannot push it out of sight.
        parts = (self.blocks, result.blocks) if result.passed else (result.blocks, self.blocks)
        self.query_one(Details).show([*parts[0], *parts[1]])
        self.query(Input).set(display=result.passed)
        self._get_ready()

    def _show_prompt(self) -> None:
        # A scrollbar is easily missed, and what it hides may be the warning that matters.
        more = {"↓": "more"} if self.query_one(Details).show_vertical_scrollbar else {}
        more |= {"ctrl+y": "YAML to commit"} if self._show_yaml else {}
        if self.passed is False:
            lead, keys = Content("This cannot go ahead.  "), more | {"esc": "close"}
        elif self.word:
            lead = Content.assemble(
                ("That does not match. " * self._mistyped, "$text-error"),
                *("Type ", (plain(self.word), "bold $text-accent"), " and press enter.  "),
            )
            keys = more | {"esc": "cancel"}
        else:
            lead = Content()
            keys = ({"y": "confirm"} if self.ready else {}) | more | {"esc": "cancel"}
        self.query_one("#prompt", Static).update(lead + key_hints(keys))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "yaml":
            return self._show_yaml is not None
        return action != "confirm" or not self.word

    def action_yaml(self) -> None:
        assert self._show_yaml
        self._show_yaml()

    def action_confirm(self) -> None:
        # An answer given under the help screen would take effect only when that closes.
        if self.passed and self.ready and self.is_active:
            self.dismiss(True)

    def action_scroll(self, lines: int) -> None:
        self.query_one(Details).scroll_relative(y=lines, animate=False)

    def action_page(self, pages: int) -> None:
        self.action_scroll(pages * self.query_one(Details).size.height)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if event.value.strip() == plain(self.word):
            self.action_confirm()
        else:
            self._mistyped = True
            self._show_prompt()
