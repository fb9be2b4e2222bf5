"""A square picture where the terminal can draw one, and a monogram until then and elsewhere.

How the terminal draws is told from its environment. Asking it would mean reading its answer from
the keyboard's stream, which can lose keys.
"""

import asyncio
import fcntl
import io
import os
import re
import struct
import sys
import termios
import zlib
from collections.abc import Awaitable, Callable, Hashable, Mapping
from functools import cache, partial
from typing import Any

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from widgets.icon_pixels import small_png

SETTING = "KUBYL_ICONS"
_WIDGETS = {"kitty": "TGPImage", "sixel": "SixelImage", "blocks": "HalfcellImage"}
PAUSE_SECONDS = 0.15
"""Nothing is fetched for a row that the cursor only passes."""
MOST_KEPT = 256
_COLOURS = ("#1f6feb", "#8250df", "#1a7f37", "#9a6700", "#bc4c00", "#bf3989", "#0a7d8c", "#57606a")
Fetch = Callable[[], Awaitable[bytes | None]]
"""Gives no bytes when there is no image, and None when it could not tell."""


def protocol(environ: Mapping[str, str]) -> str:
    """`kitty`, `sixel` or `blocks`; empty for no pictures."""
    if chosen := environ.get(SETTING):
        return chosen if chosen in _WIDGETS else ""
    term = environ.get("TERM", "")
    # A multiplexer inherits the outer terminal's variables, but not its abilities.
    multiplexed = term.startswith(("tmux", "screen")) or {"TMUX", "STY", "ZELLIJ"} & environ.keys()
    if multiplexed or environ.get("NO_COLOR"):
        return ""
    if term in ("xterm-kitty", "xterm-ghostty"):
        return "kitty"
    sixel = (
        term.startswith(("foot", "mlterm", "contour", "wezterm"))
        or environ.get("TERM_PROGRAM") in ("WezTerm", "iTerm.app", "mintty")
        or environ.get("KONSOLE_VERSION", "") >= "220400"
    )
    return "sixel" if sixel else ""


@cache
def image_widget(name: str) -> Callable[[io.BytesIO], Widget]:
    """Slow the first time, so call it in a thread."""
    # The library asks the terminal as it is imported. If it sees none, it reads these instead.
    width, height = _cell_pixels()
    os.environ.update(TEXTUAL_CELL_WIDTH=str(width), TEXTUAL_CELL_HEIGHT=str(height))
    terminal, sys.__stdout__ = sys.__stdout__, io.StringIO()  # type: ignore[misc,assignment]
    try:
        from textual_image import widget
    finally:
        sys.__stdout__ = terminal  # type: ignore[misc]
    found: Callable[[io.BytesIO], Widget] = getattr(widget, _WIDGETS[name])
    return found


def _cell_pixels() -> tuple[int, int]:
    size = fcntl.ioctl(1, termios.TIOCGWINSZ, bytes(8)) if os.isatty(1) else bytes(8)
    rows, columns, width, height = struct.unpack("4H", size)
    known = 0 < columns <= width and 0 < rows <= height
    return (width // columns, height // rows) if known else (8, 16)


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
        self._protocol = protocol(os.environ)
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
            picture = await asyncio.to_thread(image_widget, self._protocol)
            self.png, self.letters.display = png, False
            self.mount(picture(io.BytesIO(png)).add_class("picture"))
