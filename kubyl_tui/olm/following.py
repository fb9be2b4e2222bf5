"""Follows an install or an approval until the operator is healthy, has failed or is stuck."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple, Self

from kubyl_kube.cache import Cache
from kubyl_kube.errors import Forbidden
from kubyl_kube.objects import Json, name_of, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.versions import order
from kubyl_tui.olm import csv_history, csvs, plans, queries
from kubyl_tui.olm.join import Operator, operators
from kubyl_tui.olm.status import Status, plan_name

APPROVING = "Approve the plan"
STAGES = (
    "Create the Subscription",
    "Unpack the bundle and make a plan",
    APPROVING,
    "Create the CSV and CRDs",
    "Start the operator",
)
TIMEOUT_SECONDS = 600.0
STEADY_SECONDS = 5.0
"""An outcome counts once it has lasted this long: a crashing pod is often ready for a moment."""
EXAMINE_SECONDS = 15.0
LASTING_EXAMINATIONS = 4
_NEEDED = (queries.SUBSCRIPTIONS, queries.INSTALL_PLANS, queries.CSVS)


class StartupTrouble(NamedTuple):
    """Why an operator that looks like Installing does not come up."""

    message: str
    certain: bool
    """False for trouble that often clears by itself, such as a failed pull, until it has lasted."""


Examine = Callable[[Source, str], Awaitable[Mapping[str, StartupTrouble]]]
"""For a namespace, by operator's key."""


class UpgradePhase(Enum):
    """The phases that most need a person come first."""

    FAILING = auto()
    """OLM goes on trying, and recovers from most causes once they are removed."""
    UNKNOWN = auto()
    AWAITS_APPROVAL = auto()
    UNDER_WAY = auto()
    HEALTHY = auto()


@dataclass(frozen=True)
class UpgradeProgress:
    reached: int
    """How many of STAGES are behind it."""
    phase: UpgradePhase
    detail: str


def progress_of(
    op: Operator | None, move: plans.Move | None = None, *, seen_before: bool = False
) -> UpgradeProgress:
    """Towards the version of `move`. With none, towards any version that runs."""
    if op is None and seen_before:
        return UpgradeProgress(1, UpgradePhase.FAILING, "its Subscription was deleted")
    if op is None:
        return UpgradeProgress(0, UpgradePhase.UNDER_WAY, "waiting for the Subscription to show")
    arrived = not move or name_of(op.csv) == move.csv or _has_passed(op, move)
    if arrived and csvs.is_running(op.csv) and op.version:
        return UpgradeProgress(len(STAGES), UpgradePhase.HEALTHY, op.version)
    plan, created = op.plan, bool(op.csv) and (arrived or op.newest_csv is not op.csv)
    reached = 4 if created else 1 + bool(plan) + plans.is_approved(plan)
    held = text_at(op.newest_csv, "status", "reason") == csv_history.HELD
    if op.status == Status.FAILED or (created and held):
        return UpgradeProgress(reached, UpgradePhase.FAILING, op.reason)
    # An older OLM shows the plan before it has unpacked the bundle and knows the steps.
    current = name_of(plan) == plan_name(op.subscription)
    if not created and plans.awaits_approval(plan) and plans.steps_of(plan) and current:
        return UpgradeProgress(reached, UpgradePhase.AWAITS_APPROVAL, op.reason)
    return UpgradeProgress(reached, UpgradePhase.UNDER_WAY, op.reason)


def _has_passed(op: Operator, move: plans.Move) -> bool:
    # A channel may lead to a lower version, so the one that is being replaced never counts.
    return name_of(op.csv) != move.from_csv and order(op.version) > order(move.version)


@dataclass(frozen=True)
class Approved:
    """What an approval sets off."""

    namespace: str
    moves: Sequence[plans.Move]
    plan: str = ""
    """The InstallPlan's name; empty if OLM has deleted it since."""

    @classmethod
    def of(cls, plan: Json) -> Self:
        return cls(namespace_of(plan), plans.moves(plan), name_of(plan))

    def operator(self, move: plans.Move, found: Sequence[Operator]) -> Operator | None:
        def names(op: Operator) -> set[str]:
            wanted = text_at(op.subscription, "status", "currentCSV")
            return {name_of(op.csv), name_of(op.newest_csv), wanted}

        exact = (op for op in found if move.csv in names(op))
        return next(exact, next((op for op in found if op.package == move.package), None))

    def progress(self, found: Sequence[Operator], plan: Json) -> UpgradeProgress:
        """That of the operator which fares worst. `plan` is the InstallPlan as it is now."""
        # OLM creates the CSV early, so an operator can run although a later step is refused.
        if csvs.phase_of(plan) == "Failed" or plans.lasting_error(plan):
            why = plans.lasting_error(plan) or plans.message_of(plan)
            return UpgradeProgress(3, UpgradePhase.FAILING, why or f"plan {self.plan} failed")
        if plan and not plans.is_finished(plan):
            return UpgradeProgress(3, UpgradePhase.UNDER_WAY, f"OLM is running plan {self.plan}")
        each = [self._of_move(move, self.operator(move, found)) for move in self.moves]
        if all(progress.phase is UpgradePhase.HEALTHY for progress in each):
            running = ", ".join(f"{move.package} {move.version}" for move in self.moves)
            return UpgradeProgress(
                len(STAGES), UpgradePhase.HEALTHY, running or f"plan {self.plan}"
            )
        return min(each, key=lambda progress: (progress.phase.value, progress.reached))

    def _of_move(self, move: plans.Move, op: Operator | None) -> UpgradeProgress:
        now = progress_of(op, move, seen_before=True)
        if now.reached < 4 and now.phase is not UpgradePhase.FAILING:
            now = UpgradeProgress(3, UpgradePhase.UNDER_WAY, f"waiting for the CSV {move.csv}")
        named = f"{move.package}: " if self.moves[1:] else ""
        return UpgradeProgress(max(now.reached, 3), now.phase, named + now.detail)


