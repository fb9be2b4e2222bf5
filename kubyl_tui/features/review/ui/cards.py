"""A review as cards: what the verdict page and the approve dialog both show."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from kubyl_tui.domain.findings import Finding, Level, Section, Verdict, gravest
from kubyl_tui.features.review.output import NOTHING_FOUND, headlines, nothing_found, tally
from kubyl_tui.features.review.report import MEANING, FindingGroup, OperatorReview, Review
from widgets.details import Block, Card, Facts
from widgets.tones import GLYPHS, Tone

LEVEL_TONES: dict[Level, Tone] = {
    Level.BLOCKER: "error",
    Level.WARNING: "warning",
    Level.UNCHECKED: "unknown",
    Level.INFO: "",
}
VERDICT_TONES: dict[Verdict, Tone] = {
    Verdict.BLOCKED: "error",
    Verdict.RISKY: "warning",
    Verdict.UNCHECKED: "unknown",
    Verdict.CLEAN: "good",
}


def tone_of(findings: list[Finding]) -> Tone:
    return LEVEL_TONES[gravest(findings)] or "good"


def verdict_card(review: Review) -> Card:
    verdict = review.verdict
    title = f"{verdict.upper()}: {MEANING[verdict]}"
    return Card(title, [review.rehearsal.coverage], VERDICT_TONES[verdict])


def reason_cards(review: Review) -> list[Block]:
    """The gravest first. Neighbours of one level, operator and section share a card."""

    def heading(reason: FindingGroup) -> tuple[Level, str]:
        whose = f" of {reason.operator}" if reason.operator and len(review.operators) > 1 else ""
        return reason.first.level, f"{reason.first.section}{whose}"

    return [
        Card(title, list(_lines(reasons)), LEVEL_TONES[level])
        for (level, title), reasons in groupby(headlines(review), heading)
    ]


def _lines(reasons: Iterable[FindingGroup]) -> Iterator[str]:
    """A run of reasons with one fix gives it once."""
    for fix, alike in groupby(reasons, lambda reason: fix_lines(reason.first)):
        yield from (f"• {reason.first.subject}: {reason.message}" for reason in alike)
        yield from fix


def fix_lines(finding: Finding) -> list[str]:
    return [f"→ {finding.fix}"] if finding.fix else []


def operator_facts(operator: OperatorReview) -> Facts:
    return Facts(str(operator.move), [(s.value, _outline(operator, s)) for s in NOTHING_FOUND])


def _outline(operator: OperatorReview, section: Section) -> str:
    findings = operator.section(section)
    if not findings:
        said = nothing_found(operator, section)
    elif len(findings) == 1 and findings[0].level == Level.INFO:
        only = findings[0]
        said = only.message if section != Section.RBAC else f"{only.subject}: {only.message}"
    else:
        said = tally(findings)
    return GLYPHS[tone_of(findings)] + said
