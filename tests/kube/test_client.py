import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from kubyl_kube import changes
from kubyl_kube.changes import Create, Delete, Patch, Plan, ReplaceSpec, Seen
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, Forbidden, KubeError, NotServed, ReadOnly, Unreachable
from kubyl_kube.feed import Feed, Query
from kubyl_kube.kinds import CONFIG_MAPS, CRDS, NAMESPACES
from kubyl_kube.objects import Resource
from kubyl_tui.sandbox.loader import load_objects
from tests.support.builders import config_map
from tests.support.cluster import eventually, kubectl


def open_crd(kind):
    resource = Resource("example.com", "v1", kind.lower() + "s", kind)
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    return resource, {
        "apiVersion": CRDS.api_version,
        "kind": CRDS.kind,
        "metadata": {"name": str(resource)},
        "spec": {
            "group": resource.group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": resource.plural},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


@asynccontextmanager
async def running(source, query, **options):
    feed = Feed(source, query, **options)
    task = asyncio.create_task(feed.run())
    await feed.settled.wait()
    try:
        yield feed
    finally:
        task.cancel()


async def test_feed_follows_adds_changes_and_deletes(client):
    key, ref = ("default", "followed"), CONFIG_MAPS.ref("followed", "default")
    async with running(client, Query(CONFIG_MAPS, "default")) as feed:
        await client.create(CONFIG_MAPS, config_map("followed", n="1"))
        await eventually(lambda: key in feed.objects)
        large = "<" * 900_000  # Escaped, the event is over 5 MB.
        await client.patch(ref, {"data": {"n": large}})
        await eventually(lambda: feed.objects[key]["data"]["n"] == large)
        await client.delete(ref)
        await eventually(lambda: key not in feed.objects)


async def test_feed_notices_a_crd_come_and_go(client):
    resource, crd = open_crd("Comet")
    comet = {"apiVersion": "example.com/v1", "kind": "Comet"}
    async with running(client, Query(resource)) as feed:
        assert isinstance(feed.error, NotServed)
        await load_objects(
            client, [crd, comet | {"metadata": {"name": "a", "namespace": "default"}}]
        )
        await eventually(lambda: feed.objects and not feed.error)
        await client.delete(CRDS.ref_to(crd))
        await eventually(lambda: feed.absent and not feed.objects)


async def test_feed_goes_stale_and_catches_up_after_an_outage(plane, client):
    await client.create(CONFIG_MAPS, config_map("survivor"))
    async with running(client, Query(CONFIG_MAPS, "default")) as feed:
        await eventually(lambda: ("default", "survivor") in feed.objects)
        plane.stop_api_server()
        try:
            await eventually(lambda: isinstance(feed.error, Unreachable))
            assert feed.stale_since
            assert ("default", "survivor") in feed.objects
        finally:
            await asyncio.to_thread(plane.start_api_server)
        await client.delete(CONFIG_MAPS.ref("survivor", "default"))
        await eventually(lambda: not feed.error and ("default", "survivor") not in feed.objects)


async def test_a_confined_user_falls_back_to_one_namespace(plane, client):
    await kubectl(plane, "create", "role", "cm", "--verb=list,watch", "--resource=configmaps")
    await kubectl(plane, "create", "rolebinding", "cm", "--role=cm", "--user=confined")
    await client.create(CONFIG_MAPS, config_map("visible"))
    confined = Client.connect(replace(plane.target, as_user="confined"))
    async with running(confined, Query(CONFIG_MAPS)) as wide:
        assert isinstance(wide.error, Forbidden)
        assert not wide.loaded
    async with running(confined, Query(CONFIG_MAPS), fallback="default") as feed:
        await eventually(lambda: ("default", "visible") in feed.objects)
        assert feed.namespace == "default"
    await confined.close()


async def test_pages_cover_every_object(client, monkeypatch):
    monkeypatch.setattr("kubyl_kube.client.PAGE_SIZE", 2)
    await client.create(NAMESPACES, {"metadata": {"name": "paged"}})
    await load_objects(client, [config_map(f"c{n}", "paged") for n in range(5)])
    assert [len(page) async for page in client.pages(CONFIG_MAPS, "paged")] == [2, 2, 1]


async def test_read_only_refuses_every_write(plane, client):
    kept = await client.create(CONFIG_MAPS, config_map("kept", n="1"))
    ref = CONFIG_MAPS.ref_to(kept)
    viewer = Client.connect(plane.target, read_only=True).guarded(lambda: None)
    for write in (
        viewer.create(CONFIG_MAPS, config_map("never")),
        viewer.patch(ref, {"data": {"n": "2"}}),
        viewer.replace(ref, kept | {"data": {}}),
        viewer.delete(ref),
    ):
        with pytest.raises(ReadOnly):
            await write
    assert await viewer.get(ref) == kept
    await viewer.close()


@pytest.mark.parametrize("name", ["", "..", "a/b"])
async def test_a_name_cannot_address_something_else(client, name):
    with pytest.raises(KubeError, match="not a valid name"):
        await client.delete(CONFIG_MAPS.ref(name, "default"))


async def test_a_dry_run_reports_each_step_and_writes_nothing(client):
    steps = (
        Create(CONFIG_MAPS, config_map("rehearsed")),
        Create(CONFIG_MAPS, config_map("misspelt") | {"dtaa": {}}),
        Create(CONFIG_MAPS, config_map("later", "new"), needs_earlier_step=True),
        Delete(Seen.of(CONFIG_MAPS, await client.create(CONFIG_MAPS, config_map("spared")))),
    )
    fine, misspelt, later, deletion = await changes.dry_run(Plan(client, "", steps))
    assert (fine.error, later.checked, deletion.error) == (None, False, None)
    assert 'unknown field "dtaa"' in str(misspelt.error)
    assert await client.find(CONFIG_MAPS.ref("rehearsed", "default")) is None
    assert await client.find(CONFIG_MAPS.ref("spared", "default"))


async def test_a_plan_writes_nothing_once_any_target_has_changed(client):
    target = await client.create(CONFIG_MAPS, config_map("moving", n="1"))
    steps = (Create(CONFIG_MAPS, config_map("first")), Delete(Seen.of(CONFIG_MAPS, target)))
    await client.patch(CONFIG_MAPS.ref_to(target), {"data": {"n": "2"}})
    with pytest.raises(Changed, match="changed after it was shown"):
        await changes.execute(Plan(client, "", steps))
    assert await client.find(CONFIG_MAPS.ref("first", "default")) is None


async def test_a_status_update_stops_only_an_exact_plan(client):
    resource, crd = open_crd("Dial")
    await load_objects(client, [crd])
    body = {"apiVersion": "example.com/v1", "kind": "Dial", "spec": {"a": 1, "b": 2}}
    dial = await client.create(resource, body | {"metadata": {"name": "d", "namespace": "default"}})
    await client.patch(resource.ref_to(dial), {"status": {"seen": True}}, status=True)
    with pytest.raises(Changed):
        await changes.execute(Plan(client, "", (Patch(Seen.of(resource, dial, exactly=True), {}),)))
    await changes.execute(Plan(client, "", (ReplaceSpec(Seen.of(resource, dial), {"a": 3}),)))
    assert (await client.get(resource.ref_to(dial)))["spec"] == {"a": 3}
