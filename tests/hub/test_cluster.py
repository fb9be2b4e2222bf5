"""The hub on a real API server, which aggregates the package server."""

import json
from dataclasses import replace

from kubyl_tui.app import KubylApp
from kubyl_tui.olm.kinds import CATALOG_SOURCES
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.session import Session
from tests.hub.support import manifest, source
from tests.support.cluster import eventually, kubectl, kubyl
from tests.support.screens import app_on_cluster, loaded, select, shows
from tests.support.shared import real_manifests

SIZE = (140, 40)


async def test_a_catalogs_change_fetches_the_one_shared_list_again(plane, client, server):
    async with app_on_cluster(plane, tab="catalogs").run_test(size=SIZE) as pilot:
        await shows(pilot, "alloydb-omni-operator")
        await pilot.press("6")
        await shows(pilot, "1 of 55")
        assert len(server.lists) == 1
        server.items = [i for i in server.items if i["status"]["catalogSource"] != "okderators"]
        down = {"status": {"connectionState": {"lastObservedState": "TRANSIENT_FAILURE"}}}
        await client.patch(ref := CATALOG_SOURCES.ref("okderators", "olm"), down, status=True)
        await shows(pilot, "of 39", "olm/okderators: Unreachable. Its packages are missing.")
        flap = {"status": source("okderators", state="CONNECTING")["status"]}
        await client.patch(ref, flap, status=True)
        await shows(pilot, "olm/okderators: Connecting")
        await loaded(pilot)
        assert len(server.lists) == 2
        server.items = [*real_manifests(), manifest("zither", "olm/okderators")]
        await client.patch(ref, {"status": source("okderators")["status"]}, status=True)
        await shows(pilot, "of 56")


async def test_a_dead_package_server_breaks_only_the_hub(plane, server):
    server.instead = 503, b"service unavailable"
    done = await kubyl("get", "catalogs", "--kubeconfig", plane.kubeconfig, "-o", "json")
    assert (done.returncode, "503" in done.stderr) == (0, True)
    assert {row["packages"] for row in json.loads(done.stdout)} == {None}
    async with app_on_cluster(plane, tab="hub").run_test(size=SIZE) as pilot:
        await shows(pilot, "This list could not be read", "503", "✓ live")
        await pilot.press("4")
        assert "incomplete" not in await shows(pilot, "okderators", "unknown: 503")


async def test_a_user_of_one_namespace(plane, client, server):
    rights = (
        "--verb=get,list,watch",
        "--resource=*.operators.coreos.com,*.packages.operators.coreos.com",
    )
    await kubectl(plane, "create", "role", "reader", *rights, "-n", "default")
    await kubectl(
        plane, "create", "rolebinding", "r", "--role=reader", "--user=ann", "-n", "default"
    )
    await load_objects(client, [source("own", "default", "CONNECTING")], apply=True)
    app = KubylApp(Session.connect(replace(plane.target, as_user="ann")), tab="hub")
    async with app.run_test(size=SIZE) as pilot:
        await shows(
            pilot, "1 of 53", "namespace default sees", "Where the package is installed is unknown"
        )
        await pilot.press("4")
        await select(pilot, "own")
        for key, verb in (("n", "create"), ("e", "patch"), ("E", "patch"), ("ctrl+d", "delete")):
            app.clear_notifications()
            await pilot.press(key)
            refusal = f"not allowed to {verb} catalogsources"
            await eventually(lambda r=refusal: any(r in n.message for n in app._notifications))
            assert app.screen is app.workspace
    await client.delete(CATALOG_SOURCES.ref("own", "default"))


async def test_install_opens_for_the_rows_own_catalog(plane, server):
    async with app_on_cluster(plane, tab="hub").run_test(size=SIZE) as pilot:
        await shows(pilot, "1 of 55")
        await pilot.press(*"/kepler catalog:team", "enter", "i")
        await eventually(lambda: getattr(pilot.app.screen, "values", None))
        assert "0.18.0" in " ".join(pilot.app.screen.values.values())
