"""The doctor's reading of failed upgrades and OLM v1 states that real controllers wrote."""

# ruff: noqa: E501

import json
import re

import pytest

from kubyl_kube.cache import Cache
from kubyl_kube.dump_files import read_dump
from kubyl_tui.features.operators.subject import SUBJECT
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from tests.doctor.builders import grave, report_on
from tests.support.cluster import kubyl
from tests.support.shared import corpus

RUNS, STOPPED, NEW_RUNS = "1.0.0 still runs", "1.0.0 no longer runs", "pod of 2.0.0 runs"
BACK, AGAIN, FAULT = "Go back", "Resubscribe at 2.0.0", "only its publisher"
# The check; what the message says, in order; words of the fix; and how each repair's label begins.
UPGRADES = {
    "selector-changed": ("immutable-field", f"spec.selector.*{RUNS}", "Delete the Deployment", ["Delete Deployment anvil-operator", BACK]),
    "deployment-invalid": ("csv-failed", f"volumeMounts.*Not found.*{RUNS}", FAULT, [BACK]),
    "service-account-missing": ("pod-not-starting", f"service account.*{RUNS}", "Create the service account.*ReplicaSet", []),
    "service-headless": ("immutable-field", f"clusterIPs.*{RUNS}", "deleted with the old CSV", [AGAIN, BACK]),
    "configmap-immutable": ("immutable-field", f"jigsaw-settings.*{RUNS}", "deleted with the old CSV", [AGAIN, BACK]),
    "rolebinding-roleref": ("immutable-field", f"roleRef.*{RUNS}", "alone fails again", ["Delete RoleBinding ladle-readers, and resubscribe", BACK]),
    "priorityclass-value": ("immutable-field", f"value of the PriorityClass.*{RUNS}", "alone fails again", ["Delete PriorityClass nozzle-critical, and resubscribe", BACK]),
    "servicemonitor-unserved": ("missing-api", f"ServiceMonitor.*{RUNS}", "CRD", [BACK]),
    "unserved-kind-no-rbac": ("missing-api", f"ServiceMonitor.*{RUNS}", "CRD", [BACK]),
    "pdb-v1beta1": ("missing-api", f"policy/v1beta1.*{RUNS}", "removed", [BACK]),
    "consoleplugin-unserved": ("missing-api", "ConsolePlugin.*serve.$", "CRD", []),
    "unsupported-kind": ("unsupported-kind", f"HorizontalPodAutoscaler.*{RUNS}", FAULT, [BACK]),
    "crd-not-structural": ("invalid-object", f"type: Required value.*{RUNS}", FAULT, [BACK]),
    "crd-bad-default": ("invalid-object", f"default: Unsupported.*{RUNS}", FAULT, [BACK]),
    "crd-protected-group": ("invalid-object", f"approval annotation.*{RUNS}", FAULT, [BACK]),
    "crd-scope-changed": ("immutable-field", f"spec.scope.*{RUNS}", "all its instances", [BACK]),
    "crd-shortname-conflict": ("requirements", f"ShortNamesConflict.*{RUNS}", "another name", [BACK]),
    "stored-version": ("stored-version", f"v1alpha1.*{RUNS}", "storedVersions", ["Rewrite", BACK]),
    "stored-version-only": ("stored-version", f"v1alpha1.*{RUNS}", "go back", [BACK]),
    "leftover-crd": ("stored-version", "v1beta1.$", "left over", []),
    "invalid-instance": ("invalid-instance", f"sample.*{RUNS}", "spec.size", [BACK]),
    "required-with-default": ("invalid-instance", f"sample.*{RUNS}", "spec.mode", [BACK]),
    "instance-int32": ("invalid-instance", f"sample.*{RUNS}", "int32", [BACK]),
    "instance-null": ("invalid-instance", f"sample.*{RUNS}", "spec.note", [BACK]),
    "instance-name-length": ("invalid-instance", f"sample.*{RUNS}", "metadata.name", [BACK]),
    "api-conflict-upgrade": ("api-conflict", f"nib-operator.*{STOPPED}", "separate target", []),
    "static-group": ("static-group", STOPPED, "staticProvidedAPIs", ["Let OLM manage"]),
    "native-api-absent": ("requirements", f"Route.*{RUNS}", "provides that API", [BACK]),
    "scoped-short": ("plan-forbidden", f"installer lacks.*{RUNS}", "resumes", []),
    "policy-denies-service": ("policy-denied", f"winch-policy.*{RUNS}", "go back", [BACK]),
    "quota-denies-service": ("quota", f"ResourceQuota limits.*{RUNS}", "Raise.*resumes", []),
    "podsecurity-host-access": ("pod-not-starting", f"Pod Security.*{RUNS}", "Relax", []),
    "install-mode-dropped": ("install-mode", f"AllNamespaces.*{RUNS}", "targetNamespaces", ["Point"]),
    "minkube-too-high": ("requirements", f"1.99.0 or later.*{RUNS}", "Upgrade the cluster", [BACK]),
    "minkube-two-parts": ("requirements", f"cannot parse.*{RUNS}", FAULT, [BACK]),
    "owned-unserved-last": ("requirements", f"v1alpha1.*not served.*{RUNS}", "Serve", [BACK]),
    "webhook-repeated-name": ("csv-failed", f"repeated.*{RUNS}", FAULT, [BACK]),
    "webhook-all-groups": ("csv-failed", f"all groups.*{RUNS}", FAULT, [BACK]),
    "webhook-no-deployment": ("csv-failed", f"notch-webhook.*{NEW_RUNS}", FAULT, [BACK]),
    "conversion-own-namespace": ("csv-failed", f"only AllNamespaces.*{NEW_RUNS}", FAULT, [BACK]),
    "conversion-unreachable": ("conversion-webhook", f"No instance.*{RUNS}", "Bring back", [BACK]),
    "held": ("held", f"migration.*{RUNS}", "overrides", ["Override"]),
    "fail-forward": ("csv-failed", f"volumeMounts.*{RUNS}", "no startingCSV", [BACK]),
    "fail-forward-plan": ("invalid-object", f"default.*{RUNS}", "no startingCSV", [BACK]),
}  # fmt: skip
REPORTS = {
    "dead-conversion-webhook.yaml": ("conversion-webhook", "No instance", "fails again", []),
    "no-channel-head.yaml": ("catalog-graph", "loom-operator has no head.*olm/shelf", "publisher", []),
    "bundle-too-large.yaml": ("unpack-failed", "too large", "retry cannot help", []),
    "account-owned-by-old-csv.yaml": ("requirements", "exists, but only.*v1.0.0 owns", "ownerReferences", [BACK]),
    "catalog-pod-security.yaml": ("catalog-down", "Pod Security", "securityContextConfig to restricted", []),
    "packageserver-api-down.yaml": ("api-service-down", "pod is ready.*scratch Terminating", "reach", []),
    "csv-cleanup-finalizer.yaml": ("olm-finalizer", "csv-cleanup.*mill Terminating", "remove that finalizer", []),
    "leader-lock.yaml": ("pod-not-starting", "Possible cause: the old pod.*aaaaa.*leader lock", "frees the lock", []),
    "olm-pods-down.yaml": ("olm-down", "olm-operator-57b6c.*catalog-operator-57b6c", "Bring OLM back", []),
    "old-csv-failed.json": ("pod-not-starting", "will wait until 1.0.0 is healthy", "pod start", []),
}  # fmt: skip
STUCK = {f"upgrades/{name}-after.yaml.gz": reading for name, reading in UPGRADES.items()}
STUCK |= {f"reports/{name}": reading for name, reading in REPORTS.items()}


