"""The editor for a release's values."""

from collections.abc import Awaitable, Callable

from kubyl_tui.dialogs.editor import edit_text
from kubyl_tui.helm.charts import Chart
from kubyl_tui.host import Host
from widgets.details import Card
from widgets.plain import plain

MOST_DEFAULT_LINES = 3000


class ValuesEditor:
    """Keeps what was last previewed, for when the user steps back to the form."""

    def __init__(self, host: Host, title: str, text: str) -> None:
        self.host, self.title, self._own = host, title, text

    async def edit(self, chart: Chart, attempt: Callable[[str], Awaitable[bool]]) -> bool:
        # As comments, since a default that is given is pinned, and outlives the chart's next one.
        lines = plain(chart.text("values.yaml"), multiline=True).splitlines()
        shown = [*lines[:MOST_DEFAULT_LINES], *(["…"] if lines[MOST_DEFAULT_LINES:] else [])]
        defaults = "".join(f"\n# {line}".rstrip() for line in [f"The defaults of {chart}:", *shown])

        async def remembering(text: str) -> bool:
            self._own = text.removesuffix(f"{defaults}\n")
            return await attempt(text)

        card = Card(self.title, ["Give only what differs from the chart's defaults."])
        return await edit_text(self.host, card, f"{self._own}{defaults}\n", remembering)
