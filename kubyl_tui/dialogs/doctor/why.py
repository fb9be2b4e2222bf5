"""The findings that explain one row of another tab."""

from collections.abc import Sequence
from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, key_of, qualified
from kubyl_tui.dialogs.listing import open_pane
from kubyl_tui.doctor.findings import Finding, Level, identity
from kubyl_tui.doctor.subject import SUBJECT, findings
from kubyl_tui.host import Host
from kubyl_tui.panes.doctor import PANE


async def explain(host: Host, objects: Sequence[Json]) -> None:
    asked = set(map(identity, objects))
    name = qualified(*key_of(objects[0]))

    def rows(cache: Cache) -> list[Finding]:
        """Its own troubles come before those of its neighbours."""
        found = [finding for finding in findings(cache) if finding.concerns(asked)]
        return sorted(found, key=lambda each: (each.level == Level.INFO, not each.is_about(asked)))

    subject = replace(SUBJECT, rows=rows, empty=f"No problem found with {name}.")
    await open_pane(host, f"Why · {name}", replace(PANE, subject=subject))
