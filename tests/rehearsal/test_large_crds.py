"""A large CRD is spared its dry-run update only where that could not be refused."""

import asyncio

import pytest

from kubyl_kube.client import Client
from kubyl_kube.errors import Forbidden
from kubyl_kube.kinds import CRDS
from kubyl_kube.kubeconfig import Target
from kubyl_tui.domain.rehearsal import large_crds
from kubyl_tui.domain.rehearsal.engine import rehearse
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, State
from kubyl_tui.domain.rehearsal.writes import Verb, Write
from kubyl_tui.sandbox.loader import load_objects
from tests.rehearsal.cases import policy
from tests.review.invented import crd, version


@pytest.fixture(autouse=True)
def every_crd_is_large(monkeypatch):
    monkeypatch.setattr(large_crds, "LARGE_BYTES", 0)


async def rehearsed(client, body):
    """The outcome, and how many dry runs it took."""
    sent = []
    write = Write(body, Verb.UPDATE, creates_first=True)
    (outcome,) = (await rehearse(client.guarded(lambda: sent.append(1)), [write])).outcomes
    return outcome, len(sent)


CHANGES = {
    "a version is added": (crd(version(), version("v2", storage=False)), None, 1),
    "no version is for storage": (crd(version(storage=False)), Cause.INVALID, 1),
    "the stored version is dropped": (crd(version("v2")), Cause.INVALID, 2),
    "the scope changes": (crd(scope="Cluster"), Cause.IMMUTABLE, 2),
}


@pytest.mark.parametrize(("new", "cause", "dry_runs"), CHANGES.values(), ids=CHANGES)
async def test_the_server_still_refuses_what_it_would(client, new, cause, dry_runs):
    await load_objects(client, [crd()], apply=True)
    outcome, sent = await rehearsed(client, new)
    assert outcome.state == (State.REFUSED if cause else State.ACCEPTED)
    assert (outcome.refusal and outcome.refusal.cause, sent) == (cause, dry_runs)


@pytest.mark.parametrize(
    "exported", [{"deletionGracePeriodSeconds": 0}, {"deletionTimestamp": "2020-01-01T00:00:00Z"}]
)
async def test_metadata_that_only_an_update_refuses(client, exported):
    await load_objects(client, [crd()], apply=True)
    outcome, _ = await rehearsed(client, crd() | {"metadata": crd()["metadata"] | exported})
    assert outcome.state == State.REFUSED


METADATA = {
    "annotations": {"not a key": ""},
    "creationTimestamp": "2020-01-01T00:00:00Z",
    "deletionGracePeriodSeconds": 30,
    "finalizers": ["orphan", "foregroundDeletion"],
    "generateName": "x-",
    "generation": -1,
    "labels": {"team": "not a value"},
    "managedFields": [{"manager": "x", "operation": "Unheard"}],
    "namespace": "default",
    "ownerReferences": [{"name": "x"}],
    "selfLink": "/x",
    "uid": "0",
}


@pytest.mark.parametrize("field", METADATA)
async def test_size_never_changes_the_outcome(client, monkeypatch, field):
    await load_objects(client, [crd()], apply=True)
    new = crd() | {"metadata": crd()["metadata"] | {field: METADATA[field]}}
    large, _ = await rehearsed(client, new)
    monkeypatch.setattr(large_crds, "LARGE_BYTES", 10**9)
    small, _ = await rehearsed(client, new)
    assert (large.state, large.refusal) == (small.state, small.refusal)


async def test_admission_that_cannot_be_read_may_have_a_say(client, plane):
    stranger = Client.connect(Target(plane.kubeconfig, as_user="stranger"))
    outcome = Outcome(Write(crd(), Verb.UPDATE), CRDS.ref_to(crd()), crd())
    with pytest.raises(Forbidden):
        await stranger.list_all(large_crds.VALIDATING_WEBHOOKS)
    assert await large_crds.judged_by_create(stranger, [outcome]) == set()
    assert await large_crds.judged_by_create(client, [outcome]) == {outcome.write}
    await stranger.close()


@pytest.mark.parametrize(("kind", "operation"), [("Oven", "CREATE"), ("Stove", "UPDATE")])
async def test_a_policy_on_either_operation_refuses(client, kind, operation):
    body = crd(kind=kind)
    check = f"object.spec.names.kind != '{kind}'"
    await load_objects(client, [body])
    await load_objects(
        client, policy(kind.lower(), CRDS.group, CRDS.plural, operation, expression=check)
    )
    async with asyncio.timeout(30):  # The server takes a moment to load a policy.
        while not (refusal := (await rehearsed(client, body))[0].refusal):
            await asyncio.sleep(0.1)
    assert refusal.cause == Cause.DENIED
