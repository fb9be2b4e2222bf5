"""Whether the running operator will hold its own upgrade, through its OperatorCondition."""

from collections.abc import Iterator

from kubyl_tui.operators.upgradeable import decide
from kubyl_tui.review.findings import Finding, Level, Section, Unread
from kubyl_tui.review.upgrade import Surroundings, Upgrade

_CONSEQUENCE = "Approval updates the CRDs at once; the new version starts when the hold ends."


def hold_findings(upgrade: Upgrade, around: Surroundings) -> Iterator[Finding]:
    if upgrade.old is None:
        return
    subject = f"OperatorCondition {upgrade.move.from_csv}"
    if isinstance(around.condition, Unread):
        what = "whether the running operator will hold the upgrade"
        yield around.condition.finding(Section.CONDITION, "upgradeable", subject, what)
        return
    held, why = decide(around.condition or {})
    level, message = (Level.WARNING, f"{why} {_CONSEQUENCE}") if held else (Level.INFO, why)
    yield Finding(Section.CONDITION, level, "upgradeable", subject, message)
