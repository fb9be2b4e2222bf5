import pytest

from tests.reconciler.scenarios import admission, corners, deployments, revisions
from tests.reconciler.steps import play

SCENARIOS = admission.SCENARIOS | deployments.SCENARIOS | revisions.SCENARIOS | corners.SCENARIOS


@pytest.mark.parametrize("steps", SCENARIOS.values(), ids=SCENARIOS)
async def test_scenario(world, steps):
    await play(world, steps)
    assert not [message for message in world.log() if "crashed" in message]
