"""The app and `get` on a real API server."""

import asyncio
import json
from dataclasses import replace

import pytest

from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.kinds import CRDS, LEASES
from kubyl_kube.kubeconfig import Target
from kubyl_kube.objects import dig, new
from kubyl_tui.app import KubylApp
from kubyl_tui.olm import kinds, queries
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.settings import save_mark
from reconciler import api, crds
from tests.support.cluster import eventually, kubectl, kubyl
from tests.support.samples import add_olm
from tests.support.screens import app_on_cluster, burst, checked, loaded, select, shows

SIZE = (140, 36)


@pytest.fixture
async def olm(client):
    await add_olm(client)


@pytest.fixture
def contexts(plane, tmp_path):
    """The same cluster under the names dev, which is excepted from PROD, and eu-prod."""
    config = read_file(plane.kubeconfig)[0]
    config["contexts"] = [config["contexts"][0] | {"name": name} for name in ("dev", "eu-prod")]
    (tmp_path / "kubeconfig").write_text(to_yaml(config | {"current-context": "dev"}))
    save_mark("prod", False, "dev", config["clusters"][0]["cluster"]["server"])
    return Target(tmp_path / "kubeconfig")


async def lease_holder(client):
    leases = await client.list_all(LEASES, api.SYSTEM_NAMESPACE)
    return "".join(dig(lease, "spec", "holderIdentity", default="") for lease in leases)


