"""Each kind of cause, from invented evidence."""

import pytest

from kubyl_kube.kinds import API_SERVICES, CRDS, DEPLOYMENTS, EVENTS, NAMESPACES
from kubyl_kube.objects import annotations_of
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.findings import to_json
from kubyl_tui.features.doctor.olm_health import CSV_FINALIZER
from kubyl_tui.features.doctor.resubscribing import RESUBSCRIBED
from kubyl_tui.features.dumps.masking import Masker
from kubyl_tui.olm import csvs, kinds
from kubyl_tui.olm.v1.explanations import explain
from reconciler.api import OBJECT_SETS
from tests.doctor.builders import (
    WholeDump,
    ago,
    catalog,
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
from tests.doctor.test_corpus import rows_of


def denied(kind, message="", minutes=30):
    return {"type": kind, "status": "False", "message": message, "lastTransitionTime": ago(minutes)}


async def the_finding(*objects):
    (finding,) = grave(await findings_in([catalog(), group(), *objects]))
    return finding


def half_upgraded(**new):
    fields = {"spec": {"replaces": "kiln.v1.0.0"}} | new
    return [
        csv("kiln", "1.0.0", "Replacing"),
        csv("kiln", "2.0.0", "Pending", "RequirementsNotMet", **fields),
        deployment("kiln", said("Available")),
    ]


PLAN_ERRORS = {
    'secrets "a" is forbidden: exceeded quota: few, requested: secrets=1': "quota",
    'admission webhook "gate.example.com" denied the request: no': "policy-denied",
    'failed calling webhook "gate.example.com": connection refused': "admission-webhook",
    "error validating existing CRs: conversion webhook for a/v1, Kind=Pot failed": (
        "conversion-webhook"
    ),
    "error validating existing CRs against a schema: error listing resources": "plan-failed",
    'Secret "a" is invalid: type: Invalid value: "x": field is immutable': "immutable-field",
    'Service "a" is invalid: spec.ports: Required value': "invalid-object",
    "the InstallPlan contains invalid data": "unsupported-kind",
}


@pytest.mark.parametrize("error", PLAN_ERRORS)
async def test_a_failed_step_is_named_and_only_the_way_back_is_offered_unrehearsed(error):
    wish = subscription("kiln", "1.0.0")
    finding = await the_finding(wish, planned(wish, "2.0.0", "Failed", error), *half_upgraded())
    assert finding.check == PLAN_ERRORS[error]
    assert [repair.label for repair in finding.repairs] == ["Go back to 1.0.0, and hold it there"]


NEEDS = {
    "cannot parse": {"kind": "ClusterServiceVersion", "message": "CSV version parsing error"},
    "the API Lid": {"kind": "Lid", "message": "Native API does not exist"},
    "only another CSV owns": {"kind": "ServiceAccount", "message": "is owned by another CSV"},
    "PluralConflict": {"kind": CRDS.kind, "name": "pots.example.com"},
}


@pytest.mark.parametrize("words", NEEDS)
async def test_a_requirement_that_cannot_come_is_a_blocker_at_once_on_both_tabs(words):
    clash = denied("NamesAccepted") | {"reason": "PluralConflict"}
    objects = [
        subscription("kiln", "2.0.0"),
        *half_upgraded(minutes=0, requirementStatus=[NEEDS[words]]),
        made(CRDS, "pots.example.com", status={"conditions": [clash]}),
    ]
    finding = await the_finding(*objects)
    (row,) = await rows_of(WholeDump([catalog(), group(), *objects]))
    assert words in finding.message and (row.status, row.reason) == ("Failed", finding.message)


async def test_a_static_group_has_stopped_the_operator():
    reason = "CannotModifyStaticOperatorGroupProvidedAPIs"
    new = csv("kiln", "2.0.0", "Failed", reason, spec={"replaces": "kiln.v1.0.0"})
    objects = [subscription("kiln", "2.0.0"), csv("kiln", "1.0.0", "Replacing"), new]
    finding, (row,) = await the_finding(*objects), await rows_of(WholeDump(objects))
    assert "no longer runs" in finding.message and row.reason.startswith("not running")
    assert finding.repairs[0].edits[0].patch == {"spec": {"staticProvidedAPIs": False}}


async def test_a_new_csv_waits_for_an_unhealthy_old_one():
    old = csv("kiln", "1.0.0", "Failed", "ComponentUnhealthy", conditions=[{"phase": "Succeeded"}])
    new = csv("kiln", "2.0.0", "Pending", "RequirementsUnknown", spec={"replaces": "kiln.v1.0.0"})
    assert (await the_finding(subscription("kiln", "2.0.0"), old, new)).check == "old-csv-failed"


async def test_a_subscription_that_waits_for_a_superseded_plan():
    wish = subscription("kiln", "1.0.0")
    stale = planned(wish, "2.0.0", "RequiresApproval")
    stale["spec"] |= {"approved": False, "generation": 1}
    later = made(kinds.INSTALL_PLANS, "install-y", "shop", spec={"generation": 2})
    finding = await the_finding(wish, csv("kiln", "1.0.0"), stale, later)
    assert finding.check == "plan-superseded" and finding.repairs[0].edits[0].obj is stale


async def test_an_operator_that_a_repair_stopped_is_no_mere_note():
    wish = subscription("kiln")
    plan = planned(wish, "1.0.0", "RequiresApproval")
    plan["spec"]["approved"] = False
    assert not grave(await findings_in([catalog(), group(), wish, plan]))
    wish["metadata"]["annotations"] = {RESUBSCRIBED: "true"}
    assert (await the_finding(wish, plan)).check == "stopped"


@pytest.mark.parametrize("fault", ["no channel heads found", "2 replacement chains were found"])
async def test_a_broken_channel_is_its_catalogs_fault(fault):
    failure = said("ResolutionFailed", f'{fault} in channel "stable" of package "kiln"')
    finding = await the_finding(*running("kiln", failure))
    assert (finding.check, finding.subject) == ("catalog-graph", "CatalogSource olm/shelf")


async def test_a_newer_version_with_no_plan_is_noticed():
    offer = package("kiln", {"stable": ["2.0.0", "1.0.0"]})
    offer["metadata"]["labels"] = {"catalog": "shelf", "catalog-namespace": "olm"}
    offer["status"]["channels"][0]["currentCSVDesc"] = {"version": "2.0.0"}
    wish, needy = running("oven")
    needy["metadata"]["annotations"] = annotations_of(needy) | {
        csvs.PROPERTIES: '[{"type": "olm.package.required",'
        ' "value": {"packageName": "kiln", "versionRange": "<2.0.0"}}]'
    }
    finding = await the_finding(offer, *running("kiln"), wish, needy)
    assert finding.check == "upgrade-withheld" and "oven needs kiln <2.0.0" in finding.message
    fresh = subscription("kiln", "1.0.0"), csv("kiln", "1.0.0", minutes=1)
    assert not await findings_in([catalog(), group(), offer, *fresh])


def unpacking(*, failed):
    labels = {evidence.UNPACK_LABEL: "abc"}
    spec = {"template": {"spec": {"initContainers": [{"name": "pull", "image": "kiln-bundle"}]}}}
    status = {"conditions": [said("Failed", reason="DeadlineExceeded")] if failed else []}
    job = made(evidence.JOBS, "abc", "olm", metadata={"labels": labels}, spec=spec, status=status)
    kind = "BundleUnpackFailed" if failed else "BundleUnpacking"
    return [subscription("kiln", "", said(kind, "not done")), job]


def unsaved(error):
    message = f"error ensuring InstallPlan: {error}"
    return said("BundleUnpackFailed", message, "EnsureInstallPlanFailed")


OVER_QUOTA, RACED = unsaved("exceeded quota: q"), unsaved("the object has been modified")


@pytest.mark.parametrize(("error", "level"), [(OVER_QUOTA, "blocker"), (RACED, "warning")])
async def test_a_plan_that_was_not_saved_is_no_failure_to_unpack(error, level):
    finding = await the_finding(subscription("kiln", "", error))
    assert (finding.check, finding.level, finding.repairs) == ("plan-not-saved", level, ())


@pytest.mark.parametrize(
    ("error", "neighbour", "levels"),
    [(OVER_QUOTA, False, []), (RACED, True, []), (OVER_QUOTA, True, ["warning"])],
)
async def test_a_later_plan_shows_that_the_refusal_is_over(error, neighbour, levels):
    kiln = running("kiln", error)
    plan = planned(kiln[0], "2.0.0", "RequiresApproval")
    plan["spec"]["approved"] = False
    others = running("oven", error) if neighbour else []
    findings = await findings_in([catalog(), group(), *kiln, plan, *others])
    assert [each.level for each in grave(findings)] == levels


def ended(message, labels=None, namespace="shop", **more):
    state = {"terminated": {"exitCode": 1, "reason": "Error", "message": message}}
    statuses = [{"name": "main", "state": state, **more}]
    return pod("kiln", namespace, labels, phase="Failed", containerStatuses=statuses)


@pytest.mark.parametrize("failed", [False, True])
async def test_a_quota_that_refuses_the_unpack_pod_is_read_from_its_event(failed):
    about = {"involvedObject": {"kind": "Job", "name": "abc"}, "type": "Warning"}
    refusal = made(EVENTS, "a", "olm", reason="FailedCreate", message="failed quota: cpu", **about)
    finding = await the_finding(*unpacking(failed=failed), refusal)
    assert "ResourceQuota" in finding.message and "pull" not in finding.fix


async def test_a_dump_keeps_the_last_words_of_an_unpack_pod_and_of_no_other():
    words = "password=hunter2x9 file a.yaml bigger than total allowed limit"
    masker = Masker()
    unpacker = ended(words, {evidence.UNPACK_LABEL: "abc"}, "olm")
    saved = [masker.masked(obj) for obj in (*unpacking(failed=True), unpacker, ended(words))]
    masker.restore_messages()
    assert "hunter2" not in str(saved) and "allowed limit" not in str(saved[-1])
    finding = await the_finding(*saved)
    assert "too large" in finding.message and not finding.repairs


async def test_a_crash_is_told_in_the_containers_own_words():
    crashing = ended("cannot reach the database", restartCount=4)
    installing = csv("kiln", "1.0.0", "Installing", minutes=1)
    finding = await the_finding(subscription("kiln", "1.0.0"), installing, crashing)
    assert "keeps crashing" in finding.message and "reach the database" in finding.proof[0]


@pytest.mark.parametrize(
    ("config", "blamed"),
    [
        ({"resources": {"requests": {"cpu": "2"}}}, "The Subscription sets spec.config.resources,"),
        ({"nodeSelector": {"disk": "fast"}}, "The bundle is at fault"),
    ],
)
async def test_an_invalid_deployment_may_come_from_the_subscriptions_config(config, blamed):
    message = (
        'install strategy failed: Deployment.apps "kiln" is invalid:'
        ' spec.template.spec.containers[0].resources.requests: Invalid value: "2"'
    )
    failed = csv("kiln", "1.0.0", "Failed", "InstallComponentFailed", message=message)
    finding = await the_finding(subscription("kiln", "1.0.0", config=config), failed)
    assert finding.fix.startswith(blamed)


async def test_a_new_pod_may_wait_for_the_old_ones_lock():
    new = csv("kiln", "2.0.0", "Failed", "InstallCheckFailed", spec={"replaces": "kiln.v1.0.0"})
    leader = pod("kiln", phase="Running", conditions=[said("Ready")])
    leader["metadata"]["name"] = "kiln-77c4-lead1"
    objects = subscription("kiln", "2.0.0"), csv("kiln", "1.0.0", "Replacing"), new, leader
    finding = await the_finding(*objects, pod("kiln", phase="Running"))
    assert "the old pod kiln-77c4-lead1 holds the leader lock" in finding.message


async def test_olm_is_checked_first_even_when_every_operator_is_at_rest():
    labels = {"labels": {"app": "catalog-operator"}}
    stopped = made(DEPLOYMENTS, "catalog-operator", "olm", metadata=labels, spec={"replicas": 0})
    finding = await the_finding(*running("kiln"), subscription("oven"), stopped)
    assert (finding.check, finding.level, len(finding.blocks)) == ("olm-down", "blocker", 2)
    assert to_json(finding)["id"].startswith("olm-down/")


def terminating(name, kind, message):
    status = {"phase": "Terminating", "conditions": [said(kind, message)]}
    return made(NAMESPACES, name, metadata={"deletionTimestamp": ago(30)}, status=status)


async def test_the_package_servers_api_service_explains_a_terminating_namespace():
    name = "v1.packages.operators.coreos.com"
    service = made(API_SERVICES, name, status={"conditions": [denied("Available")]})
    attic = terminating("attic", "NamespaceDeletionDiscoveryFailure", name[3:])
    assert "keeps attic Terminating" in (await the_finding(service, attic)).message


async def test_olms_finalizer_explains_a_terminating_namespace():
    left = csv("kiln", "1.0.0")
    left["metadata"] |= {"deletionTimestamp": ago(30), "finalizers": [CSV_FINALIZER]}
    shop = terminating("shop", "NamespaceFinalizersRemaining", CSV_FINALIZER)
    assert (await the_finding(left, shop)).check == "olm-finalizer"


OWNED = {
    "olm.operatorframework.io/owner-kind": "ClusterExtension",
    "olm.operatorframework.io/owner-name": "kiln",
}


def installed(*revisions):
    found = extension("kiln", said("Installed"), said("Progressing", reason="Succeeded"))
    found["status"]["install"] = {"bundle": {"name": "kiln.v1.0.0", "version": "1.0.0"}}
    found["status"]["activeRevisions"] = [{"name": name} for name in revisions]
    return found


async def test_an_installed_extension_whose_pod_is_down():
    dead = made(DEPLOYMENTS, "kiln", "shop", metadata={"labels": OWNED})
    crashing = pod("kiln", containerStatuses=waiting("CrashLoopBackOff"))
    assert "is not running" in (await the_finding(installed(), dead, crashing)).message


async def test_a_rollout_ignores_a_pin_and_will_drop_a_crd():
    def crd(name, *owners):
        metadata = {"labels": OWNED, "ownerReferences": [{"name": owner} for owner in owners]}
        return made(CRDS, name, metadata=metadata)

    kiln = installed("kiln-1", "kiln-2")
    kiln["spec"]["source"]["catalog"]["version"] = "<2"
    version = {"annotations": {"olm.operatorframework.io/bundle-version": "2.0.0"}}
    objects = [kiln, made(OBJECT_SETS, "kiln-2", metadata=version), crd("lids.a.b", "kiln-1")]
    found = grave(await findings_in([*objects, crd("pots.a.b", "kiln-1", "kiln-2")]))
    assert {(each.check, each.culprit[2]) for each in found} == {
        ("version-ignored", "kiln"),
        ("crd-at-risk", "lids.a.b"),
    }


AT_2 = 'error upgrading from currently installed version "2.0.0": no bundles found for package "a"'
UNSAFE = 'validating upgrade for CRD "a": v1: ^.spec: unhandled: unhandled changes found '
V1_ERRORS = {
    AT_2: "No selected catalog",
    f'{AT_2} matching version "1.9.0"': "leads back",
    'validating upgrade for CRD "a": storedVersionRemoval: stored versions removed : [v2]': "v2",
    f'{UNSAFE}(Title "a" -> "b"; Description "c" -> "")': "description, title",
    f'{UNSAFE}(Title "a" -> "b"; Format "" -> "date")': "failed the safety check",
    f'{UNSAFE}(Title "a" -> "b")\nv1: ^.spec.a: type: type changed': "failed the safety check",
    'service account "kit" not found in namespace "a"': "kit does not exist",
    'is forbidden: User "system:serviceaccount:a:kit" cannot create resource': "lacks permissions",
    'no matches for kind "Route" in version "route.openshift.io/v1"': "needs Route",
    'RoleBinding "a" is invalid: roleRef: Invalid value: x: cannot change roleRef': "immutable",
    'revision object collisions in phase 2\nObject Service.v1 a/b\nAction: "Collision"': "Service",
    'cache for catalog "rack" not found': "just changed",
    "error creating image source: unauthorized": "cannot be pulled",
}


@pytest.mark.parametrize("message", V1_ERRORS)
def test_an_olm_v1_error_is_explained(message):
    assert V1_ERRORS[message] in explain(message).cause
