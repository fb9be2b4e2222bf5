"""Each flow by key presses, with the sandbox's content and its stand-in for OLM."""

import asyncio

import pytest

from kubyl_kube.kinds import CONFIG_MAPS, CRDS, DEPLOYMENTS, NAMESPACES
from kubyl_kube.objects import Resource, is_deleting, name_of
from kubyl_tui.olm import plans
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.sandbox import session, stand_in
from kubyl_tui.shell.config_fields import EDIT
from tests.install.keys import SIZE, agree, fill, open_install, open_uninstall, told
from tests.support import builders
from tests.support.cluster import eventually
from tests.support.screens import app_on_cluster, checked, shows
from widgets.details import Details

SILOS = Resource("granary.example.com", "v1", "silos", "Silo")


@pytest.fixture(scope="module")
def filled(plane):
    asyncio.run(session.fill(plane))


@pytest.fixture(autouse=True)
async def playing(filled, client, monkeypatch):
    monkeypatch.setattr(stand_in, "STEP_SECONDS", 0.05)
    task = asyncio.create_task(stand_in.run(client))
    yield
    task.cancel()
    await asyncio.wait([task])


async def names(client, resource, namespace=""):
    return sorted(map(name_of, await client.list_all(resource, namespace)))


async def test_an_older_version_stays_then_goes_and_the_head_takes_its_place(plane, client):
    async with app_on_cluster(plane, tab="hub").run_test(size=SIZE) as pilot:
        await open_install(pilot, "orchard", version="2.0.0")
        await shows(pilot, "keeps the operator on 2.0.0", "Namespace, OperatorGroup, Subscription")
        await pilot.press("enter")
        steps = (await checked(pilot)).query_one(Details).blocks[-1]
        *lines, meaning = steps.small_print
        assert sum(line.endswith("(checked when run)") for line in lines) == 2
        assert "no dry run covers that step" in meaning
        await shows(pilot, "orchard 2.0.0 (new), risky: 1 warning")
        assert await client.find(NAMESPACES.ref("orchard-system")) is None
        await agree(pilot)
        await shows(pilot, "orchard 2.0.0 is running")

        async def waiting():
            found = await client.list_all(INSTALL_PLANS, "orchard-system")
            return [plans.csv_names(plan) for plan in found if plans.awaits_approval(plan)]

        assert await eventually(waiting) == [["orchard.v2.1.0"]]
        await pilot.press("escape", "1")
        await open_uninstall(pilot, "orchard")
        await shows(pilot, "Keep OperatorGroup orchard-system")
        await pilot.press("enter")
        assert await names(client, CSVS, "orchard-system") == ["orchard.v2.0.0"]
        assert await waiting()
        await agree(pilot)
        await told(pilot, "Uninstalled orchard")
        assert await names(client, CSVS, "orchard-system") == []
        assert await client.find(CRDS.ref("groves.orchard.example.com"))

        await pilot.press("6")
        await open_install(pilot, "orchard", channel="fast")
        await shows(pilot, "Creates: Subscription", "OLM will overwrite 3 CRDs")
        await pilot.press("enter")
        await agree(pilot)
        await shows(pilot, "orchard 2.2.0 is running")
    assert await names(client, DEPLOYMENTS, "orchard-system") == ["orchard"]
    assert await names(client, OPERATOR_GROUPS, "orchard-system") == ["orchard-system"]


async def test_a_neighbours_upgrade_is_never_approved_along_with_it(plane, client):
    async with app_on_cluster(plane, tab="hub").run_test(size=SIZE) as pilot:
        await open_install(pilot, "telegraph", namespace="caching", approval="Manual")
        await pilot.press("enter")
        await shows(pilot, "Cannot install", "watches caching, not all namespaces")
        await fill(pilot, mode="OwnNamespace")
        await pilot.press("enter")
        await agree(pilot)
        await shows(pilot, "was not approved", "plan also moves pantry 1.2.0 → 1.3.0")
        assert await names(client, CSVS, "caching") == ["pantry.v1.2.0"]
        await pilot.press("d")
        await shows(pilot, "Compatibility")
        await pilot.press("escape")
        await shows(pilot, "was not approved")
        await pilot.press("a")
        assert "InstallPlan moves 2 operators" in await agree(pilot)
        await shows(pilot, "telegraph 3.0.1 is running")


async def test_the_crds_that_an_uninstall_left_go_later(plane, client):
    async with app_on_cluster(plane).run_test(size=SIZE) as pilot:
        await open_uninstall(pilot, "windmill")
        await agree(pilot)
        await told(pilot, "Uninstalled windmill")
        await pilot.press("C")
        await shows(pilot, "windmill: 1 CRD to delete")
        await pilot.press("enter")
        assert "CRD sails.windmill.example.com" in await agree(pilot, "windmill")
        await told(pilot, "Clean up after windmill")

    async def gone():
        return not any("windmill" in name for name in await names(client, CRDS))

    await eventually(gone)


async def test_everything_goes_once_the_name_is_typed(plane, client):
    async with app_on_cluster(plane, tab="subscriptions").run_test(size=SIZE) as pilot:
        await open_uninstall(pilot, "granary", choice=2)
        await checked(pilot)
        await pilot.press("y", "enter")
        await shows(pilot, "That does not match")
        assert await names(client, SILOS) == ["accounts", "orders"]
        await pilot.press("backspace")
        assert "Silo databases/accounts, databases/orders" in await agree(pilot, "granary")
        await told(pilot, "Uninstalled granary")

    async def gone():
        left = [
            await names(client, kind, "databases") for kind in (SUBSCRIPTIONS, CSVS, DEPLOYMENTS)
        ]
        return not any(left) and not await client.find(CRDS.ref(str(SILOS)))

    await eventually(gone)
    assert await names(client, OPERATOR_GROUPS, "databases") == ["databases"]


async def test_what_the_install_made_goes_once_nothing_uses_it(plane, client):
    home, note = NAMESPACES.ref("cabin"), builders.config_map("note", "cabin")
    async with app_on_cluster(plane, tab="hub").run_test(size=SIZE) as pilot:
        values = {"mode": "OwnNamespace", "namespace": "cabin", "config": EDIT}
        await open_install(pilot, "windmill", **values, tolerations="infra")
        await pilot.press("enter")
        await checked(pilot)
        await pilot.press("ctrl+y")
        assert "created-for" not in await shows(pilot, "kind: Namespace", "key: infra")
        await pilot.press("escape")
        await agree(pilot)
        await eventually(lambda: names(client, DEPLOYMENTS, "cabin"))
        written = await client.get(SUBSCRIPTIONS.ref("windmill", "cabin"))
        assert written["spec"]["config"] == {
            "tolerations": [{"key": "infra", "operator": "Exists"}]
        }
        await pilot.press("escape", "1")

        async def preview():
            await open_uninstall(pilot, "windmill cabin")
            await shows(pilot, "Delete OperatorGroup cabin and Namespace cabin")
            await pilot.press("j", "j", "enter")
            await checked(pilot)

        await preview()
        await client.create(CONFIG_MAPS, note)
        await agree(pilot, "windmill")
        assert "Nothing was written" in await told(pilot, "ConfigMap cabin/note")
        await client.delete(CONFIG_MAPS.ref_to(note))
        await preview()
        await agree(pilot, "windmill")
        await told(pilot, "Uninstalled windmill from cabin")
    left = await client.find(home)
    assert left is None or is_deleting(left)
