"""Upgrading hop after hop on a real API server, with the sandbox's stand-in making the plans."""

import asyncio
from contextlib import asynccontextmanager
from copy import deepcopy
from dataclasses import replace

import pytest

from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import annotations_of, name_of, new, text_at
from kubyl_tui.features.lookahead.origin import Origin, review_from
from kubyl_tui.features.lookahead.v0 import approving
from kubyl_tui.olm import following, kinds, plans
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.waking import TOUCHED
from kubyl_tui.sandbox import catalog, planning, sample_graph, stand_in
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.resolving import next_csv
from kubyl_tui.shell.settings import save_mark
from tests.lookahead.test_graph_screen import graph_after
from tests.support.brisk import brisk_keys as brisk_keys
from tests.support.cluster import eventually
from tests.support.screens import NOW, app_on_cluster, checked, select, shows

HOME = sample_graph.NAMESPACE
SUBSCRIPTION = kinds.SUBSCRIPTIONS.ref("ferry", HOME)


@pytest.fixture(autouse=True)
async def ferry(client, monkeypatch):
    """At 1.1.1, with a plan for 1.2.1 waiting."""
    monkeypatch.setattr(stand_in, "STEP_SECONDS", 0.02)
    monkeypatch.setattr(following, "STEADY_SECONDS", 0.05)
    monkeypatch.setattr(approving, "POLL_SECONDS", 0.05)
    objects = sample_graph.graph_objects(NOW)
    if await client.find(NAMESPACES.ref(HOME)):
        for kind in (kinds.SUBSCRIPTIONS, kinds.INSTALL_PLANS, kinds.CSVS):
            for obj in await client.list_all(kind, HOME):
                await client.delete(kind.ref_to(obj))
        objects = [obj for obj in objects if obj["kind"] != "Pod"]
    else:
        sources = ("Namespace", "CatalogSource")
        objects += [*olm_crds(), *(o for o in catalog.catalog_objects() if o["kind"] in sources)]
    await load_objects(client, objects, apply=True)


@asynccontextmanager
async def upgrading(plane, client, keys, **session):
    """At the question, for the version that `keys` lead to."""
    async with app_on_cluster(plane, **session).run_test(size=(100, 40)) as pilot:
        await select(pilot, HOME)
        await graph_after(pilot, "ctrl+g")
        await pilot.press(*keys, "u")
        await checked(pilot)
        pilot.olm = asyncio.Event()

        async def play():
            await pilot.olm.wait()
            await stand_in.run(client)

        playing = asyncio.create_task(play())
        try:
            yield pilot
        finally:
            playing.cancel()
            await asyncio.wait([playing])


async def approved(client):
    found = sorted(await client.list_all(kinds.INSTALL_PLANS, HOME), key=plans.recency)
    return [plans.moves(plan)[0].version for plan in found if plans.is_approved(plan)][1:]


async def test_it_stops_at_the_target_and_prod_needs_the_name(plane, client, monkeypatch):
    def asleep_until_touched(world, subscription):
        """As the real OLM often is after an upgrade."""
        latest = max(world.all(kinds.INSTALL_PLANS.kind, HOME), key=plans.recency)
        is_awake = TOUCHED in annotations_of(latest) or not plans.is_approved(latest)
        return next_csv(world, subscription) if is_awake else ""

    monkeypatch.setattr(planning, "next_csv", asleep_until_touched)
    async with upgrading(plane, client, "kkk", prod=True) as pilot:
        await shows(pilot, "Upgrade ferry to 1.3.0", "2 plans", "Type ferry")
        assert await approved(client) == []
        pilot.olm.set()
        await pilot.press(*"ferry", "enter")
        await shows(pilot, "ferry 1.3.0 is running", "1.3.0 → 2.0.0, 1 hop")
    assert await approved(client) == ["1.2.1", "1.3.0"]


