"""Keeps what only dry runs found, so that a later review without them is never the better one."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from kubyl_kube.objects import Key
from kubyl_tui.domain.findings import Finding, Level, gravest_first

if TYPE_CHECKING:  # The lists load this module before their first frame.
    from kubyl_tui.features.review.report import OperatorReview, Review


@dataclass
class _History:
    foreseen: set[Hashable] = field(default_factory=set)
    """Findings that were made without a dry run. Such a review can also tell that they are gone."""
    rehearsed: "dict[str, OperatorReview]" = field(default_factory=dict)
    at: datetime | None = None


class Rehearsals:
    """By InstallPlan and by its `basis`, which stands for the inputs that are watched."""

    def __init__(self) -> None:
        self._histories: dict[tuple[Key, Hashable], _History] = defaultdict(_History)

    def record(self, key: Key, basis: Hashable, review: "Review", at: datetime) -> None:
        history = self._histories[key, basis]
        if review.rehearsal.was_sent:
            history.rehearsed, history.at = {op.move.package: op for op in review.operators}, at

    def keep_only(self, waiting: Mapping[Key, Hashable]) -> None:
        """An earlier basis may come back, as after an outage, so its dry runs are kept too."""
        for (key, basis), history in list(self._histories.items()):
            if key not in waiting or not (history.at or basis == waiting[key]):
                del self._histories[key, basis]

    def added_to(
        self, key: Key, basis: Hashable, unrehearsed: "Review", at: datetime
    ) -> "tuple[Review, datetime]":
        """The review with what only the last dry runs found, and the time of its oldest part."""
        history, operators = self._histories[key, basis], []
        history.foreseen |= {_key(each.operator, each.finding) for each in unrehearsed.concerns}
        for now in unrehearsed.operators:
            earlier = history.rehearsed.get(package := now.move.package, now)
            if more := [
                finding
                for finding in earlier.findings
                if finding.level != Level.INFO and _key(package, finding) not in history.foreseen
            ]:
                findings = gravest_first([*now.findings, *more])
                operators.append(replace(now, findings=findings, outcomes=earlier.outcomes))
                at = history.at or at
            else:
                operators.append(now)
        return replace(unrehearsed, operators=operators), at


def _key(operator: str, finding: Finding) -> Hashable:
    """Not the id, since a rule and the API server word the same refusal differently."""
    return operator, finding.level, finding.check, finding.subject