async def rows_of(source):
    cache = Cache(source)
    await SUBJECT.load(cache)
    return SUBJECT.rows(cache)


@pytest.mark.parametrize("name", STUCK)
async def test_a_stuck_operator_gives_one_cause_and_the_operators_tab_agrees(name):
    check, cause, fix, repairs = STUCK[name]
    dump = read_dump(corpus(name))
    (finding,) = grave((await report_on(dump)).findings)
    assert (finding.check, finding.level) == (check, "warning" if check == "held" else "blocker")
    assert re.search(cause, finding.message) and re.search(fix, finding.fix)
    labels = [repair.label for repair in finding.repairs]
    assert len(labels) == len(repairs) and all(map(str.startswith, labels, repairs)), labels
    statuses = {op.status for op in await rows_of(dump) if op.package != "nib-operator"}
    assert statuses and statuses <= {"Failed", "Upgrade blocked", "Deleting"}


async def test_no_other_upgrade_gives_a_warning():
    """Three of them stay at 1.0.0 with no plan, which only their catalog could show."""
    notes = {}
    for path in corpus("upgrades").glob("*-after.yaml.gz"):
        if f"upgrades/{path.name}" not in STUCK:
            findings = (await report_on(read_dump(path))).findings
            assert not grave(findings), path.name
            notes[path.name.removesuffix("-after.yaml.gz")] = [each.check for each in findings]
    assert len(notes) >= 25
    assert {name: noted for name, noted in notes.items() if noted} == {
        "dependent-range": ["version-capped"]
    }


