import json

import pytest
import yaml

from kubyl_kube.cache import Cache
from kubyl_kube.documents import read_file
from kubyl_kube.dump import Dump
from kubyl_tui.olm.packages.package import channels_of
from kubyl_tui.olm.v1 import eligibility, kinds
from kubyl_tui.olm.v1.eligibility import OUTCOMES, Support, judge, watch_problem
from tests.extensions.builders import bundle, indexed
from tests.support.shared import corpus

STANDARD = Support(True, False, watch_namespace=False, webhooks=True, issuer="cert-manager")
PREVIEW = Support(True, False, watch_namespace=True, webhooks=True, issuer="cert-manager")
NO_ISSUER = Support(True, False, False, True, issuer="")
OLD = Support(True, True, False, None, issuer="cert-manager")
BLOCKED, UNKNOWN, FINE = OUTCOMES.values()
API = {"name": "clocks.time.example.com", "kind": "Clock", "version": "v1"}
GATE = {
    "type": "ValidatingAdmissionWebhook",
    "generateName": "v.example.com",
    "deploymentName": "a",
}
CONVERTER = GATE | {"type": "ConversionWebhook", "conversionCRDs": [API["name"]]}


def hooked(*hooks, deployments=("a",)):
    return {
        "webhookdefinitions": list(hooks),
        "install": {"spec": {"deployments": [{"name": name} for name in deployments]}},
        "customresourcedefinitions": {"owned": [API]},
    }


def gating(group, resource):
    return hooked(GATE | {"rules": [{"apiGroups": [group], "resources": [resource]}]})


HOOK, CONVERTS = hooked(GATE), hooked(CONVERTER)
ADMISSION = "admissionregistration.k8s.io"
UNRENDERABLE = {
    "no Deployment": hooked(GATE | {"deploymentName": "b"}),
    "a repeated name": hooked(GATE, GATE),
    "an invalid name": hooked(GATE | {"generateName": "gate-"}),
    "a CRD that is not owned": hooked(CONVERTER | {"conversionCRDs": ["other.example.com"]}),
    "two converters": hooked(CONVERTER, CONVERTER | {"generateName": "w.example.com"}),
    "all groups": gating("*", "pods"),
    "OLM v1's group": gating("olm.operatorframework.io", "clusterextensions"),
    "webhook configurations": gating(ADMISSION, "ValidatingWebhookConfigurations"),
}
RENDERABLE = {
    "one name, two types": hooked(GATE, CONVERTER),
    "OLM v0's group": gating("operators.coreos.com", "subscriptions"),
    "admission policies": gating(ADMISSION, "validatingadmissionpolicies"),
}


def csv(*properties, modes="AllNamespaces", **spec):
    listed = [{"type": kind, "value": value} for kind, value in [("olm.package", {}), *properties]]
    annotations = {"operatorframework.io/properties": json.dumps({"properties": listed})}
    supported = [{"type": mode, "supported": True} for mode in modes.split()]
    return {"metadata": {"annotations": annotations}, "spec": {"installModes": supported, **spec}}


CASES = {
    **{name: (csv(**spec), STANDARD, BLOCKED, "webhook") for name, spec in UNRENDERABLE.items()},
    **{name: (csv(**spec), STANDARD, FINE, "") for name, spec in RENDERABLE.items()},
    "a repeated Deployment": (csv(**hooked(deployments="aa")), STANDARD, BLOCKED, "deployment"),
    "plain": (csv(), STANDARD, FINE, ""),
    "format": (csv(("olm.bundle.mediatype", "plain+v0")), STANDARD, BLOCKED, "bundle-format"),
    "own only": (csv(modes="OwnNamespace"), STANDARD, BLOCKED, "install-mode"),
    "own only, feature on": (csv(modes="OwnNamespace"), PREVIEW, FINE, ""),
    "own only, CRD unread": (csv(modes="OwnNamespace"), Support(), UNKNOWN, "install-mode"),
    "multi only": (csv(modes="MultiNamespace"), PREVIEW, BLOCKED, "install-mode"),
    "no modes": (csv(modes=""), STANDARD, UNKNOWN, "install-mode"),
    "required API": (csv(("olm.gvk.required", API)), STANDARD, BLOCKED, "required-api"),
    "required CRD": (
        csv(customresourcedefinitions={"required": [API]}),
        STANDARD,
        BLOCKED,
        "required-api",
    ),
    "package": (csv(("olm.package.required", {})), STANDARD, BLOCKED, "required-package"),
    "constraint": (csv(("olm.constraint", {})), STANDARD, BLOCKED, "constraint"),
    "no properties": ({"spec": csv()["spec"]}, STANDARD, UNKNOWN, "required-package"),
    "API service": (csv(apiservicedefinitions={"owned": [API]}), STANDARD, BLOCKED, "api-service"),
    "webhook": (csv(**HOOK), STANDARD, FINE, ""),
    "webhook, no issuer": (csv(**HOOK), NO_ISSUER, BLOCKED, "webhook"),
    "webhook, release unknown": (csv(**HOOK), OLD, UNKNOWN, "webhook"),
    "webhook, issuer unknown": (csv(**HOOK), Support.standard(), UNKNOWN, "webhook"),
    "conversion": (csv(**CONVERTS), STANDARD, FINE, ""),
    "conversion, two modes": (
        csv(modes="AllNamespaces OwnNamespace", **CONVERTS),
        PREVIEW,
        BLOCKED,
        "webhook",
    ),
}


