"""Each check of a plan, on dumps of invented operators."""

import gzip
import json
from base64 import b64encode

import pytest

from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import KubeError
from kubyl_tui.features.review.output import as_json, as_text
from tests.review.invented import (
    NUMBER,
    OLM,
    TEXT,
    alarms,
    bundle,
    crd,
    instance,
    only,
    page_of,
    record,
    reviewed,
    rule,
    said,
    thing,
    version,
    waiting,
    without,
)
from tests.review.rule_cases import hook

WEBHOOK = {"strategy": "Webhook"}
SMALL = version(spec=record(size=NUMBER | {"maximum": 5}))


def upgrade(*files, old=None, targets=None, **spec):
    old = bundle("1.0.0", *(old or [crd()]))
    return waiting((old, bundle("2.0.0", *(files or [crd()]), **spec)), targets=targets)


async def test_a_quiet_upgrade_is_clean():
    review = await reviewed([*upgrade(), instance("a", size=9)])
    assert review.verdict == "clean"
    assert said(review, "image-changed") == [("info", "Deployment kiln container manager")]


@pytest.mark.parametrize(("conversion", "level"), [({}, "blocker"), (WEBHOOK, "warning")])
async def test_each_failing_instance_and_field_is_named(conversion, level):
    instances = [instance("a", size=9), instance("b", size=1), instance("c", "Kiln", "far", size=6)]
    review = await reviewed([*upgrade(crd(SMALL, conversion=conversion)), *instances])
    expected = [(level, "Kiln works/a spec.size"), (level, "Kiln far/c spec.size")]
    assert said(review, "instance-invalid") == expected


async def test_a_webhook_that_only_the_csv_declares_does_not_make_olm_lenient():
    hook = {"type": "ConversionWebhook", "conversionCRDs": ["kilns.example.com"]}
    objects = upgrade(crd(SMALL), webhookdefinitions=[hook], modes=["AllNamespaces"], targets=[])
    review = await reviewed([*objects, instance("a", size=9)])
    assert said(review, "instance-invalid") == [("blocker", "Kiln works/a spec.size")]


async def test_a_new_default_does_not_fill_a_new_required_field():
    new = crd(version(spec=record("fuel", size=NUMBER, fuel=TEXT | {"default": "gas"})))
    review = await reviewed([*upgrade(new), instance("a", size=1)])
    assert said(review, "instance-invalid") == [("blocker", "Kiln works/a spec.fuel")]


async def test_instances_that_use_a_removed_field():
    def shelves(**fields):
        return crd(version(spec=record(shelves={"type": "array", "items": record(**fields)})))

    instances = [instance("a", shelves=[{"x": 1}, {"y": 2}]), instance("b", shelves=[{"x": 1}])]
    objects = upgrade(shelves(x=NUMBER), old=[shelves(x=NUMBER, y=NUMBER)])
    review = await reviewed([*objects, *instances])
    assert said(review, "instance-field-removed") == [("warning", "Kiln works/a spec.shelves[1].y")]


async def test_a_new_storage_version_that_lacks_a_field_in_use():
    new = crd(version(storage=False), version("v2", record(volume=NUMBER)))
    review = await reviewed([*upgrade(new), instance("a", size=1)])
    assert said(review, "instance-field-removed") == [("warning", "Kiln works/a spec.size")]


async def test_a_crd_that_is_no_longer_shipped_leaves_its_instances():
    objects = upgrade(old=[crd(), crd(kind="Pot")])
    review = await reviewed([*objects, instance("p", kind="Pot")])
    assert said(review, "crd-removed") == [("warning", "pots.example.com")]
    assert said(review, "instance-orphaned") == [("warning", "Pot works/p")]


async def test_a_dump_without_instances_is_unchecked_only_where_that_matters():
    assert (await reviewed(upgrade(old=[crd(SMALL)]))).verdict == "clean"
    assert ("unchecked", "instances") in alarms(await reviewed(upgrade(crd(SMALL))))


async def test_a_dump_cannot_stand_in_for_a_conversion_webhook():
    def both(first):
        return crd(first, version("v2", storage=False), conversion=WEBHOOK)

    review = await reviewed(
        [*upgrade(both(SMALL), old=[both(version())]), instance("a", api="v2", size=9)]
    )
    assert said(review, "instances") == [("unchecked", "kilns.example.com v1")]
    assert not said(review, "instance-invalid")


