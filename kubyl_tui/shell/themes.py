"""The list of themes, which previews each."""

from collections.abc import Sequence

from textual.widgets import OptionList

from kubyl_kube.errors import KubeError
from kubyl_tui.shell.settings import save_theme
from widgets.picker import ChoiceDialog
from widgets.plain import plain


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
