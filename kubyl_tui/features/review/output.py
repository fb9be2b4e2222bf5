"""A review as terminal text and as JSON."""

import shutil
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from kubyl_kube.objects import Json, key_of, qualified
from kubyl_tui.domain.findings import Finding, Harm, Level, gravity
from kubyl_tui.features.review.outline import headlines, nothing_found, outline, sections_of, tally
from kubyl_tui.features.review.report import MEANING, FindingGroup, OperatorReview, Review
from widgets.plain import plain
from widgets.words import several

MARKS = {Level.BLOCKER: "✗", Level.WARNING: "▲", Level.UNCHECKED: "?", Level.INFO: "·"}
LISTED_PER_CHECK = 50
NOTES_PER_CRD = 3
MOST_IDS = 3
NARROWEST, WIDEST = 40, 120


def as_json(review: Review) -> Json:
    return {
        "verdict": review.verdict.value,
        "operators": [
            {"name": op.move.package, "from": op.move.from_version or None, "to": op.move.version}
            for op in review.operators
        ],
        "rehearsal": {
            "writes": len(review.rehearsal.outcomes),
            "rehearsed": review.rehearsal.rehearsed,
            "summary": review.rehearsal.coverage,
            "notRehearsed": [
                {"subject": each.subject, "state": each.state.value, "why": each.why}
                for each in review.rehearsal.unrehearsed
            ],
        },
        "findings": [finding_json(finding, operator) for operator, finding in _ranked(review)],
    }


def _ranked(review: Review) -> list[tuple[str, Finding]]:
    owned = [("", finding) for finding in review.of_plan]
    owned += ((op.move.package, finding) for op in review.operators for finding in op.findings)
    return sorted(owned, key=lambda each: gravity(each[1]))


def finding_json(finding: Finding, operator: str) -> Json:
    return {
        "id": finding.id(operator),
        "level": finding.level.value,
        "check": finding.check,
        "subject": finding.subject,
        "message": finding.message,
        "fix": finding.fix or None,
        "evidence": list(finding.evidence),
        "operator": operator or None,
    }


def hanging(lead: str, text: str) -> list[str]:
    """Wrapped under its first word. A pipe gets one line, for grep, unless COLUMNS is set."""
    text = plain(text)
    if not (columns := shutil.get_terminal_size((0, 0)).columns):
        return [lead + text]
    return textwrap.wrap(
        text,
        min(max(columns, NARROWEST), WIDEST),
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def summary_lines(review: Review) -> Iterator[str]:
    yield from hanging(f"{review.verdict.upper()}: ", MEANING[review.verdict])
    if review.plan:
        yield plain(f"InstallPlan {qualified(*key_of(review.plan))} moves:")
    yield from (plain(f"  {operator.move}") for operator in review.operators)
    yield from hanging("", review.rehearsal.coverage)
    yield ""
    for part in outline(review):
        yield from hanging(f"  {MARKS[part.level]} {part.section:<19}", part.text)
    for reason in headlines(review):
        yield from ("", *reason_lines(reason))


def reason_lines(reason: FindingGroup, at: str = "") -> Iterator[str]:
    first = reason.first
    yield from hanging(f"{MARKS[first.level]} ", f"{at}{first.subject}: {first.message}")
    if reason.others:
        yield from hanging("  ", reason.also)
    if first.fix:
        yield from hanging("  → ", first.fix)
    if first.level in (Level.WARNING, Level.UNCHECKED):
        ids = dict.fromkeys(finding.id(reason.operator) for finding in reason.findings)
        yield from hanging("  id: ", several(list(ids), MOST_IDS))


def as_text(review: Review) -> str:
    lines = list(summary_lines(review))
    for operator in review.operators:
        lines += operator_text(operator)
    return "\n".join(lines) + "\n"


def operator_text(operator: OperatorReview) -> list[str]:
    lines = ["", plain(f"== {operator.move}")]
    for section in sections_of(operator):
        listed, rest = _within_limit(folded(operator.section(section)))
        lines += ["", section.value]
        for finding, fix in _with_fixes(listed):
            lines += hanging(f"  {finding.level:<9}  ", f"{finding.subject}: {finding.message}")
            lines += hanging(f"{'':<13}→ ", fix) if fix else []
        if rest:
            lines.append(f"  Not listed: {tally(rest)}. -o json lists every finding.")
        if not listed:
            lines += hanging("  ", nothing_found(operator, section))
    return lines


def _within_limit(findings: list[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Those to list, and the rest."""
    seen: Counter[tuple[Level, str]] = Counter()
    listed: list[Finding] = []
    rest: list[Finding] = []
    for finding in findings:
        seen[finding.level, finding.check] += 1
        (listed if seen[finding.level, finding.check] <= LISTED_PER_CHECK else rest).append(finding)
    return listed, rest


def folded(findings: list[Finding]) -> list[Finding]:
    """One line for a CRD's many notes on fields, and none for those that a warning sums up."""
    kept, notes = [], defaultdict(list)
    for finding in findings:
        if finding.level != Level.INFO or not finding.place[2:]:
            kept.append(finding)
        elif finding.harm != Harm.LATENT:
            notes[finding.place[0]].append(finding)
    for crd, alike in notes.items():
        if len(alike) > NOTES_PER_CRD:
            checks = Counter(note.check for note in alike).most_common()
            kinds = ", ".join(f"{count:,} {check}" for check, count in checks)
            message = f"{len(alike):,} routine schema changes: {kinds}. -o json lists them."
            alike = [replace(alike[0], subject=crd, message=message)]
        kept += alike
    return kept


def _with_fixes(findings: list[Finding]) -> Iterator[tuple[Finding, str]]:
    """A run of findings with one fix gives it once, after the last."""
    for finding, following in zip_longest(findings, findings[1:]):
        yield finding, "" if following and following.fix == finding.fix else finding.fix
