"""Approves previewed plans wave by wave. The first failure stops the rest."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from kubyl_kube import changes
from kubyl_kube.access import user_of
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, KubeError, Outdated
from kubyl_kube.objects import Json, uid_of
from kubyl_tui.features.patching.approvals import Approval, stuck_operators
from kubyl_tui.features.review.approval import approval, differences, new_concerns
from kubyl_tui.features.review.record import ApprovalOutcome, Ending
from kubyl_tui.olm import following, plans
from kubyl_tui.olm.following import UpgradePhase, UpgradeProgress
from kubyl_tui.olm.kinds import INSTALL_PLANS

_ENDINGS = {UpgradePhase.HEALTHY: Ending.HEALTHY, UpgradePhase.FAILING: Ending.FAILED}
_WELL = (Ending.HEALTHY, Ending.APPROVED)


class _Halted(KubeError):
    """Another plan failed while this one was being reviewed."""


@dataclass
class Rollout:
    waves: list[list[list[Approval]]]
    """The clusters of a wave go at once, and the plans of a cluster one after another."""
    report: Callable[[Approval], None] = lambda changed: None
    timeout: float | None = following.TIMEOUT_SECONDS
    """For each plan to become healthy. None approves, and follows nothing."""
    exact: bool = False
    """Any change since the preview stops the write. Otherwise a new finding or new steps do."""
    now: Callable[[], datetime] = lambda: datetime.now(UTC)
    failures: list[Approval] = field(default_factory=list)

    @property
    def approvals(self) -> list[Approval]:
        return [each for wave in self.waves for cluster in wave for each in cluster]

    async def run(self) -> None:
        """Every approval has an `outcome` afterwards, even if this is cancelled."""
        try:
            for wave in self.waves:
                async with asyncio.TaskGroup() as earlier:
                    for each in self.approvals:
                        earlier.create_task(self._confirm(each))
                async with asyncio.TaskGroup() as clusters:
                    for own in wave:
                        clusters.create_task(self._on_cluster(own))
        finally:
            first = self.failures[0].session.name if self.failures else ""
            why = f"the rollout stopped at {first}" if first else "the rollout was interrupted"
            for each in self.approvals:
                if each.outcome is None:
                    ending = Ending.NOT_APPROVED if each.review else Ending.UNCONFIRMED
                    each.outcome, each.doing = ApprovalOutcome(ending, why), ""

    async def _confirm(self, each: Approval) -> None:
        """An operator of an earlier wave may have failed since, as after its first reconcile."""
        if self.failures or not each.outcome or self.timeout is None:
            return
        if not await following.is_healthy(each.session.source, each.subject):
            said = "it was healthy, but did not stay so"
            each.outcome = replace(each.outcome, ending=Ending.UNCONFIRMED, detail=said)
            try:
                await self._follow(each, self.timeout)
            finally:
                each.doing = ""

    async def _on_cluster(self, own: list[Approval]) -> None:
        for each in own:
            if self.failures:
                return
            try:
                if each.review:
                    await self._approve(each)
                if self.timeout is None:
                    self._end(each, Ending.APPROVED, "")
                else:
                    await self._follow(each, self.timeout)
            except _Halted:
                return
            except KubeError as error:
                each.error, unsure = error, isinstance(error, changes.Stopped)
                each.outcome = each.outcome if unsure else None
                self._end(each, Ending.UNCONFIRMED if unsure else Ending.NOT_APPROVED, str(error))
            finally:
                each.doing = ""

    async def _approve(self, each: Approval) -> None:
        assert each.review and each.review.plan
        client = each.session.writer()
        self._say(each, "reviewing and rehearsing it again")
        approver = await user_of(client)
        plan = each.review.plan if self.exact else await _as_now(client, each.review.plan)
        if plans.is_approved(plan):
            # The next wave still depends on how it goes.
            each.outcome = ApprovalOutcome(Ending.UNCONFIRMED, "approved by someone else meanwhile")
            return

        async def still_allowed() -> list[str]:
            if self.failures:
                raise _Halted
            if objections := each.session.new_guards():
                return objections
            # From here on, an interruption may come after the server has stored the write.
            said = "interrupted while its approval was being sent"
            each.outcome = ApprovalOutcome(Ending.UNCONFIRMED, said, approver, self.now())
            return []

        write = approval(client, plan, each.review, differences if self.exact else new_concerns)
        last = changes.Precondition(still_allowed)
        await changes.execute(replace(write, relies_on=(*write.relies_on, last)))
        said = "approved, but not followed to its end"
        each.outcome = ApprovalOutcome(Ending.UNCONFIRMED, said, approver, self.now())
        self._say(each, "approved")

    async def _follow(self, each: Approval, timeout: float) -> None:
        def report(progress: UpgradeProgress) -> None:
            if progress.phase is UpgradePhase.HEALTHY:
                self._say(each, "running; checking that it stays so")
            else:
                lead = "failing: " if progress.phase is UpgradePhase.FAILING else ""
                self._say(each, lead + progress.detail)

        end = await following.follow(
            each.session.source, each.subject, report, timeout=timeout, examine=stuck_operators
        )
        detail = f"{end.detail} is running" if end.phase is UpgradePhase.HEALTHY else end.detail
        self._end(each, _ENDINGS.get(end.phase, Ending.UNCONFIRMED), detail)

    def _say(self, each: Approval, doing: str) -> None:
        each.doing = doing
        self.report(each)

    def _end(self, each: Approval, ending: Ending, detail: str) -> None:
        sent = each.outcome or ApprovalOutcome(ending)
        each.outcome = replace(sent, ending=ending, detail=detail, ended_at=self.now())
        if ending not in _WELL:
            self.failures.append(each)
        self._say(each, "")


async def _as_now(client: Client, shown: Json) -> Json:
    """A later wave may come long after the preview, so only what the plan does must be the same."""
    ref = INSTALL_PLANS.ref_to(shown)
    plan = await client.find(ref)
    if plan is None or uid_of(plan) != uid_of(shown):
        raise Changed(f"{ref} was deleted after it was shown")
    if plans.is_approved(plan):
        return plan
    same = plan.get("spec") == shown.get("spec") and plans.steps_of(plan) == plans.steps_of(shown)
    if not (same and plans.awaits_approval(plan)):
        raise Outdated(f"{ref} changed after it was shown")
    return plan
