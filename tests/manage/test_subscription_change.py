"""What a change of channel or approval is said to do, and which changes are refused."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.errors import BadInput
from kubyl_tui.features.manage.subscription import (
    APPROVALS,
    SubscriptionState,
    change_plan,
    effects,
)
from tests.manage import invented as kiln

CHANNELS = ("stable", "fast", "next", "legacy")


def situation(approval="Manual", neighbours=(), waiting=False, known=True, channel="stable"):
    others = [kiln.subscription("ns", mode, f"loom{n}") for n, mode in enumerate(neighbours)]
    return SubscriptionState(
        kiln.subscription("ns", approval, channel=channel),
        others,
        [kiln.waiting_plan("ns")] * waiting,
        kiln.package("ns") if known else {},
        "" if known else "503 ServiceUnavailable",
    )


AT_HEAD = "No upgrade now: 1.0.0 is the head of stable"
AT_ONCE, MAYBE = (f"The operator {how} upgrade at once, without review" for how in ("will", "may"))
WAITS, OLD_PLAN = "The upgrade will wait for approval", "Plan install-next still awaits approval"
CASES = {
    "automatic at the head": (situation(), "stable", "Automatic", [AT_HEAD]),
    "automatic behind the head": (situation(channel="fast"), "fast", "Automatic", [AT_ONCE]),
    "another channel while automatic": (situation("Automatic"), "fast", "Automatic", [AT_ONCE]),
    "another channel while manual": (situation(), "fast", "Manual", [WAITS]),
    "no known edge": (situation("Automatic"), "next", "Automatic", [MAYBE]),
    "an older, deprecated channel": (
        situation(),
        "legacy",
        "Manual",
        ["Channel legacy has nothing newer than 1.0.0", "Channel legacy is deprecated"],
    ),
    "a manual neighbour still holds it": (
        situation(neighbours=["Manual", "Automatic"]),
        "fast",
        "Automatic",
        [WAITS, "Automatic has no effect for now"],
    ),
    "it was all that held its neighbours": (
        situation(neighbours=["Automatic"]),
        "stable",
        "Automatic",
        ["The namespace's other operators will upgrade without review too", AT_HEAD],
    ),
    "it will hold its neighbours": (
        situation("Automatic", ["Automatic"]),
        "stable",
        "Manual",
        [AT_HEAD, "The namespace's other operators will wait for approval too"],
    ),
    "a plan that is already made stays manual": (
        situation(waiting=True, channel="fast"),
        "fast",
        "Automatic",
        ["From now on the operator will upgrade without review", OLD_PLAN],
    ),
    "a waiting plan holds no other channel": (
        situation(waiting=True),
        "fast",
        "Automatic",
        [MAYBE, OLD_PLAN],
    ),
    "the catalog cannot be read": (
        situation("Automatic", known=False),
        "fast",
        "Automatic",
        [MAYBE, "The channel's name could not be checked"],
    ),
}


@pytest.mark.parametrize(("before", "channel", "approval", "titles"), CASES.values(), ids=CASES)
def test_effects(before, channel, approval, titles):
    assert [effect.title for effect in effects(before, channel, approval)] == titles


modes = st.sampled_from(APPROVALS)
channels = st.sampled_from(CHANNELS)
situations = st.builds(
    situation, modes, st.lists(modes, max_size=3), st.booleans(), st.booleans(), channels
)


@given(situations, channels, modes)
def test_without_review_is_said_exactly_when_nothing_in_the_namespace_stays_manual(
    before, channel, approval
):
    if found := effects(before, channel, approval):
        unreviewed = approval == "Automatic" and not before.neighbours_that_are("Manual")
        assert ("without review" in str(found)) == unreviewed
        assert not (unreviewed and any(effect.tone == "good" for effect in found))
    else:
        assert (channel, approval) == (before.channel, before.approval)


@pytest.mark.parametrize(
    ("channel", "message"),
    [("stable", "Nothing is changed"), ("", "Name a channel"), ("beta", "has no channel 'beta'")],
)
def test_refusals(channel, message):
    with pytest.raises(BadInput, match=message):
        change_plan(None, situation(), channel, "Manual")


def test_only_what_changes_is_written_so_the_default_channel_is_not_pinned():
    plan = change_plan(None, situation(channel=""), "stable", "Automatic")
    assert plan.steps[0].patch == {"spec": {"installPlanApproval": "Automatic"}}


def test_a_superseded_plan_is_not_said_to_wait():
    later = kiln.waiting_plan("ns") | {"spec": {"generation": 3}, "status": {"phase": "Complete"}}
    before = replace(situation(), all_plans=[kiln.waiting_plan("ns"), later])
    assert [effect.title for effect in effects(before, "fast", "Automatic")] == [AT_ONCE]


def test_going_manual_is_not_said_to_stop_a_running_plan():
    running = kiln.waiting_plan("ns") | {"status": {"phase": "Installing"}}
    running["spec"]["approved"] = True
    found = effects(replace(situation("Automatic"), all_plans=[running]), "stable", "Manual")
    assert found[-1].title == "Plan install-next is approved, and goes on"
