"""The fleet over three real API servers, one of which is made to hang."""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from kubyl_kube.changes import Create, Plan
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, ReadOnly
from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.kubeconfig import Target, load_context
from kubyl_kube.objects import new
from kubyl_tui import get
from kubyl_tui.app import KubylApp
from kubyl_tui.arguments import parse_args
from kubyl_tui.features.fleet import member
from kubyl_tui.features.fleet.grid import ClusterReach
from kubyl_tui.features.fleet.members import Fleet
from kubyl_tui.features.patching import clusters
from kubyl_tui.olm import kinds
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.settings import save_mark
from tests.fleet.worlds import access, hung, operator, with_namespaces, write_contexts
from tests.support.cluster import eventually, kubyl
from tests.support.screens import burst, checked, screen_text, select, shows
from tests.support.terminal import OnTerminal
from widgets.confirm import ConfirmDialog

SIZE = (140, 40)
CONTENT = {
    "east": [*operator("pantry", "1.3.0"), *operator("almanac", "0.9.0")],
    "west": [
        *operator("pantry", "1.2.0", waiting="1.3.0"),
        *operator("almanac", "0.9.0"),
        *operator("windmill", "1.0.0", "batch", phase="Failed"),
    ],
    "north": [*operator("pantry", "1.3.0"), *operator("almanac", "0.8.0")],
}


async def fill(plane, objects):
    client = Client.connect(plane.target)
    await load_objects(client, objects, apply=True)
    await client.close()


@pytest.fixture(scope="module")
def planes(programs):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:

        def start(name):
            plane = stack.enter_context(ControlPlane(programs))
            asyncio.run(fill(plane, [*olm_crds(), *with_namespaces(CONTENT[name])]))
            return name, plane

        yield dict(pool.map(start, CONTENT))


@pytest.fixture
def config(planes, tmp_path):
    return write_contexts(tmp_path / "config", {n: access(plane) for n, plane in planes.items()})


def fleet_app(config, *contexts, tab="fleet", locked=False):
    session = Session.connect(Target(config), locked=locked)
    session.contexts = contexts
    return KubylApp(session, tab=tab).run_test(size=SIZE, notifications=True)


def states(pilot):
    return {each.name: each.state for each in Fleet.of(pilot.app.host.cache).clusters()}


def pulses(of):
    """The tasks that still ask that member's server, and so would log in again."""
    frames = (task.get_stack()[0] for task in asyncio.all_tasks())
    return [frame for frame in frames if frame.f_locals.get("self") is of]


async def get_fleet(config, contexts, *more):
    done = await kubyl("get", "fleet", "--kubeconfig", config, "--contexts", contexts, *more)
    return done, done.stdout and "json" in more and {r["name"]: r for r in json.loads(done.stdout)}


def plugin(folder, name, script):
    """A credential plugin that adds a line to `NAME.runs` each time it starts."""
    code = f"open({str(folder / f'{name}.runs')!r}, 'a').write('ran\\n')\n{script}"
    version = "client.authentication.k8s.io/v1"
    return {"apiVersion": version, "command": sys.executable, "args": ["-Sc", code]}


async def test_a_member_can_be_closed_at_any_moment_of_its_reading(planes):
    target = planes["east"].target
    for turns in range(8):
        one = member.FleetMember.connect(target, load_context(target), "", prod=False)
        await one.connection.server_version()
        following = asyncio.create_task(one.follow())
        for _ in range(turns):
            await asyncio.sleep(0)
        await one.close()
        await following
        assert not one.state.is_fault, (turns, one.why)


