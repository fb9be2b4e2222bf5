"""What an install creates, refuses and warns of, on what a real OLM left behind."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import name_of, new
from kubyl_tui.domain.findings import Level, Unread
from kubyl_tui.features.install.installation import assess
from kubyl_tui.features.install.obstacles import LOCAL_ONLY
from kubyl_tui.features.install.offer import OfferedPackage, is_global, read_offer, survey
from kubyl_tui.features.install.request import request_from, versions_of
from tests.install.worlds import (
    Whole,
    assessed,
    group,
    manifest_for,
    offer_of,
    one,
    real_manifest,
    recorded,
    sample_manifest,
    samples,
)
from tests.support.shared import real_manifests

OWN, BEACON = {"mode": "OwnNamespace"}, "all-namespaces-copied-csvs"


def checks(installation, level=Level.BLOCKER):
    return {each.check for each in installation.findings if each.level == level}


def offered(package):
    """A package of a recording, or else of the real community catalog."""
    homes = {"beacon": BEACON, "relic": "csv-without-subscription", "compass": "stuck-install-mode"}
    if package not in homes:
        return real_manifest(package, "community")
    csv = one(recorded(homes[package]), "ClusterServiceVersion")
    return manifest_for(csv, f"{package}-operator")


def home_of(objects):
    return one(objects, "ClusterServiceVersion")["metadata"]["namespace"]


REFUSALS = {
    "a mode that the group does not have": (
        *(BEACON, "relic", OWN | {"namespace": "operators"}),
        {"group-mode"},
    ),
    "a mode that the package does not have": (
        *(BEACON, "compass", {"mode": "AllNamespaces", "namespace": "operators"}),
        {"install-mode"},
    ),
    "a second Subscription": (BEACON, "beacon", {"namespace": "operators"}, {"subscribed"}),
    "a global operator has the API": (
        *(BEACON, "beacon", {"namespace": "team-a"}),
        {"api-overlap"},
    ),
    "a local operator has the API": (
        *("stuck-orphan-csv", "relic", {"mode": "AllNamespaces", "namespace": "fresh"}),
        {"api-overlap"},
    ),
    "watching the namespace of an operator that has the API": (
        "stuck-orphan-csv",
        "relic",
        {"mode": "SingleNamespace", "namespace": "fresh", "watch": "orphan"},
        {"api-overlap"},
    ),
    "a namespace to watch that is not there": (
        BEACON,
        "relic",
        {"mode": "SingleNamespace", "namespace": "fresh", "watch": "nowhere"},
        {"target"},
    ),
    "side by side is fine": ("stuck-orphan-csv", "relic", OWN | {"namespace": "fresh"}, set()),
    "a copied CSV is no leftover": (BEACON, "relic", OWN | {"namespace": "team-a"}, set()),
}


@pytest.mark.parametrize(("name", "package", "values", "refused"), REFUSALS.values(), ids=REFUSALS)
async def test_refusal(name, package, values, refused):
    assert checks(await assessed(recorded(name), offered(package), **values)) == refused


async def test_two_groups_are_refused():
    objects = recorded("stuck-two-groups")
    namespace = one(objects, "Subscription")["metadata"]["namespace"]
    found = await assessed(objects, offered("relic"), namespace=namespace, **OWN)
    assert checks(found) == {"groups"}
    assert "has 2 OperatorGroups" in found.refusals[0]


async def test_a_csv_without_a_subscription_is_refused():
    objects = recorded("csv-without-subscription")
    found = await assessed(objects, offered("relic"), namespace=home_of(objects), **OWN)
    assert checks(found) == {"orphan-csv"}


async def test_another_package_with_the_same_api_is_refused():
    objects = recorded(BEACON)
    fork = manifest_for(one(objects, "ClusterServiceVersion"), "fork")
    fork["status"]["channels"][0]["currentCSV"] = "fork.v1"
    assert checks(await assessed(objects, fork, namespace="operators")) == {"api-owner"}


async def test_an_install_that_has_no_csv_yet_counts_as_a_provider():
    objects = recorded("lifecycle-1-install-awaiting-approval")
    manifest = real_manifest("keycloak-operator", "team-catalog")
    values = {"mode": "SingleNamespace", "namespace": "team-a", "watch": "keycloak"}
    assert checks(await assessed(objects, manifest, **values)) == {"api-overlap"}


def _deleting(objects):
    one(objects, "Namespace", "operators")["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z"


def _local_only(objects):
    one(objects, "OperatorGroup", "operators")["metadata"]["annotations"][LOCAL_ONLY] = "true"


def _static(objects):
    one(objects, "OperatorGroup", "operators")["spec"]["staticProvidedAPIs"] = True


def _name_taken(objects):
    one(objects, "Subscription", "almanac")["metadata"]["name"] = "watchtower"


def _too_new(objects):
    channel = one(objects, "PackageManifest", "watchtower")["status"]["channels"][0]
    channel["currentCSVDesc"]["minKubeVersion"] = "1.99.0"


def _private_catalog(objects):
    one(objects, "PackageManifest", "watchtower")["status"]["catalogSourceNamespace"] = "research"


def _on_olm_v1(objects):
    owner = "olm.operatorframework.io/owner-"
    one(objects, "CustomResourceDefinition")["metadata"] = {
        "name": "lookouts.watchtower.example.com",
        "labels": {f"{owner}kind": "ClusterExtension", f"{owner}name": "tower"},
    }


CHANGES = {
    "namespace": _deleting,
    "local-only": _local_only,
    "static-apis": _static,
    "subscription-name": _name_taken,
    "min-kube-version": _too_new,
    "catalog": _private_catalog,
    "olm-v1": _on_olm_v1,
}


@pytest.mark.parametrize(("check", "change"), CHANGES.items(), ids=CHANGES)
async def test_one_change_makes_one_refusal(check, change):
    objects = samples()
    manifest = one(objects, "PackageManifest", "watchtower")
    assert checks(await assessed(objects, manifest, namespace="operators")) == set()
    change(objects)
    assert checks(await assessed(objects, manifest, namespace="operators")) == {check}


@pytest.mark.parametrize(
    "values",
    [
        *({"namespace": name} for name in ("Team", "a_b", "-a", "a.b", "a" * 64, "../x", "a\n")),
        {"mode": "SingleNamespace", "namespace": "a"},
        {"mode": "SingleNamespace", "namespace": "a", "watch": "a"},
        {"mode": "SingleNamespace", "namespace": "a", "watch": "b,c"},
        {"mode": "MultiNamespace", "namespace": "a", "watch": "b, b"},
        {"mode": "MultiNamespace", "namespace": "a", "watch": "b,C"},
    ],
)
async def test_bad_input(values):
    with pytest.raises(BadInput):
        await assessed([], sample_manifest("orchard"), **values)


@pytest.mark.parametrize("plural", ["operatorgroups", "subscriptions", "clusterserviceversions"])
async def test_what_is_forbidden_is_no_all_clear(plural):
    objects, values = recorded(BEACON), OWN | {"namespace": "team-a"}
    narrowed = await assessed(objects, offered("relic"), [(plural, "")], **values)
    assert (checks(narrowed), checks(narrowed, Level.UNCHECKED)) == (set(), {"api-overlap"})
    blind = await assessed(objects, offered("relic"), [(plural, "*")], **values)
    assert checks(blind) == {"unread"}
    assert f"list {plural}" in blind.refusals[0]


async def test_an_unreadable_namespace_is_not_created():
    found = await assessed([], offered("relic"), [("namespaces", "*")], namespace="a", **OWN)
    assert [step.resource.kind for step in found.creates] == ["OperatorGroup", "Subscription"]


async def test_it_creates_what_the_recorded_install_began_with():
    objects = recorded("lifecycle-1-install-awaiting-approval")
    wanted = one(objects, "Subscription")["spec"]
    manifest = real_manifest("keycloak-operator", "team-catalog")
    manifest["status"] |= {"catalogSource": wanted["source"], "catalogSourceNamespace": "olm"}
    found = await assessed([], manifest, namespace="keycloak", approval="Manual")
    namespace, made, subscription = (step.body for step in found.creates)
    assert name_of(namespace) == name_of(made) == "keycloak"
    assert made["spec"].items() <= one(objects, "OperatorGroup", "keycloak")["spec"].items()
    assert subscription["spec"] == wanted | {"startingCSV": "keycloak-operator.v26.6.0"}
    assert not found.findings


HOMES = {
    "OpenShift's first": (["a", "operators", "openshift-operators"], "openshift-operators", 1),
    "then upstream's": (["a", "operators"], "operators", 1),
    "then any": (["b", "a"], "a", 1),
    "else a new one": ([], "operators", 3),
}


@pytest.mark.parametrize(("homes", "chosen", "created"), HOMES.values(), ids=HOMES)
async def test_the_default_home_for_all_namespaces(homes, chosen, created):
    objects = [obj for home in homes for obj in (new(NAMESPACES, home), group(home))]
    found = await assessed(objects, sample_manifest("watchtower"))
    assert (found.request.namespace, len(found.creates)) == (chosen, created)
    assert found.group == (chosen if homes else "global-operators")


async def test_a_selectors_namespaces_are_taken_over():
    selecting = group("a", selector={"matchLabels": {"team": "x"}})
    selecting["status"] = {"namespaces": ["c", "b"]}
    objects = [*(new(NAMESPACES, name) for name in "abc"), selecting]
    manifest = sample_manifest("orchard")
    found = await assessed(objects, manifest, namespace="a", mode="MultiNamespace")
    assert (found.request.targets, found.refusals) == (("b", "c"), [])
    assert checks(await assessed(objects, manifest, namespace="a")) == {"group-mode"}


WARNINGS = {
    "a Manual neighbour": ("shared-plan-awaiting-approval", {}, {"held", "joins-plan"}),
    "both Manual": ("shared-plan-awaiting-approval", {"approval": "Manual"}, {"joins-plan"}),
    "a namespace that does not resolve": ("stuck-missing-package", {}, {"unresolved"}),
    "a Subscription that waits for a group": ("stuck-no-group", {}, {"wakes"}),
}


@pytest.mark.parametrize(("name", "values", "warned"), WARNINGS.values(), ids=WARNINGS)
async def test_warning(name, values, warned):
    objects = recorded(name)
    namespace = one(objects, "Subscription")["metadata"]["namespace"]
    found = await assessed(objects, offered("relic"), namespace=namespace, **OWN, **values)
    assert (checks(found), checks(found, Level.WARNING)) == (set(), warned)


async def test_an_older_version_is_manual_and_holds_its_neighbours():
    manifest = sample_manifest("orchard")
    values = {"namespace": "operators", "version": "2.0.0", "approval": "Automatic"}
    found = await assessed(recorded(BEACON), manifest, **values)
    spec = found.creates[-1].body["spec"]
    assert (spec["startingCSV"], spec["installPlanApproval"]) == ("orchard.v2.0.0", "Manual")
    assert checks(found, Level.WARNING) == {"holds", "shared-plans", "deprecated"}
    assert checks(found, Level.UNCHECKED) == {"older-version"}


async def test_crds_that_are_there_already_are_named():
    objects, values = recorded("csv-without-subscription"), OWN | {"namespace": "fresh"}
    shared = await assessed(objects, offered("relic"), **values)
    assert checks(shared, Level.WARNING) == {"shared-crds"}
    left = [one(objects, "CustomResourceDefinition")]
    assert checks(await assessed(left, offered("relic"), **values), Level.WARNING) == {
        "present-crds"
    }


async def test_every_real_package_can_be_installed_with_its_defaults():
    manifests = [*real_manifests(), *real_manifests("packagemanifests-large")]
    refused = set()
    for manifest in manifests:
        offer = offer_of(manifest)
        context = await survey(Whole([]), offer, "default")
        refused |= checks(assess(request_from(offer, {}, context), context))
        for channel in offer.channels.values():
            versions = list(versions_of(channel).values())
            assert versions[0].name == name_of(channel.head)
            assert len(versions) == len(channel.entries)
    assert refused <= {"min-kube-version"}


class PackageServer(Whole):
    """Answers a namespaced list as the recorded server did: global catalogs show everywhere."""

    async def pages(self, resource, namespace="", *, labels="", fields=""):
        self._permit(resource, namespace)
        found = (m for m in real_manifests() if m["metadata"]["namespace"] in (namespace, "olm"))
        yield [m for m in found if f"metadata.name={name_of(m)}" == fields]


async def test_one_name_in_two_catalogs_and_which_is_global():
    server = PackageServer([])
    shared = await read_offer(server, "olm", "community", "kepler-operator")
    local = await read_offer(server, "team-a", "team-catalog", "kepler-operator")
    assert (shared.package.catalog, local.package.catalog) == ("community", "team-catalog")
    for namespace in ("olm", "team-a", "not-made-yet"):
        assert [await is_global(server, each, namespace) for each in (shared, local)] == [
            True,
            False,
        ]
    with pytest.raises(KubeError, match="does not offer"):
        await read_offer(server, "olm", "okderators", "kepler-operator", ["team-a"])


async def test_a_forbidden_catalog_namespace_is_read_through_the_users_own():
    server = PackageServer([], [("packagemanifests", "olm"), ("packagemanifests", "other")])
    offer = await read_offer(server, "olm", "community", "kepler-operator", ["team-a"])
    assert isinstance(await is_global(server, offer, "other"), Unread)
    with pytest.raises(KubeError, match="403"):
        await read_offer(server, "olm", "community", "kepler-operator", ["other"])


def test_a_package_without_channels_is_refused():
    with pytest.raises(KubeError, match="no channel"):
        OfferedPackage.of({"metadata": {"name": "empty"}, "status": {"channels": None}})


@settings(max_examples=60)
@given(st.lists(st.sampled_from("abc"), unique=True), st.sampled_from("abc"), st.booleans())
async def test_overlap_is_the_same_from_either_side(targets, home, everywhere):
    """Two installs of one package refuse each other whichever comes first."""
    manifest = sample_manifest("orchard")

    def values(namespace, watched):
        modes = {0: "AllNamespaces", 1: "SingleNamespace"}
        mode = "OwnNamespace" if watched == [namespace] else modes.get(len(watched))
        return {
            "namespace": namespace,
            "mode": mode or "MultiNamespace",
            "watch": " ".join(watched),
        }

    async def refused(first, second):
        objects = [new(NAMESPACES, name) for name in "abcz"]
        objects += [step.body for step in (await assessed(objects, manifest, **first)).creates]
        return checks(await assessed(objects, manifest, **second))

    one_side, other = values(home, targets), values("z", [] if everywhere else ["a"])
    expected = everywhere or not targets or "a" in [home, *targets]
    assert await refused(one_side, other) == await refused(other, one_side)
    assert await refused(one_side, other) == ({"api-overlap"} if expected else set())
