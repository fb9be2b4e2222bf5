"""Waiting for OLM: for the plan that starts an operator again, or for its try at an install."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import ClassVar

from kubyl_kube.changes import Progress, Step
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, KubeError
from kubyl_kube.objects import Json, mappings_at, name_of, namespace_of, text_at
from kubyl_tui.features.doctor.edits import Repair
from kubyl_tui.olm import plans
from kubyl_tui.olm.csv_history import setback
from kubyl_tui.olm.csvs import phase_of
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.status import plan_name

PATIENCE_SECONDS = 90
"""The bundle is mostly unpacked already, and then OLM takes a few seconds."""


async def next_plan(client: Client, done: Repair) -> tuple[Json, str] | None:
    """The plan that waits for approval, and the package. None if none comes in time."""
    wish = next(edit for edit in reversed(done.edits) if edit.resource == SUBSCRIPTIONS)
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                name = plan_name(await client.find(wish.ref) or {})
                plan = name and await client.find(INSTALL_PLANS.ref(name, wish.ref.namespace))
                if plan and plans.awaits_approval(plan) and plans.steps_of(plan):
                    return plan, text_at(wish.obj, "spec", "name")
                await asyncio.sleep(0.5)
    return None


@dataclass(frozen=True)
class AwaitRefusal(Step):
    """Deleted any sooner, a Deployment would be made again by the old CSV, or not made at all."""

    plan: Json = field(repr=False)
    deployments: Sequence[Json] = field(repr=False)
    seconds: float = 180
    interruptible: ClassVar[bool] = True

    def __str__(self) -> str:
        return "wait until only the old Deployment is in OLM's way"

    async def run(self, client: Client, progress: Progress) -> None:
        deadline = time.monotonic() + self.seconds
        while waiting := await self._waiting_for(client):
            if time.monotonic() > deadline or progress.stop_asked.is_set():
                raise KubeError(f"{waiting}. The operator was not stopped")
            progress.report(f"{waiting}. The operator still runs.")
            await asyncio.sleep(0.5)

    async def _waiting_for(self, client: Client) -> str:
        plan = await client.get(INSTALL_PLANS.ref_to(self.plan))
        if phase_of(plan) == "Failed":
            raise Changed(
                f"the plan failed: {plans.message_of(plan)}. The operator was not stopped"
            )
        if phase_of(plan) != "Complete":
            return "The plan is not complete yet"
        for move in plans.moves(plan):
            csv = await client.find(CSVS.ref(move.csv, namespace_of(plan))) or {}
            refusal = found.message if (found := setback(csv)) else ""
            # OLM stops at the first Deployment of a CSV that is refused.
            own = [name_of(obj) for obj in self.deployments if _is_of(obj, csv)]
            if own and not any(f'"{name}" is invalid' in refusal for name in own):
                said = text_at(csv, "status", "message") or "it has not begun"
                return f"OLM has not tried the Deployment of {move.csv} yet ({said})"
        return ""


def _is_of(deployment: Json, csv: Json) -> bool:
    """A CSV that is not there yet may have any Deployment."""
    specs = mappings_at(csv, "spec", "install", "spec", "deployments")
    return not csv or name_of(deployment) in (text_at(each, "name") for each in specs)
