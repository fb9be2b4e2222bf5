"""The Revisions pane, narrowed to one extension."""

from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_tui.dialogs.listing import open_pane
from kubyl_tui.extensions.subject import Line
from kubyl_tui.host import Host
from kubyl_tui.panes.revisions import PANE
from kubyl_tui.revisions import subject


async def open_revisions(host: Host, line: Line) -> None:
    name = line.extension.name

    def rows(cache: Cache) -> list[subject.Line]:
        return [
            row
            for row in subject.lines(cache)
            if name == (row.family.name if row.family.older_shape else row.family.extension)
        ]

    none = (
        f"Extension {name} has no revisions. It has installed nothing yet, or its OLM v1 keeps"
        " its history in Helm releases, as the standard release does."
    )
    narrowed = replace(PANE.subject, rows=rows, empty=none, not_installed=none)
    # The extension would undo a write to its deployment.
    reads = tuple(action for action in PANE.actions if not action.writes)
    pane = replace(PANE, subject=narrowed, actions=reads, tab_actions=())
    await open_pane(host, f"Revisions of extension {name}", pane)
