"""Invented upgrades on a real API server: with dry runs, read-only, from a dump and as bundles."""

import asyncio
import json
from pathlib import Path

import pytest

from kubyl_kube import kinds
from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
from kubyl_kube.documents import read_file
from kubyl_kube.dump_index import IndexedDump
from kubyl_kube.kubeconfig import Target
from kubyl_kube.objects import Identity, resource_version_of
from kubyl_tui.domain.rehearsal.outcomes import Cause, State
from kubyl_tui.features.dumps.collecting import take_dump
from kubyl_tui.features.review import output
from kubyl_tui.features.review.folders import review_bundles
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from kubyl_tui.features.review.verdicts import Verdicts
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from tests.rehearsal.cases import CASES, PASSWORD
from tests.rehearsal.staging import as_bundle, granted, staged
from tests.review.invented import page_of, rule
from tests.support.cluster import eventually

CHECKS = {
    *Cause,
    "object-overwritten",
    "edits-overwritten",
    "object-deleted",
    "object-reach",
    "deletion-denied",
    "rehearsal",
}


REFUSED_READS = {
    "resourcequotas": ("quota-is-full-of-its-own", "quota"),
    "limitranges": ("limit-range", "quota"),
    "namespaces": ("host-port", "pod-security"),
    "deployments": ("scaled-down", "object-overwritten"),
    "services": ("exposed-service", "object-overwritten"),
    "serviceaccounts": ("pull-secret", "object-overwritten"),
    "priorityclasses": ("no-priority", "missing-object"),
}
"""By the kind that a user may not read: an upgrade whose fault that hides, and the check."""


def viewer_without(lacking, name="", *more):
    """A user with the viewing role that is shipped, less one kind."""
    rules = read_file(Path(__file__).parents[2] / "docs/examples/roles.yaml")[0]["rules"]
    kept = [each | {"resources": sorted({*each["resources"]} - {lacking})} for each in rules]
    user = {"kind": "User", "name": name or f"viewer{lacking}"}
    kept = [each for each in kept if each["resources"]]
    return granted(kinds.CLUSTER_ROLES, user["name"], "", [*kept, *more], user)


async def review_as(plane, user, name, *, read_only=False):
    client = Client.connect(Target(plane.kubeconfig, as_user=user), read_only=read_only)
    try:
        return await review_in(client, name)
    finally:
        await client.close()


async def review_in(source, name, **more):
    return await review_plan(source, await waiting_plan(source, "kiln", name), **more)


@pytest.fixture(scope="module")
def dump(plane):
    """Stages every case, and gives a dump of them all."""

    async def stage():
        client = Client.connect(plane.target)
        try:
            objects = [each for name, case in CASES.items() for each in staged(name, case)]
            for lacking in ("", *REFUSED_READS):
                objects += viewer_without(lacking)
            objects += viewer_without(
                "resourcequotas", "writer", rule("create update patch bind escalate", "*", "*")
            )
            quotas = [each for each in objects if each["kind"] == "ResourceQuota"]
            rest = [each for each in objects if each["kind"] != "ResourceQuota"]
            await load_objects(client, [*olm_crds(), *rest])
            await load_objects(client, quotas)
            for name, case in CASES.items():
                for resource, target, patch in case.edits:
                    await client.patch(resource.ref(target, name), patch, manager="kubectl-edit")

            async def policy_is_enforced():
                cases = ("policy", "renamed-undeletable")
                return all([found(await review_in(client, name)) for name in cases])

            await eventually(policy_is_enforced)
            return (await take_dump(client, "", lambda *progress: None)).document
        finally:
            await client.close()

    return asyncio.run(stage())


def found(review):
    return [f for f in review.findings if f.check in CHECKS and f.level != "info"]


def assert_as_expected(review, case):
    told = [f"{f.level} {f.check} {f.subject}: {f.message}" for f in found(review)]
    expected = {(case.level, case.check)} if case.check else set()
    assert {(f.level, f.check) for f in found(review)} == expected, told
    assert not case.check or any(case.words in each for each in told), told
    assert all(f.fix for f in found(review))
    assert PASSWORD not in json.dumps(output.as_json(review))


@pytest.mark.parametrize("name", CASES)
async def test_with_dry_runs(dump, client, name):
    review = await review_in(client, name)
    assert_as_expected(review, CASES[name])
    assert {each.state for each in review.rehearsal.unrehearsed} <= {State.CURED}


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.by_server])
async def test_from_our_own_dump(dump, name):
    index, *objects = dump["items"]
    review = await review_in(IndexedDump(index, objects, "dump"), name)
    coverage = review.rehearsal.coverage
    assert "writes rehearsed: a dump has no API server" in coverage
    if name == "users-secret":
        assert [(f.level, f.check) for f in found(review)] == [("unchecked", "object-overwritten")]
    else:
        assert_as_expected(review, CASES[name])


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.by_server])
async def test_the_verdict_column_keeps_what_only_a_dry_run_finds(dump, client, name):
    verdicts = Verdicts.of(Cache(client, name))
    await verdicts.refresh()
    verdicts.record(full := await review_in(client, name))
    for _ in range(2):
        await verdicts.reload()
        (shown,) = verdicts.current().values()
        assert shown.text == full.verdict != "clean"
        assert {each.id for each in shown.review.concerns} == {each.id for each in full.concerns}
    await verdicts.close()


