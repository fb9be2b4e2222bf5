"""Every write a user makes is a plan: previewed by a dry run, then executed as shown."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from kubyl_kube.client import Client
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import Changed, KubeError, is_outage, kind_of
from kubyl_kube.steps import AwaitGone as AwaitGone
from kubyl_kube.steps import Batch as Batch
from kubyl_kube.steps import Ensure as Ensure
from kubyl_kube.steps import PartlyDone as PartlyDone
from kubyl_kube.steps import Precondition as Precondition
from kubyl_kube.steps import Progress as Progress
from kubyl_kube.steps import Seen as Seen
from kubyl_kube.steps import Step as Step
from kubyl_kube.write_steps import Create as Create
from kubyl_kube.write_steps import Delete as Delete
from kubyl_kube.write_steps import Patch as Patch
from kubyl_kube.write_steps import ReplaceSpec as ReplaceSpec

VERIFY_SECONDS = 5
_LOG = logging.getLogger("kubyl")


@dataclass(frozen=True)
class Plan:
    """A plan holds its client, so that switching context cannot send it to another cluster."""

    client: Client
    title: str
    steps: tuple[Step, ...]
    relies_on: tuple[Seen | Precondition, ...] = ()
    """Objects and facts that the preview depends on. If one has changed, nothing is written."""
    done: tuple[str, ...] = ()
    """The steps already done, when this plan resumes one that stopped."""

    @property
    def targets(self) -> list[Seen]:
        return [target for step in self.steps for target in step.targets]


@dataclass(frozen=True)
class DryRunResult:
    """How one step fared in the dry run."""

    step: Step
    error: KubeError | None = None
    checked: bool = True


class Stopped(KubeError):
    """A plan failed after it had changed something, or may have."""

    def __init__(self, plan: Plan, index: int, cause: KubeError) -> None:
        failed, later = plan.steps[index], plan.steps[index + 1 :]
        self.done = [*plan.done, *map(str, plan.steps[:index])]
        self.not_done = [str(step) for step in later]
        self.failure = (
            f"The step to {failed} may or may not have been done: {cause}"
            if is_outage(cause.__cause__ if isinstance(cause, PartlyDone) else cause)
            else f"Could not {failed}: {cause}"
        )
        rest = replace(plan, steps=(failed.again(), *later), done=tuple(self.done))
        self.rest = None if isinstance(cause, Changed) else rest
        """The remaining steps, which are safe to retry; None when a new preview is needed."""
        parts = {"Already done": self.done, "Not done": self.not_done}
        told = [f"{title}: {'; '.join(steps)}" for title, steps in parts.items() if steps]
        super().__init__(". ".join([self.failure, *told]))


async def dry_run(plan: Plan) -> list[DryRunResult]:
    async def rehearse(step: Step) -> DryRunResult:
        try:
            return DryRunResult(step, checked=await step.rehearse(plan.client))
        except KubeError as error:
            return DryRunResult(step, error)

    return await several_at_once(plan.steps, rehearse)


async def execute(plan: Plan, progress: Progress | None = None) -> None:
    """Raises `Stopped` if anything may have been written, and otherwise another `KubeError`."""
    client, progress = plan.client, progress or Progress()
    # The later steps are checked before anything is written. The first checks itself as it runs.
    assumptions: list[Seen | Precondition | Step] = [*plan.relies_on, *plan.steps[1:]]
    for assumption in assumptions:
        await assumption.check(client)
    for index, step in enumerate(plan.steps):
        progress.step = index
        try:
            # Not every step writes through the client: one may run a program.
            client.transport.refuse_if_read_only()
            await _run(client, step, progress, f"Step {index + 1} of {len(plan.steps)}: {step}")
        except KubeError as error:
            if is_outage(error) and await _took_effect(client, step):
                continue
            if index or plan.done or is_outage(error) or isinstance(error, PartlyDone):
                raise Stopped(plan, index, error) from error
            raise


async def _run(client: Client, step: Step, progress: Progress, heading: str) -> None:
    report = progress.report
    progress.interruptible = step.interruptible
    progress.stop_asked.clear()
    report(heading)
    progress.report = lambda doing: report(f"{heading}\n{doing}")
    try:
        await step.run(client, progress)
        _LOG.info("%s: done: %s", client.context.name, step)
    except BaseException as error:
        _LOG.info("%s: stopped by %s: %s", client.context.name, kind_of(error), step)
        raise
    finally:
        progress.report = report


async def _took_effect(client: Client, step: Step) -> bool:
    """A timeout in the server or a gateway can come after the write was stored."""
    with suppress(KubeError, TimeoutError):
        return await asyncio.wait_for(step.is_done(client), VERIFY_SECONDS)
    return False
