"""What a running OLM wrote, read as the recordings' README says it should be."""

import json

import pytest

from kubyl_kube.cache import Cache
from kubyl_kube.dump import Dump
from kubyl_tui.cli import main
from kubyl_tui.features.operators.subject import SUBJECT
from tests.support.screens import app_on_dump, loaded, screen_text
from tests.support.shared import corpus, objects_at, recording

OK, FAILED, BUSY = "Succeeded", "Failed", "Installing"
BLOCKED = "Upgrade blocked"
UPGRADE, APPROVAL = "Upgrade available", "Approval required"

# Package, version, target, status, and words of the reason.
# fmt: off
READINGS = {
    "lifecycle-1-install-awaiting-approval": [("keycloak", None, "26.5.7", APPROVAL, "awaits")],
    "lifecycle-2-installed": [("keycloak", "26.5.7", None, OK, "running")],
    "lifecycle-3-upgrade-awaiting-approval": [("keycloak", "26.5.7", "26.6.0", UPGRADE, "awaits")],
    "lifecycle-4-replacing": [("keycloak", "26.5.7", "26.6.0", BUSY, "upgrading")],
    "lifecycle-5-just-upgraded": [("keycloak", "26.6.0", None, OK, "clears by itself")],
    "lifecycle-6-upgraded": [("keycloak", "26.6.0", None, OK, "running")],
    "watch-upgrade-before": [("widget", "1.0.0", None, OK, "running")],
    "watch-upgrade-after": [("widget", "1.1.0", None, OK, "running")],
    "shared-plan-awaiting-approval": [
        ("cache", "1.0.0", "1.1.0", UPGRADE, "install-jkg55"),
        ("mailer", "0.3.0", "0.4.0", UPGRADE, "install-jkg55")],
    "shared-plan-upgraded": [("cache", "1.1.0", None, OK, ""), ("mailer", "0.4.0", None, OK, "")],
    "dependency-awaiting-approval": [("shop", None, "1.0.0", APPROVAL, "awaits")],
    "dependency-installed": [("database", "1.2.0", None, OK, ""), ("shop", "1.0.0", None, OK, "")],
    "all-namespaces-copied-csvs": [("beacon", "1.0.0", None, OK, "running")],
    "csv-without-subscription": [("relic", "1.0.0", None, OK, "no upgrades")],
    "deleted-plan-first-install": [("ticket", None, "1.0.0", APPROVAL, "awaits")],
    "deleted-plan-upgrade": [("ticket", "1.0.0", "1.1.0", UPGRADE, "awaits")],
    "deleted-plan-complete": [("ticket", "1.0.0", None, OK, "running")],
    "stored-version-awaiting-approval": [("ledger", "1.1.0", "2.0.0", UPGRADE, "awaits")],
    "stored-version-retrying": [("ledger", "1.1.0", "2.0.0", FAILED, "risk of data loss")],
    "stored-version-failed": [("ledger", "1.1.0", "2.0.0", FAILED, "v1alpha1")],
    "stored-version-plan-deleted": [("ledger", "1.1.0", "2.0.0", FAILED, "stuck half-way")],
    "invalid-instance-awaiting-approval": [("queue", "1.0.0", "2.0.0", UPGRADE, "awaits")],
    "invalid-instance-failed": [("queue", "1.0.0", "2.0.0", FAILED, "messaging/orders")],
    "invalid-instance-plan-deleted": [("queue", "1.0.0", "2.0.0", FAILED, "stuck half-way")],
    "upgradeable-awaiting-approval": [("vault", "1.0.0", "1.1.0", UPGRADE, "awaits")],
    "upgradeable-held": [("vault", "1.0.0", "1.1.0", BLOCKED, "held: A data migration is running")],
    "upgradeable-overridden": [("vault", "1.0.0", "1.1.0", BUSY, "upgrading")],
    "stuck-two-groups": [("gadget", None, None, FAILED, "2 OperatorGroups")],
    "stuck-two-groups-after-install": [("sprocket", "1.0.0", None, FAILED, "multiple operatorgr")],
    "stuck-no-group": [("lantern", None, None, FAILED, "no OperatorGroup")],
    "stuck-install-mode": [("compass", "1.0.0", None, FAILED, "AllNamespaces")],
    "stuck-orphan-csv": [
        ("relic", "1.0.0", None, OK, "no upgrades"),
        ("relic", None, None, FAILED, "not referenced by a subscription")],
    "stuck-missing-package": [
        ("harbor", "1.0.0", None, BLOCKED, "upgrades are blocked"),
        ("lighthouse", None, None, FAILED, "no operators found")],
    "stuck-missing-dependency": [("portal", None, None, FAILED, "absent-operator")],
    "stuck-catalog-unreachable": [
        ("ferry", "1.0.0", None, BLOCKED, "outage/team-catalog"),
        ("pulley", None, None, FAILED, "outage/team-catalog")],
    "stuck-unpack-pending": [("kettle", None, None, BUSY, "Bundle image pull failed")],
    "stuck-unpack-failed": [("kettle", None, None, FAILED, "DeadlineExceeded")],
    "stuck-deployment-installing": [("turbine", "1.0.0", None, BUSY, "not available")],
    "stuck-deployment-timed-out": [("turbine", "1.0.0", None, FAILED, "timed out")],
    "stuck-upgrade-deployment-timed-out": [("rocket", "1.0.0", "1.1.0", FAILED, "timed out")],
    "stuck-csv-deleted": [("anvil", None, None, FAILED, "was deleted")],
}
# fmt: on