class Watcher:
    """The operators of one namespace, kept current while `run` runs."""

    def __init__(self, source: Source, namespace: str, examine: Examine | None = None) -> None:
        self.cache = Cache(source, namespace)
        self.changed = asyncio.Event()
        self.cache.listener = lambda before, after: self.changed.set()
        self._examine = examine
        self._troubles: Mapping[str, StartupTrouble] = {}
        self._seen: dict[str, int] = {}
        """How many examinations in a row have found each trouble."""

    async def run(self) -> None:
        async with asyncio.TaskGroup() as feeds:
            for query in (*_NEEDED, queries.OPERATOR_GROUPS):
                feeds.create_task(self.cache[query].run())
            while self._examine and self.cache.source.live:
                await asyncio.sleep(EXAMINE_SECONDS)
                busy = any(op.status == Status.INSTALLING for op in operators(self.cache))
                found = await self._examine(self.cache.source, self.cache.namespace) if busy else {}
                self._troubles = found
                self._seen = {key: self._seen.get(key, 0) + 1 for key in found}
                self.changed.set()

    async def next_change(self) -> None:
        for query in (*_NEEDED, queries.OPERATOR_GROUPS):
            await self.cache[query].settled.wait()
        await self.changed.wait()
        self.changed.clear()

    @property
    def operators(self) -> list[Operator]:
        return list(map(self._diagnosed, operators(self.cache)))

    def _diagnosed(self, op: Operator) -> Operator:
        if op.status != Status.INSTALLING or not (trouble := self._troubles.get(op.key)):
            return op
        stuck = trouble.certain or self._seen[op.key] >= LASTING_EXAMINATIONS
        return replace(op, status=Status.FAILED if stuck else op.status, reason=trouble.message)

    def progress(self, approved: Approved) -> UpgradeProgress:
        if unsure := queries.why_unsure(self.cache, *_NEEDED):
            # An outage may pass, and the API server is often away for a moment during an upgrade.
            refused = any(isinstance(self.cache[query].error, Forbidden) for query in _NEEDED)
            return UpgradeProgress(
                3, UpgradePhase.UNKNOWN if refused else UpgradePhase.UNDER_WAY, unsure
            )
        listed = self.cache[queries.INSTALL_PLANS].objects
        plan = listed.get((approved.namespace, approved.plan), {})
        return approved.progress(self.operators, plan)


async def is_healthy(source: Source, approved: Approved) -> bool:
    """At this moment, with no wait for it to hold."""
    watcher = Watcher(source, approved.namespace)
    await watcher.cache.load(_NEEDED)
    return watcher.progress(approved).phase is UpgradePhase.HEALTHY


async def follow(
    source: Source,
    approved: Approved,
    report: Callable[[UpgradeProgress], None] = lambda progress: None,
    *,
    timeout: float = TIMEOUT_SECONDS,
    examine: Examine | None = None,
) -> UpgradeProgress:
    """The end: HEALTHY, FAILING, or UNKNOWN if it may not be watched or the time runs out."""
    watcher = Watcher(source, approved.namespace, examine)
    clock = asyncio.get_running_loop().time
    now = UpgradeProgress(3, UpgradePhase.UNDER_WAY, "waiting for the cluster's answer")
    deadline = until = clock() + timeout
    async with asyncio.TaskGroup() as group:
        watching = group.create_task(watcher.run())
        while clock() < until:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(until):
                    await watcher.next_change()
                before, now = now, watcher.progress(approved)
                if now.phase is not before.phase:
                    if clock() >= deadline:  # It goes back and forth, and might for ever.
                        now = replace(now, phase=UpgradePhase.UNDER_WAY)
                    until = (
                        deadline
                        if now.phase is UpgradePhase.UNDER_WAY
                        else clock() + STEADY_SECONDS
                    )
                if now != before:
                    report(now)
        watching.cancel()
    if now.phase is UpgradePhase.UNDER_WAY:
        return UpgradeProgress(
            now.reached, UpgradePhase.UNKNOWN, f"not healthy in {timeout:g} s: {now.detail}"
        )
    return now
