"""Real bundles and recordings give the facts that the corpus's own tables list."""

from collections import Counter
from functools import cache

import pytest

from kubyl_kube.dump_files import read_dump
from kubyl_tui.features.review import folders, rbac
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from kubyl_tui.features.review.upgrade import Upgrade
from kubyl_tui.features.review.workload import workload_findings
from tests.review.invented import alarms, csv_and_crds, reviewed, said, waiting
from tests.support.shared import corpus, objects_at, recording

UPGRADES = {
    "argocd": ("argocd-operator", "0.17.0", "0.18.0", "risky"),
    "strimzi": ("strimzi-kafka-operator", "0.51.0", "1.0.0", "blocked"),
    "kuadrant": ("kuadrant-operator", "0.10.0", "0.11.0", "risky"),
    "otel": ("opentelemetry-operator", "0.98.0", "0.99.0", "risky"),
    "keycloak": ("keycloak-operator", "26.5.7", "26.6.0", "clean"),
    "kepler20": ("kepler-operator", "0.18.0", "0.20.0", "risky"),
    "kepler21": ("kepler-operator", "0.20.0", "0.21.0", "risky"),
    "rabbitmq": ("rabbitmq-messaging-topology-operator", "1.18.2", "1.19.2", "clean"),
    "hawtio3": ("hawtio-operator", "0.2.0", "0.3.0", "risky"),
    "hawtio4": ("hawtio-operator", "0.3.0", "0.4.0", "risky"),
}
read_bundle = cache(folders.read_bundle)


def bundles(name):
    package, old, new, _ = UPGRADES[name]
    return [read_bundle(corpus(f"bundles/{package}/{number}")) for number in (old, new)]


@cache
def review(name):
    return folders.review_bundles(*bundles(name))


def subjects(name, check):
    return {subject for _, subject in said(review(name), check)}


def messages(name, check):
    return [finding.message for finding in review(name).findings if finding.check == check]


def grants(name):
    """Gained and lost by the CSV's service accounts, each as (cluster-wide, verb, target)."""
    changes = rbac.compare(*map(rbac.holdings, bundles(name)))
    return [
        {
            (grant.cluster_wide, grant.verb, grant.target)
            for (kind, _), held in side.items()
            for grant in held
            if kind == rbac.ACCOUNT
        }
        for side in (changes.gained, changes.lost)
    ]


def added_fields(name):
    added = (f for f in review(name).findings if f.check in ("field-added", "field-declared"))
    return Counter((f.place[0].partition(".")[0], f.place[1]) for f in added)


@pytest.mark.parametrize("name", UPGRADES)
def test_verdict_and_no_false_blocker(name):
    package, old, new, verdict = UPGRADES[name]
    assert str(review(name).operators[0].move) == f"{package} {old} → {new}"
    assert review(name).verdict == verdict
    assert {check for level, check in alarms(review(name)) if level == "blocker"} <= {
        "stored-version"
    }


@pytest.mark.parametrize("name", UPGRADES)
def test_a_bundle_against_itself_is_clean(name):
    for side in bundles(name):
        same = folders.review_bundles(side, side)
        assert same.verdict == "clean"
        assert [f for f in same.findings if f.section in ("CRDs", "RBAC", "Workload")] == []


GRANT_COUNTS = {  # Cluster and namespace grants added.
    "argocd": (6, 0),
    "strimzi": (0, 2),
    "kuadrant": (28, 0),
    "otel": (0, 0),
    "keycloak": (0, 0),
    "kepler20": (6, 0),
    "rabbitmq": (2, 0),
    "hawtio3": (8, 1),
}


@pytest.mark.parametrize(("name", "expected"), GRANT_COUNTS.items())
def test_grants_added(name, expected):
    scopes = Counter(wide for wide, _, _ in grants(name)[0])
    assert (scopes[True], scopes[False]) == expected


EDGES = {"strimzi": "does not name", "kuadrant": "does not name", "otel": "does not name"}
EDGES |= {"kepler20": "does not name", "kepler21": "skips"}


@pytest.mark.parametrize("name", UPGRADES)
def test_edges(name):
    assert messages(name, "upgrade-edge")[0].startswith(f"The CSV {EDGES.get(name, 'replaces')}")


