"""The keys that work where the user is, taken from the live bindings."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen, Screen

from widgets.details import Details, Facts


def offered(screen: Screen[Any]) -> list[tuple[str, Binding, Any]]:
    """Each named action that applies now: its keys, its binding and the node that runs it."""
    found: dict[str, tuple[list[str], Binding, Any]] = {}
    for node, binding, enabled, _ in screen.active_bindings.values():
        if binding.id and enabled:
            keys = found.setdefault(binding.id, ([], binding, node))[0]
            keys.append(screen.app.get_key_display(binding))
    listed = [(" ".join(keys), binding, node) for keys, binding, node in found.values()]
    # What can be done here comes before the keys that only move about.
    return sorted(listed, key=lambda entry: not (entry[1].show or entry[1].tooltip))


def why_not(screen: Screen[Any], key: str) -> str:
    """Why a key that is bound here does nothing now, if its widget has a `why_not` to ask."""
    if key not in screen.active_bindings:
        for node in (screen.focused or screen).ancestors_with_self:
            for binding in node._bindings.key_to_bindings.get(key, ()):
                if explain := getattr(node, "why_not", None):
                    return str(explain(binding.id))
    return ""


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss", "Close", id="close")]
    DEFAULT_CSS = """
    HelpScreen {
        align: center middle;
        Details {
            width: 90; max-width: 96%; height: auto; max-height: 100%; padding: 0 1;
            background: $surface; border: round $primary; border-title-color: $foreground;
        }
    }
    """

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__()
        self.keys = [
            (keys, ": ".join(filter(None, (binding.description, binding.tooltip))))
            for keys, binding, _ in offered(about)
        ]

    def compose(self) -> ComposeResult:
        details = Details([Facts("", self.keys)])
        details.border_title, details.border_subtitle = "Keys", "esc closes"
        yield details
