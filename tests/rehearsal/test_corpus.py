"""Every upgrade that a real OLM was seen to make or fail, replayed on a real API server."""

import asyncio

import pytest

from kubyl_kube.client import Client
from kubyl_kube.dump import Dump
from kubyl_kube.objects import Identity, labels_of, name_of, namespace_of, owners_of
from kubyl_tui.domain.drift import as_declared, declared_by
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.olm import plans
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.sandbox.loader import load_objects
from tests.support.builders import manifest
from tests.support.cluster import eventually
from tests.support.shared import corpus, objects_at

FAILED = {
    "selector-changed": ("immutable-field", "spec.selector"),
    "deployment-invalid": ("invalid-object", "volumeMounts[0].name"),
    "service-account-missing": ("missing-object", "ServiceAccount"),
    "service-headless": ("immutable-field", "spec.clusterIP"),
    "configmap-immutable": ("immutable-field", "immutable: true"),
    "rolebinding-roleref": ("immutable-field", "roleRef"),
    "priorityclass-value": ("immutable-field", "value"),
    "crd-not-structural": ("invalid-object", ".type"),
    "crd-bad-default": ("invalid-object", '"fast"'),
    "crd-protected-group": ("invalid-object", "api-approved.kubernetes.io"),
    "crd-scope-changed": ("scope-changed", "Cluster"),
    "scoped-short": ("account-rights", "create clusterrole"),
    "policy-denies-service": ("admission-denied", "ValidatingAdmissionPolicy"),
    "quota-denies-service": ("quota", "services"),
    "podsecurity-host-access": ("pod-security", "hostNetwork"),
    "servicemonitor-unserved": ("missing-api", "ServiceMonitor"),
    "unserved-kind-no-rbac": ("missing-api", "ServiceMonitor"),
    "pdb-v1beta1": ("removed-api", "PodDisruptionBudget"),
    "consoleplugin-unserved": ("missing-api", "ConsolePlugin"),
    "native-api-absent": ("missing-api", "Route"),
    "unsupported-kind": ("unsupported-kind", "HorizontalPodAutoscaler"),
    "crd-shortname-conflict": ("crd-name-clash", "the name zt"),
    "stored-version": ("stored-version", "v1alpha1"),
    "stored-version-only": ("stored-version", "v1alpha1"),
    "leftover-crd": ("stored-version", "v1beta1"),
    "invalid-instance": ("instance-invalid", "spec.size"),
    "required-with-default": ("instance-invalid", "spec.mode"),
    "instance-int32": ("instance-invalid", "int32"),
    "instance-null": ("instance-invalid", "spec.note"),
    "instance-name-length": ("instance-invalid", "metadata.name"),
    "conversion-unreachable": ("instances-unlistable", "conversion webhook"),
    "api-conflict-upgrade": ("api-conflict", "api-conflict-upgrade-rival"),
    "static-group": ("static-group", "static"),
    "install-mode-dropped": ("install-mode", "OwnNamespace"),
    "conversion-own-namespace": ("install-mode", "conversion"),
    "minkube-too-high": ("min-kube-version", "1.99.0"),
    "minkube-two-parts": ("min-kube-version", "1.25"),
    "owned-unserved-last": ("owned-version", "v1alpha1"),
    "webhook-repeated-name": ("webhook-name", "generateName"),
    "webhook-no-deployment": ("webhook-deployment", "Deployment"),
    "webhook-all-groups": ("webhook-rules", "groups"),
}
SUCCEEDED = [
    *("deployment-renamed", "user-object-overwritten", "version-unserved"),
    *("owned-version-unserved", "cel-and-set-violated", "field-removed", "crd-dropped"),
    *("scoped-enough", "host-access-gained", "install-mode-unused-dropped"),
    *("minkube-v-prerelease", "skiprange-jump", "webhook-policies", "csv-invalid"),
    *("conversion-added", "conversion-removed", "conversion-invalid-instance"),
    *("instance-unicode-length", "instance-multiple-of", "instance-date-time"),
    *("instance-duration", "required-with-old-default", "held"),
]
NEEDS_A_DRY_RUN = {"policy-denies-service"}
MADE_BY_CONTROLLERS = ("Pod", "ReplicaSet", "APIService", "Operator", "ClusterRole")
SUFFIX = "-awaiting-approval.yaml.gz"


