"""The stuck states that no recording shows, and states that only look like them."""

# ruff: noqa: E501

import json
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubyl_kube.kinds import CRDS, EVENTS, NAMESPACES
from kubyl_kube.objects import Resource
from kubyl_tui.features.doctor.findings import explaining, identity, to_json
from kubyl_tui.features.doctor.resubscribing import RESUBSCRIBED, renewed
from kubyl_tui.olm import kinds
from kubyl_tui.sandbox.crds import OPEN, crd
from tests.doctor.builders import (
    ago,
    catalog,
    cluster_catalog,
    csv,
    deployment,
    extension,
    findings_in,
    grave,
    group,
    made,
    package,
    planned,
    pod,
    running,
    said,
    subscription,
    waiting,
)

BASE = [catalog(), group()]
GHOSTS = Resource("example.com", "v1", "ghosts", "Ghost")
OFFER = package("oven", {"stable": ["2.0.0", "1.0.0"], "fast": ["3.0.0"]})


def unresolved(text):
    return said("ResolutionFailed", f"constraints not satisfiable: {text}")


def not_found(what, name="oven"):
    return unresolved(
        f"no operators found {what} in the catalog referenced by subscription {name},"
        f" subscription {name} exists"
    )


def installed(*state, **more):
    return [subscription("oven", "1.0.0"), csv("oven", "1.0.0", *state, **more)]


def with_plan(phase, message):
    wish = subscription("oven")
    resource = {"kind": kinds.CSVS.kind, "name": "oven.v1.0.0", "manifest": "{}"}
    steps = [{"resolving": "oven.v1.0.0", "resource": resource}]
    return [wish, planned(wish, "1.0.0", phase, message, steps)]


def upgrading(*state, **more):
    old, spec = csv("oven", "1.0.0", "Replacing"), {"replaces": "oven.v1.0.0"}
    return [subscription("oven", "2.0.0"), old, csv("oven", "2.0.0", *state, spec=spec, **more)]


def offered_more(minutes):
    wish = subscription("oven", "1.0.0")
    wish["status"] |= {"currentCSV": "oven.v2.0.0", "lastUpdated": ago(minutes)}
    return [wish, csv("oven", "1.0.0")]


def rolling_upgrade(minutes):
    obj = extension("kiln", said("Installed"), ROLLING)
    revisions = [{}, {"conditions": [ROLLING | {"lastTransitionTime": ago(minutes)}]}]
    obj["status"] |= {"install": {"bundle": {"version": "1.0.0"}}, "activeRevisions": revisions}
    return obj


def abandoned(minutes):
    metadata = {"deletionTimestamp": ago(minutes), "finalizers": ["example.com/sweep"]}
    definition = crd(GHOSTS, {"v1": OPEN})
    definition["metadata"]["labels"] = {"olm.managed": "true"}
    return [*running("oven"), definition, made(GHOSTS, "boo", "shop", metadata=metadata)]


def terminating(minutes):
    status = {"phase": "Terminating", "conditions": [said("NamespaceFinalizersRemaining", "sweep")]}
    metadata = {"deletionTimestamp": ago(minutes)}
    return [*running("oven"), made(NAMESPACES, "attic", metadata=metadata, status=status)]


NO_CRD = [{"kind": CRDS.kind, "name": "flues.example.com", "status": "NotPresent"}]
OLD_KUBE = [{"kind": kinds.CSVS.kind, "name": "oven", "status": "PresentNotSatisfied"}]
OOM = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}
NEEDS = "bundle oven.v1.0.0 requires an operator providing an API with group: a.io, version: v1, kind: Flue"
DOWN = said("ResolutionFailed", "error using catalogsource olm/gone: connection refused")
RETRYING = "retrying execution due to error: "
NO_EDGE = said("Progressing", "error upgrading from currently installed version", "Retrying")
UNPULLED = said("Progressing", "pull denied", "Retrying")
UNSERVED = said("Progressing", 'catalog "rack" is not being served', "Retrying")
ROLLING = said("Progressing", "probe failed", "RollingOut")
UNMOUNTED = {"type": "Warning", "reason": "FailedMount", "message": "secret tls not found"}
UNMOUNTED["involvedObject"] = {"kind": "Pod", "name": "oven-5d9f-x2x2x"}

