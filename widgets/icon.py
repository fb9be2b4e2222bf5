"""A square picture where the terminal can draw one, and a monogram until then and elsewhere."""

import asyncio
import io
import os
import re
import zlib
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from widgets import graphics
from widgets.icon_pixels import small_png

PAUSE_SECONDS = 0.15
"""Nothing is fetched for a row that the cursor only passes."""
MOST_KEPT = 256
_COLOURS = ("#1f6feb", "#8250df", "#1a7f37", "#9a6700", "#bc4c00", "#bf3989", "#0a7d8c", "#57606a")
Fetch = Callable[[], Awaitable[bytes | None]]
"""Gives no bytes when there is no image, and None when it could not tell."""


def monogram(title: str) -> str:
    words: list[str] = re.findall(r"[^\W_]+", title)
    words = [word for word in words if word.lower() not in ("operator", "for", "the")] or words
    if len(words) > 1:
        return (words[0][0] + words[1][0]).upper()
    return words[0][:2].capitalize() if words else "?"


class Icon(Widget):
    DEFAULT_CSS = """
    Icon {
        width: 6; height: 3;
        & > * { width: 100%; height: 100%; }
        & > Static { content-align: center middle; color: white; text-style: bold; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self.letters = Static()
        self.png = b""
        """The picture on show, if any."""
        self._protocol = graphics.protocol(os.environ)
        self._key: Hashable = None
        self._kept: dict[Hashable, bytes] = {}

    def compose(self) -> ComposeResult:
        yield self.letters

    def show(self, key: Hashable, title: str, fetch: Fetch) -> None:
        if key == self._key:
            return
        self._key, self.png = key, b""
        self.letters.update(Content(monogram(title)), layout=False)
        colour = _COLOURS[zlib.crc32(title.encode(errors="replace")) % len(_COLOURS)]
        self.letters.styles.background, self.letters.display = colour, True
        if self._protocol:
            for picture in self.query_children(".picture"):
                picture.image = None  # type: ignore[attr-defined]  # The terminal may free it.
                picture.remove()
            draw: Callable[[], Any] = partial(self._draw, key, fetch)
            self.run_worker(draw, group="icon", exclusive=True)

    async def _draw(self, key: Hashable, fetch: Fetch) -> None:
        if key not in self._kept:
            await asyncio.sleep(PAUSE_SECONDS)
            if (image := await fetch()) is None:
                return
            if len(self._kept) >= MOST_KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[key] = await small_png(image) or b""
        if png := self._kept[key]:
            picture = await asyncio.to_thread(graphics.image_widget, self._protocol)
            self.png, self.letters.display = png, False
            self.mount(picture(io.BytesIO(png)).add_class("picture"))