def test_argocd():
    added = added_fields("argocd")
    assert (added["argocds", "v1alpha1"], added["argocds", "v1beta1"]) == (13, 31)
    assert added["applicationsets", "v1alpha1"] == 128
    assert not subjects("argocd", "field-removed")
    read = {target.partition(".")[0] for _, _, target in grants("argocd")[0]}
    assert read == {"clustertrustbundles", "authentications"}
    crds = review("argocd").operators[0].crds
    assert len(crds) == 8
    unchanged = [pair.state == "unchanged" for pair in crds]
    assert unchanged == sorted(unchanged)


def test_strimzi():
    crds = {pair.name for pair in review("strimzi").operators[0].crds}
    assert len(crds) == 10
    assert set(said(review("strimzi"), "stored-version")) == {
        ("blocker", f"{name} v1beta2") for name in crds
    }
    assert subjects("strimzi", "storage-moved") == {f"{name} v1" for name in crds}
    assert subjects("strimzi", "version-dropped") == {
        f"{plural}.kafka.strimzi.io {version}"
        for plural in ("kafkatopics", "kafkausers")
        for version in ("v1alpha1", "v1beta1")
    }
    assert {target for _, _, target in grants("strimzi")[0]} == {"pods/resize"}


def test_kuadrant():
    def fields(check):
        prefix = "dnspolicies.kuadrant.io v1alpha1 spec."
        return {subject.removeprefix(prefix) for subject in subjects("kuadrant", check)}

    removed = {"routingStrategy", "loadBalancing.weighted", "loadBalancing.geo.defaultGeo"}
    assert fields("field-removed") == removed
    assert fields("type-changed") == {"loadBalancing.geo"}
    assert messages("kuadrant", "type-changed") == ["Type changes from object to string."]
    assert fields("required-added") == {"loadBalancing.defaultGeo", "loadBalancing.weight"}
    moved = {f.subject: f.message for f in review("kuadrant").findings if "dependency" in f.check}
    assert moved == {
        "package authorino-operator": "0.12.0 → 0.13.0",
        "package limitador-operator": "0.10.0 → 0.11.0",
    }
    assert "1.19.0" in messages("kuadrant", "min-kube-version")[0]


def test_opentelemetry():
    collectors = "opentelemetrycollectors.opentelemetry.io"
    assert subjects("otel", "version-added") == {f"{collectors} v1beta1"}
    assert subjects("otel", "storage-moved") == {f"{collectors} v1beta1"}
    assert subjects("otel", "conversion-added") == {collectors}
    assert any(hook.startswith("ConversionWebhook") for hook in subjects("otel", "webhook-added"))
    dropped = {mode for level, mode in said(review("otel"), "install-mode") if level == "warning"}
    assert dropped == {"OwnNamespace", "SingleNamespace"}
    assert grants("otel") == [set(), set()]


def test_keycloak():
    both = {f"{name}.k8s.keycloak.org v2beta1" for name in ("keycloaks", "keycloakrealmimports")}
    assert subjects("keycloak", "version-added") == subjects("keycloak", "storage-moved") == both
    assert not subjects("keycloak", "version-unserved")
    assert grants("keycloak") == [set(), set()]


def test_kepler():
    assert set(said(review("kepler20"), "rbac-gained")) == {
        ("warning", "create, delete, get, patch, update on secrets"),
        ("warning", "create on serviceaccounts/token"),
    }
    assert added_fields("kepler20").total() == 11
    removed = {name.partition(".")[0] for name in subjects("kepler21", "crd-removed")}
    assert removed == {"keplers", "keplerinternals"}
    assert (
        len(subjects("kepler21", "webhook-removed")) - len(subjects("kepler21", "webhook-added"))
        == 5 - 3
    )
    assert messages("kepler21", "openshift-range") == [
        "Published for OpenShift v4.18-v4.20; it was v4.16-v4.19."
    ]


def test_rabbitmq():
    assert not [f for f in review("rabbitmq").findings if f.check.startswith("field-")]
    gained, lost = grants("rabbitmq")
    assert {target for _, _, target in gained} == {"events.events.k8s.io"}
    assert len(lost) == 3
    first_install = Upgrade(
        review("rabbitmq").operators[0].move, None, bundles("rabbitmq")[1], [], []
    )
    brought = list(workload_findings(first_install))
    assert sum(finding.check == "webhook-added" for finding in brought) == 13
    assert {finding.subject for finding in brought if finding.check == "dependency-added"} == {
        "package rabbitmq-cluster-operator",
        "API RabbitmqCluster rabbitmq.com/v1beta1",
    }


