"""What each tone looks like. Every tone has a glyph, so none depends on colour."""

from typing import Literal

Tone = Literal["", "good", "warning", "error", "busy", "unknown", "muted"]

GLYPHS: dict[Tone, str] = {
    "": "",
    "good": "✓ ",
    "warning": "▲ ",
    "error": "✗ ",
    "busy": "◐ ",
    "unknown": "? ",
    "muted": "○ ",
}
COLOURS: dict[Tone, str] = {
    "": "$foreground",
    "good": "$text-success",
    "warning": "$text-warning",
    "error": "$text-error",
    "busy": "$text-primary",
    "unknown": "$text-accent",
    "muted": "$foreground 60%",
}