@pytest.fixture(scope="module")
def reviews(plane):
    """By case: its review with dry runs, and in read-only mode."""
    files = sorted(corpus("upgrades").glob(f"*{SUFFIX}"))
    saved = {Identity.of(obj): obj for file in files for obj in objects_at(file)}
    objects = [obj for obj in saved.values() if obj["kind"] not in MADE_BY_CONTROLLERS]

    async def replay():
        clients = [Client.connect(plane.target, read_only=flag) for flag in (False, True)]
        admin = clients[0]
        try:
            await load_objects(admin, objects_at(corpus("crds/olm-v0")))
            await load_objects(admin, objects)
            waiting = filter(plans.awaits_approval, await admin.list_all(INSTALL_PLANS))
            by_case = {namespace_of(plan): plan for plan in waiting}
            assert by_case.keys() == {file.name.removesuffix(SUFFIX) for file in files}

            async def policy_is_enforced():
                return (
                    await review_plan(admin, by_case["policy-denies-service"])
                ).rehearsal.refused

            await eventually(policy_is_enforced)
            return {
                case: await asyncio.gather(*(review_plan(client, plan) for client in clients))
                for case, plan in by_case.items()
            }
        finally:
            await asyncio.gather(*(client.close() for client in clients))

    return asyncio.run(replay())


def blockers(review):
    return [(f.check, f"{f.subject}: {f.message}") for f in review.findings if f.level == "blocker"]


def test_every_case_has_an_answer(reviews):
    assert reviews.keys() == {*FAILED, *SUCCEEDED}


@pytest.mark.parametrize("case", FAILED)
def test_what_failed_is_blocked_for_its_cause(reviews, case):
    check, words = FAILED[case]
    for review in reviews[case][: 1 if case in NEEDS_A_DRY_RUN else 2]:
        assert {found for found, _ in blockers(review)} == {check}, blockers(review)
        assert any(words in said for _, said in blockers(review)), blockers(review)


@pytest.mark.parametrize("case", SUCCEEDED)
def test_what_succeeded_is_not_blocked_and_needs_no_dry_run_for_its_verdict(reviews, case):
    rehearsed, read_only = reviews[case]
    assert blockers(rehearsed) == []
    assert rehearsed.rehearsal.unrehearsed == []
    assert (read_only.verdict, read_only.rehearsal.rehearsed) == (rehearsed.verdict, 0)


def test_only_the_users_objects_are_said_to_be_overwritten(reviews):
    assert {
        finding.subject
        for review, _ in reviews.values()
        for finding in review.findings
        if finding.check.endswith("-overwritten")
    } == {"ConfigMap user-object-overwritten/settings", "Secret user-object-overwritten/login"}
    assert reviews["user-object-overwritten"][0].verdict == reviews["held"][0].verdict == "risky"


@pytest.mark.parametrize("case", SUCCEEDED[:-1])
def test_olm_wrote_what_was_rendered(reviews, case):
    after = {Identity.of(o): o for o in objects_at(corpus(f"upgrades/{case}-after.yaml.gz"))}
    compared = 0
    for outcome in reviews[case][0].rehearsal.outcomes:
        write = outcome.write
        # The recordings leave certificates out, and the server names pods and webhooks.
        if name_of(write.body) and not (write.derived and write.kind == "Secret"):
            live = after.get(write.identity)
            if live is None and write.identity.namespace == "kube-system":
                continue
            rendered = comparable(write.body)
            assert as_declared(comparable(live), rendered) == rendered, write.identity
            compared += 1
    assert compared >= 6


def comparable(obj):
    owners = [(each["kind"], each["name"]) for each in owners_of(obj)]
    metadata = {"labels": labels_of(obj), "owners": dict.fromkeys(owners, True)}
    return declared_by(obj) | {"metadata": metadata}


async def test_the_subscription_to_a_dependency_is_one_of_the_writes():
    objects = objects_at(corpus("recordings/dependency-awaiting-approval.yaml"))
    (plan,) = (each for each in objects if each["kind"] == INSTALL_PLANS.kind)
    count = {"count/subscriptions.operators.coreos.com": "1"}
    quota = manifest("v1", "ResourceQuota", "one", status={"hard": count, "used": count})
    quota["metadata"]["namespace"] = namespace_of(plan)
    assert not (await review_plan(Dump(objects), plan)).rehearsal.refused
    (refused,) = (await review_plan(Dump([*objects, quota]), plan)).rehearsal.refused
    assert (refused.write.kind, refused.refusal.cause) == ("Subscription", "quota")