async def test_the_command_shows_drift_and_what_waits(config):
    done, rows = await get_fleet(config, "*st,north", "-o", "json")
    assert done.returncode == 0, done.stderr
    assert [(row["name"], row["drift"], row["versions"]) for row in rows.values()] == [
        ("windmill", False, ["1.0.0"]),
        ("almanac", True, ["0.9.0", "0.8.0"]),
        ("pantry", True, ["1.3.0", "1.2.0"]),
    ]
    east, west, _ = rows["windmill"]["clusters"]
    assert east == {"context": "east", "state": "read", "error": None, "operators": []}
    assert west["operators"][0]["inbox"] == "Failed"
    (waiting,) = rows["pantry"]["clusters"][1]["operators"]
    assert (waiting["target"], waiting["inbox"]) == ("1.3.0", "Upgrade available")


async def test_the_command_gives_up_on_a_hung_cluster_and_claims_nothing_of_it(
    planes, config, monkeypatch, capsys
):
    silence = member.FleetMember._silence

    def impatient_with_north(it):
        """A short limit for all would fail the sound clusters on a busy machine."""
        return 0.5 if it.name == "north" else 600, silence(it)[1]

    monkeypatch.setattr(member.FleetMember, "_silence", impatient_with_north)
    args = parse_args(["get", "fleet", f"--kubeconfig={config}", "--contexts=*", "-o", "json"])
    with hung(planes["north"]), pytest.raises(KubeError, match="incomplete: north is unreachable"):
        await get.run(args)
    rows = {row["name"]: row for row in json.loads(capsys.readouterr().out)}
    assert (rows["pantry"]["drift"], rows["almanac"]["drift"]) == (True, None)
    north = rows["almanac"]["clusters"][1]
    assert (north["state"], north["operators"]) == ("unreachable", None)


