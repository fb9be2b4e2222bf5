"""The plan that starts an operator again, after a repair has removed it."""

import asyncio
from contextlib import suppress

from kubyl_kube.client import Client
from kubyl_kube.objects import Json, text_at
from kubyl_tui.features.doctor.edits import Repair
from kubyl_tui.olm import plans
from kubyl_tui.olm.kinds import INSTALL_PLANS, SUBSCRIPTIONS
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