def get(capsys, subject, path, *flags):
    assert main(["get", subject, "--from", str(path), "-o", "json", *flags]) == 0
    return json.loads(capsys.readouterr().out)


def test_every_recording_has_a_reading():
    assert {path.name.split(".")[0] for path in corpus("recordings").glob("*.yaml*")} == set(
        READINGS
    )


@pytest.mark.parametrize("name", READINGS)
def test_the_command(capsys, name):
    rows = get(capsys, "operators", recording(name))
    for row, (package, version, target, status, reason) in zip(rows, READINGS[name], strict=True):
        shown = row["name"], row["version"], row["target"], row["status"]
        assert shown == (f"{package}-operator", version, target, status)
        assert reason in row["reason"]


@pytest.mark.parametrize("name", READINGS)
async def test_the_tab(name):
    async with app_on_dump(objects_at(recording(name))).run_test(size=(120, 20)) as pilot:
        await loaded(pilot)
        heading, *lines = screen_text(pilot.app).splitlines()[3:]
    version_at, target_at, status_at = map(heading.index, ("VERSION", "TARGET", "STATUS"))
    for line, (package, version, target, status, _) in zip(lines, READINGS[name], strict=False):
        assert line[1:].startswith(f"{package}-operator")
        assert line[version_at:target_at].strip() == (version or "")
        assert line[target_at:status_at].strip() == (target or "")
        assert line[status_at + 2 :].startswith(status)


async def test_a_replayed_upgrade_never_shows_failed():
    cache, seen = Cache(Dump()), []
    await cache.load(SUBJECT.queries)
    feeds = {query.resource.kind: cache[query] for query in SUBJECT.queries}
    for number, line in enumerate(
        corpus("recordings/watch-upgrade.jsonl").read_text().splitlines()
    ):
        event = json.loads(line)
        if feed := feeds.get(event["object"]["kind"]):
            feed.put(event["type"], event["object"])
        rows = SUBJECT.rows(cache)
        assert FAILED not in [row.status for row in rows]
        if number >= 5:  # The events before are the starting state.
            (row,) = rows
            if (row.status, row.version) not in seen[-1:]:
                seen.append((row.status, row.version))
    assert seen == [(OK, "1.0.0"), (UPGRADE, "1.0.0"), (BUSY, "1.0.0"), (OK, "1.1.0")]


def test_a_refused_upgrade_is_failed_even_without_its_plan(capsys, tmp_path):
    objects = objects_at(recording("stored-version-failed"))
    path = tmp_path / "dump.json"
    path.write_text(json.dumps([obj for obj in objects if obj["kind"] != "InstallPlan"]))
    assert [row["status"] for row in get(capsys, "operators", path)] == [FAILED]


def test_a_dump_without_olm_is_no_all_clear(capsys):
    path = corpus("recordings/packagemanifests.json.gz")
    assert main(["get", "operators", "--from", str(path), "-o", "json"]) == 2
    assert capsys.readouterr().out == ""


def test_a_manual_neighbour_is_named(capsys):
    rows = get(capsys, "subscriptions", recording("shared-plan-awaiting-approval"))
    assert [(row["requestedApproval"], row["approval"], row["forcedBy"]) for row in rows] == [
        ("Manual", "Manual", []),
        ("Automatic", "Manual", ["cache-operator"]),
    ]


def test_the_pending_plan_comes_first_with_all_it_moves(capsys):
    first, *rest = get(capsys, "installplans", recording("shared-plan-awaiting-approval"))
    assert [row["status"] for row in (first, *rest)] == [APPROVAL, "Complete", "Complete"]
    assert first["operators"] == [
        {"name": "cache-operator", "from": "1.0.0", "to": "1.1.0"},
        {"name": "mailer-operator", "from": "0.3.0", "to": "0.4.0"},
    ]


def test_packages_are_counted_once_for_each_catalog(capsys, tmp_path):
    def catalog(namespace, name, state="READY"):
        return {
            "apiVersion": "operators.coreos.com/v1alpha1",
            "kind": "CatalogSource",
            "metadata": {"namespace": namespace, "name": name},
            "status": {"connectionState": {"lastObservedState": state}},
        }

    packages = objects_at(corpus("recordings/packagemanifests.json.gz"))
    catalogs = [catalog("olm", "community"), catalog("olm", "down", "TRANSIENT_FAILURE")]
    catalogs += [catalog("olm", "okderators"), catalog("team-a", "team-catalog")]
    (tmp_path / "dump.json").write_text(json.dumps(packages + catalogs))
    assert [row["packages"] for row in get(capsys, "catalogs", tmp_path)] == [37, None, 16, 2]


def test_a_must_gather_with_missing_csvs_is_no_all_clear(capsys):
    rows = get(capsys, "operators", corpus("dumps/must-gather-metal"), "-n", "cfe-test-namespace")
    assert [row["status"] for row in rows] == [FAILED, "Unknown"]
