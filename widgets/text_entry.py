"""Text boxes that apply keys in the order in which they were typed."""

from textual import events
from textual.widget import Widget
from textual.widgets import Input


class KeysInOrder(Widget):
    """Textual inserts a character at once, but runs `backspace` or `enter` only once the key has
    bubbled up to the app. Over a slow link, the next character would overtake those keys."""

    async def on_key(self, event: events.Key) -> None:
        for binding in self._bindings.key_to_bindings.get(event.key, ()):
            is_ordered = binding.action.startswith(("cursor_", "delete_", "home", "end", "submit"))
            if is_ordered and await self.app.run_action(binding.action, self):
                event.stop()
                return


class TextBox(Input, KeysInOrder):
    pass
