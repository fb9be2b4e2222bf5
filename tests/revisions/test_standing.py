import json

import pytest

from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.dump import Dump
from kubyl_tui.features.revisions.revision import Revision, families
from kubyl_tui.features.revisions.standing import family_standing, revision_standing
from tests.revisions.cluster import read_rollout
from tests.revisions.samples import (
    condition,
    config_map,
    content,
    deployment,
    extension_revision,
    reporting,
    revision,
    saved,
    world,
)
from tests.support.cluster import kubyl
from tests.support.shared import corpus

SPEC = content(one=[config_map("a")])
DONE = "NewClusterObjectSetProgressed"
PARENT = saved(deployment("web", SPEC))
UP = condition("Available", True, "Available")


def older(*conditions, **options):
    return extension_revision(1, [], *conditions, **options)


REVISIONS = {
    "ready": (revision(PARENT, 1, SPEC, "AllObjectsReady"), "Ready"),
    "never ready yet": (revision(PARENT, 1, SPEC, "ObjectsNotReady"), "Rolling out"),
    "ready once": (revision(PARENT, 1, SPEC, "ObjectsNotReady", completedAt="x"), "Unhealthy"),
    "teardown under way": (revision(PARENT, 1, SPEC, "Archiving"), "Archiving"),
    "a reason of a later version": (revision(PARENT, 1, SPEC, "Novel"), "Novel"),
    "older: healthy": (older(UP), "Ready"),
    "older: no status": (older(), "Pending"),
    "older: paused": (older(UP, state="Paused"), "Paused"),
    "older: stale good news": (older(UP, generation=2), "Stale"),
    "older: being deleted": (older(UP, deletionTimestamp="x"), "Deleting"),
    "older: collision": (older(condition("Available", False, "ObjectCollisions")), "Collision"),
    "older: succeeded is finished": (
        older(UP, condition("Progressing", True, "Succeeded")),
        "Ready",
    ),
    "older: available but blocked": (
        older(UP, condition("Progressing", False, "Blocked")),
        "Blocked",
    ),
    "older: archived, finalizer left": (older(UP, state="Archived", finalizers=["x"]), "Archiving"),
    "older: archived": (older(state="Archived"), "Archived"),
}


@pytest.mark.parametrize(("obj", "word"), REVISIONS.values(), ids=REVISIONS)
def test_revision_standing(obj, word):
    standing = revision_standing(Revision(obj))
    assert (standing.word, standing.tone == "good") == (word, word == "Ready")


def test_a_reason_that_reads_well_is_no_good_news_when_the_condition_is_false():
    for reason in ("Available", "Ready"):
        obj = older(condition("Available", "Unknown", reason))
        assert revision_standing(Revision(obj)).tone != "good"


BASE = deployment("web", SPEC)
FAMILIES = {
    "settled": (reporting(BASE, DONE), "AllObjectsReady", "Available"),
    "no controller yet": (saved(BASE), None, "Pending"),
    "edited since its status": (reporting(BASE, DONE, generation=2), "AllObjectsReady", "Stale"),
    "its revision broke later": (reporting(BASE, DONE), "PreconditionsNotMet", "Blocked"),
    "overdue while the old one serves": (
        reporting(BASE, "ProgressDeadlineExceeded"),
        "ObjectsNotReady",
        "Overdue",
    ),
    "revisions unreadable": (reporting(BASE, DONE, available=False), None, "Unhealthy"),
}


@pytest.mark.parametrize(("parent", "reason", "word"), FAMILIES.values(), ids=FAMILIES)
def test_family_standing(parent, reason, word):
    [family] = families([parent], [revision(parent, 1, SPEC, reason)] if reason else [])
    assert family_standing(family).word == word


def test_unlabelled_older_revisions_are_joined_by_previous():
    [family] = families([], [extension_revision(n, [], labelled=False) for n in (3, 1, 2)])
    assert [r.number for r in family.revisions] == [3, 2, 1]


async def test_the_drill_down_names_the_probe_and_the_colliding_owner():
    objects = world()
    parents = [obj for obj in objects if obj["kind"] == "ClusterObjectDeployment"]
    members = [obj for obj in objects if "revision" in obj.get("spec", {})]
    found = {}
    for family in families(parents, members):
        for phase in await read_rollout(Dump(objects), family, family.head):
            found |= {obj.title: tuple(obj.standing) for obj in phase.objects}
    assert found["Deployment default/shop"] == (
        "Not ready",
        "status.updatedReplicas is 1, but status.replicas is 3",
    )
    assert found["ConfigMap default/dns"] == (
        "Collision",
        "exists already, controlled by Addon core-dns",
    )
    assert found["Secret default/shop-db"] == found["ConfigMap default/ledger"] == ("Ready", "")
    assert found["ConfigMap default/shop-settings"][0] == "Differs"
    assert found["ConfigMap default/quotas"][0] == "Missing"


async def test_get_revisions(tmp_path):
    dump = tmp_path / "dump.yaml"
    dump.write_text(to_yaml(world()))
    rows = json.loads((await kubyl("get", "revisions", "--from", dump, "-o", "json")).stdout)
    assert [(r["name"], r["revision"], r["status"]) for r in rows if r["group"] == "shop"] == [
        ("shop", 3, "Rolling out"),
        ("shop-3", 3, "Rolling out"),
        ("shop-2", 2, "Superseded"),
        ("shop-1", 1, "Archived"),
    ]
    assert {r["deadline"] for r in rows} == {None, "2027-03-01T12:07:00Z"}
    assert "└ ledger-1" in (await kubyl("get", "revisions", "--from", dump)).stdout


def test_a_deployment_may_report_ready_in_place_of_available():
    deployment, revision = read_file(corpus("reports/cod-ready-condition.yaml"))
    assert family_standing(*families([deployment], [revision])).word == "Available"
    deployment["status"]["conditions"][1]["status"] = "False"
    assert family_standing(*families([deployment], [revision])).word == "Unhealthy"


def test_a_pod_template_that_another_controller_quotes_is_not_shown():
    said = 'spec.template: Invalid value: {"env":[{"value":"sesame"}]}: field is immutable'
    phases = [{"name": "a", "status": "Pending", "objectDetails": [{"messages": [said]}]}]
    status = {"conditions": [condition("Ready", False, "PreconditionsNotMet", said)]}
    for more in {}, {"observedPhases": phases}:
        obj = {"metadata": {"name": "a-1", "generation": 1}, "spec": {}, "status": status | more}
        why = revision_standing(Revision(obj)).why
        assert why.endswith("spec.template: Invalid value: (withheld): field is immutable")
