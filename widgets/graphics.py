"""How this terminal draws pictures, told from its environment.

Asking the terminal would mean reading its answer from the keyboard's stream, which can lose keys.
"""

import fcntl
import io
import os
import struct
import sys
import termios
from collections.abc import Callable, Mapping
from functools import cache

from textual.widget import Widget

SETTING = "KUBYL_ICONS"
_WIDGETS = {"kitty": "TGPImage", "sixel": "SixelImage", "blocks": "HalfcellImage"}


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