async def test_an_instance_made_on_the_way_stops_it(plane, client):
    timetables = await client.resolve("ferry.example.com/v1", "Timetable")
    async with upgrading(plane, client, "kkkk") as pilot:
        await shows(pilot, "3 plans", "transfers/nightly")
        await client.create(timetables, new(timetables, "late", HOME, spec={}))
        pilot.olm.set()
        await pilot.press("y")
        await shows(pilot, "stopped", "transfers/late", "2.0.0: not approved")
    assert await approved(client) == ["1.2.1", "1.3.0"]
    await client.delete(timetables.ref("late", HOME))


@pytest.mark.parametrize("cause", ["escape", "channel", "read_only", "prod"])
async def test_it_approves_nothing_more_after(plane, client, cause):
    async with upgrading(plane, client, "kkk") as pilot:
        await pilot.press("y")
        await shows(pilot, "esc approves no further plan")
        if cause == "escape":
            await pilot.press("escape")
        elif cause != "channel":
            save_mark(cause, True, client.context.name, client.context.server)
        else:
            await client.patch(SUBSCRIPTION, {"spec": {"channel": "fast"}})
            await client.patch(SUBSCRIPTION, {"spec": {"channel": "stable"}})
        pilot.olm.set()
        why = {"escape": "You stopped the upgrade", "channel": "changed after"}
        await shows(pilot, "stopped", why.get(cause, "is now marked"))
    assert await approved(client) == ["1.2.1"]


async def test_a_plan_that_is_not_the_reviewed_one_is_told_apart(client):
    subscription = await client.get(SUBSCRIPTION)
    review = await review_from(client, CatalogReader(client), Origin("ferry", subscription))
    name = text_at(subscription, "status", "installPlanRef", "name")
    plan, (first,) = await client.get(kinds.INSTALL_PLANS.ref(name, HOME)), review.steps[0]
    other = deepcopy(first.bundle)
    other.spec["install"]["spec"]["deployments"][0]["spec"]["replicas"] = 2
    other.crd_manifests[0]["spec"]["scope"] = "Cluster"
    cases = {
        "": [first],
        "where the review had ferry 1.2.1 → 1.3.0": review.steps[1],
        "from CatalogSource olm/": [replace(first, hop=first.hop._replace(catalog=("olm", "b")))],
        "not ferry.v1.2.1": [replace(first, hop=first.hop._replace(start=first.hop.bundle))],
        f"ClusterServiceVersion, {CRDS.kind} {name_of(other.crd_manifests[0])}": [
            replace(first, bundle=other)
        ],
    }
    for expected, step in cases.items():
        found = await approving.departures(client, plan, step)
        assert bool(found) == bool(expected) and expected in " ".join(found)


@pytest.mark.parametrize("is_readable", [True, False])
async def test_turning_automatic_on_shows_the_review_first(plane, client, is_readable):
    source = kinds.CATALOG_SOURCES.ref(catalog.NAME, catalog.NAMESPACE)
    image = catalog.image_of(catalog.NAME) if is_readable else "localhost/catalog:1"
    await client.patch(source, {"spec": {"image": image}})
    async with app_on_cluster(plane).run_test(size=(100, 50)) as pilot:
        await select(pilot, HOME)
        await pilot.press("e")
        await shows(pilot, "Approval is Manual now")
        await pilot.press("tab", "right", "enter")
        await checked(pilot)
        if not is_readable:
            await shows(pilot, "Contact localhost?")
            await pilot.press("escape")
        await shows(pilot, *(["RISKY", "removes 1 CRD"] if is_readable else ["UNCHECKED"]))
        await checked(pilot)
        await pilot.press("y")

        async def is_automatic():
            return (await client.get(SUBSCRIPTION))["spec"]["installPlanApproval"] == "Automatic"

        await eventually(is_automatic)
    await client.patch(source, {"spec": {"image": catalog.image_of(catalog.NAME)}})