@pytest.mark.parametrize(
    "field", [{"pattern": "(?<=a)b"}, {"format": "email"}, {"format": "k8s-short-name"}]
)
async def test_what_cannot_be_applied_is_unchecked_if_an_instance_meets_it(field):
    objects = upgrade(crd(version(spec=record(size=NUMBER, who=TEXT | field))))
    assert (await reviewed([*objects, instance("a", size=1)])).verdict == "clean"
    assert (await reviewed([*objects, instance("a", who="X")])).verdict == "unchecked"


MINIMUMS = {
    "met exactly": ("1.30.2", "v1.30.2", "clean"),
    "a vendor's suffix": ("v1.30.2", "v1.30.2-eks-1552ad0", "clean"),
    "build metadata": ("1.30.2-0", "v1.30.2+k3s1", "clean"),
    "compared as numbers": ("1.9.0", "v1.30.2", "clean"),
    "too new": ("1.30.3", "v1.30.2", "blocked"),
    "two parts": ("1.25", "v1.30.2", "blocked"),
    "no server version": ("1.25.0", "", "unchecked"),
}


@pytest.mark.parametrize(("minimum", "server", "verdict"), MINIMUMS.values(), ids=MINIMUMS)
async def test_min_kube_version(minimum, server, verdict):
    assert (await reviewed(upgrade(minKubeVersion=minimum), server=server)).verdict == verdict


OPENSHIFT = {
    "room for the next minor": ("4.10", "4.9.3", "info"),
    "at the limit": ("4.10", "4.10.3", "warning"),
    "4.23 is 5.0": ("4.23", "4.22.0", "info"),
    "5.0 is 4.23": ("5.0", "4.23.1", "warning"),
    "a patch": ('"4.20.1"', "4.9.3", "warning"),
}


@pytest.mark.parametrize(("limit", "cluster", "level"), OPENSHIFT.values(), ids=OPENSHIFT)
async def test_max_openshift_version(limit, cluster, level):
    properties = f'[{{"type": "olm.maxOpenShiftVersion", "value": {limit}}}]'
    objects = upgrade(annotations={"olm.properties": properties})
    status = {"desired": {"version": cluster}}
    running = thing("config.openshift.io/v1", "ClusterVersion", "version", status=status)
    assert said(await reviewed([*objects, running]), "max-openshift-version")[0][0] == level
    assert (await reviewed(objects)).verdict == "unchecked"


@pytest.mark.parametrize(("limit", "verdict"), [("1.34", "clean"), ("1.33", "risky")])
async def test_max_kubernetes_version(limit, verdict):
    objects = upgrade(annotations={"operatorhub.io/ui-metadata-max-k8s-version": limit})
    assert (await reviewed(objects)).verdict == verdict


TARGETS = {
    "AllNamespaces": [],
    "OwnNamespace": ["works"],
    "SingleNamespace": ["a"],
    "MultiNamespace": ["a", "b"],
    "MultiNamespace OwnNamespace": ["a", "works"],
}


@pytest.mark.parametrize(("needed", "targets"), TARGETS.items())
async def test_install_modes_against_the_group(needed, targets):
    modes = needed.split()
    assert (await reviewed(upgrade(modes=modes, targets=targets))).verdict == "clean"
    refused = await reviewed(upgrade(modes=modes[:-1], targets=targets))
    assert alarms(refused) == {("blocker", "install-mode")}


GROUPS = {
    "a selector that matches nothing": ({"selector": {"matchLabels": {"a": "b"}}}, "blocked"),
    "an empty selector": ({"selector": {}}, "clean"),
    "a service account": ({"serviceAccountName": "limited"}, "unchecked"),
}


@pytest.mark.parametrize(("spec", "verdict"), GROUPS.values(), ids=GROUPS)
async def test_groups(spec, verdict):
    objects = upgrade()
    only(objects, "OperatorGroup")["spec"] = spec
    assert (await reviewed(objects)).verdict == verdict


async def test_two_groups_block():
    second = thing(f"{OLM}/v1", "OperatorGroup", "second", "works")
    assert alarms(await reviewed([*upgrade(), second])) == {("blocker", "install-mode")}


def upgradeable(status, generation=3):
    return [{"type": "Upgradeable", "status": status, "observedGeneration": generation}]


HOLDS = {
    "says nothing": ([], [], False),
    "false": ([], upgradeable("False"), True),
    "unknown": ([], upgradeable("Unknown"), False),
    "true but out of date": ([], upgradeable("True", 2), True),
    "overridden": (upgradeable("True", 0), upgradeable("False"), False),
    "an unknown override": (upgradeable("Unknown"), upgradeable("True"), True),
}


