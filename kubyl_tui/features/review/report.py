"""A finished review: its verdict, the reasons for it, and whether that allows an approval."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from kubyl_kube.objects import Json
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import (
    Finding,
    Level,
    Section,
    Verdict,
    gravest_first,
    gravity,
    verdict_of,
)
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, Rehearsal
from kubyl_tui.olm.plans import Move
from widgets.words import counted, first_of

MOST_ALIKE = 4
SUPERSEDED = "superseded"
REPAIRABLE = {
    "stored-version",
    "instance-invalid",
    "instance-field-removed",
    Cause.IMMUTABLE,
    Cause.TAKEN,
}
"""The checks for which a repair may be offered."""
MEANING = {
    Verdict.BLOCKED: "OLM will not complete this upgrade, and does not roll back.",
    Verdict.RISKY: "No blocker was found, but the warnings need your decision.",
    Verdict.UNCHECKED: "Some checks could not be made. The others found no problem.",
    Verdict.CLEAN: "No check found a problem.",
}


@dataclass(frozen=True)
class OperatorReview:
    move: Move
    crds: list[CrdPair]
    """The gravest first, the unchanged last."""
    findings: list[Finding]
    outcomes: Sequence[Outcome] = ()
    channel: str = ""
    """Empty where it is not known."""
    olm_v1: bool = False

    def __post_init__(self) -> None:
        # Accepting that one upgrade could not be checked must not accept the next one.
        target = f"upgrade to {self.move.version}"
        findings = [
            replace(each, covers=(*(each.covers or (each.subject, each.message)), target))
            if each.level == Level.UNCHECKED and target not in each.covers
            else each
            for each in self.findings
        ]
        object.__setattr__(self, "findings", findings)

    def section(self, section: Section) -> list[Finding]:
        return [finding for finding in self.findings if finding.section == section]


@dataclass(frozen=True)
class FindingGroup:
    """The equally grave findings that one check made for one operator, told by the first."""

    operator: str
    first: Finding
    others: list[Finding]

    @property
    def findings(self) -> list[Finding]:
        return [self.first, *self.others]

    @property
    def also(self) -> str:
        """A sentence that names the others' subjects."""
        others = (other for other in self.others if other.subject != self.first.subject)
        names = list(dict.fromkeys(map(self._short_subject, others)))
        if not names:
            return f"{counted(len(self.others), 'more finding')} here." if self.others else ""
        same = all(other.message == self.first.message for other in self.others)
        return f"{'Also' if same else 'Similar'}: {'; '.join(first_of(names, MOST_ALIKE))}."

    @property
    def message(self) -> str:
        return f"{self.first.message} {self.also}".rstrip()

    def _short_subject(self, other: Finding) -> str:
        """Without a CRD's group, or just the field where the CRD and version are the first's."""
        crd, _, part = other.subject.partition(" ")
        if other.place[:1] != (crd,):
            return other.subject
        if other.place[2:] and other.place[:2] == self.first.place[:2]:
            return part.partition(" ")[2] or other.subject
        return f"{crd.partition('.')[0]} {part}".rstrip()


class Concern(NamedTuple):
    """A finding that needs a person."""

    id: str
    operator: str
    finding: Finding


@dataclass(frozen=True)
class Review:
    operators: list[OperatorReview]
    plan: Json | None = None
    """The InstallPlan exactly as it was reviewed."""
    of_plan: list[Finding] = field(default_factory=list)
    """Findings on the plan as a whole."""
    package: str = ""
    """Of an upgrade path, to which the ids of `of_plan` then belong."""

    @cached_property
    def findings(self) -> list[Finding]:
        return gravest_first([*self.of_plan, *(f for op in self.operators for f in op.findings)])

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    @property
    def _owned(self) -> list[tuple[str, list[Finding]]]:
        of_operators = ((operator.move.package, operator.findings) for operator in self.operators)
        return [(self.package, self.of_plan), *of_operators]

    @cached_property
    def reasons(self) -> list[FindingGroup]:
        """All that is above `info`, the gravest first."""
        alike = defaultdict(list)
        for operator, findings in self._owned:
            for finding in findings:
                if finding.level != Level.INFO:
                    alike[gravity(finding), operator, finding.check].append(finding)
        groups = (FindingGroup(key[1], found[0], found[1:]) for key, found in alike.items())
        return sorted(groups, key=lambda group: gravity(group.first))

    @property
    def rehearsal(self) -> Rehearsal:
        return Rehearsal([outcome for op in self.operators for outcome in op.outcomes])

    @property
    def repairable(self) -> bool:
        found = (reason.first.check for reason in self.reasons)
        return bool(self.plan) and not self.superseded and not REPAIRABLE.isdisjoint(found)

    @property
    def superseded(self) -> Finding | None:
        return next((finding for finding in self.of_plan if finding.check == SUPERSEDED), None)

    @cached_property
    def concerns(self) -> list[Concern]:
        """All that is above `info`, each with its id, the gravest first."""
        found = (
            Concern(finding.id(operator), operator, finding)
            for operator, findings in self._owned
            for finding in findings
            if finding.level != Level.INFO
        )
        return sorted(found, key=lambda concern: gravity(concern.finding))
