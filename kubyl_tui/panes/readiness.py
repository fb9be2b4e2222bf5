"""The readiness screens."""

from kubyl_tui.host import Host
from kubyl_tui.panes.pane import Pane
from kubyl_tui.readiness import subjects
from kubyl_tui.readiness.assessment import Assessment, Verdict, tally
from kubyl_tui.readiness.subjects import TONES, overall
from kubyl_tui.readiness.survey import Survey
from widgets.details import Block, Card


def details(host: Host, row: Assessment) -> list[Block]:
    decisive = [each.message for each in row.reasons if each.verdict is row.verdict]
    others = [each.message for each in row.reasons if each.verdict is not row.verdict]
    kind = " (ClusterExtension)" if row.extension else ""
    title = " ".join(filter(None, [row.name, row.version]))
    blocks: list[Block] = [Card(f"{title}{kind}: {row.verdict}", decisive, TONES[row.verdict])]
    blocks += [
        Card(f"Way out: {way}", [way.message], "good" if way.confirmed else "unknown")
        for way in row.ways
    ]
    blocks += [Card(f"Way out: {row.way_out}", [row.no_way_out], "warning")] if row.dead_end else []
    blocks += [Card("Also", others, "muted")] if others else []
    return blocks


def _verdict(host: Host) -> list[Block]:
    rows = Survey.of(host.cache).latest
    if not rows:
        return []
    verdict = overall(host.cache, rows)
    silent = any(row.verdict is Verdict.NO_LIMIT for row in rows)
    tone = "muted" if silent and verdict is Verdict.NO_KNOWN_BLOCKER else TONES[verdict]
    return [Card(verdict.capitalize(), [tally(rows)], tone)]


CLUSTER_UPGRADE = Pane(subjects.CLUSTER_UPGRADE, details, lambda r: r.documents, banner=_verdict)
OLM_V1 = Pane(subjects.OLM_V1, details, lambda row: row.documents, banner=_verdict)
HUB_PACKAGES = Pane(subjects.HUB_PACKAGES, details, None)
