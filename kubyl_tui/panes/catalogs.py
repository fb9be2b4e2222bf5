"""The Catalogs tab."""

from kubyl_kube.objects import dig, name_of, text_at
from kubyl_tui.host import Host
from kubyl_tui.operators.catalog_rows import SUBJECT, Catalog
from kubyl_tui.panes.pane import Pane
from kubyl_tui.subjects import age_text
from widgets.details import Block, Card, Facts


def _details(host: Host, row: Catalog) -> list[Block]:
    health, tone = row.health
    lines = [text_at(row.obj, "status", "message")]
    if tone == "error":
        lines.append("Until it is repaired or removed, no namespace that sees it can upgrade.")
    connected = age_text(dig(row.obj, "status", "connectionState", "lastConnect"), host.now())
    if row.packages is None:
        packages = f"unknown: {row.why_uncounted}"
    else:
        packages = ", ".join(row.packages) or "none"
    facts = [
        ("Publisher", row.spec("publisher")),
        ("Source", row.source),
        ("Priority", row.spec("priority")),
        ("Polls every", text_at(row.obj, "spec", "updateStrategy", "registryPoll", "interval")),
        ("Last connect", connected and f"{connected} ago"),
        ("Packages", packages),
    ]
    title = row.spec("displayName") or name_of(row.obj)
    return [Card(health, list(filter(None, lines)), tone), Facts(title, facts)]


PANE: Pane[Catalog] = Pane(SUBJECT, _details, documents=lambda row: [row.obj])
