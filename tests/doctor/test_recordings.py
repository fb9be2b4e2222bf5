"""The doctor's reading of what a running OLM wrote, and of real dumps."""

# ruff: noqa: E501

import json

import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.dump_files import read_dump
from kubyl_kube.objects import key_of
from kubyl_tui.features.doctor.findings import to_json
from tests.doctor.builders import WholeDump, grave, report_on
from tests.support.cluster import kubyl
from tests.support.shared import corpus, objects_at, recording

# The check, the culprit's name, words of the cause and of the fix, and the first repair.
STUCK = {
    "stuck-two-groups": ("too-many-groups", "two-groups", "2 OperatorGroups", "Delete", "Keep first"),
    "stuck-two-groups-after-install": ("too-many-groups", "late-group", "2 Op", "touch", "Keep first"),
    "stuck-no-group": ("no-group", "no-group", "no OperatorGroup", "Create", "Create an"),
    "stuck-install-mode": ("install-mode", "compass", "OwnNamespace", "targetNamespaces", "its own"),
    "stuck-orphan-csv": ("orphan-csv", "relic", "cannot adopt", "Delete the CSV", "reinstall 1.0.0"),
    "stuck-missing-package": ("package-missing", "lighthouse", "no package", "touch", "Delete the"),
    "stuck-missing-dependency": ("dependency", "portal", "absent-operator", "Add a catalog", "Delete"),
    "stuck-catalog-unreachable": ("catalog-down", "team-catalog", "unreachable", "delete", "Delete"),
    "stuck-unpack-pending": ("unpack-pending", "kettle", "cannot be pulled", "pullable", None),
    "stuck-unpack-failed": ("unpack-failed", "kettle", "not be unpacked", "touch", "Unpack"),
    "stuck-deployment-installing": ("pod-not-starting", "turbine", "pulled", "pod start", None),
    "stuck-deployment-timed-out": ("pod-not-starting", "turbine", "is failing", "pod start", None),
    "stuck-upgrade-deployment-timed-out": ("pod-not-starting", "v1.1.0", "1.0.0 still runs", "pod", None),
    "stuck-csv-deleted": ("csv-deleted", "anvil", "not running", "Resubscribe", "Resubscribe at 1.0.0"),
    "stored-version-retrying": ("stored-version", "ledger", "is failing", "storedVersions", "Rewrite"),
    "stored-version-failed": ("stored-version", "ledger", "1.1.0 still runs", "resubscribe", "Rewrite"),
    "stored-version-plan-deleted": ("plan-deleted", "ledger", "half-way", "resubscribe", "Go back"),
    "invalid-instance-failed": ("invalid-instance", "queue", "messaging/orders", "spec.size", "Go back"),
    "invalid-instance-plan-deleted": ("plan-deleted", "queue", "1.0.0 still runs", "resubscribe", "Go back"),
    "upgradeable-held": ("held", "vault", "A data migration is running.", "spec.overrides", "Override"),
}  # fmt: skip
SOURCES = pytest.mark.parametrize("source", [Dump, WholeDump])


async def findings_of(name, source=Dump, namespace=""):
    return (await report_on(source(objects_at(recording(name))), namespace)).findings


@SOURCES
@pytest.mark.parametrize("name", STUCK)
async def test_a_stuck_state_gives_its_one_cause_and_its_fix(name, source):
    check, culprit, cause, fix, repair = STUCK[name]
    (finding,) = await findings_of(name, source)
    assert finding.level in ("blocker", "warning")
    assert (finding.check, culprit in finding.subject) == (check, True)
    assert cause in finding.message and fix in finding.fix and finding.proof
    assert repair in finding.repairs[0].label if repair else not finding.repairs
    assert finding.certain == (source is WholeDump or check != "no-group")
    (narrowed,) = await findings_of(name, source, finding.namespace)
    assert to_json(narrowed) == to_json(finding)


