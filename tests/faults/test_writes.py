"""Writes whose answer is lost, and plans that stop midway."""

from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

from kubyl_kube import changes
from kubyl_kube.access import Permission, denied
from kubyl_kube.changes import AwaitGone, Batch, Create, Delete, Patch, Plan, ReplaceSpec, Seen
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, ReadOnly
from kubyl_kube.kinds import CONFIG_MAPS, LEASES
from kubyl_kube.objects import new
from kubyl_tui.app import KubylApp
from kubyl_tui.features.revisions.ui import pane
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.session import Session
from reconciler.controller import permissions_needed
from tests.support.cluster import eventually
from tests.support.fault_proxy import is_write, status
from tests.support.screens import checked, loaded, shows

STEPS = {
    "create": lambda seen: Create(LEASES, new(LEASES, f"{seen.ref.name}-new", "default")),
    "patch": lambda seen: Patch(seen, {"spec": {"holderIdentity": "b"}}),
    "replace": lambda seen: ReplaceSpec(seen, {"holderIdentity": "b"}),
    "delete": Delete,
}


@pytest.fixture
async def behind(proxy, tmp_path):
    connected = Client.connect(proxy.target(tmp_path / "config"))
    yield connected
    await connected.close()


async def lease(client, name, **metadata):
    body = new(LEASES, name, "default", spec={"holderIdentity": "a"})
    body["metadata"] |= metadata
    return Seen.of(LEASES, await client.create(LEASES, body))


def lose_the_answer(proxy, *, stored, then_down):
    async def down(request):
        return proxy.cut(request)

    async def fault(request):
        if not is_write(request):
            return None
        if stored:
            async with proxy.ask_server(request) as answer:
                assert answer.status < 300
        proxy.fault = down if then_down else None
        return proxy.cut(request)

    proxy.fault = fault


@pytest.mark.parametrize("kind", STEPS)
async def test_a_lost_answer_is_settled_by_looking(client, proxy, behind, kind):
    step = STEPS[kind](await lease(client, f"settled-{kind}"))
    lose_the_answer(proxy, stored=True, then_down=False)
    await changes.execute(Plan(behind, "", (step,)))
    assert len(proxy.writes) == 1


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("kind", STEPS)
async def test_an_unknown_outcome_is_checked_before_a_retry(client, proxy, behind, kind, stored):
    step = STEPS[kind](await lease(client, f"unknown-{kind}-{stored}".lower()))
    lose_the_answer(proxy, stored=stored, then_down=True)
    with pytest.raises(changes.Stopped, match="may or may not have been done") as stopped:
        await changes.execute(Plan(behind, "", (step,)))
    assert len(proxy.writes) == 1
    proxy.fault = None
    await changes.execute(stopped.value.rest)
    assert len(proxy.writes) == (1 if stored else 2)
    assert await step.is_done(client)


@pytest.mark.parametrize(("code", "sent"), [(429, 2), (500, 1), (503, 1)])
async def test_only_a_write_that_was_turned_away_is_repeated(proxy, behind, code, sent, impatient):
    async def refuse_once(request):
        proxy.fault = None
        return status(code, "Busy", **{"Retry-After": "1"})

    proxy.fault = refuse_once
    plan = Plan(behind, "", (Create(LEASES, new(LEASES, f"busy-{code}", "default")),))
    with pytest.raises(changes.Stopped) if sent == 1 else nullcontext():
        await changes.execute(plan)
    assert len(proxy.writes) == sent


async def test_a_batch_writes_nothing_if_one_target_changed(client, proxy, behind):
    seen = [await lease(client, f"batch-{number}") for number in range(40)]
    await client.patch(seen[-1].ref, {"spec": {"holderIdentity": "c"}})
    with pytest.raises(Changed):
        await changes.execute(Plan(behind, "", (Batch("delete", list(map(Delete, seen))),)))
    assert proxy.writes == []


async def test_read_only_stops_a_step_that_needs_no_client(behind):
    ran = []

    class Program(changes.Step):
        def __str__(self):
            return "run a program"

        async def run(self, client, progress):
            ran.append(True)

    behind.transport.read_only = True
    with pytest.raises(ReadOnly):
        await changes.execute(Plan(behind, "", (Program(),)))
    assert not ran


