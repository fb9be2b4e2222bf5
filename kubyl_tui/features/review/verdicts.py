"""The verdict on each waiting plan, filled in behind the lists and kept current."""

import asyncio
import sys
import time
from collections.abc import Hashable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from importlib import import_module
from typing import TYPE_CHECKING

from kubyl_kube.cache import Cache
from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, Key, dig, key_of, resource_version_of, uid_of
from kubyl_kube.shared_reads import sharing_reads
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Level, Verdict
from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.features.review.rehearsals import Rehearsals
from kubyl_tui.olm import csvs, plans, queries
from widgets.tones import Tone

if TYPE_CHECKING:  # The lists load this module before their first frame.
    from kubyl_tui.features.review.report import Review

RENEW_SECONDS = 20.0
"""Instances, CRDs and roles are not watched, so each plan is reviewed again this often."""
STALE_AFTER = 3
"""That many periods without a new review, and a verdict is no longer shown."""
PAINT_SECONDS = 0.25
UNREHEARSED = "*"
RANK = {verdict: rank for rank, verdict in enumerate(Verdict)}
LEVEL_TONES: dict[Level, Tone] = {
    Level.BLOCKER: "error",
    Level.WARNING: "warning",
    Level.UNCHECKED: "unknown",
    Level.INFO: "",
}
VERDICT_TONES: dict[Verdict, Tone] = {
    Verdict.BLOCKED: "error",
    Verdict.RISKY: "warning",
    Verdict.UNCHECKED: "unknown",
    Verdict.CLEAN: "good",
}
ROWS_FIRST_SECONDS = 0.06
"""Loading the review takes longer than painting the rows, and would halve that work's speed."""
_REVIEW = "kubyl_tui.features.review.plan_review"
_AROUND = (queries.SUBSCRIPTIONS, queries.CSVS, queries.OPERATOR_GROUPS)


def verdict_text(review: "Review") -> str:
    return review.verdict + ("" if review.rehearsal.rehearsed else UNREHEARSED)


@dataclass(frozen=True, eq=False)
class PlanVerdict:
    text: str = "reviewing"
    tone: Tone = "busy"
    review: "Review | None" = field(default=None, repr=False)
    at: datetime | None = None
    """When the reads that it rests on began."""

    @classmethod
    def of(cls, review: "Review", at: datetime) -> "PlanVerdict":
        return cls(verdict_text(review), VERDICT_TONES[review.verdict], review, at)

    @property
    def rank(self) -> int:
        return RANK[self.review.verdict] if self.review else len(RANK)

    @property
    def rehearsed(self) -> str:
        return "" if not self.review else "not yet" if self.text.endswith(UNREHEARSED) else "yes"


REVIEWING = PlanVerdict()
NO_VERDICT = PlanVerdict("", "")


@dataclass(frozen=True)
class _KeptVerdict:
    verdict: PlanVerdict
    basis: Hashable
    """What was watched of the plan and its namespace."""
    checked_at: datetime


