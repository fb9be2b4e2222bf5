"""The stand-in ends where the real OLM did."""

import pytest

from kubyl_kube.cache import Cache
from kubyl_kube.dump import Dump
from kubyl_kube.objects import new
from kubyl_tui.features.operators.subject import SUBJECT
from kubyl_tui.olm.groups import provided_by
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.sandbox.samples import sample_objects
from kubyl_tui.sandbox.stand_in import settle
from tests.support.screens import NOW
from tests.support.shared import objects_at, recording

AFTER_APPROVAL = {
    "shared-plan-awaiting-approval": "shared-plan-upgraded",
    "lifecycle-3-upgrade-awaiting-approval": "lifecycle-6-upgraded",
    "stored-version-awaiting-approval": "stored-version-failed",
    "invalid-instance-awaiting-approval": "invalid-instance-failed",
    "upgradeable-awaiting-approval": "upgradeable-held",
}


async def outcome(objects):
    cache = Cache(Dump(objects))
    await cache.load(SUBJECT.queries)
    rows = [(op.package, op.version, op.target, op.status) for op in SUBJECT.rows(cache)]
    phases = {
        obj["metadata"]["name"]: (obj["status"].get("phase"), obj["status"].get("storedVersions"))
        for obj in objects
        if obj["kind"] in ("ClusterServiceVersion", "CustomResourceDefinition")
    }
    return rows, phases


def approved(objects):
    for obj in objects:
        if obj["kind"] == "InstallPlan":
            obj["spec"]["approved"] = True
    return settle(objects, NOW)


@pytest.mark.parametrize(("before", "after"), AFTER_APPROVAL.items())
async def test_approval(before, after):
    played = approved(objects_at(recording(before)))
    assert await outcome(played) == await outcome(objects_at(recording(after)))


async def test_the_samples_before_and_after_approving_everything():
    rows, _ = await outcome(sample_objects(NOW))
    assert rows == [
        ("almanac", "0.9.0", "", "Succeeded"),
        ("drawbridge", "1.0.0", "1.1.0", "Upgrade blocked"),
        ("granary", "3.8.2", "4.0.0", "Upgrade available"),
        ("lighthouse", "2.4.1", "", "Succeeded"),
        ("pantry", "1.2.0", "1.3.0", "Upgrade available"),
        ("semaphore", "", "0.5.0", "Approval required"),
        ("windmill", "1.0.0", "", "Installing"),
    ]
    after, _ = await outcome(approved(sample_objects(NOW)))
    assert [row for row in after if row not in rows] == [
        ("granary", "3.8.2", "4.0.0", "Failed"),
        ("pantry", "1.3.0", "", "Succeeded"),
        ("semaphore", "0.5.0", "", "Succeeded"),
    ]


def without(objects, kind, name):
    return [obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) != (kind, name)]


def named(objects, kind, name):
    return next(obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name))


async def row_of(objects, package):
    rows, _ = await outcome(settle(objects, NOW))
    return next(row[1:] for row in rows if row[0] == package)


@pytest.mark.parametrize(
    "name",
    [
        *("stuck-two-groups", "stuck-two-groups-after-install", "stuck-no-group"),
        *("stuck-install-mode", "stuck-orphan-csv", "stuck-missing-package", "stuck-csv-deleted"),
        *("csv-without-subscription", "all-namespaces-copied-csvs", "deleted-plan-complete"),
    ],
)
async def test_what_olm_left_alone_stays_so(name):
    objects = objects_at(recording(name))
    assert await outcome(settle(objects, NOW)) == await outcome(objects)


async def test_a_mended_group_lets_the_csv_recover():
    objects = objects_at(recording("stuck-install-mode"))
    named(objects, "OperatorGroup", "wrong-mode")["spec"]["targetNamespaces"] = ["wrong-mode"]
    assert await row_of(objects, "compass-operator") == ("1.0.0", "", "Succeeded")


async def test_an_override_ends_a_hold():
    objects = objects_at(recording("upgradeable-held"))
    holder = named(objects, "OperatorCondition", "vault-operator.v1.0.0")
    holder["spec"]["overrides"] = [{"type": "Upgradeable", "status": "True"}]
    assert await row_of(objects, "vault-operator") == ("1.1.0", "", "Succeeded")


SPECS = {
    "the default channel's head": ({}, ("2.1.0", "", "Succeeded")),
    "another channel": ({"channel": "fast"}, ("2.2.0", "", "Succeeded")),
    "a starting version pins nothing": (
        {"startingCSV": "orchard.v2.0.0"},
        ("2.1.0", "", "Succeeded"),
    ),
    "a version of another channel": ({"startingCSV": "orchard.v2.2.0"}, ("", "", "Failed")),
    "no such channel": ({"channel": "slow"}, ("", "", "Failed")),
    "another namespace's catalog": (
        {"source": "team-catalog", "sourceNamespace": "research"},
        ("", "", "Failed"),
    ),
}


@pytest.mark.parametrize(("fields", "row"), SPECS.values(), ids=SPECS)
async def test_a_new_subscription(fields, row):
    spec = {"name": "orchard", "source": "sample-catalog", "sourceNamespace": "olm"} | fields
    objects = [*sample_objects(NOW), new(SUBSCRIPTIONS, "orchard", "operators", spec=spec)]
    assert await row_of(objects, "orchard") == row


async def test_a_change_of_channel_takes_an_upgrade_away_and_brings_it_back():
    objects = sample_objects(NOW)
    named(objects, "Subscription", "pantry")["spec"]["channel"] = "stable-1.2"
    assert await row_of(objects, "pantry") == ("1.2.0", "", "Succeeded")
    objects = settle(objects, NOW)
    named(objects, "Subscription", "pantry")["spec"]["channel"] = "fast"
    assert await row_of(objects, "pantry") == ("1.2.0", "1.3.0", "Upgrade available")


async def test_resubscribing_plans_again_though_the_failed_plan_is_still_there():
    objects = approved(objects_at(recording("invalid-instance-awaiting-approval")))
    spec = named(objects, "Subscription", "queue-operator")["spec"]
    gone = ("Subscription", "ClusterServiceVersion", "Queue")
    objects = [obj for obj in objects if obj["kind"] not in gone]
    objects = settle([*objects, new(SUBSCRIPTIONS, "queue-operator", "messaging", spec=spec)], NOW)
    assert await row_of(approved(approved(objects)), "queue-operator") == ("2.0.0", "", "Succeeded")


async def test_a_group_gives_up_the_apis_of_a_removed_operator():
    def provided(objects):
        return provided_by(named(objects, "OperatorGroup", "operators"))

    objects = sample_objects(NOW)
    assert provided(objects) == {
        "Beam.v1.lighthouse.example.com",
        "Calendar.v1.almanac.example.com",
    }
    objects = without(objects, "Subscription", "almanac")
    objects = without(objects, "ClusterServiceVersion", "almanac.v0.9.0")
    assert provided(settle(objects, NOW)) == {"Beam.v1.lighthouse.example.com"}
