"""OLM's own rules, on a plan, on two bundles and on the reported cases."""

import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.dump_files import read_dump
from kubyl_kube.errors import NotInDump
from kubyl_tui.features.review.folders import read_bundle, review_bundles
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from tests.review.invented import bundle, crd, only, reviewed, said, thing, waiting, write_bundle
from tests.review.rule_cases import (
    CASES,
    DEPLOYMENT,
    INSTALL,
    KILN,
    SECOND,
    aggregated,
    api_service,
    edited,
    glaze,
    hook,
    requiring,
    running,
    static,
    upgrade,
)
from tests.support.shared import corpus

OLD = bundle("1.0.0", crd())
NO_PLAN = ("text as a number",)
OFFLINE = [name for name, case in CASES.items() if not (case.around or "metadata" in case.group)]


def checks(review, level):
    """Every blocker, and the warnings of OLM's rules."""
    found = [f for f in review.findings if f.level == level]
    found = [f for f in found if level == "blocker" or f.section == "Compatibility"]
    assert all(finding.fix for finding in found)
    return {finding.check for finding in found}


def assert_as_expected(review, case):
    assert checks(review, "blocker") == set(case.blockers.split())
    assert checks(review, "warning") == set(case.warnings.split())


def compared(old, new, folder):
    sides = {"old": old, "new": new}.items()
    return review_bundles(*(read_bundle(write_bundle(folder / n, files)) for n, files in sides))


@pytest.mark.parametrize("name", [name for name in CASES if name not in NO_PLAN])
async def test_a_plan(name):
    case = CASES[name]
    objects = waiting((case.old, case.new))
    group = only(objects, "OperatorGroup")
    for part, fields in case.group.items():
        group[part] |= fields
    assert_as_expected(await reviewed(objects + case.around), case)


@pytest.mark.parametrize("name", OFFLINE)
def test_two_bundles(name, tmp_path):
    case = CASES[name]
    assert_as_expected(compared(case.old, case.new, tmp_path), case)


@pytest.mark.parametrize(
    ("path", "value", "field"),
    [
        ("metadata/annotations/certified", False, "metadata.annotations.certified"),
        ("spec/minKubeVersion", 1.25, "spec.minKubeVersion"),
        ("spec/webhookdefinitions", [hook(containerPort="https")], "].containerPort"),
        ("spec/provider", "Potters", "spec.provider"),
        ("spec/version", "2.0-rc1", "spec.version"),
        (f"{DEPLOYMENT}/template/spec/containers/0/env", [{"name": "N", "value": 1}], "].value"),
    ],
)
def test_a_csv_that_does_not_decode(path, value, field, tmp_path):
    [(level, subject)] = said(compared(OLD, edited(path, value), tmp_path), "undecodable")
    assert level == "blocker"
    assert subject.endswith(field)


def test_no_install_mode_in_common_fails_for_everyone(tmp_path):
    old, new = bundle("1.0.0", modes=["OwnNamespace"]), bundle("2.0.0", modes=["AllNamespaces"])
    assert checks(compared(old, new, tmp_path), "blocker") == {"install-mode"}


FAILED = {"phase": "Failed", "reason": "InstallCheckFailed", "message": "install timeout"}


@pytest.mark.parametrize(
    ("status", "strategy", "level"),
    [
        (FAILED, "Default", "blocker"),
        ({"phase": "Installing", "conditions": [{"phase": "Succeeded"}, FAILED]}, "", "blocker"),
        ({"phase": "Installing", "conditions": [FAILED, {"phase": "Succeeded"}]}, "", "warning"),
        (FAILED, "TechPreviewUnsafeFailForward", "info"),
        (
            {"phase": "Pending", "reason": "RequirementsNotMet"},
            "TechPreviewUnsafeFailForward",
            "blocker",
        ),
    ],
)
async def test_an_installed_csv_that_is_not_healthy(status, strategy, level):
    objects = waiting((OLD, upgrade()))
    only(objects, "ClusterServiceVersion")["status"] = status
    only(objects, "OperatorGroup")["spec"]["upgradeStrategy"] = strategy
    assert said(await reviewed(objects), "installed-csv") == [(level, "kiln.v1.0.0")]


@pytest.mark.parametrize(("owner", "blocked"), [("kiln.v1.0.0", False), ("glazer.v1.0.0", True)])
async def test_olm_adopts_only_the_api_service_of_the_old_csv(owner, blocked):
    labels = {"olm.owner": owner, "olm.owner.namespace": "works"}
    taken = api_service(**labels, **{"olm.owner.kind": "ClusterServiceVersion"})
    review = await reviewed([*waiting((OLD, aggregated())), *running(SECOND), taken])
    assert checks(review, "blocker") == ({"apiservice-owner"} if blocked else set())


