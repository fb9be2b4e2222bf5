"""A one-line filter, and the rule by which it matches."""

from collections.abc import Sequence

from textual.geometry import Size
from textual.reactive import Reactive

from widgets.text_entry import TextBox


def matching(query: str, texts: Sequence[str]) -> list[int]:
    """The indexes of the lower-case texts that hold every word. A leading `!` inverts that."""
    found = list(range(len(texts)))
    words = query.removeprefix("!").lower().split()
    for word in words:
        found = [at for at in found if word in texts[at]]
    return sorted({*range(len(texts))} - {*found}) if words and query.startswith("!") else found


class FilterBar(TextBox):
    DEFAULT_CSS = "FilterBar { display: none; padding: 0 1; }"
    # Its width is fixed, so a longer text need not lay the screen out again.
    virtual_size = Reactive(Size(0, 0), layout=False)

    def __init__(self) -> None:
        super().__init__(placeholder="filter; ! inverts", compact=True, select_on_focus=False)
        self.cursor_blink = False