@pytest.mark.parametrize(("overrides", "conditions", "held"), HOLDS.values(), ids=HOLDS)
async def test_holds(overrides, conditions, held):
    objects = upgrade()
    condition = only(objects, "OperatorCondition")
    condition["metadata"]["generation"] = 3
    condition |= {"spec": {"overrides": overrides}, "status": {"conditions": conditions}}
    assert alarms(await reviewed(objects)) == ({("warning", "upgradeable")} if held else set())


def package_manifest(**channel):
    channels = [{"name": "stable", "currentCSV": "kiln.v2.0.0", **channel}]
    status = {"catalogSource": "shelf", "catalogSourceNamespace": "works", "channels": channels}
    return thing(f"packages.{OLM}/v1", "PackageManifest", "kiln", "works", status=status)


async def test_deprecations_from_the_catalog_and_the_subscription():
    objects = upgrade()
    notice = {"type": "PackageDeprecated", "status": "True", "message": "Use oven."}
    only(objects, "Subscription")["status"]["conditions"] = [notice]
    entries = [{"name": "kiln.v2.0.0", "deprecation": {"message": "Leaks."}}]
    review = await reviewed([*objects, package_manifest(entries=entries)])
    assert said(review, "deprecated") == [("warning", "package kiln"), ("warning", "kiln.v2.0.0")]


async def test_a_missing_bundle_leaves_every_section_unchecked_but_uses_the_catalog():
    objects = without(upgrade(), "ConfigMap")
    review = await reviewed(objects)
    unchecked = {f.section for f in review.findings if f.level == "unchecked"}
    assert unchecked == {"CRDs", "Instances", "RBAC", "Compatibility", "Workload"}
    head = package_manifest(currentCSVDesc={"minKubeVersion": "9.0.0"})
    assert ("blocker", "min-kube-version") in alarms(await reviewed([*objects, head]))


@pytest.mark.parametrize("content", ["", "AAAA", "!"])
async def test_a_damaged_bundle_is_unchecked(content):
    objects = upgrade()
    only(objects, "ConfigMap")["binaryData"]["1.yaml"] = content
    assert (await reviewed(objects)).verdict == "unchecked"


@pytest.mark.parametrize(
    "kind",
    ["CustomResourceDefinition", "ClusterServiceVersion", "OperatorGroup", "OperatorCondition"],
)
async def test_a_kind_that_the_dump_lacks_is_never_clean(kind):
    assert (await reviewed(without(upgrade(), kind))).verdict == "unchecked"


async def test_a_plan_with_no_steps_is_unchecked():
    objects = upgrade()
    only(objects, "InstallPlan")["status"]["plan"] = []
    assert (await reviewed(objects)).verdict == "unchecked"


@pytest.mark.parametrize("resolving", [None, "ghost.v1.0.0"])
async def test_an_owned_crd_without_a_step_of_its_operator_is_unchecked(resolving):
    objects = upgrade(crd(version("v2")))
    steps = only(objects, "InstallPlan")["status"]["plan"]
    step = steps.pop()
    steps += [step | {"resolving": resolving}] if resolving else []
    review = await reviewed(objects)
    assert said(review, "crd") == [("unchecked", "kilns.example.com")]
    assert len(said(review, "plan")) == bool(resolving)


async def test_an_inline_crd_of_another_name_than_its_step_is_unchecked():
    objects = upgrade()
    step = only(objects, "InstallPlan")["status"]["plan"][1]
    step["resource"]["manifest"] = json.dumps(crd(kind="Pot"))
    assert said(await reviewed(objects), "crd") == [("unchecked", "kilns.example.com")]


async def test_a_role_in_a_file_that_only_olm_can_parse_is_unchecked():
    role = thing("rbac.authorization.k8s.io/v1", "ClusterRole", "all", rules=[rule("*", "*")])
    objects = upgrade(crd(), role)
    repeated_key = f"{to_yaml(role)}kind: ClusterRole\n".encode()
    packed = b64encode(b64encode(gzip.compress(repeated_key))).decode()
    only(objects, "ConfigMap")["binaryData"]["2.yaml"] = packed
    assert ("unchecked", "rbac") in alarms(await reviewed(objects))