async def test_a_crd_may_move_between_two_operators_of_one_plan():
    moves = (OLD, upgrade(SECOND[1])), (SECOND, bundle("2.0.0", package="glazer"))
    assert not said(await reviewed(waiting(*moves)), "crd-owner")
    both = moves[0], (SECOND, bundle("2.0.0", SECOND[1], package="glazer"))
    assert set(said(await reviewed(waiting(*both)), "crd-owner")) == {
        ("warning", "glazes.example.com")
    }


async def test_a_required_crd_comes_with_the_plan_or_is_missed():
    needy, provider = (OLD, requiring("v1")), ([], bundle("1.0.0", glaze(), package="glazer"))
    assert not said(await reviewed(waiting(needy, provider)), "required-crd")
    for foreign, level in ((False, "blocker"), (True, "unchecked")):
        review = await reviewed(waiting(needy), foreign=foreign)
        assert said(review, "required-crd") == [(level, "glazes.example.com")]


async def test_the_default_account_stays_with_its_owner():
    new = edited(f"{INSTALL}/permissions/0/serviceAccountName", "default")
    owners = {"ownerReferences": [{"kind": "ClusterServiceVersion", "name": "kiln.v1.0.0"}]}
    for metadata, expected in ((owners, {"service-account-owner"}), ({}, set())):
        account = thing("v1", "ServiceAccount", "default", "works", metadata=metadata)
        assert checks(await reviewed([*waiting((OLD, new)), account]), "blocker") == expected


async def test_an_older_crd_is_put_back_under_a_newer_copy_of_the_operator():
    newer = running(bundle("3.0.0", crd()), "shop")[0]
    new = bundle(
        "2.0.0",
        crd(
            scope="Namespaced", names={"kind": "Kiln", "plural": "kilns", "categories": ["pottery"]}
        ),
    )
    review = await reviewed([*waiting((OLD, new)), newer])
    assert said(review, "crd-shared") == [("warning", "kilns.example.com CSV shop/kiln.v3.0.0")]
    peers = [running(OLD, f"team-{number}")[0] for number in range(6)]
    review = await reviewed([*waiting((OLD, new)), *peers, newer])
    assert said(review, "crd-shared") == [
        ("warning", "kilns.example.com CSV shop/kiln.v3.0.0"),
        ("info", "kilns.example.com"),
    ]


RECORDED = {
    "reports/old-csv-failed.json": ("blocker", "installed-csv"),
    "reports/unsupported-kind-podmonitor.json": ("blocker", "unsupported-kind"),
    "reports/apiservice-taken.json": ("blocker", "apiservice-owner"),
    "reports/apiservice-no-deployment.json": ("blocker", "apiservice-deployment"),
    "reports/conversion-crd-not-owned.json": ("blocker", "conversion-crd"),
    "reports/crd-bundle-conversion-service.json": ("warning", "conversion-service"),
    "reports/required-crd-unserved.json": ("blocker", "required-crd"),
    "reports/crd-shared-older.json": ("warning", "crd-shared"),
}


@pytest.mark.parametrize("path", RECORDED)
async def test_reported_cases(path):
    dump = read_dump(corpus(path))
    review = await review_plan(dump, await waiting_plan(dump, "ticket-operator"))
    level, check = RECORDED[path]
    assert checks(review, level) == {check}


async def test_a_role_with_no_api_version_is_installed_and_so_reviewed(tmp_path):
    role = thing("", "ClusterRole", "firing", rules=[{"verbs": ["get"]}])
    new = upgrade(role)
    planned = await reviewed(waiting((OLD, new)))
    del role["apiVersion"]
    new[0]["ApiVersion"] = new[0].pop("apiVersion")
    for review in (planned, compared(OLD, new, tmp_path)):
        assert set(said(review, "invalid-object")) == {("blocker", "ClusterRole firing")}


async def test_an_available_api_service_must_serve_the_required_kind():
    up = api_service() | {"status": {"conditions": [{"type": "Available", "status": "True"}]}}
    objects = [*waiting((OLD, aggregated("required"))), up]
    assert said(await reviewed(objects), "missing-api") == [
        ("unchecked", "Heat heat.example.com/v1")
    ]
    heat = thing("heat.example.com/v1", "Heat", "white")
    assert not said(await reviewed([*objects, heat]), "missing-api")


class OneNamespace(Dump):
    def pages(self, resource, namespace="", **selectors):
        if resource.namespaced and not namespace:
            raise NotInDump("the dump was taken of one namespace")
        return super().pages(resource, namespace, **selectors)


async def test_one_namespace_decides_its_own_rules_and_leaves_the_rest_unchecked():
    objects = waiting((OLD, upgrade(glaze())))
    only(objects, "OperatorGroup").update(static(KILN))
    review = await review_plan(OneNamespace(objects), only(objects, "InstallPlan"))
    assert checks(review, "blocker") == {"static-group"}
    assert said(review, "api-conflict") == [("unchecked", "kiln.v2.0.0")]