SAFETY, WORDING, PULL = "failed the safety check", "description, title", "cannot be pulled"
STORED = "drops a stored version.*storedVersions.*does not help"
# For each finding above a note, gravest first: what its message and then its fix say.
EXTENSIONS = {
    "std-installed-but-pods-down": [f"crashy 1.1.0.*{PULL}. An older pod serves", f"stillborn.*not running.*{PULL}"],
    "std-crd-safety-refused": [f"{SAFETY}.*loses the value"],
    "std-stored-version-removed": [STORED],
    "std-stored-version-check-off": [STORED],
    "std-strimzi-1.0-refused": [f"{STORED}"],
    "std-argocd-refused": [SAFETY],
    "std-opentelemetry-refused": [f"{WORDING}.*harms no instance"],
    "std-missing-edge": ["No upgrade edge.*hop by hop"],
    "std-dependency": ["dependency.*even if the dependency is installed"],
    "std-unsupported-bundles": ["API service", "all namespaces"],
    "std-no-service-account": ["nosa-installer does not exist.*Create the service"],
    "std-no-permissions": ["weak-installer lacks permissions.*Bind the service"],
    "std-immutable-selector": ["spec.selector, which is immutable.*pin the installed"],
    "std-missing-kind": ["Certificate, Issuer.*cert-manager", "ServiceMonitor.*Install"],
    "std-collision": ["another installer"],
    "std-catalog-bad-image": ["typo is not being served.*Unavailable"],
    "std-catalog-tie": ["Several catalogs"],
    "std-catalog-refresh-transient": ["^warning.*clears by itself"],
    "box-unavailable": [f"not running.*{PULL}"],
    "box-refused-before-revision": ["No upgrade edge", f"bundle image {PULL}", SAFETY, "dependency", STORED],
    "box-crd-safety-cases": [WORDING, SAFETY, WORDING, SAFETY, SAFETY, WORDING],
    "box-upgrade-stuck-pods": [f"{PULL}. The old pod serves"],
    "box-upgrade-stuck-immutable": ["immutable.*earlier phases are applied"],
    "box-upgrade-stuck-missing-kind": ["ServiceMonitor.*Install"],
    "box-pin-back-ignored": [PULL, "immutable", "crashy asks for 1.0.0, which OLM ignores", "relabel asks"],
    "box-pin-back-crd-at-risk": [PULL, "OLM ignores while 1.1.0", "gadgets.*with 1 instance"],
    "box-pin-overrun": ["leads back from 1.1.0 to 1.0.0.*Restart operator-controller"],
    "box-stuck-revision-deleted": ["its own objects.*not roll back", PULL],
    "box-first-install-stuck": [f"not installed.*{PULL}"],
    "box-first-install-new-version-ignored": [PULL, "asks for 1.1.0.*all their instances"],
    "box-collision": ["CustomResourceDefinition.*another installer"],
    "box-deadline-exceeded": ["CustomResourceDefinition.*another installer"],
    "box-preauthorization": ["lacks permissions"],
    "box-watch-namespace-missing": ["watchNamespace"],
    "box-catalog-removed": ["taken.*No selected catalog.*Restore the ClusterCatalog"],
    **{f"std-{name}": [] for name in ("healthy", "deprecated", "crd-dropped", "kepler-upgraded")},
    **{f"box-{name}": [] for name in ("healthy", "upgraded", "keycloak-upgraded", "migrated-from-helm", "crd-dropped")},
}  # fmt: skip


@pytest.mark.parametrize("name", EXTENSIONS)
async def test_an_olm_v1_state_is_explained(name):
    findings = (await report_on(read_dump(corpus(f"olm-v1/{name}.yaml.gz")))).findings
    said = [f"{each.level} {each.message} {each.fix}" for each in grave(findings)]
    assert len(said) == len(EXTENSIONS[name]) and all(map(re.search, EXTENSIONS[name], said)), said
    if name == "std-deprecated":
        assert "deprecated" in [each.check for each in findings]


def test_every_olm_v1_state_has_a_reading():
    names = {path.name.removesuffix(".yaml.gz") for path in corpus("olm-v1").glob("[sb]??-*")}
    assert names == EXTENSIONS.keys()


async def test_a_cluster_role_that_says_v1beta1_blocks_nothing():
    dump = read_dump(corpus("reports/rbac-v1beta1.json"))
    review = await review_plan(dump, await waiting_plan(dump, "ticket-operator"))
    assert review.rehearsal.outcomes
    assert not [each for each in review.findings if each.level == "blocker"]


async def test_a_bare_major_as_the_openshift_limit_admits_4_21():
    path = corpus("reports/max-openshift-bare-major.json")
    said = await kubyl("readiness", "--openshift", "4.21", "--from", path, "-o", "json")
    assert [op["verdict"] for op in json.loads(said.stdout)["operators"]] == ["within its limit"]
