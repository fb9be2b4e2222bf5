"""Textual's themes and the user's own, and the list that previews them."""

from collections.abc import Sequence
from dataclasses import replace

from textual.color import Color, ColorParseError
from textual.theme import BUILTIN_THEMES, Theme
from textual.widgets import OptionList

from kubyl_kube.errors import BadInput, KubeError
from kubyl_tui.shell.settings import Settings, save_theme, settings_path
from widgets.picker import ChoiceDialog
from widgets.plain import plain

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


class ThemeChoice(ChoiceDialog):
    DEFAULT_CSS = "ThemeChoice { background: transparent; }"

    def __init__(self, names: Sequence[str], current: str) -> None:
        super().__init__("Theme", names, names.index(current))
        self._names, self._kept = names, current

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        self.app.theme = self._names[event.option_index]

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._kept = self._names[event.option_index]
        try:
            save_theme(self._kept)
        except KubeError as error:
            self.app.notify(plain(str(error)), severity="error", markup=False)

    def on_unmount(self) -> None:
        self.app.theme = self._kept