async def test_a_cluster_without_olm_says_so_until_olm_arrives(plane, client):
    done = await kubyl("get", "operators", "--kubeconfig", plane.kubeconfig, "-o", "json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "OLM is not installed" in done.stderr
    async with app_on_cluster(plane).run_test(size=SIZE) as pilot:
        await shows(pilot, "OLM is not installed", "operator-sdk olm install")
        await add_olm(client)
        await shows(pilot, "Upgrade available", " of 7")


async def test_rows_change_live_and_the_cursor_stays_on_its_operator(plane, client, olm):
    async with app_on_cluster(plane).run_test(size=SIZE) as pilot:
        await select(pilot, "pantry")
        early = new(kinds.SUBSCRIPTIONS, "aardvark", "batch", spec={"name": "aardvark"})
        await client.create(kinds.SUBSCRIPTIONS, early)
        await shows(pilot, "aardvark", "▌pantry", "Upgrade to 1.3.0")
        await client.delete(kinds.SUBSCRIPTIONS.ref_to(early))
        await shows(pilot, "5 of 7", "▌pantry")


async def test_copies_are_left_out_by_the_server(plane, client, olm):
    copy = new(kinds.CSVS, "almanac.v0.9.0", "batch")
    copy["metadata"]["labels"] = {"olm.copiedFrom": "operators"}
    await load_objects(client, [copy], apply=True)
    async with app_on_cluster(plane).run_test(size=SIZE) as pilot:
        await loaded(pilot)
        held = pilot.app.host.cache[queries.CSVS].objects
        assert ("operators", "almanac.v0.9.0") in held
        assert ("batch", "almanac.v0.9.0") not in held


async def test_a_403_is_never_an_empty_list(plane, olm):
    done = await kubyl(
        "--as", "nobody", "get", "operators", "--kubeconfig", plane.kubeconfig, "-ojson"
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert "403 Forbidden" in done.stderr
    app = KubylApp(Session.connect(replace(plane.target, as_user="nobody")))
    async with app.run_test(size=SIZE) as pilot:
        assert "No operator" not in await shows(pilot, "could not be read", "403 Forbidden")


async def test_without_csvs_no_status_is_claimed(plane, olm):
    await kubectl(plane, "create", "clusterrole", "subs", "--verb=list", "--resource=subscriptions")
    await kubectl(plane, "create", "clusterrolebinding", "subs", "--clusterrole=subs", "--user=sub")
    done = await kubyl("get", "operators", "--as=sub", "--kubeconfig", plane.kubeconfig, "-ojson")
    assert done.returncode == 2
    assert {row["status"] for row in json.loads(done.stdout)} == {"Unknown"}


async def test_a_kind_readable_in_one_namespace_says_nothing_of_the_others(plane, olm, tmp_path):
    for line in (
        "clusterrole wide --verb=list --resource=subscriptions,installplans",
        "clusterrolebinding wide --clusterrole=wide --user=kim",
        "role csvs -n caching --verb=list --resource=clusterserviceversions",
        "rolebinding csvs -n caching --role=csvs --user=kim",
    ):
        await kubectl(plane, "create", *line.split())
    config = read_file(plane.kubeconfig)[0]
    config["contexts"][0]["context"]["namespace"] = "caching"
    (path := tmp_path / "kubeconfig").write_text(to_yaml(config))
    done = await kubyl("get", "operators", "--as=kim", "--kubeconfig", path, "-ojson")
    statuses = {row["name"]: row["status"] for row in json.loads(done.stdout)}
    assert statuses.pop("pantry") == "Upgrade available"
    assert set(statuses.values()) == {"Unknown"}
    assert "namespace caching only" in done.stderr


async def test_no_context_is_switched_under_an_action_and_no_screen_outlives_one(contexts):
    async with KubylApp(Session.connect(contexts)).run_test(size=SIZE) as pilot:
        await loaded(pilot)
        app, old, writing = pilot.app, pilot.app.host, asyncio.Event()
        old.start(writing.wait)
        await burst(pilot, ":ctx eu-prod\r")
        assert app.host is old
        writing.set()
        releasing = asyncio.Event()
        old.reconciler.stop = releasing.wait
        await burst(pilot, ":ctx eu-prod\r")
        await pilot.press("?")
        releasing.set()
        await shows(pilot, " PROD ")
        assert app.screen_stack[1:] == [app.workspace]


async def test_reload_fetches_packages_even_when_read_only(plane, client, olm):
    app = KubylApp(Session.connect(plane.target, locked=True), tab="catalogs")
    async with app.run_test(size=SIZE) as pilot:
        view = await loaded(pilot)
        labels = {"catalog": "sample-catalog", "catalog-namespace": "olm"}
        package = new(kinds.PACKAGE_MANIFESTS, "zither", "olm")
        package["metadata"]["labels"] = labels
        await load_objects(client, [package], apply=True)
        await loaded(pilot)
        assert "zither" not in view.row.packages
        await pilot.press("R")
        await shows(pilot, "zither")


async def test_marks_are_saved_and_lifting_one_on_prod_takes_the_name(contexts):
    target = replace(contexts, context="eu-prod")
    async with KubylApp(session := Session.connect(target)).run_test(size=SIZE) as pilot:
        await loaded(pilot)
        await pilot.press("L")
        await shows(pilot, " PROD ", "READ-ONLY")
        assert Session.connect(target).read_only and Session.connect(contexts).read_only
        await pilot.press("L")
        await checked(pilot)
        await pilot.press("y", "enter")
        assert session.read_only
        await pilot.press("backspace", *"eu-prod", "enter")
        await eventually(lambda: not session.read_only)
    assert not (Session.connect(target).read_only or Session.connect(contexts).read_only)


async def test_the_reconciler_starts_only_when_asked_and_stops_with_the_context(contexts, client):
    async with KubylApp(Session.connect(contexts)).run_test(size=SIZE) as pilot:
        assert "reconciler" not in await shows(pilot, "✓ live")
        await pilot.press("ctrl+r")
        await checked(pilot)
        assert not await client.find(CRDS.ref(str(api.DEPLOYMENTS)))
        await pilot.press("y")
        await shows(pilot, "reconciler leading")
        assert await lease_holder(client)
        await pilot.press(*":ctx eu-prod", "enter")
        assert "reconciler" not in await shows(pilot, " PROD ", "✓ live")
        assert not await lease_holder(client)


async def test_read_only_beats_the_setting_and_quitting_frees_the_lease(plane, client):
    await load_objects(client, crds.manifests())
    save_mark("reconcile", True, "sandbox", client.context.server)
    async with KubylApp(Session.connect(plane.target, locked=True)).run_test() as pilot:
        await shows(pilot, "The reconciler is off, because this context is read-only.")
        assert pilot.app.host.reconciler.controller is None
    async with app_on_cluster(plane).run_test() as pilot:
        await shows(pilot, "reconciler leading")
    assert not await lease_holder(client)


async def test_an_outage_shows_and_the_app_recovers(plane, olm):
    async with app_on_cluster(plane).run_test(size=SIZE) as pilot:
        await shows(pilot, "✓ live", "pantry")
        plane.stop_api_server()
        try:
            await shows(pilot, "offline", "Not live", "pantry")
        finally:
            await asyncio.to_thread(plane.start_api_server)
        await shows(pilot, "✓ live")