@pytest.mark.parametrize(("obj", "support", "outcome", "rule"), CASES.values(), ids=CASES)
def test_installed_csv(obj, support, outcome, rule):
    judged = eligibility.of_csv(obj, support)
    grave = [each.check for each in judged.reasons if each.level != "info"]
    assert (judged.outcome, grave) == (outcome, rule.split())


@pytest.mark.parametrize("case", [name for name in CASES if name != "no properties"])
def test_a_catalog_that_embeds_the_csv_gives_the_same_answer(case):
    obj, support, outcome, _ = CASES[case]
    listed = json.loads(obj["metadata"]["annotations"]["operatorframework.io/properties"])
    properties = [(each["type"], each["value"]) for each in listed["properties"][1:]]
    entry = bundle("1.0.0", *properties, objects=[obj | {"kind": "ClusterServiceVersion"}])
    assert judge(indexed([entry])["kite"].traits, support).outcome == outcome


def test_an_operator_that_writes_its_condition_should_be_pinned():
    writes = {"spec": {"conditions": [{"type": "Upgradeable", "status": "True"}]}}
    judged = eligibility.of_csv(csv(), STANDARD, writes)
    assert judged.outcome == UNKNOWN
    assert "Pin the version" in judged.reasons[0].message
    assert eligibility.of_csv(csv(), STANDARD, {"spec": {}}).reasons == []


def test_several_watched_namespaces_need_all_namespaces():
    narrow = csv(modes="SingleNamespace MultiNamespace")
    assert eligibility.of_csv(narrow, PREVIEW, None, ["a"]).outcome == FINE
    assert eligibility.of_csv(narrow, PREVIEW, None, ["a", "b"]).outcome == BLOCKED
    wide = eligibility.of_csv(csv(), PREVIEW, None, ["a", "b"])
    assert "would watch all namespaces" in wide.messages("info")[0]


def test_a_package_manifest_can_block_but_never_clear():
    listed = read_file(corpus("recordings/packagemanifests.json.gz"))[0]["items"]
    heads = [channel.head for each in listed for channel in channels_of(each).values()]
    assert {eligibility.of_head(head, STANDARD).outcome for head in heads} == {BLOCKED, UNKNOWN}


@pytest.mark.parametrize(
    ("modes", "allowed"),
    [
        ("AllNamespaces", [""]),
        ("OwnNamespace", ["home"]),
        ("SingleNamespace", ["away"]),
        ("OwnNamespace SingleNamespace", ["home", "away"]),
    ],
)
def test_watch_namespace(modes, allowed):
    tried = "", "home", "away"
    assert [w for w in tried if not watch_problem(tuple(modes.split()), "home", w)] == allowed


@pytest.mark.parametrize(("release", "watches"), [("standard", False), ("experimental", True)])
async def test_support_comes_from_the_served_crd(release, watches):
    file = corpus(f"crds/olm-v1/{release}/olm.operatorframework.io_clusterextensions.yaml")
    cache = Cache(Dump([yaml.load(file.read_bytes(), yaml.CSafeLoader)]))
    assert Support.of(cache) == Support()
    await cache.load(kinds.SUPPORT)
    assert Support.of(cache) == Support(True, False, watches, True, issuer=None)
