"""A scrolling widget that draws each line once, and repaints only the lines that changed."""

from collections.abc import Hashable, Sequence
from typing import Any

from textual.cache import LRUCache
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip


class SparingView(ScrollView):
    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        self.line_width = 0
        """As last drawn; asking Textual for each line would cost more than drawing it."""
        self._on_screen: dict[int, Hashable] = {}
        self._strips: LRUCache[Hashable, Strip] = LRUCache(512)
        super().__init__(id=id, classes=classes)

    def line_key(self, y: int) -> Hashable:
        """All that decides how the line at that height looks, short of styles and width."""
        raise NotImplementedError

    def draw_line(self, y: int, key: Any, width: int) -> Strip:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        key = self._on_screen[y] = self.line_key(y)
        if not (width := self.line_width):  # On a tiny screen, the scroll bar takes all the room.
            return Strip([])
        if (strip := self._strips.get((key, width))) is None:
            strip = self._strips[key, width] = self.draw_line(y, key, width)
        return strip

    def render_lines(self, crop: Region) -> list[Strip]:
        self.line_width = self.scrollable_content_region.width
        return super().render_lines(crop)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Its colours come from the theme, so there are no ANSI ones to convert."""
        return [f for f in super().get_line_filters() if not isinstance(f, ANSIToTruecolor)]

    def redraw(self) -> None:
        width, height = self.size
        if stale := [y for y in range(height) if self.line_key(y) != self._on_screen.get(y)]:
            self.refresh(*(Region(0, y, width, 1) for y in stale))

    def set_line_count(self, count: int) -> None:
        """Lays the screen out again only where that can change this widget's height."""
        if count == (before := self.virtual_size.height):
            return
        self.set_reactive(ScrollView.virtual_size, Size(0, count))
        self._scroll_update(self.virtual_size)
        if self.styles.is_auto_height and min(count, before) <= self.app.size.height:
            self.clear_cached_dimensions()
            self.refresh(layout=True)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        # The scroll bar is costly to draw, and shows nothing finer than an eighth of a cell.
        step = max(1, self.virtual_size.height // max(1, 8 * self.size.height))
        at_end = new_value == self.max_scroll_y
        if self.show_vertical_scrollbar:
            self.vertical_scrollbar.position = new_value if at_end else new_value // step * step
        if round(old_value) != round(new_value):
            self.refresh(self.size.region)

    def forget_lines(self) -> None:
        self._strips.clear()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.forget_lines()
