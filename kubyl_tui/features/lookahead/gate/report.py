"""The review of a set of manifests."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kubyl_tui.domain.findings import Finding, Verdict, gravest_first, verdict_of
from kubyl_tui.features.lookahead.gate.changes import Change
from kubyl_tui.features.lookahead.report import PathReview
from kubyl_tui.features.review.report import Review


class Consequence(NamedTuple):
    """Where one operator goes once the manifests are applied."""

    review: PathReview
    namespace: str
    automatic: bool
    """Its hops start without approval."""
    plan_waits: bool = False
    """Its first hop was planned under Manual approval, and OLM never approves that plan itself."""

    @property
    def is_at_rest(self) -> bool:
        """It stays where it is, and there is nothing to say of that."""
        return not self.review.hops and self.review.review.verdict is Verdict.CLEAN


@dataclass(frozen=True)
class GateReview:
    changes: list[Change]
    consequences: list[Consequence]
    of_files: list[Finding]
    passed_over: Counter[str]
    """How many objects there were of each other kind."""

    @cached_property
    def paths(self) -> list[PathReview]:
        return [each.review for each in self.consequences if not each.is_at_rest]

    @cached_property
    def of_objects(self) -> list[Finding]:
        """The findings that are about no path."""
        return gravest_first([*self.of_files, *(f for c in self.changes for f in c.findings)])

    @property
    def reviews(self) -> list[Review]:
        return [Review([], None, self.of_objects), *(each.review for each in self.paths)]

    @property
    def verdict(self) -> Verdict:
        return verdict_of(finding for each in self.reviews for finding in each.findings)
