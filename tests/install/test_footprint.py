"""What an uninstall takes and leaves, on what a real OLM left behind."""

import re
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import name_of
from kubyl_tui.domain.deletion import Account
from kubyl_tui.features.install.footprint import read_footprint
from kubyl_tui.features.install.removal import Reach, outdated, refusal, removal_plan, warnings
from kubyl_tui.features.install.ui.install import summary as install_summary
from kubyl_tui.features.install.ui.uninstall import choices, summary
from tests.install.worlds import (
    Whole,
    assessed,
    footprint_in,
    installed_again,
    of_kind,
    one,
    recorded,
    sample_manifest,
    samples,
)
from tests.support.spoiling import places

BEACON = "all-namespaces-copied-csvs"


def beacon(targets=""):
    objects = recorded(BEACON)
    csv = one(objects, "ClusterServiceVersion", namespace="operators")
    csv["metadata"]["annotations"]["olm.targetNamespaces"] = targets
    return objects, csv


def doomed(footprint):
    return [name_of(obj) for _, obj in footprint.instances], [a.name for a in footprint.removable]


def steps(footprint, reach):
    return list(map(str, removal_plan(None, footprint, reach, Account()).steps))


async def test_the_order_and_that_no_copy_is_touched():
    footprint = await footprint_in(recorded(BEACON), "beacon-operator")
    operator = [
        "delete Subscription operators/beacon-operator",
        "delete ClusterServiceVersion operators/beacon-operator.v1.0.0",
        "wait for OLM to clean up after the CSV",
        "check that OLM made no new CSV meanwhile",
    ]
    instances = ["delete 2 instances", "wait for the operator to clean up after them"]
    assert steps(footprint, Reach.OPERATOR) == operator
    assert steps(footprint, Reach.INSTANCES) == [*instances, *operator]
    assert steps(footprint, Reach.CRDS) == [*instances, *operator, "delete 1 CRD"]
    assert list(warnings(footprint, Reach.CRDS)) == []


PARTS = {
    "lifecycle-1-install-awaiting-approval": ("keycloak", True, []),
    "lifecycle-3-upgrade-awaiting-approval": ("keycloak", True, ["26.5.7"]),
    "lifecycle-4-replacing": ("keycloak", True, ["26.5.7", "26.6.0"]),
    "stored-version-failed": ("ledger", True, ["1.1.0", "2.0.0"]),
    "upgradeable-held": ("vault", True, ["1.0.0", "1.1.0"]),
    "csv-without-subscription": ("relic", False, ["1.0.0"]),
    "stuck-csv-deleted": ("anvil", True, []),
    "stuck-orphan-csv": ("relic", True, []),
}


@pytest.mark.parametrize("name", PARTS)
async def test_its_subscription_and_csvs(name):
    package, subscribed, versions = PARTS[name]
    found = await footprint_in(recorded(name), f"{package}-operator", subscribed=subscribed)
    assert [csv["spec"]["version"] for csv in found.csvs] == versions
    assert bool(found.subscription) == subscribed
    # Its own waiting upgrade is no reason to keep a CRD.
    assert found.removable == found.apis and bool(found.apis) == bool(versions)


SHARING = {
    "instances beyond its namespaces": ("team-a", None, ["north"]),
    "another install beside it": ("team-a", "team-b", ["north"]),
    "another install that overlaps": ("", "team-b", ["north"]),
    "another install everywhere": ("team-a", "", []),
}


@pytest.mark.parametrize(("ours", "theirs", "instances"), SHARING.values(), ids=SHARING)
async def test_a_shared_crd_and_the_instances_of_others_stay(ours, theirs, instances):
    objects, csv = beacon(ours)
    objects += [] if theirs is None else [installed_again(csv, "second", theirs)]
    assert doomed(await footprint_in(objects, "beacon-operator", "operators")) == (instances, [])


