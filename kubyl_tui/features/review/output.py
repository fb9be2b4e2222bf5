"""A review as terminal text, as JSON and as Markdown."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from kubyl_kube.objects import Json, key_of, qualified
from kubyl_tui.domain.crd_changes import DEPRECATED
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, gravity
from kubyl_tui.features.review.report import MEANING, FindingGroup, OperatorReview, Review
from widgets.plain import plain
from widgets.words import counted

MARKS = {Level.BLOCKER: "✗", Level.WARNING: "▲", Level.UNCHECKED: "?", Level.INFO: "·"}
LISTED_PER_CHECK = 50
NOTES_PER_CRD = 3
NOTHING_FOUND = {
    Section.CRDS: "No CRD changes.",
    Section.INSTANCES: "None: the cluster serves no CRD of this operator yet.",
    Section.RBAC: "No permission is gained or lost.",
    Section.COMPATIBILITY: "The new version asks nothing of the cluster.",
    Section.CONDITION: "No earlier version runs, so nothing can hold the install.",
    Section.WORKLOAD: "No image, webhook or dependency changes.",
}
_TABLE_HEAD = ("| Level | Subject | Finding | To do |", "|---|---|---|---|")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~#$]")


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


def tally(findings: list[Finding]) -> str:
    found = Counter(finding.level for finding in findings)
    nouns = dict(zip(Level, ("blocker", "warning", "unchecked part", "note"), strict=True))
    return ", ".join(counted(found[level], nouns[level]) for level in Level if found[level])


def headlines(review: Review) -> list[FindingGroup]:
    """The reasons for the verdict, then the notes on deprecated versions that are in use."""
    advice = (note for note in review.findings if note.check == DEPRECATED and note.fix)
    return [*review.reasons, *(FindingGroup("", note, []) for note in advice)]


def summary_lines(review: Review) -> Iterator[str]:
    yield f"{review.verdict.upper()}: {MEANING[review.verdict]}"
    yield plain(review.rehearsal.coverage)
    if review.plan:
        yield plain(f"InstallPlan {qualified(*key_of(review.plan))} moves:")
    yield from (plain(f"  {operator.move}") for operator in review.operators)
    if headlines(review):
        yield ""
    for reason in headlines(review):
        yield f"{MARKS[reason.first.level]} {reason.first.subject}: {reason.message}"
        if reason.first.fix:
            yield f"  → {reason.first.fix}"


def as_text(review: Review) -> str:
    lines = list(summary_lines(review))
    for operator in review.operators:
        lines += operator_text(operator)
    return "\n".join(lines) + "\n"


def operator_text(operator: OperatorReview) -> list[str]:
    lines = ["", plain(f"== {operator.move}")]
    for section, listed, note in _sections(operator):
        lines += ["", section.value]
        for finding, fix in _with_fixes(listed):
            lines.append(f"  {finding.level:<9}  {finding.subject}: {finding.message}")
            lines += [f"{'':<13}→ {fix}"] if fix else []
        lines += [f"  {note}"] if note else []
    return lines


def as_markdown(review: Review) -> str:
    lines = [f"# Upgrade review: {review.verdict}", "", MEANING[review.verdict], ""]
    lines += [prose(review.rehearsal.coverage), ""]
    if review.plan:
        lines += [f"InstallPlan {code(qualified(*key_of(review.plan)))} moves:", ""]
    lines += (f"- {prose(str(operator.move))}" for operator in review.operators)
    if headlines(review):
        lines += ["", "## Reasons", ""]
    for reason in headlines(review):
        subject = code(reason.first.subject)
        lines.append(f"- **{reason.first.level}** {subject}: {prose(reason.message)}")
        lines += [f"  - To do: {prose(reason.first.fix)}"] if reason.first.fix else []
    for operator in review.operators:
        lines += operator_markdown(operator)
    return "\n".join(lines) + "\n"


def operator_markdown(operator: OperatorReview) -> list[str]:
    lines = ["", f"## {prose(str(operator.move))}"]
    for section, listed, note in _sections(operator):
        lines += ["", f"### {section}"]
        lines += ["", *_TABLE_HEAD] if listed else []
        for finding in listed:
            subject = code(finding.subject).replace("|", r"\|")
            said = f"{prose(finding.message)} | {prose(finding.fix)}"
            lines.append(f"| {finding.level} | {subject} | {said} |")
        lines += ["", note] if note else []
    return lines


def nothing_found(operator: OperatorReview, section: Section) -> str:
    if section == Section.CRDS and any(pair.state == "changed" for pair in operator.crds):
        return "Only descriptions or presentation change."
    return NOTHING_FOUND[section]


def _sections(operator: OperatorReview) -> Iterator[tuple[Section, list[Finding], str]]:
    """Each section with the findings to list, and a note on what is not listed."""
    for section in NOTHING_FOUND:
        seen: Counter[tuple[Level, str]] = Counter()
        listed: list[Finding] = []
        rest: list[Finding] = []
        for finding in _folded(operator.section(section)):
            seen[finding.level, finding.check] += 1
            (listed if seen[finding.level, finding.check] <= LISTED_PER_CHECK else rest).append(
                finding
            )
        note = f"Not listed: {tally(rest)} more. JSON output has them all." if rest else ""
        # An upgrade with no finding on a hold is OLM v1's, which has no OperatorCondition.
        if listed or section != Section.CONDITION or not operator.move.from_csv:
            yield section, listed, note if listed else nothing_found(operator, section)


def _folded(findings: list[Finding]) -> list[Finding]:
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
            message = f"{len(alike):,} routine schema changes: {kinds}. JSON output lists them."
            alike = [replace(alike[0], subject=crd, message=message)]
        kept += alike
    return kept


def _with_fixes(findings: list[Finding]) -> Iterator[tuple[Finding, str]]:
    """A run of findings with one fix gives it once, after the last."""
    for finding, following in zip_longest(findings, findings[1:]):
        yield finding, "" if following and following.fix == finding.fix else finding.fix


def prose(text: str) -> str:
    # Trackers turn a bare address or @name into a link, and a ticket would notify that person.
    parts = re.split(r"(\S*(?:://|www\.|@)\S*)", plain(text))
    return "".join(
        code(part).replace("|", r"\|") if number % 2 else _MARKDOWN.sub(r"\\\g<0>", part)
        for number, part in enumerate(parts)
    )


def code(text: str) -> str:
    text = plain(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text or ' '}`"
