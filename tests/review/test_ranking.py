"""A review leads with what hits this cluster, and says what to do."""

import json

import pytest

from kubyl_kube.dump import Dump
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.inspection import examined
from kubyl_tui.domain.schema_changes import QUANTITY
from kubyl_tui.features.review import output
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.olm import plans
from kubyl_tui.sandbox.loader import load_objects
from tests.review.invented import (
    NUMBER,
    TEXT,
    alarms,
    bundle,
    crd,
    instance,
    page_of,
    record,
    reviewed,
    rule,
    said,
    version,
    waiting,
)
from tests.support.shared import corpus, objects_at

RBAC = "rbac.authorization.k8s.io"


def shaped(spec, kind="Kiln"):
    return crd(version(spec=spec), kind=kind)


async def moving(old, new, *instances, namespace="works", **rights):
    move = bundle("1.0.0", *old), bundle("2.0.0", *new, **rights)
    return await reviewed([*waiting(move, namespace=namespace), *instances])


def headlines(review):
    return [(reason.first.check, reason.first.subject) for reason in review.reasons]


async def test_a_lost_value_leads_and_what_touches_nothing_is_one_line_for_each_crd():
    wide = record(size=NUMBER, **dict.fromkeys("abcdef", TEXT))
    kinds = "Jar", "Kiln"
    old, new = ([shaped(spec, kind) for kind in kinds] for spec in (wide, record(size=NUMBER)))
    review = await moving(old, new, instance("big", c="x"), instance("j", "Jar", size=1))
    assert headlines(review)[:2] == [
        ("instance-field-removed", "Kiln works/big spec.c"),
        ("field-removed", "kilns.example.com v1 spec.c"),
    ]
    folded = {f.subject: len(f.evidence) for f in review.findings if f.check == "schema-changes"}
    assert folded == {"jars.example.com": 6, "kilns.example.com": 5}
    assert len([f for f in review.findings if f.level != "info"]) == 4
    for text in (output.as_text(review), page_of(review)):
        assert "v1 has no field spec.c, so Kiln works/big will lose its value." in text
        assert "Save the value" in text
        assert "v1 spec.f" not in text


async def test_a_change_that_could_not_be_tried_on_an_instance_is_not_called_harmless():
    old, new = (shaped(record(who=TEXT | more)) for more in ({}, {"format": "email"}))
    review = await moving([old], [new], instance("a", who="x"))
    assert said(review, "format-changed") == [("warning", "kilns.example.com v1 spec.who")]


def with_status(schema):
    return crd(version() | {"schema": {"openAPIV3Schema": record(status=schema)}})


TIER = TEXT | {"default": "low"}
NOTES = {
    "required, with a default": (shaped(record(tier=TIER)), shaped(record("tier", tier=TIER))),
    "status": (with_status(record(phase=TEXT)), with_status(record())),
    "quantity": (shaped(record(cpu=TEXT)), shaped(record(cpu=TEXT | {"pattern": QUANTITY}))),
}


@pytest.mark.parametrize(("old", "new"), NOTES.values(), ids=NOTES)
async def test_routine_changes_are_notes(old, new):
    used = instance("a", tier="low", cpu="500m") | {"status": {"phase": "Hot"}}
    assert alarms(await moving([old], [new], used)) == set()


async def test_a_routine_change_still_blocks_on_an_invalid_instance():
    old, new = NOTES["quantity"]
    review = await moving([old], [new], instance("a", cpu="lots"))
    assert alarms(review) == {("blocker", "instance-invalid")}


async def test_a_wildcard_is_ranked_by_what_it_reaches():
    rules = [rule("*", "configmaps secrets"), rule("*", "*", f"example.com {RBAC}")]
    review = await moving([crd()], [crd()], instance("a"), cluster=rules)
    assert said(review, "rbac-gained") == [
        ("warning", f"* on *.{RBAC}"),
        ("warning", "* on secrets"),
        ("warning", "* on configmaps"),
        ("info", "* on *.example.com"),
    ]
    assert "* on secrets" in review.reasons[0].message


BETA = version("v1beta2", record(size=NUMBER, metrics=TEXT))
STABLE = version("v1", storage=False)


