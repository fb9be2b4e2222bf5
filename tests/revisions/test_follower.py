"""The watches behind the drill-down."""

import asyncio
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import pytest

from kubyl_kube.client import Client
from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_tui.features.revisions.follower import Follower, queries_for
from kubyl_tui.features.revisions.revision import Revision
from tests.revisions.samples import config_map, content
from tests.support.cluster import eventually, kubectl

PLACES = {
    "one object": ("a/x", {("a", "metadata.name=x")}),
    "several in a namespace": ("a/x a/y b/x", {("a", ""), ("b", "metadata.name=x")}),
    "many namespaces": ("a/x b/x c/x d/y", {("", "")}),
    "one name in many": ("a/x b/x c/x d/x", {("", "metadata.name=x")}),
}


@pytest.mark.parametrize(("objects", "watches"), PLACES.values(), ids=PLACES)
def test_watches_are_few_and_narrow(objects, watches):
    refs = [CONFIG_MAPS.ref(*reversed(place.split("/"))) for place in objects.split()]
    assert {(q.namespace, q.fields) for q in queries_for(refs).values()} == watches


@asynccontextmanager
async def following(client, *names):
    """The follower, and which of the objects existed at each of its reports."""
    follower = Follower(client, Revision({"spec": content(one=list(map(config_map, names)))}))
    reports = []

    async def report():
        reports.append({identity.name for identity, live in follower.live.items() if live})

    task = asyncio.create_task(follower.run(report))
    try:
        await eventually(lambda: reports)
        yield follower, reports
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def test_objects_come_and_go_and_only_those_that_changed_are_read(client):
    await client.create(CONFIG_MAPS, config_map("steady"))
    async with following(client, "steady", "fickle") as (follower, reports):
        steady, _ = follower.live.values()
        await client.create(CONFIG_MAPS, config_map("fickle"))
        await eventually(lambda: reports[-1] == {"steady", "fickle"})
        await client.delete(CONFIG_MAPS.ref("fickle", "default"))
        await eventually(lambda: reports[-1] == {"steady"})
        assert next(iter(follower.live.values())) is steady
        assert follower.failures == []


async def test_a_forbidden_watch_is_said_and_the_object_still_read(plane, client):
    await client.create(CONFIG_MAPS, config_map("guarded"))
    await kubectl(plane, "create", "clusterrole", "get", "--verb=get", "--resource=configmaps")
    await kubectl(plane, "create", "clusterrolebinding", "get", "--clusterrole=get", "--user=gus")
    limited = Client.connect(replace(plane.target, as_user="gus"))
    try:
        async with following(limited, "guarded") as (follower, _):
            [failure] = await eventually(lambda: follower.failures)
            assert 'cannot list resource "configmaps"' in failure
            await eventually(lambda: list(map(type, follower.live.values())) == [dict])
    finally:
        await limited.close()