async def test_an_instance_with_no_namespace_goes_only_with_its_last_owner():
    objects, csv = beacon("team-a")
    one(objects, "CustomResourceDefinition")["spec"]["scope"] = "Cluster"
    for obj in of_kind(objects, "Beacon"):
        del obj["metadata"]["namespace"]
    assert doomed(await footprint_in(objects, "beacon-operator"))[0] == ["north", "south"]
    objects.append(installed_again(csv, "second", "team-b"))
    assert doomed(await footprint_in(objects, "beacon-operator", "operators")) == ([], [])


async def test_an_owner_that_is_being_deleted_keeps_nothing():
    objects, csv = beacon()
    objects.append(leaving := installed_again(csv, "second", "team-b"))
    leaving["metadata"]["deletionTimestamp"] = "2027-01-02T00:00:00Z"
    footprint = await footprint_in(objects, "beacon-operator", "operators")
    assert doomed(footprint) == (["north", "south"], ["beacons.beacon.example.com"])


async def test_olm_v1_keeps_its_crd_and_instances():
    objects, _ = beacon()
    one(objects, "CustomResourceDefinition")["metadata"]["labels"] |= {
        "olm.operatorframework.io/owner-kind": "ClusterExtension",
        "olm.operatorframework.io/owner-name": "beacon",
    }
    assert doomed(await footprint_in(objects, "beacon-operator")) == ([], [])


@pytest.mark.parametrize("how", ["package", "spec", "property"])
async def test_a_crd_that_another_csv_requires_stays(how):
    objects = recorded("dependency-installed")
    shop = one(objects, "ClusterServiceVersion", "shop-operator.v1.0.0")
    if how != "package":
        value = '{"group": "database.example.com", "kind": "Database", "version": "v1"}'
        properties = f'[{{"type": "olm.gvk.required", "value": {value}}}]'
        shop["metadata"]["annotations"]["operatorframework.io/properties"] = (
            properties if how == "property" else "[]"
        )
    if how == "spec":
        required = [{"name": "databases.database.example.com"}]
        shop["spec"]["customresourcedefinitions"]["required"] = required
    footprint = await footprint_in(objects, "database-operator")
    assert footprint.apis[0].kept_because == "storefront/shop-operator.v1.0.0 requires it"
    assert "OLM will try to install it again" in next(warnings(footprint, Reach.OPERATOR))
    assert (await footprint_in(objects, "shop-operator")).removable


@pytest.mark.parametrize("kind", ["Subscription", "InstallPlan"])
async def test_an_install_on_its_way_keeps_the_crds(kind):
    coming = one(recorded("lifecycle-1-install-awaiting-approval"), kind)
    coming["metadata"]["namespace"] = "second"
    objects = [*recorded("lifecycle-2-installed"), coming]
    footprint = await footprint_in(objects, "keycloak-operator", "keycloak")
    assert doomed(footprint) == (["example-keycloak"], [])


async def test_what_would_bring_it_back_is_named():
    shared = await footprint_in(recorded("shared-plan-awaiting-approval"), "cache-operator")
    assert "comes back without a Subscription" in next(warnings(shared, Reach.OPERATOR))
    alone = await footprint_in(recorded("deleted-plan-upgrade"), "ticket-operator")
    assert list(warnings(alone, Reach.OPERATOR)) == []
    orphan = await footprint_in(recorded("stuck-orphan-csv"), "relic-operator", subscribed=False)
    assert "Subscription relic-operator stays" in next(warnings(orphan, Reach.OPERATOR))
    assert not orphan.removable


async def test_a_csv_that_another_subscription_has_stays():
    objects, _ = beacon()
    objects.append(twin := deepcopy(one(objects, "Subscription")))
    twin["metadata"] |= {"name": "twin", "uid": "twin"}
    footprint = await footprint_in(objects, "beacon-operator")
    assert steps(footprint, Reach.CRDS)[:-1] == ["delete Subscription operators/beacon-operator"]


async def test_finalizers_are_warned_of():
    objects, csv = beacon()
    one(objects, "Beacon")["metadata"]["finalizers"] = ["beacon.example.com/off"]
    footprint = await footprint_in(objects, "beacon-operator")
    assert "will hang" in next(warnings(footprint, Reach.OPERATOR))
    assert list(warnings(footprint, Reach.INSTANCES)) == []
    csv["status"]["phase"] = "Failed"
    failed = await footprint_in(objects, "beacon-operator")
    assert "not running" in next(warnings(failed, Reach.INSTANCES))


