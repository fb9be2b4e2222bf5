"""Edits YAML. Until a write succeeds or the user gives up, the text always comes back."""

import os
import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import TextArea
from textual.widgets.text_area import Selection

from kubyl_kube.errors import KubeError
from kubyl_tui.shell.header import Header
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.text import run_outside
from widgets.details import Card, Details
from widgets.key_line import KeyLine
from widgets.plain import plain
from widgets.text_entry import KeysInOrder

Span = tuple[tuple[int, int], tuple[int, int]]
"""From one line and column to another."""
_START: Span = (0, 0), (0, 0)
_NOTE = "#: "
_KEPT = "Your changes are not saved yet: save them here, or discard them."


class _Area(TextArea, KeysInOrder):
    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        """Here ctrl+c copies, where it would quit the app and lose the text."""
        return key == "ctrl+c" or super().check_consume_key(key, character)


class EditorScreen(Screen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "save", "Preview and save", id="editor.save"),
        Binding("escape", "leave", "Cancel", id="editor.cancel"),
    ]
    DEFAULT_CSS = """
    EditorScreen {
        Details { height: auto; max-height: 40%; background: $panel; }
        TextArea { height: 1fr; scrollbar-size-vertical: 1; }
    }
    """
    AUTO_FOCUS = "TextArea"

    def __init__(self, card: Card, text: str, original: str, selected: Span = _START) -> None:
        super().__init__()
        self.banner, self._original = Details([card]), original
        self.area = _Area(text, show_line_numbers=True, tab_behavior="focus", compact=True)
        self._warned_about, self._selected = original, selected

    def compose(self) -> ComposeResult:
        yield Header()
        yield self.banner
        yield self.area
        yield KeyLine()

    def on_mount(self) -> None:
        self.area.selection = Selection(*self._selected)
        self.call_after_refresh(self.area.scroll_cursor_visible, center=True)

    def action_save(self) -> None:
        self.dismiss(self.area.text)

    def action_leave(self) -> None:
        if self.area.text in (self._original, self._warned_about):
            self.dismiss(None)
        else:
            self._warned_about = self.area.text
            self.notify("Press esc again to discard your changes.", severity="warning")


async def _edit_outside(host: Host, card: Card, text: str) -> tuple[str, str]:
    """The text as the editor left it, and how the editor failed, if it did."""
    command = os.environ.get("KUBE_EDITOR") or os.environ.get("EDITOR") or "vi"
    notes = [card.title, *card.lines, "To leave, quit without a change."]
    with TemporaryDirectory(prefix="kubyl-tui-") as folder:
        file = Path(folder, "edited.yaml")
        file.write_text("".join(f"{_NOTE}{plain(note)}\n" for note in notes) + text, "utf-8")
        status = await run_outside(host.app, f"{command} {shlex.quote(str(file))}")
        with suppress(FileNotFoundError):
            lines = file.read_text("utf-8-sig", "replace").splitlines(keepends=True)
            text = "".join(dropwhile(lambda line: line.startswith(_NOTE), lines))
    return text, f"The editor {command!r} ended with status {status}." if status else ""


async def _edited(
    host: Host, card: Card, text: str, original: str, outside: bool, selected: Span
) -> str | None:
    """None when the user gives up. Changes are discarded only in the app, which asks first."""
    if outside:
        edited, failure = await _edit_outside(host, card, text)
        if edited != text and not failure:
            return edited
        if edited == original:
            if failure:
                raise KubeError(failure)
            return None
        card, text = Card(card.title, [*card.lines, failure or _KEPT], card.tone), edited
    return await host.show(
        EditorScreen(card, text, original, selected if text == original else _START)
    )


async def edit_text(
    host: Host,
    heading: Card,
    text: str,
    attempt: Callable[[str], Awaitable[object]],
    *,
    outside: bool = False,
    selected: Span = _START,
) -> bool:
    """Whether `attempt` succeeded. The editor comes back as typed if it raises or is False.

    With `outside`, the editor is $KUBE_EDITOR or $EDITOR. Ours opens with `selected` selected.
    """
    card, original = heading, text
    while (edited := await _edited(host, card, text, original, outside, selected)) is not None:
        card, text = heading, edited
        try:
            if await attempt(text) is not False:
                return True
        except KubeError as error:
            card = Card(f"{heading.title}: not saved", str(error).split("\n"), "error")
    return False
