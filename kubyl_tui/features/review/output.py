"""A review as terminal text, as JSON and as Markdown."""

import re
from collections import Counter
from collections.abc import Iterator

from kubyl_kube.objects import Json, key_of, qualified
from kubyl_tui.domain.findings import Finding, Level, Section
from kubyl_tui.features.review.report import MEANING, OperatorReview, Review
from widgets.plain import plain
from widgets.words import counted

MARKS = {Level.BLOCKER: "✗", Level.WARNING: "▲", Level.UNCHECKED: "?", Level.INFO: "·"}
LISTED_PER_CHECK = 50
NOTHING_FOUND = {
    Section.CRDS: "No CRD changes.",
    Section.INSTANCES: "None: the cluster serves no CRD of this operator yet.",
    Section.RBAC: "No permission is gained or lost.",
    Section.COMPATIBILITY: "The new version asks nothing of the cluster.",
    Section.CONDITION: "No earlier version runs, so nothing can hold the install.",
    Section.WORKLOAD: "No image, webhook or dependency changes.",
}
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~#$]")


def as_json(review: Review) -> Json:
    return {
        "verdict": review.verdict.value,
        "operators": [
            {"name": op.move.package, "from": op.move.from_version or None, "to": op.move.version}
            for op in review.operators
        ],
        "findings": [
            *(_as_json(finding, None) for finding in review.of_plan),
            *(_as_json(f, op.move.package) for op in review.operators for f in op.findings),
        ],
    }


def _as_json(finding: Finding, operator: str | None) -> Json:
    return {
        "level": finding.level.value,
        "check": finding.check,
        "subject": finding.subject,
        "message": finding.message,
        "operator": operator,
    }


def tally(findings: list[Finding]) -> str:
    found = Counter(finding.level for finding in findings)
    nouns = dict(zip(Level, ("blocker", "warning", "unchecked part", "note"), strict=True))
    return ", ".join(counted(found[level], nouns[level]) for level in Level if found[level])


def summary_lines(review: Review) -> Iterator[str]:
    yield f"{review.verdict.upper()}: {MEANING[review.verdict]}"
    if review.plan:
        yield plain(f"InstallPlan {qualified(*key_of(review.plan))} moves:")
    yield from (plain(f"  {operator.move}") for operator in review.operators)
    if review.reasons:
        yield ""
    for reason in review.reasons:
        yield f"{MARKS[reason.first.level]} {reason.first.subject}: {reason.message}"


def as_text(review: Review) -> str:
    lines = list(summary_lines(review))
    for operator in review.operators:
        lines += ["", plain(f"== {operator.move}")]
        for section, listed, note in _sections(operator):
            lines += ["", section.value]
            lines += (f"  {f.level:<9}  {f.subject}: {f.message}" for f in listed)
            lines += [f"  {note}"] if note else []
    return "\n".join(lines) + "\n"


def as_markdown(review: Review) -> str:
    lines = [f"# Upgrade review: {review.verdict}", "", MEANING[review.verdict], ""]
    if review.plan:
        lines += [f"InstallPlan {_code(qualified(*key_of(review.plan)))} moves:", ""]
    lines += (f"- {_prose(str(operator.move))}" for operator in review.operators)
    if review.reasons:
        lines += ["", "## Reasons", ""]
    for reason in review.reasons:
        subject = _code(reason.first.subject)
        lines.append(f"- **{reason.first.level}** {subject}: {_prose(reason.message)}")
    for operator in review.operators:
        lines += ["", f"## {_prose(str(operator.move))}"]
        for section, listed, note in _sections(operator):
            lines += ["", f"### {section}"]
            lines += ["", "| Level | Subject | Finding |", "|---|---|---|"] if listed else []
            for finding in listed:
                subject = _code(finding.subject).replace("|", r"\|")
                lines.append(f"| {finding.level} | {subject} | {_prose(finding.message)} |")
            lines += ["", note] if note else []
    return "\n".join(lines) + "\n"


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
        for finding in operator.section(section):
            seen[finding.level, finding.check] += 1
            (listed if seen[finding.level, finding.check] <= LISTED_PER_CHECK else rest).append(
                finding
            )
        note = f"Not listed: {tally(rest)} more. JSON output has them all." if rest else ""
        yield section, listed, note if listed else nothing_found(operator, section)


def _prose(text: str) -> str:
    # Trackers turn a bare address or @name into a link, and a ticket would notify that person.
    parts = re.split(r"(\S*(?:://|www\.|@)\S*)", plain(text))
    return "".join(
        _code(part).replace("|", r"\|") if number % 2 else _MARKDOWN.sub(r"\\\g<0>", part)
        for number, part in enumerate(parts)
    )


def _code(text: str) -> str:
    text = plain(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text or ' '}`"
