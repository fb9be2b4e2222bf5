"""What a pass found out about each object and phase of a revision."""

from dataclasses import dataclass, field

from kubyl_kube.objects import Ref
from reconciler.ownership import Claim
from reconciler.refusals import Rejection


@dataclass(frozen=True)
class ObjectReport:
    ref: Ref
    claim: Claim = Claim.ABSENT
    synced: bool = False
    """The revision controls the object, and the object matches its manifest."""
    problems: tuple[str, ...] = ()
    """Failing probes, or the reason for a collision."""
    refusal: Rejection | None = None
    version: str = ""

    @property
    def present(self) -> bool:
        return self.claim in (Claim.OURS, Claim.INHERIT, Claim.SUPERSEDED)

    @property
    def needs_nothing(self) -> bool:
        return self.synced or self.claim is Claim.SUPERSEDED

    @property
    def complete(self) -> bool:
        return self.needs_nothing and not self.problems

    @property
    def messages(self) -> tuple[str, ...]:
        if self.refusal:
            return (self.refusal.message, *self.problems)
        if self.needs_nothing or self.claim is Claim.COLLISION:
            return self.problems
        waits = {Claim.ABSENT: "not created yet", Claim.OURS: "differs from its manifest"}
        return (waits.get(self.claim, "not taken over yet"), *self.problems)


@dataclass(frozen=True)
class PhaseReport:
    name: str
    objects: tuple[ObjectReport, ...]
    its_turn: bool
    """Every earlier phase is complete. If not, this phase's objects are read but not written."""

    @property
    def complete(self) -> bool:
        return all(obj.complete for obj in self.objects)

    @property
    def refused(self) -> list[ObjectReport]:
        return [obj for obj in self.objects if obj.refusal]

    def claimed(self, claim: Claim) -> list[ObjectReport]:
        return [obj for obj in self.objects if obj.claim is claim]


@dataclass(frozen=True)
class TeardownReport:
    name: str
    its_turn: bool
    remaining: dict[Ref, str] = field(default_factory=dict)
    """What still awaits removal, and why."""