async def test_the_verdict_column_drops_what_it_can_see_to_be_mended(dump, client):
    verdicts = Verdicts.of(Cache(client, name := "quota-is-full-of-its-own"))
    await verdicts.refresh()
    verdicts.record(full := await review_in(client, name))
    quota = await client.get(ref := kinds.RESOURCE_QUOTAS.ref("limits", name))
    roomy = {"status": {"hard": dict.fromkeys(quota["status"]["hard"], "99")}}
    await client.patch(ref, roomy, status=True)
    await verdicts.reload()
    await client.patch(ref, {"status": quota["status"]}, status=True)
    await verdicts.close()
    assert (full.verdict, *(v.text for v in verdicts.current().values())) == ("blocked", "clean*")


async def test_a_rehearsed_deletion_deletes_nothing(dump, client):
    before = await client.list_all(kinds.DEPLOYMENTS, "renamed")
    await review_in(client, "renamed")
    assert before and await client.list_all(kinds.DEPLOYMENTS, "renamed") == before


def test_the_dump_holds_no_password(dump):
    assert PASSWORD not in json.dumps(dump)


@pytest.mark.parametrize("name", CASES)
def test_two_bundles_block_only_what_they_decide(name):
    case = CASES[name]
    review = review_bundles(as_bundle(case.old), as_bundle(case.new))
    assert "writes rehearsed: there is no cluster" in review.rehearsal.coverage
    if case.by_bundles:
        assert_as_expected(review, case)
    elif name != "volume-from-config":
        assert review.verdict != "blocked"


@pytest.mark.parametrize(("name", "verdict"), [("nothing", "clean"), ("selector", "blocked")])
async def test_lacking_the_right_to_rehearse_changes_no_verdict(dump, plane, name, verdict):
    review = await review_as(plane, "viewer", name)
    assert {each.state for each in review.rehearsal.outcomes} == {State.NOT_ALLOWED}
    assert review.verdict == verdict, output.as_text(review)
    for text in (output.as_text(review), page_of(review), str(output.as_json(review))):
        assert "0 of 6 writes rehearsed: you lack the right" in text


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("lacking", REFUSED_READS)
async def test_a_refused_read_leaves_its_check_unchecked(dump, plane, lacking, read_only):
    name, check = REFUSED_READS[lacking]
    review = await review_as(plane, f"viewer{lacking}", name, read_only=read_only)
    assert review.verdict == "unchecked"
    assert any(f.check == check and lacking in f.message for f in found(review))


async def test_the_viewing_role_passes_every_upgrade_that_is_clean(dump, plane):
    for name in (name for name, case in CASES.items() if not case.check):
        review = await review_as(plane, "viewer", name, read_only=True)
        assert not [f.message for f in review.findings if f.level == "unchecked"], name


@pytest.mark.parametrize(
    ("name", "verdict"), [("nothing", "clean"), ("quota-for-one-of-two", "unchecked")]
)
async def test_a_dry_run_answers_for_a_quota_unless_writes_share_it(dump, plane, name, verdict):
    review = await review_as(plane, "writer", name)
    assert (review.verdict, review.rehearsal.unrehearsed) == (verdict, [])


async def test_read_only_and_browsing_send_no_dry_run(dump, plane, client):
    def refuse():
        raise AssertionError("a write was sent")

    locked = Client.connect(plane.target, read_only=True)
    reviews = [
        await review_in(locked, "scoped-escalates"),
        await review_in(client.guarded(refuse), "scoped-escalates", send=False),
    ]
    await locked.close()
    assert "read-only mode sends no dry run" in reviews[0].rehearsal.coverage
    for review in reviews:
        assert {each.state for each in review.rehearsal.outcomes} == {State.NOT_SENT}
        assert_as_expected(review, CASES["scoped-escalates"])


async def test_nothing_is_persisted(dump, client):
    async def versions():
        resources = {outcome.ref.resource for outcome in outcomes}
        listed = [obj for each in resources for obj in await client.list_all(each)]
        return {Identity.of(obj): resource_version_of(obj) for obj in listed}

    outcomes = (await review_in(client, "webhook", send=False)).rehearsal.outcomes
    before = await versions()
    assert (await review_in(client, "webhook")).rehearsal.coverage.startswith("13 of 13 writes")
    assert await versions() == before


@pytest.mark.parametrize(
    ("name", "cured"),
    [
        ("selector", True),
        ("role-ref", True),
        ("fixed-node-port", True),
        ("quota-is-full-of-its-own", True),
        ("no-volume", False),
    ],
)
async def test_whether_deleting_the_refused_object_helps(dump, client, name, cured):
    (refused,) = (await review_in(client, name)).rehearsal.refused[:1]
    again = await review_in(client, name, gone={refused.write.identity})
    assert (not again.rehearsal.refused) == cured
