"""A release's revisions."""

from kubyl_tui.dialogs.listing import open_pane
from kubyl_tui.helm.subject import HISTORY, Line
from kubyl_tui.helm.summaries import History
from kubyl_tui.host import Host
from kubyl_tui.panes.helm import DIFF, READING, ROLL_BACK, storage_object
from kubyl_tui.panes.helm_details import revision_details
from kubyl_tui.panes.pane import Pane

_PANE = Pane(HISTORY, revision_details, storage_object, (DIFF, *READING, ROLL_BACK))


async def open_history(host: Host, line: Line) -> None:
    History.of(host.cache).address = line.release.address
    await open_pane(host, f"History of {line.release.address}", _PANE)
