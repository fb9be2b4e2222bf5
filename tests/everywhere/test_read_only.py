"""No action writes in read-only mode, even if it is run although hidden, and told yes."""

import re
from dataclasses import replace
from importlib import import_module

import pytest

from kubyl_kube.client import Client
from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.features.helm.program import Helm
from kubyl_tui.features.install.offer import read_offer, survey
from kubyl_tui.features.install.request import request_from
from kubyl_tui.features.install.ui.following import Following
from kubyl_tui.features.tabs import TABS
from kubyl_tui.sandbox import catalog
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.session import Session
from scripts import declared, keys
from tests.everywhere.walk import walker
from tests.everywhere.world import attempted_writes


def connected(proxy, tmp_path, *, read_only):
    session = Session.connect(proxy.target(tmp_path / "kubeconfig"))
    session.source.transport.read_only = read_only
    return session


def breaches(visits):
    return [(v.id, v.sent) for v in visits if v.sent or (v.writes and v.offered)]


async def walk_following(host):
    """Only a write leads to this screen, so no read-only walk comes to it by itself."""
    client = host.session.source
    offer = await read_offer(client, catalog.NAMESPACE, catalog.NAME, "semaphore")
    request = request_from(
        offer, {"namespace": "alerting"}, await survey(client, offer, "alerting")
    )
    await host.walk_screen(Following(host, request, approves=True))


async def test_no_declared_action_is_offered_or_writes(proxy, tmp_path):
    async with walker(connected(proxy, tmp_path, read_only=True)) as host:
        visits = await host.walk()
        await walk_following(host)
    assert breaches(visits) == [] and attempted_writes() == []
    assert [v.id for v in visits if not (v.writes or v.offered)] == []

    walked = {visit.id for visit in visits}
    made = {action.id for module in declared.modules() for action in declared.actions_in(module)}
    assert made - walked == set()
    missed = [p for p in declared.id_patterns() if not any(re.fullmatch(p, id) for id in walked)]
    assert missed == []
    keys_that_write = {
        (screen.__name__, binding.id)
        for screen in declared.classes_with_keys()
        for binding in declared.bindings_of(screen)
        if binding.id in declared.writing_ids() and screen is not keys.Workspace
    }
    assert keys_that_write and keys_that_write <= {(v.place, v.id) for v in visits}
    page = keys.page()
    assert [id for id in walked if id and f"`{id}`" not in page] == []


async def test_nothing_is_written_if_the_mark_is_set_at_the_last_question(proxy, tmp_path):
    def lock(host):
        host.session.source.transport.read_only = True

    session = connected(proxy, tmp_path, read_only=False)
    async with walker(session, on_yes=lock) as host:
        visits = await host.walk()
    assert attempted_writes() == []
    writing = {visit.id for visit in visits if visit.writes}
    stopped = {visit.id for visit in visits if visit.agreed and visit.refused}
    assert len(stopped) > 0.9 * len(writing), writing - stopped


async def _by_its_own_client(host, row):
    client = Client.connect(host.session.source.transport.target)
    try:
        await client.create(NAMESPACES, {"metadata": {"name": "rogue"}})
    finally:
        await client.close()


async def _by_helm(host, row):
    config = host.session.source.transport.target.kubeconfig
    await (await Helm.find()).run(["uninstall", "rogue", f"--kubeconfig={config}"])


@pytest.mark.parametrize("run", [_by_its_own_client, _by_helm])
async def test_the_walk_catches_an_action_that_evades_the_guards(proxy, tmp_path, monkeypatch, run):
    tab = import_module(TABS["doctor"].pane)
    rogue = replace(tab.PANE, tab_actions=(Action("rogue", "x", "Rogue", run),))
    monkeypatch.setattr(tab, "PANE", rogue)
    async with walker(connected(proxy, tmp_path, read_only=True)) as host:
        assert [id for id, _ in breaches(await host.walk(["doctor"]))] == ["rogue"]