def test_hawtio():
    gained, lost = grants("hawtio3")
    assert (True, "get", "secrets named signing-key") in gained
    assert len([grant for grant in lost if not grant[0]]) == 2
    assert "4.8" in messages("hawtio3", "max-openshift-version")[0]
    assert subjects("hawtio3", "removed-api") == {"hawtios.hawt.io"}
    assert subjects("hawtio4", "crd-api-changed") == {"hawtios.hawt.io"}
    assert subjects("hawtio4", "field-removed") == {"hawtios.hawt.io v1alpha1 spec.rbac.enabled"}
    assert messages("hawtio4", "max-openshift-version") == ["The limit of 4.8 is removed."]
    assert "The minimum goes from none to 1.19.0." in messages("hawtio4", "min-kube-version")


@pytest.mark.parametrize("name", ["otel", "kepler21", "rabbitmq", "strimzi"])
async def test_a_plan_of_the_same_bundles_has_the_same_blockers(name):
    package, *numbers, _ = UPGRADES[name]
    old, new = (csv_and_crds(corpus(f"bundles/{package}/{number}")) for number in numbers)
    planned = await reviewed(
        waiting((old, new), targets=[]), new[0]["metadata"]["name"].split(".")[0], foreign=True
    )
    blockers = [
        {f.subject for f in r.findings if f.level == "blocker"} for r in (planned, review(name))
    ]
    assert blockers[0] == blockers[1]


NO_CRDS = {("unchecked", check) for check in ("crd", "instances", "crd-name-clash", "crd-owner")}
RECORDINGS = {
    "lifecycle-1-install": (
        ["keycloak-operator 26.5.7 (new)"],
        NO_CRDS | {("warning", "rbac-gained")},
    ),
    "lifecycle-3-upgrade": (["keycloak-operator 26.5.7 → 26.6.0"], set()),
    "dependency": (["database-operator 1.2.0 (new)", "shop-operator 1.0.0 (new)"], NO_CRDS),
    "shared-plan": (
        ["cache-operator 1.0.0 → 1.1.0", "mailer-operator 0.3.0 → 0.4.0"],
        {("warning", "rbac-gained")},
    ),
    "stored-version": (["ledger-operator 1.1.0 → 2.0.0"], {("blocker", "stored-version")}),
    "invalid-instance": (
        ["queue-operator 1.0.0 → 2.0.0"],
        {
            ("blocker", "instance-invalid"),
            ("warning", "bound-narrowed"),
            ("unchecked", "instances"),
        },
    ),
    "upgradeable": (["vault-operator 1.0.0 → 1.1.0"], {("warning", "upgradeable")}),
}


async def recorded(name):
    dump = read_dump(recording(f"{name}-awaiting-approval"))
    return await review_plan(dump, await waiting_plan(dump, RECORDINGS[name][0][-1].split()[0]))


@pytest.mark.parametrize("name", RECORDINGS)
async def test_recordings_predict_what_olm_did(name):
    result = await recorded(name)
    assert ([str(op.move) for op in result.operators], alarms(result)) == RECORDINGS[name]


CULPRITS = {
    "stored-version": "ledgers.ledger.example.com v1alpha1",
    "invalid-instance": "Queue messaging/orders spec.size: 9 is greater than the maximum of 5",
    "upgradeable": "A data migration is running.",
    "shared-plan": "get, list on secrets: Gained cluster-wide by ServiceAccount mailer-operator",
}


@pytest.mark.parametrize(("name", "culprit"), CULPRITS.items())
async def test_the_first_reason_names_the_culprit(name, culprit):
    reason = (await recorded(name)).reasons[0]
    assert culprit in f"{reason.first.subject}: {reason.message}"


async def test_a_plan_with_inline_manifests():
    (plan,) = objects_at(corpus("dumps/installplans"))
    plan["spec"]["approved"], plan["status"]["phase"] = False, "RequiresApproval"
    result = await reviewed([plan], "cloud-native-postgresql")
    assert [level for level, _ in said(result, "removed-api")] == ["blocker"] * 3
    assert any("configmaps" in subject for _, subject in said(result, "rbac-gained"))
    assert not said(result, "rbac-binding")
