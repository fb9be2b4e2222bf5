"""The Doctor tab."""

from collections.abc import Sequence

from kubyl_tui.actions import Action, lazily
from kubyl_tui.doctor.findings import Finding, Level
from kubyl_tui.doctor.subject import SUBJECT, TONES
from kubyl_tui.host import Host
from kubyl_tui.panes.pane import Pane
from widgets.details import Block, Card, Facts
from widgets.tones import Tone


def listed(title: str, lines: Sequence[str], tone: Tone = "") -> list[Block]:
    return [Card(title, [f"· {line}" for line in lines], tone)] if lines else []


def _details(host: Host, finding: Finding) -> list[Block]:
    repairs = [] if host.session.read_only else [repair.label for repair in finding.repairs]
    role = "Culprit" if finding.level in (Level.BLOCKER, Level.WARNING) else "About"
    facts = [(role, finding.subject), ("Blocks", finding.blocked), ("Fix", finding.fix)]
    return [
        Card(finding.message, tone=TONES[finding.level]),
        Facts("", facts),
        *listed("Repairs", repairs),
        *listed("Evidence", finding.proof),
    ]


PANE: Pane[Finding] = Pane(
    SUBJECT,
    _details,
    documents=Finding.shown,
    actions=(
        Action(
            "repair",
            "r",
            "Repair",
            lazily("doctor", "repair"),
            "Preview a repair of this finding",
            when=lambda finding: finding.repairs,
            writes=True,
        ),
    ),
)
