"""A review as cards: what the verdict page and the approve dialog both show."""

from kubyl_tui.review.findings import Finding, Level, Section, Verdict, gravest
from kubyl_tui.review.output import NOTHING_FOUND, nothing_found, tally
from kubyl_tui.review.report import MEANING, OperatorReview, Review
from widgets.details import Block, Card, Facts
from widgets.tones import GLYPHS, Tone

LEVEL_TONES: dict[Level, Tone] = {
    Level.BLOCKER: "error",
    Level.WARNING: "warning",
    Level.UNCHECKED: "busy",
    Level.INFO: "",
}
VERDICT_TONES: dict[Verdict, Tone] = {
    Verdict.BLOCKED: "error",
    Verdict.RISKY: "warning",
    Verdict.UNCHECKED: "busy",
    Verdict.CLEAN: "good",
}


def tone_of(findings: list[Finding]) -> Tone:
    return LEVEL_TONES[gravest(findings)] or "good"


def verdict_card(review: Review) -> Card:
    verdict = review.verdict
    return Card(f"{verdict.upper()}: {MEANING[verdict]}", tone=VERDICT_TONES[verdict])


def reason_cards(review: Review) -> list[Block]:
    cards: list[Block] = []
    for reason in review.reasons:
        whose = f"{reason.operator}: " if reason.operator and len(review.operators) > 1 else ""
        tone = LEVEL_TONES[reason.first.level]
        cards.append(Card(whose + reason.first.subject, [reason.message], tone))
    return cards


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