# The objects, then the one check that they fail and words that its finding must hold.
CASES = {
    "wrong channel": ([subscription("oven", "", not_found("in channel beta of package oven"), channel="beta"), OFFER], "channel-missing", "channels are stable, fast"),
    "wrong version": ([subscription("oven", "", not_found("with name oven.v9 in channel stable"), startingCSV="oven.v9"), OFFER], "version-missing", "oven.v2.0.0, oven.v1.0.0"),
    "misspelt package": ([subscription("ovens", "", not_found("in package ovens", "ovens")), OFFER], "package-missing", "similar name: oven"),
    "wrong catalog": ([subscription("oven", source="shelve"), OFFER], "catalog-missing", "Use the catalog olm/shelf"),
    "catalog out of reach": ([subscription("oven", "", not_found("from catalog own in namespace far"), source="own", sourceNamespace="far"), catalog("own", "far")], "catalog-missing", "sees only its own"),
    "culprit deleted": (running("oven", not_found("in package gone", "gone")), "stale-resolution", "Wake OLM"),
    "catalog deleted": (running("oven", DOWN), "stale-resolution", "Wake OLM"),
    "needed API": ([subscription("oven", "", unresolved(f"{NEEDS}, subscription oven exists"))], "dependency", "needs the API Flue (a.io/v1), which no"),
    "conflicting dependency": ([subscription("oven", "", unresolved(f"{NEEDS}, a and b originate from package flue, subscription oven exists"))], "dependency", "conflicts"),
    "unknown resolver error": (running("oven", said("ResolutionFailed", "no channel heads")), "resolution", "no channel heads"),
    "catalog pod": ([*running("oven"), catalog("spare", state="TRANSIENT_FAILURE"), pod("spare", "olm", {"olm.catalogSource": "spare"}, containerStatuses=waiting("ErrImagePull", "denied"))], "catalog-down", "ErrImagePull: denied"),
    "scoped account": (with_plan("Installing", RETRYING + 'roles is forbidden: User "x" cannot create'), "plan-forbidden", "resumes by itself"),
    "any failed plan": (with_plan("Failed", "webhook said no"), "plan-failed", "webhook said no"),
    "failed plan, running CSV": ([*with_plan("Failed", "no"), csv("oven", "1.0.0")], "plan-failed", "later steps were left out"),
    "CSV gone before it was seen": (with_plan("Complete", ""), "csv-deleted", "not running"),
    "missing CRD": (installed("Pending", "RequirementsNotMet", requirementStatus=NO_CRD), "requirements", "flues.example.com"),
    "old Kubernetes": (installed("Pending", "RequirementsNotMet", minutes=0, requirementStatus=OLD_KUBE, spec={"minKubeVersion": "1.40.0"}), "requirements", "Kubernetes 1.40.0"),
    "empty selector": (installed("Failed", "NoTargetNamespaces"), "no-targets", "matches no namespace"),
    "second group deleted": (installed("Failed", "TooManyOperatorGroups"), "group-overlooked", "Wake OLM"),
    "two providers": ([*installed("Failed", "InterOperatorGroupOwnerConflict"), group("far"), *running("oven", namespace="far")], "api-conflict", "far/oven provides"),
    "unhealthy": (installed("Failed", "ComponentUnhealthy"), "pod-not-starting", "is failing"),
    "out of memory": ([*installed("Installing"), pod("oven", containerStatuses=waiting("CrashLoopBackOff", lastState=OOM))], "pod-not-starting", "runs out of memory"),
    "crashing": ([*installed("Installing"), pod("oven", containerStatuses=waiting("CrashLoopBackOff"))], "pod-not-starting", "--previous"),
    "unschedulable": ([*installed("Installing"), pod("oven", conditions=[{"type": "PodScheduled", "status": "False", "message": "0/3 nodes"}])], "pod-not-starting", "0/3 nodes"),
    "unmounted": ([*installed("Installing"), pod("oven", phase="Pending"), made(EVENTS, "e", "shop", **UNMOUNTED)], "pod-not-starting", "secret tls not found"),
    "over quota": ([*installed("Installing"), deployment("oven", said("ReplicaFailure", "exceeded quota"))], "pod-not-starting", "exceeded quota"),
    "failed new version": (upgrading("Failed", "InvalidStrategy", message="bad"), "csv-failed", "Go back to 1.0.0"),
    "silent OLM": ([subscription("oven")], "stalled", "catalog-operator"),
    "CSV never looked at": (installed(""), "stalled", "olm-operator"),
    "upgrade never planned": (offered_more(30), "stalled", "catalog-operator"),
    "failing extension upgrade": ([extension("kiln", said("Installed"), NO_EDGE)], "extension-failed", "hop by hop"),
    "extension that never rolls out": ([extension("kiln", ROLLING)], "stalled", "probe failed"),
    "extension upgrade that never rolls out": ([rolling_upgrade(30)], "stalled", "Upgrading for 30m"),
    "extension never looked at": ([extension("kiln")], "stalled", "operator-controller"),
    "cluster catalog down": ([cluster_catalog(UNPULLED), extension("kiln", UNSERVED)], "catalog-down", '"blocks": ["shop/kiln"]'),
    "cluster catalog out of date": ([cluster_catalog(UNPULLED, said("Serving"))], "catalog-down", "pull denied"),
    "instances left behind": (abandoned(30), "terminating", "example.com/sweep"),
    "namespace left behind": (terminating(30), "terminating", "own finalizer"),
}  # fmt: skip

