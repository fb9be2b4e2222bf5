"""A one-line filter, and the rule by which it matches."""

from collections.abc import Callable

from textual.widgets import Input


def matcher(query: str) -> Callable[[str], bool]:
    """Every word must occur, in any case. A leading `!` inverts the result."""
    inverted = query.startswith("!")
    words = query.removeprefix("!").lower().split()
    if not words:
        return lambda text: True
    return lambda text: all(map(text.lower().__contains__, words)) != inverted


class FilterBar(Input):
    DEFAULT_CSS = "FilterBar { display: none; padding: 0 1; }"

    def __init__(self) -> None:
        super().__init__(placeholder="filter; ! inverts", compact=True, select_on_focus=False)
