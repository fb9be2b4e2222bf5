"""A review in a few lines: one for each kind of check, and the findings that lead."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubyl_tui.domain.crd_changes import DEPRECATED
from kubyl_tui.domain.findings import Finding, Level, Section, gravest
from kubyl_tui.features.review.rbac import LOST, GrantFinding
from kubyl_tui.features.review.report import FindingGroup, OperatorReview, Review
from widgets.words import counted

NOTHING_FOUND = {
    Section.CRDS: "No CRD changes.",
    Section.INSTANCES: "The cluster serves no CRD of this operator yet.",
    Section.RBAC: "No permission is gained or lost.",
    Section.COMPATIBILITY: "The new version asks nothing of the cluster.",
    Section.CONDITION: "No earlier version runs, so nothing can hold the install.",
    Section.WORKLOAD: "No image, webhook or dependency changes.",
}
_NOUNS = dict(zip(Level, ("blocker", "warning", "unchecked part", "note"), strict=True))
_CRD_STATES = ("changed", "new", "removed")
_WORKLOAD_PARTS = ("image", "webhook", "dependency")


class OutlinePart(NamedTuple):
    section: Section
    level: Level
    text: str


def tally(findings: Iterable[Finding]) -> str:
    found = Counter(finding.level for finding in findings)
    return ", ".join(counted(found[level], _NOUNS[level]) for level in Level if found[level])


def headlines(review: Review) -> list[FindingGroup]:
    """The reasons for the verdict, then the notes on deprecated versions that are in use."""
    advice = (note for note in review.findings if note.check == DEPRECATED and note.fix)
    return [*review.reasons, *(FindingGroup("", note, []) for note in advice)]


def sections_of(operator: OperatorReview) -> list[Section]:
    """OLM v1 has no OperatorCondition."""
    return [each for each in NOTHING_FOUND if each != Section.CONDITION or not operator.olm_v1]


def nothing_found(operator: OperatorReview, section: Section) -> str:
    if section == Section.CRDS and any(pair.state == "changed" for pair in operator.crds):
        return "Only descriptions or presentation change."
    if section == Section.INSTANCES and not operator.crds:
        return "The operator has no CRD."
    return NOTHING_FOUND[section]


def outline(review: Review) -> Iterator[OutlinePart]:
    for section in Section:
        findings = [finding for finding in review.findings if finding.section == section]
        operators = [each for each in review.operators if section in sections_of(each)]
        if findings:
            yield OutlinePart(section, gravest(findings), _gist(review, section, findings))
        elif operators:
            said = dict.fromkeys(nothing_found(operator, section) for operator in operators)
            yield OutlinePart(
                section, Level.INFO, next(iter(said)) if len(said) == 1 else "Nothing found."
            )


def _gist(review: Review, section: Section, findings: list[Finding]) -> str:
    """What needs a person, then how much changes."""
    grave = tally(finding for finding in findings if finding.level != Level.INFO)
    extent = ", ".join(_extent(review, section, findings))
    if not grave and not extent:
        return findings[0].message if len(findings) == 1 else tally(findings)
    return " · ".join(filter(None, [grave, extent]))


def _extent(review: Review, section: Section, findings: list[Finding]) -> Iterator[str]:
    if section == Section.CRDS:
        states = Counter(pair.state for operator in review.operators for pair in operator.crds)
        yield from (f"{counted(states[s], 'CRD')} {s}" for s in _CRD_STATES if states[s])
    elif section == Section.INSTANCES:
        read = [pair.instances for op in review.operators for pair in op.crds if pair.instances]
        if read and not any(facts.gaps for facts in read):
            yield f"{counted(sum(len(facts.seen) for facts in read), 'instance')} read"
    elif section == Section.RBAC:
        changes: Counter[str] = Counter()
        for each in findings:
            if isinstance(each, GrantFinding):
                changes["lost" if each.check == LOST else "gained"] += len(each.grants)
        for at, (how, count) in enumerate(sorted(changes.items())):
            yield f"{count:,} {how}" if at else f"{counted(count, 'permission')} {how}"
    elif section == Section.WORKLOAD:
        notes = (finding for finding in findings if finding.level == Level.INFO)
        parts = Counter(note.check.partition("-")[0] for note in notes)
        yield from (
            counted(parts[part], f"{part} change") for part in _WORKLOAD_PARTS if parts[part]
        )