HARMLESS = {
    "just subscribed": [subscription("oven", minutes=1)],
    "CRDs on their way": installed("Pending", "RequirementsNotMet", minutes=1, requirementStatus=NO_CRD),
    "pod on its way": [*installed("Installing", minutes=1), pod("oven", containerStatuses=waiting("ContainerCreating"))],
    "a neighbour's pod": [*installed("Installing", minutes=1), pod("grill", containerStatuses=waiting("ErrImagePull"))],
    "a namesake's pod": [*installed("Installing", minutes=1), pod("oven-timer", containerStatuses=waiting("ErrImagePull"))],
    "upgrade being planned": offered_more(1),
    "old extension upgrading": [rolling_upgrade(1)],
    "extension rolling out": [extension("kiln", ROLLING, minutes=1), cluster_catalog(said("Serving"))],
    "catalog reconnecting": [*running("oven"), catalog("spare", state="CONNECTING")],
    "old unpacking": running("oven", said("BundleUnpacking", "Bundle image pull failed"), said("InstallPlanFailed")),
    "deprecated": running("oven", said("ChannelDeprecated", "Use fast")),
    "instance being deleted": abandoned(1),
    "namespace being deleted": terminating(1),
}  # fmt: skip


@pytest.mark.parametrize(("objects", "check", "words"), CASES.values(), ids=CASES)
async def test_cause(objects, check, words):
    (finding,) = grave(await findings_in([*BASE, *objects]))
    assert finding.check == check
    assert words in json.dumps(to_json(finding)) and finding.fix


@pytest.mark.parametrize("objects", HARMLESS.values(), ids=HARMLESS)
async def test_no_false_alarm(objects):
    assert not grave(await findings_in([*BASE, *objects]))


async def test_faults_that_olm_has_not_named_yet_are_found_too():
    failure = not_found("in package grill", "grill")
    objects = [
        *(catalog(), group(), group(name="extra"), OFFER),
        *running("mixer", failure),
        subscription("grill", "", failure),
        subscription("oven", "", failure, channel="beta"),
        subscription("toaster", "", failure),
    ]
    findings = await findings_in(objects)
    assert {(each.check, each.culprit[2]) for each in findings} == {
        ("too-many-groups", "shop"),
        ("package-missing", "grill"),
        ("channel-missing", "oven"),
        ("package-missing", "toaster"),
    }
    assert {each.blocked for each in findings if each.operators} == {"mixer"}
    asked = {identity(objects[4])}
    assert explaining(findings, asked) == findings
    assert not any(each.is_about(asked) for each in findings)


async def test_a_shared_plan_blames_the_operator_whose_step_failed():
    grill, oven = subscription("grill"), subscription("oven")
    steps = [{"resolving": "grill.v1.0.0", "status": "Created"}, {"resolving": "oven.v1.0.0"}]
    planned(grill, "1.0.0", "Failed")
    plan = planned(oven, "1.0.0", "Failed", "no", steps)
    plan["spec"]["clusterServiceVersionNames"].append("grill.v1.0.0")
    (finding,) = await findings_in([*BASE, grill, oven, plan])
    assert (finding.culprit[2], finding.blocked) == ("oven", "grill")
    made_again = [edit.ref.name for edit in finding.repairs[0].edits if edit.verb == "create"]
    assert made_again == ["grill", "oven"]


