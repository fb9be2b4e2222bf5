"""The findings that explain one row of another tab."""

from collections.abc import Sequence
from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, key_of, namespace_of, qualified
from kubyl_tui.dialogs.listing import open_pane
from kubyl_tui.doctor.findings import Finding, Level, explaining, identity
from kubyl_tui.doctor.subject import SUBJECT, findings
from kubyl_tui.host import Host
from kubyl_tui.operators import csvs, plans
from kubyl_tui.operators.kinds import CSVS
from kubyl_tui.panes.doctor import PANE


async def explain(host: Host, objects: Sequence[Json]) -> None:
    name = qualified(*key_of(objects[0]))
    if all(map(csvs.is_copy, objects)):
        host.tell(f"{name} is a copy. Ask in the namespace where the operator is installed.")
        return
    asked = set(map(identity, objects))
    # A finished plan is no longer part of its operators, though they may be what is wrong.
    asked |= {(CSVS.kind, namespace_of(objects[0]), csv) for csv in plans.csv_names(objects[0])}

    def rows(cache: Cache) -> list[Finding]:
        """Its own troubles come before those of its neighbours."""
        found = explaining(findings(cache), asked)
        return sorted(found, key=lambda each: (each.level == Level.INFO, not each.is_about(asked)))

    subject = replace(SUBJECT, rows=rows, empty=f"No problem found with {name}.")
    await open_pane(host, f"Why · {name}", replace(PANE, subject=subject))
