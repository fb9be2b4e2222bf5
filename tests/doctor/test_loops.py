"""A CSV that OLM cannot install never rests. Every moment of its loop must give one answer."""

import itertools

import pytest

from kubyl_tui.features.doctor.findings import to_json
from kubyl_tui.olm.csv_history import setback
from tests.doctor.builders import (
    WholeDump,
    ago,
    catalog,
    csv,
    deployment,
    findings_in,
    grave,
    group,
    running,
    said,
    subscription,
)
from tests.doctor.test_corpus import rows_of
from tests.support.screens import app_on_dump, screen_text, shows

READY = "InstallReady", "AllRequirementsMet", "all requirements found"
INSTALLING = "Installing", "InstallSucceeded", "waiting for install components"
WAITING = "Installing", "InstallWaiting", "installing: waiting for deployment"
AGAIN = "Pending", "NeedsReinstall", "calculated deployment install is bad"
SUCCEEDED = "Succeeded", "InstallSucceeded", ""
REFUSED = "Failed", "InstallComponentFailed", 'Deployment.apps "kiln" is invalid: spec.replicas: -1'
TIMED_OUT = "Failed", "InstallCheckFailed", "install timeout"
RACE = "Failed", "InstallComponentFailed", "the object has been modified; please try again"
LOOPS = {
    "a refused Deployment": [READY, REFUSED, AGAIN],
    "a refused webhook": [
        ("Failed", "InvalidWebhookDescription", "webhook rules cannot include the OLM group"),
        ("Pending", "NeedsCertRotation", "owned APIServices need cert refresh"),
    ],
    "an install that never sticks": [READY, INSTALLING, AGAIN],
    "a pod that times out": [READY, INSTALLING, WAITING, TIMED_OUT, AGAIN],
    "a race that is always lost": [READY, RACE, AGAIN],
}


def after(steps, **more):
    history = [
        {"phase": phase, "reason": reason, "message": message, "lastTransitionTime": ago(0)}
        for phase, reason, message in steps[-20:]
    ]
    phase, reason, message = steps[-1]
    return csv(
        "kiln", "2.0.0", phase, reason, minutes=0, message=message, conditions=history, **more
    )


def upgrade_after(steps):
    new = after(steps, spec={"replaces": "kiln.v1.0.0"})
    old = csv("kiln", "1.0.0", "Replacing")
    serving = deployment("kiln", said("Available"))
    return [catalog(), group(), subscription("kiln", "2.0.0"), old, new, serving, *running("oven")]


@pytest.mark.parametrize("lap", LOOPS.values(), ids=LOOPS)
async def test_every_moment_of_a_loop_gives_one_answer(lap):
    answers = []
    for length in range(3 * len(lap), 3 * len(lap) + 24):
        objects = upgrade_after(list(itertools.islice(itertools.cycle(lap), length)))
        rows = [(op.package, op.status, op.reason) for op in await rows_of(WholeDump(objects))]
        answers.append((list(map(to_json, await findings_in(objects))), rows))
    assert all(answer == answers[0] for answer in answers)
    (finding,), rows = answers[0]
    assert (finding["level"], finding["blocks"]) == ("blocker", ["shop/oven"])
    assert "1.0.0 still runs" in finding["message"]
    assert [row[:2] for row in rows] == [("kiln", "Failed"), ("oven", "Upgrade blocked")]


RECOVERIES = {
    "a first attempt": [READY, INSTALLING, WAITING],
    "one lost race": [READY, RACE],
    "one fresh start": [READY, INSTALLING, AGAIN, READY],
    "a refusal that has ended": [READY, REFUSED, AGAIN, READY, INSTALLING],
    "a group that was mended": [("Failed", "TooManyOperatorGroups", ""), AGAIN],
    "a failure before it last succeeded": [READY, REFUSED, AGAIN, SUCCEEDED, AGAIN],
}


@pytest.mark.parametrize("steps", RECOVERIES.values(), ids=RECOVERIES)
async def test_an_install_that_may_yet_succeed_is_not_blamed(steps):
    assert setback(after(steps)) is None
    assert not grave(await findings_in(upgrade_after(steps)))


async def test_an_operator_that_has_stopped_says_so():
    steps = [SUCCEEDED, ("Failed", "ComponentUnhealthy", "not available"), AGAIN, READY, WAITING]
    objects = [catalog(), group(), subscription("kiln", "2.0.0"), after(steps), deployment("kiln")]
    (finding,) = await findings_in(objects)
    assert finding.level == "blocker" and "2.0.0 no longer runs" in finding.message


async def test_a_blocked_neighbour_is_not_green_at_80_columns():
    objects = upgrade_after([READY, REFUSED, AGAIN])
    async with app_on_dump(objects).run_test(size=(80, 24)) as pilot:
        await shows(pilot, "Failed", "Upgrade blocked")
        assert "Succeeded" not in screen_text(pilot.app)