async def test_deleting_only_the_new_csv_leaves_an_old_one_that_must_go_too():
    wish, old, _ = upgrading()
    wish["status"]["state"] = "UpgradePending"
    (finding,) = await findings_in([*BASE, wish, old])
    assert finding.check == "csv-deleted"
    assert "oven.v1.0.0" in [edit.ref.name for edit in finding.repairs[0].edits]


async def test_a_group_that_others_rely_on_is_not_retargeted():
    modes = {"installModes": [{"type": "OwnNamespace", "supported": True}]}
    objects = [*BASE, *installed("Failed", "UnsupportedOperatorGroup", spec=modes)]
    assert (await findings_in(objects))[0].repairs
    (finding,) = await findings_in([*objects, *running("mixer")])
    assert not finding.repairs and "namespace of its own" in finding.fix


async def test_one_namespace_is_told_of_the_global_catalog_that_blocks_it():
    objects = [*BASE, catalog("spare", state="TRANSIENT_FAILURE"), *running("oven")]
    objects += [subscription("grill", namespace="far")]
    (finding,) = await findings_in(objects, "shop")
    assert (finding.subject, finding.blocked) == ("CatalogSource olm/spare", "shop/oven")


async def test_a_long_list_of_neighbours_is_cut_and_counted():
    objects = [*BASE, subscription("oven", source="none")]
    objects += [obj for number in range(70) for obj in running(f"pan{number}")]
    (finding,) = await findings_in(objects)
    assert finding.blocked.endswith("and 65 more")
    assert (len(to_json(finding)["blocks"]), to_json(finding)["blocksTotal"]) == (50, 70)


ODD = st.sampled_from([None, 7, True, "", "[red]\x1b[2J漢字/..", [], [None, 3], {}, {"a": None}])


def places(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in items:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


@settings(max_examples=300)
@given(st.sampled_from(list(CASES)), st.data())
async def test_a_misshapen_object_hides_no_other_finding(case, data):
    objects = deepcopy([*BASE, *CASES[case][0]])
    for _ in range(3):
        holder = data.draw(st.sampled_from(objects))
        paths = [path for path in places(holder) if path[0] in ("spec", "status")]
        *parents, last = data.draw(st.sampled_from(paths or [("status",)]))
        for key in parents:
            holder = holder[key]
        holder[last] = deepcopy(data.draw(ODD))
    findings = await findings_in(
        [*objects, group("lab"), group("lab", "extra"), subscription("x", namespace="lab")]
    )
    assert ("too-many-groups", ("Namespace", "", "lab")) in [each.key for each in findings]
    assert json.dumps([[to_json(each), each.blocked, each.documents()] for each in findings])


@given(
    st.dictionaries(st.text(min_size=1), st.text() | st.integers()),
    st.dictionaries(st.text(), st.text()),
)
def test_a_renewed_subscription_loses_nothing_of_the_user(spec, marks):
    old = subscription("oven", "1.0.0") | {"spec": spec}
    old["metadata"] |= {
        "labels": marks,
        "annotations": marks | {"olm.generated-by": "x"},
        "uid": "1",
    }
    new = renewed(old, {"startingCSV": "oven.v1.0.0"})
    assert new["spec"] == spec | {"startingCSV": "oven.v1.0.0"}
    assert new["metadata"] == {
        "name": "oven",
        "namespace": "shop",
        "labels": marks,
        "annotations": marks | {RESUBSCRIBED: "true"},
    }


async def test_only_the_first_typos_cost_a_search_of_every_package():
    objects = [catalog(), OFFER]
    for number in range(12):
        name, home = f"oven{chr(97 + number)}", f"shop{number}"
        failure = not_found(f"in package {name}", name)
        objects += [group(home), subscription(name, "", failure, namespace=home)]
    findings = await findings_in(objects)
    assert [each.check for each in findings] == ["package-missing"] * 12
    assert sum("similar name: oven" in each.proof[0] for each in findings) == 10
