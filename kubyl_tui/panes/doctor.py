"""The Doctor tab."""

from kubyl_tui.actions import Action, lazily
from kubyl_tui.doctor.findings import Finding
from kubyl_tui.doctor.subject import SUBJECT, TONES
from kubyl_tui.host import Host
from kubyl_tui.panes.pane import Pane
from widgets.details import Block, Card, Facts


def _details(host: Host, finding: Finding) -> list[Block]:
    repairs = [] if host.session.read_only else [repair.label for repair in finding.repairs]
    facts = [("Culprit", finding.subject), ("Blocks", finding.blocked), ("Fix", finding.fix)]
    for label, lines in (("Repairs", repairs), ("Evidence", finding.proof)):
        facts.append((label, "\n".join(f"· {line}" for line in lines)))
    return [Card(finding.message, tone=TONES[finding.level]), Facts("", facts)]


PANE: Pane[Finding] = Pane(
    SUBJECT,
    _details,
    documents=Finding.documents,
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
