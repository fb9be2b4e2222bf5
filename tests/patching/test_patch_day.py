"""Patch day on three real API servers, from the command line and in the app."""

import asyncio
import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module

import pytest

from kubyl_kube.errors import KubeError
from kubyl_kube.kubeconfig import Target
from kubyl_tui.app import KubylApp
from kubyl_tui.arguments import parse_args
from kubyl_tui.features.patching.ui.waves import RolloutDialog
from kubyl_tui.features.review import verdicts
from kubyl_tui.olm import following, kinds
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.forms import Form
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.settings import save_mark
from tests.fleet.test_clusters import fill
from tests.fleet.worlds import access, write_contexts
from tests.patching.estate import NEW, Estate, upgrade
from tests.review.invented import bundle, only, rule, waiting
from tests.support.brisk import brisk_keys as brisk_keys
from tests.support.cluster import eventually
from tests.support.fault_proxy import fault_proxy
from tests.support.screens import checked, on, screen_text, select, shows

NAMES = ("prod", "dev", "staging")
EVERYWHERE = ("--contexts", ",".join(NAMES))
LOOM = ("approve", "loom", "--version", "2.0.0", "--yes", "--confirm", "loom")
KILN = ("approve", "kiln", "--version", "2.0.0", "--yes", "--confirm", "kiln")


@pytest.fixture(scope="module")
def planes(programs):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:

        def start(name):
            plane = stack.enter_context(ControlPlane(programs))
            asyncio.run(fill(plane, olm_crds()))
            return name, plane

        yield dict(pool.map(start, NAMES))


