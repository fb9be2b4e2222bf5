"""The app, with every tab open, behind a proxy that misbehaves."""

import asyncio
import sys
from itertools import count

import pytest
from aiohttp import web

from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import keyed, new, resource_version_of
from kubyl_tui.app import KubylApp
from kubyl_tui.features.tabs import TABS
from kubyl_tui.olm import kinds, queries
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.header import connection
from kubyl_tui.shell.session import Session
from tests.support.cluster import eventually
from tests.support.fault_proxy import is_watch, status
from tests.support.samples import add_olm
from tests.support.screens import loaded, screen_text, shows
from tests.support.terminal import OnTerminal

SERIAL = count()


def always(answer, when=lambda request: True):
    def inject(proxy):
        async def fault(request):
            if when(request):
                result = answer(proxy, request)
                return await result if asyncio.iscoroutine(result) else result
            return None

        proxy.fault = fault
        proxy.cut_watches()

    return inject


GONE = {"type": "ERROR", "object": {"code": 410, "reason": "Expired", "message": "too old"}}
# With these, lists still work: the app may keep up by listing, or must say that it is behind.
WATCH_FAULTS = {
    "410 as a status": always(lambda p, r: status(410, "Expired"), is_watch),
    "410 as an event": always(lambda p, r: p.stream(r, GONE), is_watch),
    "watches end at once": always(lambda p, r: p.stream(r), is_watch),
    "events of no known shape": always(lambda p, r: p.stream(r, {"hello": 1}, []), is_watch),
}
OUTAGES = {
    "silent stall": lambda proxy: proxy.flowing.clear(),
    "responses cut short": always(lambda p, r: p.forward(r, most_bytes=40)),
    "connections reset": always(lambda p, r: p.cut(r)),
    "429": always(lambda p, r: status(429, "TooManyRequests", **{"Retry-After": "1"})),
    "500": always(lambda p, r: status(500, "InternalError")),
    "503 from a gateway": always(lambda p, r: web.Response(status=503, text="<h1>[down]</h1>")),
    "a login page": always(lambda p, r: web.Response(text="<html>Sign in</html>")),
    "a redirect": always(lambda p, r: web.Response(status=302, headers={"Location": "/moved"})),
    "401": always(lambda p, r: status(401, "Unauthorized")),
    "403": always(lambda p, r: status(403, "Forbidden")),
}


async def change(client):
    """Adds a Subscription and deletes the last one added. Returns the new name."""
    number = next(SERIAL)
    body = new(kinds.SUBSCRIPTIONS, name := f"added-{number}-x", "batch", spec={"name": name})
    await load_objects(client, [body], apply=True)
    if await client.find(last := kinds.SUBSCRIPTIONS.ref(f"added-{number - 1}-x", "batch")):
        await client.delete(last)
    return name


async def agrees_with_the_server(app, client):
    for feed in list(app.host.cache.feeds.values()):
        query = feed.query
        if query.watchable and not feed.absent and query.resource.group == kinds.GROUP:
            listed = await client.list_all(query.resource, labels=query.labels, fields=query.fields)
            versions = {key: resource_version_of(obj) for key, obj in keyed(listed).items()}
            assert not feed.error
            assert {key: resource_version_of(o) for key, o in feed.objects.items()} == versions
    return connection(app.host)[0] == "live" and "Not live" not in screen_text(app)


async def tour(pilot):
    for name in [*TABS, "subscriptions"]:
        await pilot.app.workspace.action_tab(name)
        await pilot.pause()


@pytest.fixture
async def app(client, proxy, impatient, tmp_path):
    await add_olm(client)
    return KubylApp(Session.connect(proxy.target(tmp_path / "config")), tab="subscriptions")


async def test_outages_show_and_the_app_recovers_to_the_servers_state(app, client, proxy):
    async with app.run_test(size=(140, 36)) as pilot:
        await loaded(pilot)
        await tour(pilot)
        for name, inject in OUTAGES.items():
            inject(proxy)
            added = await change(client)
            await shows(pilot, "Not live")
            await eventually(lambda: connection(app.host)[0] != "live")
            assert added not in screen_text(app), name
            if name in ("500", "403"):
                await tour(pilot)
            proxy.fault = None
            proxy.flowing.set()
            await shows(pilot, added)
            await eventually(lambda: agrees_with_the_server(app, client))
    assert "/moved" not in {request.path for request in proxy.requests}