async def test_a_forbidden_cluster_is_not_an_empty_one(config):
    done, _ = await get_fleet(config, "east", "--as", "nobody", "-o", "json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "east is forbidden" in done.stderr


async def test_no_current_context_is_needed_and_a_broken_one_costs_only_itself(planes, tmp_path):
    contexts = {"east": access(planes["east"]), "serverless": ({}, {})}
    done, _ = await get_fleet(write_contexts(tmp_path / "config", contexts, current=""), "*")
    assert done.returncode == 2
    assert "serverless is unreadable" in done.stderr
    assert done.stdout.splitlines()[1].split() == ["almanac", "unknown", "0.9.0", "unreadable"]


async def test_a_pattern_that_matches_nothing_is_refused(config):
    done, _ = await get_fleet(config, "east,suoth")
    assert (done.returncode, done.stdout) == (2, "")
    assert "no context matches 'suoth'" in done.stderr


async def test_a_hung_cluster_delays_no_other_and_comes_back(planes, config, monkeypatch):
    monkeypatch.setattr(clusters, "ANSWER_SECONDS", 600)
    async with fleet_app(config, "east", tab="operators") as pilot:
        await shows(pilot, "pantry")
        with hung(planes["north"]):
            await pilot.press("0", "c", "ctrl+u", *"north,*st", "enter")
            await shows(pilot, "1.2.0 to approve", "1.0.0 failed", "Waiting for 1 cluster")
            await eventually(lambda: list(states(pilot).values()).count(ClusterReach.READ) == 2)
            await fill(planes["east"], operator("beacon", "2.0.0"))
            assert "same" not in await shows(pilot, "beacon", "2.0.0")
            assert states(pilot)["north"] is ClusterReach.LOADING
        await shows(pilot, "0.8.0", "same")
        client = pilot.app.host.session.writer()
        await client.delete(kinds.SUBSCRIPTIONS.ref("beacon", "operators"))
        await client.delete(kinds.CSVS.ref("beacon.v2.0.0", "operators"))
        await eventually(lambda: "beacon" not in screen_text(pilot.app))


async def test_a_cluster_that_hangs_later_shows_as_unreachable(planes, config, monkeypatch):
    monkeypatch.setattr(clusters, "ANSWER_SECONDS", 1)
    monkeypatch.setattr(member, "PULSE_SECONDS", 0.1)
    async with fleet_app(config, "east", "north") as pilot:
        await shows(pilot, "0.8.0", "drift")
        with hung(planes["north"]):
            shown = await shows(pilot, "north is unreachable", "✗ unreachable", "? unknown")
            assert "0.8.0" not in shown
            await pilot.press("I")
            await shows(pilot, "Unreachable", "no answer in 1 s")
        await shows(pilot, "Nothing waits")


async def test_only_picked_contexts_log_in_and_a_failed_login_waits_for_reload(planes, tmp_path):
    east = planes["east"]
    refusing = plugin(tmp_path, "refusing", "raise SystemExit('the session has expired')")
    contexts = {
        "east": access(east),
        "refusing": access(east, exec=refusing),
        "unpicked": access(east, exec=plugin(tmp_path, "unpicked", "")),
    }
    async with fleet_app(write_contexts(tmp_path / "config", contexts)) as pilot:
        await shows(pilot, "Only the current context", "pantry")
        await pilot.press("c", *"east,nope", "enter")
        await shows(pilot, "no context matches 'nope'", "east,nope")
        await pilot.press("end", "ctrl+u", *"east,ref*", "enter")
        await shows(pilot, "refusing is signed out", "the session has expired", "1.3.0")
        members = Fleet.of(pilot.app.host.cache)._members
        with pytest.raises(ReadOnly):
            await members["east"].cache.source.delete(CONFIG_MAPS.ref("any", "default"))
        await eventually(lambda: not pulses(members["refusing"]))
        assert pulses(members["east"])
        assert (tmp_path / "refusing.runs").read_text() == "ran\n"
        await pilot.press("R")
        await eventually(lambda: (tmp_path / "refusing.runs").read_text() == "ran\nran\n")
        assert Fleet.of(pilot.app.host.cache)._members["east"] is members["east"]
    assert not (tmp_path / "unpicked.runs").exists()


def test_a_login_that_wants_the_terminal_blocks_nothing_and_draws_nothing(planes, tmp_path):
    asking = plugin(tmp_path, "asking", "open('/dev/tty', 'w').write('Pass' + 'word:'); input()")
    contexts = {
        "east": access(planes["east"]),
        "asking": access(planes["east"], exec=asking),
        "slow": access(planes["east"], exec=plugin(tmp_path, "s", "__import__('time').sleep(99)")),
        "west": access(planes["west"]),
    }
    config = write_contexts(tmp_path / "config", contexts)
    argv = [sys.executable, "-m", "kubyl_tui", "--kubeconfig", config, "--contexts", "*"]
    with OnTerminal([*argv, "--tab", "fleet"]) as app:
        for text in ("asking is signed out", "1.2.0 to approve", "1.3.0"):
            drawn = app.expect(text).string
        assert "Password:" not in drawn
        app.type("\x03")
        assert app.wait() == 0


async def holders(planes, name):
    found = []
    for context, plane in planes.items():
        client = Client.connect(plane.target)
        found += [context] if await client.find(CONFIG_MAPS.ref(name, "default")) else []
        await client.close()
    return found


async def open_dialog(pilot, name):
    host = pilot.app.host
    step = Create(CONFIG_MAPS, new(CONFIG_MAPS, name, "default"))
    plan = Plan(host.session.writer(), f"Create {name}", (step,))
    host.start(lambda: host.propose(plan, [], prod_word=""))
    return await checked(pilot)


async def test_enter_switches_and_a_write_then_goes_to_that_cluster_alone(planes, config):
    async with fleet_app(config, "*") as pilot:
        await shows(pilot, "1 failed", "1 to approve")
        await pilot.press("I")
        await shows(pilot, "Fleet inbox", "the pod does not start")
        await burst(pilot, "\r\r")
        await eventually(lambda: pilot.app.host.session.name == "west")
        await shows(pilot, "windmill", "NAMESPACE")
        assert pilot.app.workspace.tab == "operators"
        await eventually(
            lambda: [op.package for op in pilot.app.workspace.view.shown] == ["windmill"]
        )
        assert (await open_dialog(pilot, "after-switch")).where == "west"
        await pilot.press("y")
        await shows(pilot, "Done: Create after-switch")
        await pilot.press("0")
        await eventually(lambda: list(states(pilot).values()) == [ClusterReach.READ] * 3)
        await select(pilot, "almanac")
        await pilot.press("enter")
        await shows(pilot, "almanac: switch to")
        await pilot.press("j", "enter")
        await eventually(lambda: pilot.app.host.session.name == "north")
    assert await holders(planes, "after-switch") == ["west"]


@pytest.mark.parametrize("locked", [False, True])
async def test_enter_brings_that_contexts_guards_along(planes, config, locked):
    for mark in ("prod",) if locked else ("prod", "read_only"):
        save_mark(mark, True, "west", access(planes["west"])[0]["server"])
    async with fleet_app(config, "east", "west", locked=locked) as pilot:
        await shows(pilot, "1 failed")
        await pilot.press("I")
        await shows(pilot, "west (PROD)")
        await pilot.press("enter")
        await shows(pilot, " PROD  READ-ONLY  west")
        with pytest.raises(ReadOnly):
            await pilot.app.host.session.source.delete(CONFIG_MAPS.ref("any", "default"))


async def test_reload_follows_a_context_to_its_new_server(planes, config):
    async with fleet_app(config, "east", "north") as pilot:
        await shows(pilot, "0.8.0")
        write_contexts(config, {"east": access(planes["east"]), "north": access(planes["west"])})
        await pilot.press("R")
        await shows(pilot, "windmill")


async def test_no_switch_can_take_a_dialogs_write_to_another_cluster(planes, config):
    async with fleet_app(config, "*") as pilot:
        await shows(pilot, "1 failed")
        app = pilot.app
        await open_dialog(pilot, "keys")
        await burst(pilot, "0i\r:ctx west\r")
        write_contexts(config, {n: access(plane) for n, plane in planes.items()}, current="west")
        await checked(pilot)
        await pilot.press("y")
        await shows(pilot, "Done: Create keys")
        assert app.host.session.name == "east"

        dialog = await open_dialog(pilot, "forced")
        await app.host.switch_context("west")
        await shows(pilot, " west ")
        dialog.action_confirm()
        await pilot.press("y")
        assert not any(isinstance(screen, ConfirmDialog) for screen in app.screen_stack)
    assert await holders(planes, "keys") == ["east"]
    assert await holders(planes, "forced") == []


async def test_enter_goes_to_the_server_that_the_grid_shows(planes, config):
    async with fleet_app(config, "east", "west") as pilot:
        await shows(pilot, "1 failed", "1 to approve")
        write_contexts(config, {"east": access(planes["west"]), "west": access(planes["north"])})
        await pilot.press("I")
        await shows(pilot, "Fleet inbox")
        await pilot.press("enter")
        await eventually(
            lambda: any("another server" in n.message for n in pilot.app._notifications)
        )
        await pilot.press("R")
        await shows(pilot, "0.8.0", "1 failed")
        await pilot.press("I")
        await shows(pilot, "Fleet inbox")
        await pilot.press("enter")
        moved = access(planes["west"])[0]["server"]
        await eventually(lambda: pilot.app.host.session.source.context.server == moved)
        assert pilot.app.host.session.name == "east"


async def test_a_new_context_for_a_prod_server_is_prod_in_the_fleet(planes, config):
    west = access(planes["west"])
    write_contexts(config, {"east": access(planes["east"]), "shop": west, "eu-prod": west})
    async with fleet_app(config, "east", "shop") as pilot:
        await shows(pilot, "1 failed")
        clusters = Fleet.of(pilot.app.host.cache).clusters()
        assert [cluster.label for cluster in clusters] == ["east", "shop (PROD)"]