@pytest.fixture
def config(planes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(following, "STEADY_SECONDS", 0.05)
    contexts = {name: access(plane) for name, plane in planes.items()}
    return write_contexts(tmp_path / "config", contexts, current="dev")


@pytest.fixture
async def estate(planes, config):
    estate = Estate(planes)
    await asyncio.gather(*(estate.stage(name, *NEW) for name in NAMES))
    async with estate.playing_olm():
        yield estate


@pytest.fixture
def command(config, capsys):
    async def run(*words):
        module = import_module(f"kubyl_tui.features.patching.{words[0]}_command")
        try:
            status = await module.run(parse_args([*words, "--kubeconfig", str(config)]))
        except KubeError as error:
            return 2, capsys.readouterr().out, str(error)
        return status, *capsys.readouterr()

    return run


def in_waves(package, *names):
    return [(what, name, package) for name in names for what in ("approved", "healthy")]


async def widen(estate, name):
    """That cluster's bundle of kiln asks for more than the others'."""
    wider = upgrade("kiln", cluster=[rule("get list", "secrets")])
    await load_objects(estate.clients[name], [only(wider, "ConfigMap")], apply=True)


async def test_see_decide_and_roll_out_from_the_command_line(estate, command, tmp_path):
    status, out, _ = await command("review", "--all", *EVERYWHERE, "-o", "json")
    report = json.loads(out)
    assert (status, report["verdict"]) == (1, "blocked")
    assert [(p["context"], p["namespace"], p["plan"], p["verdict"]) for p in report["plans"]] == [
        (name, package, "install-2", verdict)
        for name in NAMES
        for package, verdict in (("forge", "blocked"), ("kiln", "risky"), ("loom", "clean"))
    ]
    (id,) = {i for p in report["plans"] if p["verdict"] == "risky" for i in p["unaccepted"]}
    assert (await command("review", "--all", *EVERYWHERE))[1].count(id) == 1

    status, _, error = await command(*KILN, *EVERYWHERE)
    assert (status, id in error, await estate.approved()) == (1, True, set())
    (tmp_path / "ok.toml").write_text(f'format = 1\n[[accepted]]\nid = "{id}"\nreason = "CHG-7"\n')
    assert (await command("review", "--all", "-n", "kiln", "--accept", "@ok.toml"))[0] == 0
    status, out, _ = await command(*KILN, *EVERYWHERE, "--accept", "@ok.toml", "-o", "markdown")
    assert (status, estate.events) == (0, in_waves("kiln", "dev", "staging", "prod"))
    assert ["CHG-7" in out, "admin" in out, "healthy" in out.lower()] == [True] * 3
    status, out, _ = await command("review", "--all", "-n", "kiln", *EVERYWHERE, "-o", "json")
    assert (status, json.loads(out)["plans"]) == (0, [])


async def test_a_package_in_two_namespaces_is_approved_in_both_or_in_neither(estate, command):
    second = upgrade("loom", "loom-too")
    plan = only(second, "InstallPlan")
    await load_objects(estate.clients["dev"], [o for o in second if o is not plan], apply=True)
    status, _, error = await command(*LOOM, "--contexts", "dev,staging")
    assert (status, await estate.approved()) == (2, set())
    assert "installed in loom, loom-too" in error and "waits for approval in loom-too" in error
    await load_objects(estate.clients["dev"], [plan])
    status, _, error = await command(*LOOM, "--wait")
    assert (status, "wait in loom, loom-too; choose one with -n" in error) == (2, True)
    assert (await command(*LOOM, "--contexts", "dev,staging"))[0] == 0
    on_dev = in_waves("loom", "dev") + in_waves("loom-too", "dev")
    assert estate.events == on_dev + in_waves("loom", "staging")


async def test_one_namespace_can_be_chosen_on_every_cluster(estate, command):
    await load_objects(estate.clients["dev"], upgrade("loom", "loom-too"), apply=True)
    assert (await command(*LOOM, "--contexts", "dev", "-n", "loom-too"))[0] == 0
    assert await estate.approved() == {("dev", "loom-too")}


async def test_an_install_elsewhere_that_only_depends_on_the_package_stays_waiting(estate, command):
    moves = (([], bundle("2.0.0", package=package)) for package in ("loom", "mill"))
    objects = waiting(*moves, namespace="tenant")
    unasked = next(each for each in objects if each["kind"] == "Subscription")
    await load_objects(estate.clients["dev"], [o for o in objects if o is not unasked], apply=True)
    for flags in (("--contexts", "dev"), ("--wait",)):
        status, *_ = await command(*LOOM, *flags, "--accept", "warning,unchecked")
        assert (status, await estate.approved()) == (0, {("dev", "loom")})


async def test_a_failure_stops_the_rest_until_it_is_mended(estate, command):
    estate.broken.add(("dev", "loom"))
    for _ in range(2):
        status, out, error = await command(*LOOM, *EVERYWHERE, "-o", "json")
        assert (status, await estate.approved()) == (1, {("dev", "loom")})
        assert "The doctor, on dev" in error and "the pod crashes" in error
        ends = [(each["context"], each["outcome"]) for each in json.loads(out)["plans"]]
        assert ends == [("dev", "failed"), ("staging", "not approved"), ("prod", "not approved")]
    await estate.start("dev", "loom")
    assert (await command(*LOOM, *EVERYWHERE))[0] == 0
    assert (await command(*LOOM, *EVERYWHERE))[0] == 0
    assert estate.events == in_waves("loom", "dev", "staging", "prod")


async def test_an_interrupted_or_timed_out_rollout_is_taken_up_again(estate, command, capsys):
    estate.stalled.add(("dev", "loom"))
    running = asyncio.create_task(command(*LOOM, *EVERYWHERE))
    await eventually(lambda: estate.events)
    running.cancel()
    await asyncio.wait([running])
    assert "not approved: the rollout was interrupted" in capsys.readouterr().out
    status, _, error = await command(*LOOM, "--wait", "--timeout", "1s")
    assert (status, "not healthy in 1 s" in error) == (1, True)
    await estate.start("dev", "loom")
    assert (await command(*LOOM, *EVERYWHERE, "--in-order"))[0] == 0
    assert estate.events == in_waves("loom", "dev", "prod", "staging")


async def test_a_pod_that_cannot_be_pulled_ends_the_wait_long_before_olm_gives_up(
    estate, monkeypatch
):
    monkeypatch.setattr(following, "EXAMINE_SECONDS", 0.01)
    client, asked = estate.clients["dev"], []

    async def examine(source, namespace):
        asked.append(namespace)
        return {
            "sub:loom/loom": following.StartupTrouble("its image cannot be pulled", certain=False)
        }

    estate.stalled.add(("dev", "loom"))
    ref = kinds.INSTALL_PLANS.ref("install-2", "loom")
    plan = await client.patch(ref, {"spec": {"approved": True}})
    end = await following.follow(client, following.Approved.of(plan), examine=examine)
    assert (end.phase, end.detail) == (following.UpgradePhase.FAILING, "its image cannot be pulled")
    assert len(asked) >= following.LASTING_EXAMINATIONS


async def test_one_clusters_objection_holds_back_all(estate, command, config, planes):
    forge = ("approve", "forge", "--version", "2.0.0", "--yes", "--confirm", "forge")
    report = json.loads((await command("review", "--all", "-o", "json"))[1])
    ids = ",".join(id for plan in report["plans"] for id in plan["unaccepted"])
    await widen(estate, "staging")
    for words, status, why in [
        ((*forge, "--accept", f"warning,unchecked,{ids}"), 1, "is a blocker"),
        ((*KILN, "--accept", ids), 1, "on staging, to approve in spite"),
        (LOOM[:-2], 2, "'prod' is PROD"),
        ((*LOOM[:3], "3.0.0", *LOOM[4:]), 1, "is for loom 2.0.0, not 3.0.0"),
        (("approve", "mill", *LOOM[2:-2], "--confirm", "mill"), 2, "mill is not installed"),
    ]:
        found = await command(*words, *EVERYWHERE)
        assert (found[0], why in found[2]) == (status, True), found
    assert "(only on staging)" in (await command("review", "--all", *EVERYWHERE))[1]
    contexts = {"dev": access(planes["dev"]), "gone": ({"server": "https://127.0.0.1:1"}, {})}
    write_contexts(config, contexts)
    assert (await command(*LOOM, "--contexts", "*"))[0] == 2
    status, out, _ = await command("review", "--all", "-n", "loom", "--contexts", "*", "-o", "json")
    assert (status, json.loads(out)["verdict"]) == (2, "unchecked")
    save_mark("read_only", True, "dev", contexts["dev"][0]["server"])
    assert "read-only" in (await command(*LOOM, "--contexts", "dev"))[2]
    assert await estate.approved() == set()


@pytest.mark.parametrize("change", ["finding", "guard"])
async def test_what_changes_after_the_preview_stops_that_wave(estate, command, planes, change):
    async def meanwhile(name, package):
        if change == "finding":
            await widen(estate, "staging")
        else:
            save_mark("read_only", True, "staging", access(planes["staging"])[0]["server"])

    estate.before_start = meanwhile
    status, _, error = await command(*KILN, *EVERYWHERE, "--accept", "warning")
    assert (status, await estate.approved()) == (1, {("dev", "kiln")})
    assert ("the review now finds" if change == "finding" else "now marked read-only") in error


async def test_an_earlier_wave_that_fails_later_stops_the_rest(estate, command):
    async def meanwhile(name, package):
        if name == "staging":
            crashed = {"status": {"phase": "Failed", "reason": "InstallCheckFailed"}}
            csv = kinds.CSVS.ref("loom.v2.0.0", "loom")
            await estate.clients["dev"].patch(csv, crashed, status=True)

    estate.before_start = meanwhile
    status, out, _ = await command(*LOOM, *EVERYWHERE, "-o", "json")
    ends = [(each["context"], each["outcome"]) for each in json.loads(out)["plans"]]
    assert ends == [("dev", "failed"), ("staging", "healthy"), ("prod", "not approved")]
    assert (status, await estate.approved()) == (1, {("dev", "loom"), ("staging", "loom")})


def app_on(config, tab, *contexts):
    session = Session.connect(Target(config))
    session.contexts = contexts
    return KubylApp(session, tab=tab).run_test(size=(140, 44), notifications=True)


async def test_patch_day_in_the_app_takes_under_twenty_keys(estate, config, tmp_path):
    keys = []

    async def press(*more):
        keys.extend(more)
        await pilot.press(*more)

    async with app_on(config, "fleet", *NAMES) as pilot:
        each = ("approve: clean*", "approve: risky*", "approve: blocked*")
        await eventually(lambda: [screen_text(pilot.app).count(text) for text in each] == [3] * 3)
        await press("I")
        assert (await shows(pilot, "Fleet inbox", "✗ blocked*")).count("3 clusters") == 3
        await press("j", "space", "space", "a")
        await on(pilot, Form)
        await shows(pilot, "1 finding to decide on", "get on secrets")
        await press(*"ok", "enter")
        assert (await checked(pilot)).heading == "Approve 6 plans on 3 clusters"
        assert await estate.approved() == set()
        await press(*"approve", "enter")
        await shows(pilot, "Done: 6 of 6 plans healthy")
        assert len(keys) < 20
        await press("x", "enter")
        (record,) = await eventually(lambda: list(tmp_path.glob("rollout-*.md")))
    order = ("dev", "staging", "prod")
    assert estate.events == [e for n in order for p in ("kiln", "loom") for e in in_waves(p, n)]
    (entry,) = tomllib.loads((tmp_path / "kubyl-accept.toml").read_text())["accepted"]
    assert (entry["reason"], entry["by"], entry["id"][:5]) == ("ok", "admin", "kiln/")
    assert "admin" in record.read_text()


async def test_a_failed_first_wave_opens_the_doctor_and_touches_no_other(estate, config, planes):
    estate.broken.add(("staging", "loom"))
    save_mark("read_only", True, "prod", access(planes["prod"])[0]["server"])
    async with app_on(config, "fleet", "staging", "dev", "prod") as pilot:
        await eventually(lambda: screen_text(pilot.app).count("approve: clean*") == 3)
        await pilot.press("I")
        await shows(pilot, "Fleet inbox", "loom")
        for attempt in ("Wave 1: staging", "Approved earlier"):
            await pilot.press("G", "a")
            await checked(pilot)
            await shows(pilot, attempt, "Left out", "context 'prod' is read-only")
            await pilot.press("y")
            await shows(pilot, "Doctor · staging", "loom")
            await pilot.press("escape")
            await on(pilot, RolloutDialog)
            await shows(pilot, "Stopped at staging", "failed: timed out")
            await pilot.press("escape")
            await shows(pilot, "Failed", "2 clusters")
            assert await estate.approved() == {("staging", "loom")}


async def test_a_rerun_does_not_pass_over_a_failed_plan_whose_csv_runs(estate, config):
    client, plan = estate.clients["staging"], kinds.INSTALL_PLANS.ref("install-2", "loom")
    await client.patch(plan, {"spec": {"approved": True}})

    async def has_started():
        subscription = await client.get(kinds.SUBSCRIPTIONS.ref("loom", "loom"))
        return subscription["status"]["state"] == "AtLatestKnown"

    await eventually(has_started)
    await client.patch(plan, {"status": {"phase": "Failed"}}, status=True)
    async with app_on(config, "fleet", "staging", "dev") as pilot:
        await shows(pilot, "2.0.0 failed", "approve: clean*")
        await pilot.press("I")
        await shows(pilot, "Fleet inbox", "loom")
        await pilot.press("G", "a")
        await checked(pilot)
        assert "Approved earlier" in screen_text(pilot.app)


async def test_a_clusters_lists_keep_verdicts_current_and_follow_an_approval(
    estate, config, planes, tmp_path, monkeypatch
):
    monkeypatch.setattr(verdicts, "RENEW_SECONDS", 1)
    client = estate.clients["dev"]
    async with fault_proxy(planes["dev"]) as proxy:
        proxy.target(config)
        async with app_on(config, "operators") as pilot:
            await shows(pilot, "clean*", "risky*", "blocked*", "not yet", "stable", "Manual")
            await pilot.press("3")
            await shows(pilot, "install-2", "clean*", "risky*", "blocked*")
            # Nothing that is watched changes here.
            hold = {"type": "Upgradeable", "status": "False", "reason": "Busy", "message": "no"}
            held = kinds.OPERATOR_CONDITIONS.ref("loom.v1.0.0", "loom")
            await client.patch(held, {"spec": {"overrides": [hold]}})
            await eventually(lambda: "clean*" not in screen_text(pilot.app))
            await client.patch(held, {"spec": {"overrides": None}})
            await shows(pilot, "clean*")
            assert proxy.writes == []
            await pilot.press("1")
            await select(pilot, "loom")
            await pilot.press("a")
            await checked(pilot)
            await pilot.press("y")
            await shows(pilot, "loom 2.0.0 is running")
