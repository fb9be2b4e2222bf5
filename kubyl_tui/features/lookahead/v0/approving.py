"""Approves one InstallPlan after another, each only if it is the one that was reviewed."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from kubyl_kube import changes
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, KubeError
from kubyl_kube.objects import Json, name_of, namespace_of, text_at
from kubyl_tui.domain import gitops
from kubyl_tui.domain.findings import Level, Unread, shorten
from kubyl_tui.features.lookahead.report import HopReview
from kubyl_tui.features.review.approval import approval, findings_beyond
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.report import Review
from kubyl_tui.olm import plans
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.bundles.planned import planned_bundle
from kubyl_tui.olm.following import Approved, UpgradePhase, follow
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.status import subscription_failure
from kubyl_tui.olm.waking import Touch
from widgets.words import several

POLL_SECONDS = 1.0
PATIENCE_SECONDS = 600
"""OLM gives the unpacking of a bundle as long."""
WAKE_SECONDS = 5.0
MOST_TRIES = 5


class Surprise(KubeError):
    """The cluster is not as it was reviewed, so no further plan is approved."""


class _NewFinding(Surprise):
    pass


@dataclass
class Ascent:
    client: Client
    subscription: Json = field(repr=False)
    steps: list[list[HopReview]]
    """For each InstallPlan, what it must move and the findings that the user accepts."""
    new_guards: Callable[[], list[str]]
    """Marks that were put on the cluster after the user agreed."""
    report: Callable[[str], None] = lambda doing: None
    stop_asked: asyncio.Event = field(default_factory=asyncio.Event)
    approved: int = 0
    finished: int = 0
    """How many of the approved plans have all their operators running."""
    _last: Json | None = field(default=None, repr=False)

    @property
    def namespace(self) -> str:
        return namespace_of(self.subscription)

    @property
    def _writer(self) -> Client:
        def before_write() -> None:
            self._heed_stop()
            if self.approved and (marks := self.new_guards()):
                raise Surprise(f"The {marks[0]}.")

        return self.client.guarded(before_write)

    async def next_plan(self) -> tuple[Json, Review]:
        """Waits for the next plan, and reviews it.

        Raises unless it installs the expected bundles.
        """
        plan = await self._until_planned()
        if found := await departures(self.client, plan, self.steps[self.approved]):
            raise Surprise(f"InstallPlan {name_of(plan)} is not the one reviewed. {found[0]}")
        review = await review_plan(self.client, plan, self.report)
        if review.superseded:
            raise plans.Superseded(review.superseded.message)
        return plan, review

    def approval_of(self, plan: Json, review: Review) -> changes.Plan:
        single = approval(self._writer, plan, review)
        unchanged = changes.Seen.of(SUBSCRIPTIONS, self.subscription)
        return replace(single, relies_on=(*single.relies_on, unchanged))

    async def go_on_from(self, plan: Json) -> None:
        """`plan` is the first, which the user has approved. Raises if it stops short."""
        while True:
            self.approved += 1
            await self._until_healthy(plan)
            self.finished += 1
            if self.finished == len(self.steps):
                return
            self._last = plan
            try:
                plan = await self._approve_next()
            except _NewFinding:
                # OLM may install a CSV again just after it has succeeded, as for its certificates.
                await self._until_healthy(plan)
                plan = await self._approve_next()

    async def _approve_next(self) -> Json:
        # OLM touches a new plan, or makes it anew, just after it has made it.
        for _ in range(MOST_TRIES - 1):
            with suppress(Changed, plans.Superseded):
                return await self._approve()
        return await self._approve()

    async def _approve(self) -> Json:
        plan, review = await self.next_plan()
        accepted = Review([each.review for each in self.steps[self.approved]])
        if news := [f for f in findings_beyond(review, accepted) if f.level != Level.INFO]:
            raise _NewFinding(
                f"The review of InstallPlan {name_of(plan)} finds what the look ahead did not."
                f" {news[0].subject} ({news[0].level}): {news[0].message}"
            )
        change = self.approval_of(plan, review)
        if managed := gitops.warnings(change.targets):
            raise Surprise(managed[0])
        self.report(f"Approving InstallPlan {name_of(plan)}")
        for rehearsal in await changes.dry_run(change):
            if rehearsal.error:
                raise rehearsal.error
        await changes.execute(change)
        return plan

    def _heed_stop(self) -> None:
        if self.stop_asked.is_set():
            raise Surprise("You stopped the upgrade.")

    async def _until_planned(self) -> Json:
        started, wake_after = time.monotonic(), 0.0
        while True:
            self._heed_stop()
            if not isinstance(found := await self._waiting_plan(), str):
                return found
            if (waited := time.monotonic() - started) > PATIENCE_SECONDS:
                raise Surprise(f"{found}, after {PATIENCE_SECONDS // 60} minutes.")
            self.report(found)
            # OLM fails to resolve while both CSVs exist, and does not notice when the old one goes.
            if self._last and waited >= wake_after:
                wake_after = 2 * waited + WAKE_SECONDS
                touch = Touch(INSTALL_PLANS.ref_to(self._last))
                await changes.execute(changes.Plan(self._writer, str(touch), (touch,)))
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stop_asked.wait(), POLL_SECONDS)

    async def _waiting_plan(self) -> Json | str:
        """The plan that waits for approval, or why there is none yet."""
        subscription = await changes.Seen.of(SUBSCRIPTIONS, self.subscription).check(self.client)
        made = {each.hop.bundle.name for step in self.steps[: self.approved] for each in step}
        start = text_at(self.subscription, "status", "installedCSV")
        if (now := text_at(subscription, "status", "installedCSV")) not in (start, *made):
            raise Surprise(f"The Subscription has moved to {now} by another approval.")
        listed = await self.client.list_all(INSTALL_PLANS, self.namespace)
        latest = max(listed, key=plans.recency, default={})
        # OLM can plan a hop a second time, and shows a plan before it has unpacked the bundles.
        is_new = not made.issuperset(plans.csv_names(latest))
        if plans.awaits_approval(latest) and plans.steps_of(latest) and is_new:
            return latest
        why = subscription_failure(subscription)
        return "OLM has not made the next InstallPlan" + (f" ({shorten(why, 160)})" if why else "")

    async def _until_healthy(self, plan: Json) -> None:
        following = asyncio.ensure_future(
            follow(self.client, Approved.of(plan), lambda now: self.report(now.detail))
        )
        stopping = asyncio.ensure_future(self.stop_asked.wait())
        try:
            await asyncio.wait([following, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            following.cancel()
            stopping.cancel()
        self._heed_stop()
        if (end := following.result()).phase is not UpgradePhase.HEALTHY:
            raise Surprise(f"InstallPlan {name_of(plan)} did not end well: {end.detail}")


async def departures(client: Client, plan: Json, reviewed: Sequence[HopReview]) -> list[str]:
    """How a real plan differs from the hops: in what it moves, from where, or in their content."""
    moves, due = plans.moves(plan), {each.hop.bundle.name: each for each in reviewed}
    if {move.csv for move in moves} != due.keys():
        real, foreseen = (several(list(map(str, m))) for m in (moves, _moves(reviewed)))
        return [f"The plan moves {real}, where the review had {foreseen}."]
    found = []
    for move in moves:
        hop, bundle = due[move.csv].hop, due[move.csv].bundle
        steps = [step for step in plans.steps_of(plan) if text_at(step, "resolving") == move.csv]
        if hop.start and move.from_csv != hop.start.name:
            found.append(f"{move.csv} replaces {move.from_csv or 'nothing'}, not {hop.start.name}.")
        for step in (step for step in steps if text_at(step, "resource", "kind") == CSVS.kind):
            home, name = (text_at(step, "resource", k) for k in ("sourceNamespace", "sourceName"))
            if (home, name) != hop.catalog:
                found.append(f"The plan takes {move.csv} from CatalogSource {home}/{name}.")
        planned, _ = await planned_bundle(client, steps)
        # An unread bundle was shown as unchecked, or is found to be so by the plan's own review.
        if isinstance(bundle, Unread) or isinstance(planned, Unread):
            continue
        if parts := list(_changed(bundle, planned)):
            found.append(f"The plan's bundle of {move.csv} has other content: {several(parts)}.")
    return found


def _moves(reviewed: Sequence[HopReview]) -> list[plans.Move]:
    return [each.hop.move for each in reviewed]


def _changed(reviewed: Bundle, planned: Bundle) -> Iterator[str]:
    """A tag can move, so the same name is no proof of the same bundle."""
    before, after = _content(reviewed), _content(planned)
    return (name for name in before | after if before.get(name) != after.get(name))


def _content(bundle: Bundle) -> dict[str, object]:
    def body(obj: Json) -> Json:
        return {k: v for k, v in obj.items() if k not in ("apiVersion", "metadata", "status")}

    # OLM writes `replaces` itself, and adds the Subscription of a new dependency.
    shipped = [*bundle.crd_manifests, *bundle.others]
    return {CSVS.kind: bundle.spec | {"replaces": ""}} | {
        f"{obj['kind']} {name_of(obj)}": body(obj)
        for obj in shipped
        if obj["kind"] != SUBSCRIPTIONS.kind
    }