@SOURCES
async def test_no_other_recording_gives_a_warning(source):
    names = {path.name.split(".")[0] for path in corpus("recordings").glob("*.yaml*")}
    assert len(names - STUCK.keys()) >= 21
    noted = {}
    for name in names - STUCK.keys():
        findings = await findings_of(name, source)
        assert not grave(findings), name
        noted[name] = [finding.check for finding in findings]
    assert noted["csv-without-subscription"] == ["no-subscription"]
    assert noted["shared-plan-awaiting-approval"] == ["awaiting-approval", "manual-neighbour"]
    assert noted["lifecycle-5-just-upgraded"] == noted["deleted-plan-complete"] == []


async def test_no_moment_of_an_upgrade_gives_a_warning():
    held = {(o["kind"], key_of(o)): o for o in objects_at(recording("watch-upgrade-before"))}
    events = corpus("recordings/watch-upgrade.jsonl").read_text().splitlines()
    for event in map(json.loads, events):
        key = event["object"]["kind"], key_of(event["object"])
        held[key] = event["object"]
        if event["type"] == "DELETED":
            del held[key]
        assert not grave((await report_on(WholeDump(held.values()))).findings)


@pytest.mark.parametrize(
    ("name", "at_fault", "blocked"),
    [
        ("stuck-missing-package", ["typo/lighthouse-operator"], ["typo/harbor-operator"]),
        ("stuck-catalog-unreachable", [], ["outage/ferry-operator", "outage/pulley-operator"]),
    ],
)
async def test_the_culprit_is_told_from_its_neighbours(name, at_fault, blocked):
    (finding,) = map(to_json, await findings_of(name))
    assert (finding["operators"], finding["blocks"]) == (at_fault, blocked)


async def test_a_failed_plan_shows_what_is_in_its_way_now():
    objects = objects_at(recording("invalid-instance-failed"))
    (orders,) = [obj for obj in objects if key_of(obj) == ("messaging", "orders")]
    objects.append(orders | {"metadata": {"namespace": "messaging", "name": "returns"}})
    orders["spec"] = {"size": 5}
    (finding,) = (await report_on(Dump(objects))).findings
    (line,) = [line for line in finding.proof if line.startswith("In the way now")]
    assert "messaging/returns" in line and "nothing is in the way" in finding.fix


async def test_all_causes_of_a_cluster_are_reported_together():
    objects, expected = {}, {}
    for name in STUCK:
        (finding,) = await findings_of(name, WholeDump)
        if finding.namespace not in expected:
            expected[finding.namespace] = finding.check
            objects |= {(o["kind"], key_of(o)): o for o in objects_at(recording(name))}
    findings = (await report_on(WholeDump(objects.values()))).findings
    assert sorted((each.namespace, each.check) for each in findings) == sorted(expected.items())


DUMPS = {
    "must-gather-aws": [],
    "must-gather-metal": ["plan-failed", "csv-unknown"],
    "installplans": ["not-in-dump"],
    "subscriptions/catalog_sources_unhealthy.yaml": ["catalog-missing", "group-unknown"],
    "subscriptions/first_update_with_status.yaml": ["group-unknown"],
    "subscriptions/healthy.yaml": ["csv-unknown"],
    "subscriptions/install_plan_failed.yaml": ["missing-api"],
    "subscriptions/install_plan_missing.yaml": ["csv-unknown"],
    "subscriptions/install_plan_pending.yaml": ["csv-unknown"],
    "subscriptions/resolution_failed.yaml": ["catalog-missing"],
}


@pytest.mark.parametrize("name", DUMPS)
async def test_a_real_dump_is_blamed_only_for_what_it_shows(name):
    report = await report_on(read_dump(corpus(f"dumps/{name}")))
    assert [finding.check for finding in report.findings] == DUMPS[name]
    assert "may be partial" in report.notes[0]


async def test_the_command():
    stuck = await kubyl("doctor", "--from", recording("stuck-missing-package"), "-o", "json")
    (finding,) = json.loads(stuck.stdout)["findings"]
    assert stuck.returncode == 1
    assert finding.keys() >= {"level", "check", "subject", "message", "evidence", "fix"}
    noted = await kubyl("doctor", "--from", recording("csv-without-subscription"))
    assert noted.returncode == 0
    assert "gets no upgrades" in noted.stdout and "1 operator: no problem found." in noted.stdout