async def test_a_plan_that_stops_midway_says_where_and_runs_again(client, behind):
    argo = {"argocd.argoproj.io/tracking-id": "shop:/Lease:default/held"}
    held = await lease(client, "held", finalizers=["example.com/hold"], annotations=argo)
    last = Create(CONFIG_MAPS, new(CONFIG_MAPS, "after", "default"))
    plan = Plan(behind, "Tidy", (Delete(held), AwaitGone("wait for it", [held.ref]), last))
    app = KubylApp(Session(behind, "dev"))
    async with app.run_test(size=(120, 40), notifications=True) as pilot:
        await loaded(pilot)
        app.host.start(lambda: app.host.propose(plan, [], prod_word=""))
        await checked(pilot)
        await shows(pilot, "managed by Argo CD (Application shop)")
        await pilot.press("y")
        await shows(pilot, "Step 2 of 3", "1 left", "esc stops")
        await pilot.press("escape")
        await checked(pilot)
        await shows(pilot, "Already done", "delete Lease default/held", "Not done", str(last))
        assert not await last.is_done(client)
        await client.patch(held.ref, {"metadata": {"finalizers": None}})
        await pilot.press("y")
        await eventually(lambda: last.is_done(client))
        await shows(pilot, "Done: Tidy")
        await shows(pilot, f"Cluster: {pilot.app.host.session.name}")


def tidying(client, held, seconds=120):
    last = Create(CONFIG_MAPS, new(CONFIG_MAPS, f"after-{held.ref.name}", "default"))
    return Plan(client, "Tidy", (Delete(held), AwaitGone("wait for it", [held.ref], seconds), last))


async def test_a_plan_that_stops_twice_still_says_what_was_done_and_can_run_again(client):
    plan = tidying(client, await lease(client, "twice", finalizers=["example.com/hold"]), 0)
    for _ in range(2):
        with pytest.raises(changes.Stopped) as stopped:
            await changes.execute(plan)
        assert stopped.value.done == ["delete Lease default/twice"]
        plan = stopped.value.rest
    assert len(plan.steps) == 2


async def test_quitting_midway_says_what_was_done(client, behind, capfd):
    plan = tidying(behind, await lease(client, "quit", finalizers=["example.com/hold"]))
    app = KubylApp(Session(behind, "dev"))
    async with app.run_test() as pilot:
        await loaded(pilot)
        app.host.start(lambda: app.host.propose(plan, [], prod_word=""))
        await checked(pilot)
        await pilot.press("y")
        await shows(pilot, "Step 2 of 3")
        await pilot.press("ctrl+c")
    said = " ".join(capfd.readouterr().err.split())
    assert "Already done: delete Lease default/quit. Not done: create ConfigMap" in said
    assert app.return_code == 2 and not await plan.steps[-1].is_done(client)


async def test_an_error_of_our_own_stops_a_batch_and_says_what_was_done(client, behind, bugs):
    class Faulty(changes.Step):
        def __str__(self):
            return "trip"

        async def run(self, client, progress):
            raise KeyError

    first, *rest = (Create(LEASES, new(LEASES, f"bug-{n}", "default")) for n in range(3))
    plan = Plan(behind, "Tidy", (first, Batch("trip", [Faulty(), *rest])))
    app = KubylApp(Session(behind, "dev"))
    async with app.run_test(size=(120, 40)) as pilot:
        await loaded(pilot)
        app.host.start(lambda: app.host.propose(plan, [], prod_word=""))
        await checked(pilot)
        await pilot.press("y")
        await shows(pilot, "error of its own", "Already done", str(first))
    assert bugs.pop() and not any([await step.is_done(client) for step in rest])


async def test_rbac_is_asked_for_each_write_of_the_revisions_tab_and_the_reconciler(plane):
    host = SimpleNamespace(session=Session.connect(replace(plane.target, as_user="nobody")))
    line = SimpleNamespace(family=SimpleNamespace(name="shop"))
    actions = (*pane.PANE.actions, *pane.PANE.tab_actions)
    async with host.session:
        for needs in (permissions_needed(()), *(a.needs(host, line) for a in actions if a.writes)):
            assert await denied(host.session.source, needs) == needs != []


async def test_rbac_is_asked_before_an_action_opens_anything(plane):
    opened = []

    async def run(host, row):
        opened.append(row)

    def needing(*permissions):
        return Action("x", "x", "X", run, writes=True, needs=lambda host, row: permissions)

    app = KubylApp(Session.connect(replace(plane.target, as_user="nobody")))
    async with app.run_test(size=(160, 40), notifications=True) as pilot:
        await loaded(pilot)
        needing(Permission("create", CONFIG_MAPS, "default")).start(app.host, 1)
        await shows(pilot, "not allowed to create configmaps")
        needing().start(app.host, 2)
        assert await eventually(lambda: opened) == [2]
