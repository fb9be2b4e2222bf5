"""The stand-in ends where the real OLM did."""

import pytest

from kubyl_kube.cache import Cache
from kubyl_kube.dump import Dump
from kubyl_tui.operators.operator_rows import SUBJECT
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
        ("drawbridge", "1.0.0", "1.1.0", "Installing"),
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
