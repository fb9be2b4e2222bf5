"""The hub against a server that answers as the recorded package server did."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from kubyl_kube.kubeconfig import Target
from kubyl_tui.app import KubylApp
from kubyl_tui.olm.disk_cache import zstd
from kubyl_tui.olm.packages import lookup
from kubyl_tui.shell.session import Session
from tests.hub.package_server import ROOT, PackageServer
from tests.hub.support import manifest, names
from tests.support.cluster import eventually, kubyl
from tests.support.kubeconfig import write_config
from tests.support.screens import loaded, screen_text, shows
from tests.support.shared import corpus, real_manifests

SIZE = (120, 36)
DOWN = 503, b"service unavailable"


@pytest.fixture
def server():
    with PackageServer(real_manifests()) as running:
        yield running


@pytest.fixture
def config(server, tmp_path):
    return write_config(tmp_path / "config", "test", server.url, {"token": "first-token"})


def hub(config, later=timedelta(), **target):
    session = Session.connect(Target(config, **target))
    app = KubylApp(session, tab="hub", now=lambda: datetime.now(UTC) + later)
    return app.run_test(size=SIZE)


def test_it_answers_as_recorded(server):
    def catalog(item):
        return f"{item['status']['catalogSourceNamespace']}/{item['status']['catalogSource']}"

    records = json.loads(corpus("recordings/packagemanifests-requests.json").read_text())
    # The rest followed a change to the cluster, or asked for a Table, which the hub never does.
    replayed = [each for each in records if not {"note", "columns", "repeated"} & each.keys()]
    assert len(replayed) == 31
    for record in replayed:
        status, body, headers = server.answer(record["request"])
        assert status == record["status"], record
        assert headers.get("Etag") == record.get("etag"), record
        if "count" in record:
            places = (f"{i['metadata']['namespace']} <- {catalog(i)}" for i in body["items"])
            assert Counter(places) == record["perNamespaceAndCatalog"], record
        if "item" in record:
            assert catalog(body) == record["item"]["catalog"]
    assert server.answer(ROOT)[1] == records[0]["body"]


async def test_get_always_asks_the_cluster(server, config):
    done = await kubyl("get", "hub", "--kubeconfig", config, "-o", "json")
    rows = json.loads(done.stdout)
    assert (done.returncode, done.stderr, len(rows)) == (0, "", 55)
    assert [
        (row["catalogNamespace"], row["catalog"], row["channels"], row["installed"])
        for row in rows
        if row["name"] == "kepler-operator"
    ] == [
        ("olm", "community", {"alpha": "0.24.0"}, False),
        ("team-a", "team-catalog", {"alpha": "0.18.0"}, False),
    ]
    assert server.requests == [f"{ROOT}/packagemanifests"]
    done = await kubyl("get", "hub", "--kubeconfig", config, "-n", "team-b")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 1 + 53)
    server.instead = DOWN
    done = await kubyl("get", "hub", "--kubeconfig", config, "-o", "json")
    assert (done.returncode, done.stdout, "503" in done.stderr) == (2, "", True)


async def test_search_narrow_sort_and_yaml_by_keys(server, config):
    async with hub(config) as pilot:
        await shows(pilot, "1 of 55")
        view = await loaded(pilot)
        await pilot.press("G", *"/kepler", "enter")
        assert names(view.shown) == ["kepler-operator"] * 2
        assert view.table.cursor == 0
        await pilot.press("f", *"jjj", "enter")
        await shows(pilot, "olm/community (1)", "team-a/team-catalog (1)")
        await pilot.press(*"jj", "enter")
        await shows(pilot, 'catalog:"team-a/team-catalog" kepler', "1 of 1", "deprecated")
        await pilot.press("y")
        await shows(pilot, "PackageManifest kepler-operator", "tier: internal", "alm-examples")
        await pilot.press("escape", "escape", "s", *"j" * 5, "enter")
        await shows(pilot, "of 55")
        levels = list(dict.fromkeys(row.package.capability for row in view.shown))
        assert levels[-3:] == ["Seamless Upgrades", "Full Lifecycle", "Deep Insights"]
    assert len(server.lists) == 1
    assert not any("/icon" in path or "watch" in path for path in server.requests)


async def test_the_saved_list_opens_at_once_for_the_same_identity_only(
    server, config, private_cache
):
    async with hub(config) as pilot:
        await shows(pilot, "1 of 55")
        (file,) = await eventually(lambda: list(private_cache.glob("*.cache")))
    assert b"first-token" not in zstd.decompress(file.read_bytes()[:-16])
    server.items = [*server.items, manifest("aardvark")]
    async with hub(config, timedelta(minutes=5)) as pilot:
        await shows(pilot, "1 of 55", "Fetched 5m ago")
        assert len(server.lists) == 1
        await pilot.press("R")
        await shows(pilot, "of 56", "aardvark")
    server.open.clear()
    async with hub(config, timedelta(hours=3.5)) as pilot:
        await shows(pilot, "Fetched 3h ago", "Fetching packages", "cluster-logging")
    async with hub(config, as_user="someone") as pilot:
        assert "cluster-logging" not in await shows(pilot, "Fetching packages")
    write_config(config, "test", server.url, {"token": "second-token"})
    async with hub(config) as pilot:
        assert "cluster-logging" not in await shows(pilot, "Fetching packages")


async def test_an_outage_keeps_the_rows_says_so_and_heals(server, config, monkeypatch):
    monkeypatch.setattr(lookup, "RETRY_SECONDS", [0.2] * 1000)
    async with hub(config) as pilot:
        await shows(pilot, "1 of 55")
        server.instead = DOWN
        await pilot.press("R")
        await shows(pilot, "could not be fetched: 503", "1 of 55")
        server.instead = None
        await eventually(lambda: "503" not in screen_text(pilot.app))


async def test_a_cache_that_cannot_be_written_costs_only_a_note(config, private_cache):
    private_cache.parent.mkdir(parents=True)
    private_cache.write_text("in the way")
    async with hub(config) as pilot:
        await shows(pilot, "1 of 55", "The packages are not cached")


async def test_icons_are_fetched_once_and_the_stock_one_is_not_drawn(server, config, monkeypatch):
    monkeypatch.setenv("KUBYL_ICONS", "blocks")
    async with hub(config) as pilot:
        await shows(pilot, "1 of 55")
        icon = (await loaded(pilot)).picture.icon
        await pilot.press(*"/kepler", "enter")
        await shows(pilot, "Kepler 0.24.0", "▀▀▀▀▀▀")
        await pilot.press("j")
        await eventually(lambda: icon._key in icon._kept)
        assert "▀▀▀▀▀▀" not in await shows(pilot, "Kepler 0.18.0", " Ke ")
        await pilot.press("k")
        await shows(pilot, "▀▀▀▀▀▀")
    fetched = [path for path in server.requests if path.endswith("kepler-operator/icon")]
    assert [path.split("/")[5] for path in fetched] == ["olm", "team-a"]