@pytest.mark.parametrize(
    "new",
    [
        crd(BETA | {"storage": False}, version()),
        crd(BETA | {"served": False}, STABLE),
        crd(version()),
    ],
    ids=["storage moves", "no longer served", "dropped"],
)
async def test_a_field_that_only_the_stored_version_has(new):
    review = await moving([crd(BETA, STABLE)], [new], instance("old", api="v1beta2", metrics="on"))
    assert said(review, "instance-field-removed") == [("warning", "Kiln works/old spec.metrics")]


async def test_a_dump_in_the_other_version_cannot_show_that_field():
    review = await moving([crd(BETA, STABLE)], [crd(version())], instance("old", size=1))
    assert said(review, "instances") == [("unchecked", "kilns.example.com v1beta2")]


async def test_the_summary_says_when_the_version_in_use_is_deprecated():
    new = crd(version() | {"deprecated": True})
    review = await moving([crd()], [new], instance("a"))
    assert review.verdict == "clean"
    assert "v1 is in use by Kiln works/a." in "".join(output.summary_lines(review))


async def test_a_later_hop_meets_what_earlier_hops_leave():
    live = Crd.of(crd())
    filled = version("v2", record(size=NUMBER | {"default": 9}))
    first = live.after(Crd.of(crd(filled | {"name": "v1", "storage": False}, filled)))
    small = version("v2", record(size=NUMBER | {"maximum": 5}))
    pair = CrdPair(live.name, first, Crd.of(crd(small)), live)
    pair = await examined(Dump([instance("a")]), pair)
    assert first.stored_versions == ("v1", "v2")
    assert ("stored-version", ("v1",)) in [(each.check, each.part) for each in pair.changes]
    assert [(each.instance.name, each.field) for each in pair.instances.invalid] == [
        ("a", "spec.size")
    ]


def ids(review):
    found = json.loads(json.dumps(output.as_json(review)))["findings"]
    return [each["id"] for each in found if each["level"] != "info"]


async def test_an_id_holds_across_clusters_and_lapses_when_what_it_covers_grows():
    async def gaining(verbs, namespace):
        return ids(await moving([], [], namespace=namespace, cluster=[rule(verbs, "secrets")]))

    (here,), (there,) = await gaining("get list", "works"), await gaining("list get", "yard")
    assert here == there
    assert "," not in here
    assert await gaining("get list watch", "works") != [here]


async def test_two_operators_of_one_plan_share_no_id():
    moves = [
        (bundle("1.0.0", package=name), bundle("2.0.0", package=name, pod={"hostPID": True}))
        for name in ("kiln", "oven")
    ]
    for _, new in moves:
        new[0]["spec"]["install"]["spec"]["deployments"][0]["name"] = "same"
    review = await reviewed(waiting(*moves))
    assert len(said(review, "pod-privilege")) == 2
    assert len(set(ids(review))) == len(ids(review))


async def test_every_finding_on_a_real_upgrade_says_what_to_do():
    grave = []
    for file in sorted(corpus("upgrades").glob("*-awaiting-approval.yaml.gz")):
        objects = objects_at(file)
        for plan in (o for o in objects if o["kind"] == "InstallPlan" and plans.awaits_approval(o)):
            review = await review_plan(Dump(objects, version="v1.34.3"), plan)
            grave += (finding for finding in review.findings if finding.level != "info")
    assert len(grave) > 50
    assert {finding.check for finding in grave if not finding.fix} == set()


async def test_the_server_shows_a_stored_field_only_in_the_stored_version(client):
    def bridge(*versions):
        return crd(*versions, kind="Bridge")

    old, new = bridge(BETA, STABLE), Crd.of(bridge(version()))
    await load_objects(client, [old, instance("old", "Bridge", "default", "v1beta2", metrics="on")])
    (as_v1,) = await client.list_all(new.resource("v1"))
    assert "metrics" not in as_v1["spec"]
    pair = await examined(client, CrdPair(new.name, Crd.of(old), new))
    ((ref, place, lacking, pruned),) = pair.instances.lost
    assert (ref.resource.version, ref.name, lacking, pruned) == ("v1beta2", "old", "v1", True)
    assert place == ("spec", "metrics")