async def test_a_missing_old_csv_is_a_first_install_only_if_nothing_was_installed():
    objects = upgrade()
    only(objects, "ClusterServiceVersion").update(bundle("1.0.0", package="other")[0])
    assert ("unchecked", "rbac") in alarms(await reviewed(objects))
    del only(objects, "Subscription")["status"]["installedCSV"]
    review = await reviewed(objects)
    assert (review.verdict, str(review.operators[0].move)) == ("clean", "kiln 2.0.0 (new)")


async def test_a_malformed_live_role_is_unchecked():
    role = thing("rbac.authorization.k8s.io/v1", "ClusterRole", "helper", rules=[])
    review = await reviewed([*upgrade(crd(), role), role | {"rules": "all"}])
    assert alarms(review) == {("unchecked", "rbac")}


def capable(name):
    container = {"name": "a", "image": "kiln", "securityContext": {"capabilities": {"add": [name]}}}
    return {"pod": {"initContainers": [container]}}


def admission(*rules, **fields):
    return {"webhookdefinitions": [hook(rules=list(rules), failurePolicy="Fail") | fields]}


CSV_FAULTS = {
    "its own kinds": (admission(rule("", "kilns", "example.com")), set()),
    "pods": (admission(rule("", "pods")), {("warning", "webhook-reach")}),
    "pods, failing open": (admission(rule("", "pods"), failurePolicy="Ignore"), set()),
    "the host's network": ({"pod": {"hostNetwork": True}}, {("warning", "pod-privilege")}),
    "a capability": (capable("SYS_ADMIN"), {("warning", "pod-privilege")}),
    "a low port": (capable("NET_BIND_SERVICE"), set()),
    "an owned version that is not served": (
        {"customresourcedefinitions": {"owned": [{"name": "kilns.example.com", "version": "v9"}]}},
        {("blocker", "owned-version")},
    ),
}


@pytest.mark.parametrize(("spec", "expected"), CSV_FAULTS.values(), ids=CSV_FAULTS)
async def test_what_the_csv_itself_asks_for(spec, expected):
    assert alarms(await reviewed(upgrade(**spec))) == expected


async def test_a_package_must_have_one_waiting_plan():
    with pytest.raises(KubeError, match="no plan for oven waits for approval; plans wait for kiln"):
        await reviewed(upgrade(), "oven")
    elsewhere = waiting(([], bundle("2.0.0")), namespace="yard")
    with pytest.raises(KubeError, match="wait in works, yard; choose one with -n"):
        await reviewed([*upgrade(), *elsewhere])


async def test_no_output_holds_a_secret_or_obeys_cluster_text():
    secret = thing("v1", "Secret", "key", stringData={"password": "hunter2"})
    objects = upgrade(crd(), secret)
    hostile = "\x1b[2J<img src=x> | [a](b) @team\n# c"
    overrides = [{"type": "Upgradeable", "status": "False", "message": hostile}]
    only(objects, "OperatorCondition")["spec"]["overrides"] = overrides
    review = await reviewed(objects)
    for text in (as_text(review), page_of(review), json.dumps(as_json(review))):
        assert "Secret key" in text
        assert not any(bad in text for bad in ("hunter2", "\x1b", "\\u001b", "\n# c"))
    assert r"\<img src=x\> \| \[a\](b) `@team` \# c" in page_of(review)


async def test_long_lists_are_cut_in_text_but_whole_in_json():
    review = await reviewed([*upgrade(crd(SMALL)), *(instance(f"k{n}", size=9) for n in range(70))])
    assert "; and 65 more." in as_text(review)
    assert "Not listed: 20 blockers." in as_text(review)
    assert sum(finding["level"] == "blocker" for finding in as_json(review)["findings"]) == 70


async def test_a_plans_files_are_read_as_olm_reads_them():
    files = bundle("2.0.0", crd(), minKubeVersion="99.0.0")
    objects = waiting((bundle("1.0.0", crd()), files))
    csv = to_yaml(files[0]).replace("99.0.0\n", "99.0.0\n  minKubeVersion: 1.25.0\n")
    more = f"{to_yaml(crd())}---\n{to_yaml(thing('v1', 'Service', 'lost'))}---\n["
    config_map = only(objects, "ConfigMap")
    config_map["metadata"]["annotations"] = {}
    config_map["data"] = {"csv.yaml": csv, "crd.yaml": more}
    review = await reviewed(objects)
    assert review.verdict == "clean"
    assert said(review, "repeated-key") == [("info", "csv.yaml")]
    assert said(review, "ignored-document") == [("info", "crd.yaml")]
