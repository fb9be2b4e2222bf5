"""A review as cards: what the verdict page and the approve dialog both show."""

from collections.abc import Mapping

from kubyl_tui.domain.findings import Finding, Level, Section, Verdict, gravest
from kubyl_tui.features.review.outline import headlines, nothing_found, outline, sections_of, tally
from kubyl_tui.features.review.report import MEANING, FindingGroup, OperatorReview, Review
from kubyl_tui.features.review.verdicts import LEVEL_TONES as LEVEL_TONES
from kubyl_tui.features.review.verdicts import VERDICT_TONES as VERDICT_TONES
from kubyl_tui.shell.proposing import Caveat
from widgets.details import Block, Card, Facts
from widgets.tones import Tone
from widgets.words import first_of

MOST_EVIDENCE = 5


def tone_of(findings: list[Finding]) -> Tone:
    return LEVEL_TONES[gravest(findings)] or "good"


def card_of(verdict: Verdict, meaning: str, lines: list[str]) -> Card:
    return Caveat(f"{verdict.upper()}: {meaning}", lines, VERDICT_TONES[verdict])


def verdict_card(review: Review, *, repairable: bool = False) -> Card:
    hint = ["→ Press r to see how to repair this."] if repairable else []
    return card_of(review.verdict, MEANING[review.verdict], [review.rehearsal.coverage, *hint])


def outline_facts(review: Review, pages: Mapping[str, int]) -> Facts:
    """A line for each kind of check, after the number of its page."""
    parts = list(outline(review))
    pairs = [(f"{pages.get(part.section, ' ')} {part.section}", part.text) for part in parts]
    return Facts("", pairs, [LEVEL_TONES[part.level] or "good" for part in parts])


def moves_facts(review: Review) -> Facts:
    """The banner has room for one operator only."""
    if len(operators := review.operators) < 2:
        return Facts("", [])
    pairs = [
        (
            str(op.move),
            tally(f for f in op.findings if f.level != Level.INFO) or "No problem found.",
        )
        for op in operators
    ]
    return Facts("", pairs, [tone_of(operator.findings) for operator in operators])


def reason_cards(review: Review, pages: Mapping[str, int] | None = None) -> list[Block]:
    """The gravest first. `pages` has the number of each section's page."""
    several = len(review.operators) > 1
    return [_reason_card(reason, several, pages or {}) for reason in headlines(review)]


def _reason_card(reason: FindingGroup, name_operator: bool, pages: Mapping[str, int]) -> Card:
    first = reason.first
    aside = [reason.operator] if name_operator else []
    if reason.others:
        page = f" on page {pages[first.section]}" if first.section in pages else ""
        aside.append(tally(reason.findings) + page)
    return Card(
        first.subject,
        [first.message, *fix_lines(first)],
        LEVEL_TONES[first.level],
        aside=" · ".join(filter(None, aside)),
        small_print=[reason.also] if reason.others else [],
    )


def fix_lines(finding: Finding) -> list[str]:
    return [f"→ {finding.fix}"] if finding.fix else []


def advice_card(finding: Finding, operator: str) -> Card:
    """What a list of findings leaves out: what to do, the evidence, and the id."""
    evidence = [f"• {line}" for line in first_of(finding.evidence, MOST_EVIDENCE)]
    lines = [*fix_lines(finding), *evidence]
    if finding.level == Level.INFO:
        return Card("Note", lines or ["This finding needs no decision."])
    tone = LEVEL_TONES[finding.level]
    return Card(finding.level.capitalize(), lines, tone, aside=f"id {finding.id(operator)}")


def finding_card(finding: Finding, operator: str) -> Card:
    id = [f"id {finding.id(operator)}"] if finding.level != Level.INFO else []
    lines = [finding.message, *fix_lines(finding)]
    return Card(finding.subject, lines, LEVEL_TONES[finding.level], small_print=id)


def empty_card(operator: OperatorReview, section: Section) -> Card:
    if section not in sections_of(operator):
        return Card(str(operator.move), [f"OLM v1 has no {section}."], "muted")
    return Card(str(operator.move), [nothing_found(operator, section)], "good")
