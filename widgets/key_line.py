"""The line of keys at the bottom of a screen or of a dialog."""

from collections.abc import Mapping

from textual import events
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

_GAP = 2


class KeyLine(Widget):
    """Textual's own footer mounts a widget for each key, which costs several frames a change."""

    DEFAULT_CSS = "KeyLine { dock: bottom; height: 1; background: $panel; text-wrap: nowrap; }"

    def __init__(self) -> None:
        super().__init__()
        self._keys: list[tuple[str, Content]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._read, immediate=True)

    def on_resize(self) -> None:
        self._read(self.screen)

    def _read(self, screen: Screen[object]) -> None:
        if not screen.is_active:
            return
        labels: dict[str, tuple[str, Content]] = {}
        for _, binding, enabled, _ in screen.active_bindings.values():
            if binding.show and enabled:
                key = self.app.get_key_display(binding), "bold $text-accent"
                label = Content.assemble(key, " ", binding.description)
                labels.setdefault(binding.action, (binding.key, label))
        keys = list(labels.values())
        while len(keys) > 1 and sum(len(label) + _GAP for _, label in keys) > self.size.width + 1:
            del keys[-2 if "help" in labels else -1]
        if keys != self._keys:
            self._keys = keys
            self.refresh()

    def render(self) -> Content:
        return Content(" ") + Content(" " * _GAP).join(label for _, label in self._keys)

    def on_click(self, event: events.Click) -> None:
        edge = 0
        for key, label in self._keys:
            edge += len(label) + _GAP
            if event.x < edge:
                self.app.simulate_key(key)
                return


def key_hints(keys: Mapping[str, str]) -> Content:
    hints = (Content.assemble((key, "bold $text-accent"), f" {does}") for key, does in keys.items())
    return Content("  ").join(hints)
