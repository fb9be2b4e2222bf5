"""What the text and diff views share: drawing only the rows on screen, moving, and searching."""

import re
from bisect import bisect_left
from collections.abc import Hashable
from typing import Any, ClassVar, Self

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.strip import Strip

from widgets.plain import plain
from widgets.sparing_view import SparingView

LEAD_ROWS = 4
"""Rows left above a place that was jumped to."""


class LineView(SparingView, can_focus=True):
    """The last line of the widget is its status line, and the prompt while a search is typed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "rows(1)", "Down", show=False, id="view.down"),
        Binding("k,up", "rows(-1)", "Up", show=False, id="view.up"),
        Binding("pagedown,space", "pages(1)", "Page down", show=False, id="view.page_down"),
        Binding("pageup", "pages(-1)", "Page up", show=False, id="view.page_up"),
        Binding("g,home", "top", "Top", show=False, id="view.top"),
        Binding("G,end", "bottom", "Bottom", show=False, id="view.bottom"),
        Binding("slash", "search", "Search", id="view.search"),
        Binding("n", "match(1)", "Next match", show=False, id="view.next_match"),
        Binding("N", "match(-1)", "Previous match", show=False, id="view.previous_match"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"line-view--muted", "line-view--status"}
    DEFAULT_CSS = """
    LineView {
        height: 1fr;
        background: $surface;
        overflow: hidden scroll;
        scrollbar-size-vertical: 1;
        & > .line-view--muted { color: $foreground 55%; }
        & > .line-view--status { color: $foreground 80%; background: $panel; }
    }
    """

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.row_count = 0
        self.pattern: re.Pattern[str] | None = None
        self.matches: list[int] = []
        self.marked: int | None = None
        """The row last jumped to."""
        self._needle = ""
        self._typed: str | None = None

    def draw_row(self, row: int) -> Text:
        raise NotImplementedError

    def matching_rows(self, pattern: re.Pattern[str]) -> list[int]:
        raise NotImplementedError

    def summary(self) -> str:
        raise NotImplementedError

    def prepare_search(self, pattern: re.Pattern[str]) -> None:
        """A chance to bring hidden matches into the rows."""

    @property
    def top_row(self) -> int:
        return self.scroll_offset.y

    @property
    def page_rows(self) -> int:
        return max(1, self.size.height - 1)

    @property
    def columns(self) -> int:
        return self.scrollable_content_region.width

    @property
    def status(self) -> str:
        if self._typed is not None:
            return f"/{self._typed}▏"
        if not self.pattern:
            return self.summary()
        if self.marked in self.matches:
            found = f"{self.matches.index(self.marked) + 1} of {len(self.matches)}"
        else:
            found = f"{len(self.matches) or 'no'} matches"
        return f"/{self._needle}: {found} · {self.summary()}"

    def rows_changed(self, count: int) -> None:
        self.row_count, self.marked = count, None
        self.matches = self.matching_rows(self.pattern) if self.pattern else []
        self.virtual_size = Size(0, count + 1)
        self.refresh()

    def style_of(self, component: str) -> Style:
        return self.get_component_rich_style(component)

    def colour_of(self, component: str) -> Style:
        """Without a background, so that it can lie over any row."""
        style = self.style_of(component)
        return Style(color=style.color, bold=style.bold, italic=style.italic)

    def mark_matches(self, text: Text, row: int, line: str, start: int) -> None:
        """`text` is the part of `line` that begins at `start`."""
        if self.pattern:
            style = Style(reverse=True, bold=row == self.marked, underline=row == self.marked)
            reach = len(self._needle) - 1
            for match in self.pattern.finditer(
                line, max(0, start - reach), start + len(text) + reach
            ):
                text.stylize(style, max(0, match.start() - start), match.end() - start)

    def refresh(self, *regions: Region, **options: bool) -> Self:
        """With no region, rows are drawn anew. Scrolling names one, and so reuses them."""
        if not regions:
            self.forget_lines()
        return super().refresh(*regions, **options)

    def line_key(self, y: int) -> Hashable:
        return self.status if y == self.size.height - 1 else self.top_row + y

    def draw_line(self, y: int, key: Any, width: int) -> Strip:
        base = self.rich_style
        if isinstance(key, str):
            base, text = self.style_of("line-view--status"), Text(f" {key}")
        else:
            text = self.draw_row(key) if key < self.row_count else Text()
        text.truncate(self.columns, overflow="crop", pad=True)
        text.stylize_before(text.style)
        return Strip(text.render(self.app.console), self.columns).apply_style(base)

    def show_from(self, row: int) -> None:
        self.scroll_to(y=row, animate=False, immediate=True, force=True)

    def jump_to(self, row: int) -> None:
        self.marked = row
        self.show_from(row - min(LEAD_ROWS, self.page_rows // 3))
        self.refresh()

    def step_through(self, rows: list[int], step: int) -> None:
        """Goes round `rows`, from the last jump if that is still on screen, else from the top."""
        if not rows:
            return
        here = self.top_row
        if self.marked is not None and here <= self.marked < here + self.page_rows:
            here = self.marked + (step > 0)
        self.jump_to(rows[(bisect_left(rows, here) - (step < 0)) % len(rows)])

    def action_rows(self, count: int) -> None:
        self.show_from(self.top_row + count)

    def action_pages(self, count: int) -> None:
        self.action_rows(count * self.page_rows)

    def action_top(self) -> None:
        self.show_from(0)

    def action_bottom(self) -> None:
        self.show_from(self.row_count)

    def action_search(self) -> None:
        self._typed = ""
        self.refresh()

    def action_match(self, step: int) -> None:
        self.step_through(self.matches, step)

    def search(self, needle: str) -> None:
        """Ignores case unless `needle` has a capital. An empty one ends the search."""
        self._needle, self.pattern = needle, None
        if needle:
            self.pattern = re.compile(re.escape(needle), re.I if needle == needle.lower() else 0)
            self.prepare_search(self.pattern)
        self.rows_changed(self.row_count)
        self.action_match(1)

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return self._typed is not None and bool(character and character.isprintable())

    def on_key(self, event: events.Key) -> None:
        # While a search is typed, no key may reach the screen, where a letter could be a write.
        # Bindings run later than this, so keys that arrive in one burst with `/` would slip by.
        active = self.screen.active_bindings.get(event.key) if self._typed is None else None
        if self._typed is None and not (active and active.binding.id == "view.search"):
            return
        event.stop()
        event.prevent_default()
        if self._typed is None:
            self.action_search()
        elif event.key in ("enter", "escape"):
            needle, self._typed = self._typed, None
            self.search(needle if event.key == "enter" else "")
        elif event.key == "backspace":
            self._typed = self._typed[:-1]
        elif event.is_printable:
            self._typed += plain(event.character or "")
        self.refresh()

    def on_paste(self, event: events.Paste) -> None:
        if self._typed is not None:
            self._typed += plain(event.text)
            self.refresh()

    def on_blur(self) -> None:
        self._typed = None
        self.refresh()
