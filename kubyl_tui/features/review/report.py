"""A finished review: its verdict, the reasons for it, and whether that allows an approval."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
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
from kubyl_tui.domain.rehearsal.outcomes import Outcome, Rehearsal
from kubyl_tui.olm.plans import Move
from widgets.words import first_of

MOST_ALIKE = 4
SUPERSEDED = "superseded"
MEANING = {
    Verdict.BLOCKED: "OLM will not complete this plan, and does not roll back.",
    Verdict.RISKY: "Nothing found stops OLM, but read the warnings first.",
    Verdict.UNCHECKED: "Nothing was found, but some checks could not be made.",
    Verdict.CLEAN: "No check found anything to worry about.",
}


@dataclass(frozen=True)
class OperatorReview:
    move: Move
    crds: list[CrdPair]
    """The gravest first, the unchanged last."""
    findings: list[Finding]
    outcomes: Sequence[Outcome] = ()

    def section(self, section: Section) -> list[Finding]:
        return [finding for finding in self.findings if finding.section == section]


@dataclass(frozen=True)
class FindingGroup:
    """The equally grave findings that one check made for one operator, told by the first."""

    operator: str
    first: Finding
    others: list[Finding]

    @property
    def message(self) -> str:
        if not self.others:
            return self.first.message
        subjects = first_of([other.subject for other in self.others], MOST_ALIKE)
        return f"{self.first.message} Also: {'; '.join(subjects)}."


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

    @cached_property
    def findings(self) -> list[Finding]:
        return gravest_first([*self.of_plan, *(f for op in self.operators for f in op.findings)])

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    @cached_property
    def reasons(self) -> list[FindingGroup]:
        """All that is above `info`, the gravest first."""
        alike = defaultdict(list)
        owned = [("", self.of_plan), *((op.move.package, op.findings) for op in self.operators)]
        for operator, findings in owned:
            for finding in findings:
                if finding.level != Level.INFO:
                    alike[gravity(finding), operator, finding.check].append(finding)
        groups = (FindingGroup(key[1], found[0], found[1:]) for key, found in alike.items())
        return sorted(groups, key=lambda group: gravity(group.first))

    @property
    def rehearsal(self) -> Rehearsal:
        return Rehearsal([outcome for op in self.operators for outcome in op.outcomes])

    @property
    def superseded(self) -> Finding | None:
        return next((finding for finding in self.of_plan if finding.check == SUPERSEDED), None)

    @cached_property
    def concerns(self) -> list[Concern]:
        """All that is above `info`, each with its id, the gravest first."""
        owned = [("", self.of_plan), *((op.move.package, op.findings) for op in self.operators)]
        found = (
            Concern(finding.id(operator), operator, finding)
            for operator, findings in owned
            for finding in findings
            if finding.level != Level.INFO
        )
        return sorted(found, key=lambda concern: gravity(concern.finding))
