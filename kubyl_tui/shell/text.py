"""Text on a full screen, or in the user's editor or pager."""

import asyncio
import os
from contextlib import nullcontext
from typing import Any, ClassVar, Literal

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from kubyl_kube.documents import to_yaml
from kubyl_kube.objects import Json, name_of
from kubyl_tui.domain.masking import decoded, masked
from kubyl_tui.shell.header import Header, Title
from kubyl_tui.shell.host import Host
from widgets.key_line import KeyLine
from widgets.text_view import TextView

REVEAL = Binding("v", "reveal", "Reveal", id="reveal", tooltip="Show or hide the Secret values")


async def run_outside(app: App[Any], command: str, text: str | None = None) -> int:
    """`command` is the user's own setting, for a shell. `text` goes to its standard input."""
    # The event loop runs on, for the reconciler's sake, so drawing must be held back.
    with app.batch_update(), nullcontext() if app.is_headless else app.suspend():
        stdin = None if text is None else asyncio.subprocess.PIPE
        program = await asyncio.create_subprocess_shell(command, stdin=stdin)
        await program.communicate(None if text is None else text.encode())
    app.refresh(layout=True)
    return await program.wait()


class TextScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss", "Close", id="close"),
        Binding("Y", "copy", "Copy", id="copy", tooltip="Copy the text as it is shown"),
        Binding("vertical_line", "pager", "Pager", show=False, id="pager", tooltip="Open $PAGER"),
    ]

    def __init__(self, title: str, text: str, language: Literal["", "yaml"] = "") -> None:
        super().__init__()
        self.heading = title
        self.view = TextView(text, language=language)

    def compose(self) -> ComposeResult:
        yield Header()
        yield Title(self.heading)
        yield self.view
        yield KeyLine()

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.view.text)
        self.notify("Copied the text.")

    async def action_pager(self) -> None:
        if status := await run_outside(self.app, os.environ.get("PAGER") or "less", self.view.text):
            self.notify(f"The pager ended with status {status}.", severity="warning")


class YamlScreen(TextScreen):
    BINDINGS: ClassVar[list[BindingType]] = [REVEAL]

    def __init__(self, title: str, hidden: str, revealed: str) -> None:
        super().__init__(title, hidden, "yaml")
        self._texts = [hidden, revealed]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "reveal" or self._texts[0] != self._texts[1]

    def action_reveal(self) -> None:
        self._texts.reverse()
        self.view.show(self._texts[0])


async def show_yaml(host: Host, obj: Json) -> None:
    def texts() -> tuple[str, str]:
        hidden = masked(obj)
        text = to_yaml(hidden)
        return text, text if hidden == obj else to_yaml(decoded(obj))

    await host.show(YamlScreen(f"{obj['kind']} {name_of(obj)}", *await asyncio.to_thread(texts)))
