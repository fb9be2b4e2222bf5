"""Plans on one cluster or many, and what became of them: what a change ticket is made from."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from kubyl_tui.domain.findings import Finding, gravity
from kubyl_tui.features.review.report import Review
from kubyl_tui.olm.plans import Move


class Ending(StrEnum):
    HEALTHY = "healthy"
    FAILED = "failed"
    UNCONFIRMED = "not confirmed"
    """It is approved, or may be, but was not seen to become healthy."""
    APPROVED = "approved"
    """Nobody asked to follow it."""
    NOT_APPROVED = "not approved"


@dataclass(frozen=True)
class ApprovalOutcome:
    ending: Ending
    detail: str = ""
    approver: str = ""
    """The user as the API server knows them. Empty if this run did not approve the plan."""
    approved_at: datetime | None = None
    ended_at: datetime | None = None


@dataclass(frozen=True)
class PlanRecord:
    context: str
    review: Review
    prod: bool = False
    outcome: ApprovalOutcome | None = None

    @property
    def label(self) -> str:
        return f"{self.context} (PROD)" if self.prod else self.context

    @property
    def upgrade(self) -> str:
        return upgrade_of(operator.move for operator in self.review.operators)


def upgrade_of(moves: Iterable[Move]) -> str:
    """Equal for plans that make the same moves, on whatever cluster."""
    return ", ".join(sorted(map(str, moves)))


def by_upgrade(records: Iterable[PlanRecord]) -> dict[str, list[PlanRecord]]:
    grouped: dict[str, list[PlanRecord]] = {}
    for record in records:
        grouped.setdefault(record.upgrade, []).append(record)
    return grouped


class SharedFinding(NamedTuple):
    id: str
    operator: str
    finding: Finding
    """As the first of its clusters words it."""
    contexts: list[str]


def shared_findings(records: Iterable[PlanRecord]) -> list[SharedFinding]:
    """Each finding above `info` once, the gravest first."""
    found: dict[str, SharedFinding] = {}
    for record in records:
        for concern in record.review.concerns:
            shared = found.setdefault(concern.id, SharedFinding(*concern, []))
            if record.context not in shared.contexts:
                shared.contexts.append(record.context)
    return sorted(found.values(), key=lambda shared: gravity(shared.finding))
