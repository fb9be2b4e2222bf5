"""The plan that an install joins, and the OperatorGroup and Namespace that it leaves."""

import pytest

from kubyl_kube.kinds import NAMESPACES, PODS, SERVICE_ACCOUNTS
from kubyl_kube.objects import new
from kubyl_tui.features.install.surroundings import CREATED_FOR, read_unused
from tests.install.worlds import Whole, assessed, one, sample_manifest, samples
from tests.support import builders

MADE = {"annotations": {CREATED_FOR: "kiln"}}
FROM_GIT = MADE | {"labels": {"argocd.argoproj.io/instance": "shop"}}
OURS = builders.subscription("kiln", namespace="kiln", metadata={"uid": "ours"})
BOTH, GROUP = ["OperatorGroup", "Namespace"], ["OperatorGroup"]


def pod(owner):
    owners = [{"apiVersion": "v1", "kind": "Node", "name": "n", "uid": owner}]
    return builders.object_of(PODS, "web", "kiln", {"ownerReferences": owners})


CASES = {
    "both are unused": ({}, BOTH, ""),
    "what every namespace has": (
        {
            "more": [
                new(SERVICE_ACCOUNTS, "default", "kiln"),
                builders.config_map("kube-root-ca.crt", "kiln"),
            ]
        },
        BOTH,
        "",
    ),
    "a dependent of what goes": ({"more": [pod("ours")]}, BOTH, ""),
    "another's dependent": ({"more": [pod("theirs")]}, GROUP, "Pod kiln/web"),
    "a user's Secret": ({"more": [builders.secret("key", "kiln")]}, GROUP, "Secret kiln/key"),
    "a user's namespace": ({"home": {}}, GROUP, ""),
    "a user's group": ({"group": {}}, [], ""),
    "a namespace that Git took over": ({"home": FROM_GIT}, GROUP, ""),
    "a neighbour": ({"more": [builders.subscription("loom", namespace="kiln")]}, [], "loom"),
    "a bare CSV": ({"more": [builders.csv("loom", "1.0.0", "kiln")]}, [], "loom.v1.0.0"),
    "watched": ({"more": [builders.operator_group("far", "kiln")]}, GROUP, "far/far watches it"),
    "contents unread": (
        {"more": [builders.secret("key", "kiln")], "forbidden": [("secret", "*")]},
        GROUP,
        "may not list secret",
    ),
    "neighbours unread": ({"forbidden": [("subscriptions", "*")]}, [], "unknown"),
}


@pytest.mark.parametrize(("world", "kinds", "why"), CASES.values(), ids=CASES)
async def test_only_what_an_install_made_and_nothing_uses_can_go(world, kinds, why):
    objects = [
        builders.object_of(NAMESPACES, "kiln", metadata=world.get("home", MADE)),
        builders.operator_group("kiln", "kiln", metadata=world.get("group", MADE)),
        *world.get("more", ()),
    ]
    for at, obj in enumerate(objects):
        obj["metadata"]["uid"] = f"uid-{at}"
    unused = await read_unused(Whole([*objects, OURS], world.get("forbidden", ())), "kiln", [OURS])
    assert [obj["kind"] for obj in unused.objects] == kinds
    assert why in unused.kept and bool(why) == bool(unused.kept)


async def joining(objects, namespace):
    found = await assessed(objects, sample_manifest("telegraph"), namespace=namespace)
    return "".join(each.message for each in found.findings if each.check == "joins-plan")


async def test_an_install_says_which_waiting_plan_it_joins():
    objects = samples()
    assert await joining(objects, "operators") == ""
    said = await joining(objects, "caching")
    assert "pantry.v1.3.0 waits" in said and "cannot approve one without the other" in said
    pantry = one(objects, "Subscription", "pantry")
    pantry["spec"]["installPlanApproval"] = "Automatic"
    pending = builders.condition("InstallPlanPending", reason="RequiresApproval")
    pantry["status"]["conditions"] = [pending]
    assert "at once, without review" in await joining(objects, "caching")