class Verdicts(Lookup):
    """Sends no dry run. A review that the user asked for lends its rehearsal through `record`."""

    scans = True
    read_by_cells = False

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.queries = (queries.INSTALL_PLANS, *_AROUND)
        self.turns: AbstractAsyncContextManager[object] = asyncio.Semaphore(2)
        """How many reviews run at once. A fleet shares one."""
        self._entries: dict[Key, _KeptVerdict] = {}
        self._crds: dict[str, Json] = {}
        """From earlier passes. They are megabytes, and seldom change."""
        self._rehearsals = Rehearsals()
        """Outlasts `forget`, since reloading sends no dry run."""
        self._period = timedelta(seconds=RENEW_SECONDS)
        self._timer: asyncio.TimerHandle | None = None
        self._painted = 0.0

    def current(self) -> dict[Key, PlanVerdict]:
        """For each plan that waits."""
        return {
            key: entry.verdict if (entry := self._valid(key, basis, STALE_AFTER)) else REVIEWING
            for key, (_, basis) in self._waiting().items()
        }

    def _valid(self, key: Key, basis: Hashable, periods: int) -> _KeptVerdict | None:
        entry, cache = self._entries.get(key), self.cache
        if not entry or entry.basis != basis:
            return None
        aged = cache.source.live and cache.now() - entry.checked_at >= periods * self._period
        return None if aged else entry

    def _waiting(self) -> dict[Key, tuple[Json, Hashable]]:
        cache = self.cache
        listed = cache[queries.INSTALL_PLANS].objects
        homes = {home for (home, _), plan in listed.items() if plans.awaits_approval(plan)}

        def near(query: Query) -> list[Json]:
            return [obj for key, obj in cache[query].objects.items() if key[0] in homes]

        if not homes:
            return {}
        waiting = plans.waiting(near(queries.INSTALL_PLANS), near(queries.SUBSCRIPTIONS))
        health = [cache[query].error is None for query in self.queries]
        around: dict[str, list[Hashable]] = {key_of(plan)[0]: [*health] for plan in waiting}
        for query in _AROUND:
            for (namespace, name), obj in cache[query].objects.items():
                if namespace in around:
                    # Their status changes all the time, and mostly to no effect.
                    generation = str(dig(obj, "metadata", "generation"))
                    around[namespace].append((name, generation, csvs.is_running(obj)))
        return {
            (key := key_of(plan)): (
                plan,
                (uid_of(plan), resource_version_of(plan), *around[key[0]]),
            )
            for plan in waiting
        }

    def on_screen(self) -> None:
        self.nudge()

    def forget(self) -> None:
        self._entries = {}
        self.changed()

    async def reload(self) -> None:
        self.forget()
        await self.catch_up()

    async def catch_up(self) -> None:
        for feed in (self.cache[query] for query in self.queries):
            await (feed.settled.wait() if self.spawn or feed.settled.is_set() else feed.load())
        waiting = self._waiting()
        self._entries = {key: entry for key, entry in self._entries.items() if key in waiting}
        self._rehearsals.keep_only({key: basis for key, (_, basis) in waiting.items()})
        if not waiting:
            self._crds.clear()
        due = [key for key, (_, basis) in waiting.items() if not self._valid(key, basis, 1)]
        if not due:
            return
        # Those that show no verdict go first.
        due.sort(key=lambda key: bool(self._valid(key, waiting[key][1], STALE_AFTER)))
        if self.spawn and _REVIEW not in sys.modules:
            await asyncio.sleep(ROWS_FIRST_SECONDS)
        await asyncio.to_thread(import_module, _REVIEW)
        source = sharing_reads(self.cache.source, self._crds)
        at, started = self.cache.now(), time.monotonic()
        async with asyncio.TaskGroup() as reviews:
            for key in due:
                reviews.create_task(self._review(source, at, *waiting[key]))
        # However many plans wait, reviewing them takes a small share of the time.
        spent = (time.monotonic() - started) * len(waiting) / len(due)
        self._period = timedelta(seconds=max(RENEW_SECONDS, min(4 * spent, 6 * RENEW_SECONDS)))
        self.changed()

    async def _review(self, source: Source, at: datetime, plan: Json, basis: Hashable) -> None:
        from kubyl_tui.features.review.plan_review import review_plan

        async with self.turns:
            review = await review_plan(source, plan, send=False)
        known = self._entries.get(key := key_of(plan))
        verdict = PlanVerdict.of(*self._rehearsals.added_to(key, basis, review, at))
        if known and known.basis == basis and known.checked_at > at:
            return  # The user's own review came later than this pass's reads.
        self._keep(key, _KeptVerdict(verdict, basis, at))
        if time.monotonic() - self._painted > PAINT_SECONDS:
            self._painted = time.monotonic()
            self.changed()

    def record(self, review: "Review") -> None:
        """Takes a review that has just been made, of the plan as it is now."""
        if not self.cache.feeds.keys() >= set(self.queries):
            return  # No list shows verdicts.
        plan, basis = self._waiting().get(key := key_of(review.plan or {}), ({}, None))
        if plan and resource_version_of(plan) == resource_version_of(review.plan or {}):
            now = self.cache.now()
            self._rehearsals.record(key, basis, review, now)
            self._keep(key, _KeptVerdict(PlanVerdict.of(review, now), basis, now))
            self.changed()

    def _keep(self, key: Key, entry: _KeptVerdict) -> None:
        self._entries[key] = entry
        if not self._timer:
            self._tick()

    def _tick(self) -> None:
        """Has the rows made again as verdicts age. Only rows on screen lead to new reviews."""
        self._timer = None
        if self._entries and self.cache.source.live:
            self._timer = asyncio.get_running_loop().call_later(RENEW_SECONDS / 4, self._tick)
            oldest = min(entry.checked_at for entry in self._entries.values())
            if self.cache.now() - oldest >= self._period:
                self.changed()

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