FORBIDDEN = {
    "other owners": (("clusterserviceversions", ""), None),
    "the CRD": (("customresourcedefinitions", "*"), None),
    "its instances": (("beacons", "*"), None),
    "instances elsewhere": (("beacons", ""), ["north"]),
    "other Subscriptions": (("subscriptions", ""), ["north"]),
    "other plans": (("installplans", ""), ["north"]),
}


@pytest.mark.parametrize(("forbidden", "instances"), FORBIDDEN.values(), ids=FORBIDDEN)
async def test_what_is_forbidden_is_never_taken_for_nothing(forbidden, instances):
    objects = [obj for obj in beacon("team-a")[0] if name_of(obj) != "south"]
    assert doomed(await footprint_in(objects, "beacon-operator"))[1]
    footprint = await footprint_in(objects, "beacon-operator", forbidden=[forbidden])
    assert doomed(footprint) == (instances or [], [])
    assert "403" in footprint.apis[0].kept_because
    assert ("403" in refusal(footprint, Reach.INSTANCES)) == (instances is None)
    assert not refusal(footprint, Reach.OPERATOR)
    assert "no instances" not in str(summary(footprint, Reach.OPERATOR, Account()))


async def test_unreadable_csvs_of_its_own_namespace_stop_everything():
    with pytest.raises(KubeError, match="could not be read: 403"):
        await footprint_in(beacon()[0], "beacon-operator", "", [("clusterserviceversions", "*")])


async def test_unknown_targets_leave_the_instances_alone():
    objects, csv = beacon()
    del csv["metadata"]["annotations"]["olm.targetNamespaces"]
    footprint = await footprint_in(objects, "beacon-operator")
    with pytest.raises(KubeError, match="which namespaces it watches"):
        removal_plan(None, footprint, Reach.INSTANCES, Account())


async def test_an_upgrade_after_the_summary_outdates_it():
    shown = await footprint_in(
        recorded("lifecycle-3-upgrade-awaiting-approval"), "keycloak-operator"
    )
    source, package = Whole(recorded("lifecycle-4-replacing")), "keycloak-operator"
    now = await read_footprint(source, package, "keycloak", package, shown.described)
    assert outdated(shown, now, Reach.OPERATOR) == ["the CSV keycloak-operator.v26.6.0 is new"]


ODD = st.sampled_from([None, 7, True, "", "[b]\x1b[2J漢字[/", [], [None], {}, {"x": None}])
OPEN_KINDS = ("Subscription", "ClusterServiceVersion", "OperatorGroup", "InstallPlan")


@settings(max_examples=150)
@given(st.data())
async def test_a_misshapen_object_breaks_neither_summary(data):
    kept = (*OPEN_KINDS, "CustomResourceDefinition", "Shelf")
    objects = [
        obj for obj in samples(kept) if "pantry" in str(obj) or obj["kind"] == "OperatorGroup"
    ]
    manifest, known = sample_manifest("pantry"), deepcopy(one(objects, "ClusterServiceVersion"))
    victims = [manifest, *(obj for obj in objects if obj["kind"] in OPEN_KINDS)]
    spots = [spot for obj in victims for spot in places([obj.get("spec"), obj.get("status")])]
    for index in data.draw(st.lists(st.integers(0, len(spots) - 1), min_size=5, max_size=25)):
        spots[index][0][spots[index][1]] = deepcopy(data.draw(ODD))
    footprint = await read_footprint(Whole(objects), "pantry", "caching", "pantry", [known])
    blocks = [
        block for reach in choices(footprint) for block in summary(footprint, reach, Account())
    ]
    try:
        blocks += install_summary(await assessed(objects, manifest), approves=True)
    except KubeError as error:
        assert re.search("no channel|in Watch|not a namespace name", str(error))
    assert "• Subscription pantry" in str(blocks)