async def test_broken_watches_lose_no_change(app, client, proxy):
    async with app.run_test(size=(140, 36)) as pilot:
        await loaded(pilot)
        for inject in WATCH_FAULTS.values():
            inject(proxy)
            await shows(pilot, await change(client))
            proxy.fault = None
            await shows(pilot, await change(client))
            await eventually(lambda: agrees_with_the_server(app, client))


async def test_a_list_that_hangs_after_a_410_is_not_live(app, proxy):
    async def fault(request):
        return status(410, "Expired") if is_watch(request) else await asyncio.Event().wait()

    async with app.run_test(size=(140, 36)) as pilot:
        await loaded(pilot)
        proxy.fault = fault
        await shows(pilot, "Not live", "was lost")


async def test_a_replica_that_lags_cannot_turn_time_back(app, client, proxy):
    old = await client.get(kinds.SUBSCRIPTIONS.ref("pantry", "caching"))

    async def lagging(request):
        if request.query.get("resourceVersion") == "0" and request.path.endswith("/subscriptions"):
            proxy.fault = None
            return web.json_response({"metadata": {"resourceVersion": "2"}, "items": [old]})
        return None

    async with app.run_test(size=(140, 36)) as pilot:
        await loaded(pilot)
        feed, counts = app.host.cache[queries.SUBSCRIPTIONS], set()
        app.host.listeners.append(lambda: counts.add(len(feed.objects)))
        proxy.fault = lagging
        proxy.cut_watches()
        await eventually(lambda: proxy.fault is None)
        await eventually(lambda: agrees_with_the_server(app, client))
        assert counts == {len(feed.objects)}


async def test_an_expired_token_is_read_again(plane, client, proxy, impatient, tmp_path):
    valid, file = ["first"], tmp_path / "token"
    file.write_text("first")

    async def authenticate(request):
        if request.headers["Authorization"] != f"Bearer {valid[0]}":
            return status(401, "Unauthorized")
        return await proxy.forward(request, Authorization=f"Bearer {plane.token}")

    await add_olm(client)
    proxy.fault = authenticate
    session = Session.connect(proxy.target(tmp_path / "config", {"tokenFile": str(file)}))
    async with KubylApp(session, tab="subscriptions").run_test(size=(140, 36)) as pilot:
        await shows(pilot, "pantry")
        valid[0] = "second"
        await shows(pilot, "signed out", "Not live")
        file.write_text("second\n")
        await shows(pilot, await change(client))
        await eventually(lambda: agrees_with_the_server(pilot.app, client))


async def test_a_restart_and_a_crd_that_goes_and_returns(app, plane, client):
    async with app.run_test(size=(140, 36)) as pilot:
        await loaded(pilot)
        await tour(pilot)
        plane.stop_api_server()
        await shows(pilot, "Not live", "offline")
        await asyncio.to_thread(plane.start_api_server)
        await shows(pilot, await change(client))

        await client.delete(crd := CRDS.ref(str(kinds.SUBSCRIPTIONS)))
        await eventually(lambda: app.host.cache[queries.SUBSCRIPTIONS].absent)
        assert not await client.find(crd)
        await tour(pilot)
        await load_objects(client, olm_crds(), apply=True)
        await shows(pilot, await change(client))
        await eventually(lambda: agrees_with_the_server(app, client))


async def test_quitting_does_not_wait_for_a_server_that_hangs(proxy, tmp_path):
    proxy.flowing.clear()
    config = proxy.target(tmp_path / "config").kubeconfig
    with OnTerminal([sys.executable, "-m", "kubyl_tui", "--kubeconfig", config]) as terminal:
        await asyncio.to_thread(terminal.expect, "connecting")
        await eventually(lambda: proxy.requests)
        terminal.type("\x03")
        assert await asyncio.to_thread(terminal.wait) == 0
