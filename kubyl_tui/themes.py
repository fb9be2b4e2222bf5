"""Textual's themes, and the user's own from the settings file."""

from dataclasses import replace

from textual.color import Color, ColorParseError
from textual.theme import BUILTIN_THEMES, Theme

from kubyl_kube.errors import BadInput
from kubyl_tui.settings import Settings, settings_path

DEFAULT = "textual-dark"


def chosen_theme(settings: Settings) -> Theme:
    name = settings.theme or DEFAULT
    if name not in BUILTIN_THEMES:
        known = ", ".join(sorted(BUILTIN_THEMES))
        raise BadInput(f"{settings_path()}: unknown theme {name!r}; expected one of {known}")
    for role, colour in settings.colours.items():
        try:
            Color.parse(colour)
        except ColorParseError:
            raise BadInput(f"{settings_path()}: {role} = {colour!r} is not a colour") from None
    return replace(BUILTIN_THEMES[name], **settings.colours)
