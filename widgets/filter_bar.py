"""A one-line filter, and the rule by which it matches."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message_pump import MessagePump
from textual.reactive import Reactive

from widgets.text_entry import TextBox


def matching(query: str, texts: Sequence[str]) -> list[int]:
    """The indexes of the lower-case texts that hold every word. A leading `!` inverts that."""
    found = list(range(len(texts)))
    words = query.removeprefix("!").lower().split()
    for word in words:
        found = [at for at in found if word in texts[at]]
    return sorted({*range(len(texts))} - {*found}) if words and query.startswith("!") else found


async def _caught_up(node: MessagePump) -> None:
    """Returns once the node has handled the messages that it has queued."""
    reached = asyncio.get_running_loop().create_future()
    if node.call_later(reached.set_result, None):
        await asyncio.wait([reached, node.task], return_when=asyncio.FIRST_COMPLETED)


class FilterBar(TextBox):
    """Its parent takes the focus back on `Submitted`, and must not wait for the app to do so."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Back to the rows", show=False, priority=True, id="filter.done")
    ]
    DEFAULT_CSS = "FilterBar { display: none; padding: 0 1; }"
    # Its width is fixed, so a longer text need not lay the screen out again.
    virtual_size = Reactive(Size(0, 0), layout=False)

    def __init__(self) -> None:
        super().__init__(placeholder="filter; ! inverts", compact=True, select_on_focus=False)
        self.cursor_blink = False

    async def action_submit(self) -> None:
        """Holds the next key back until the rows are filtered, so that it acts on the right one."""
        await _caught_up(self)
        await super().action_submit()
        for node in self.ancestors_with_self[:2]:
            await _caught_up(node)
