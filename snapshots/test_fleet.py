"""The fleet's grid, inbox and pickers."""

import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.kubeconfig import Target
from kubyl_tui.app import KubylApp
from kubyl_tui.features.fleet.grid import Cluster, ClusterReach
from kubyl_tui.features.fleet.member import FleetMember
from kubyl_tui.features.fleet.members import Fleet
from kubyl_tui.features.review.verdicts import REVIEWING
from kubyl_tui.shell.session import Session
from tests.fleet.worlds import operator, write_contexts
from tests.support.cluster import eventually
from tests.support.screens import NOW, loaded, shows

COMMON = [*operator("lighthouse", "2.4.1"), *operator("almanac", "0.9.0")]
CONTENT = {
    "dev": [*COMMON, *operator("pantry", "1.3.0"), *operator("granary", "4.0.0", "databases")],
    "prod-eu": [
        *COMMON,
        *operator("pantry", "1.2.0", waiting="1.3.0"),
        *operator("granary", "3.8.2", "databases"),
    ],
    "staging": [
        *COMMON,
        *operator("pantry", "1.3.0"),
        *operator("windmill", "1.0.0", "batch", phase="Failed"),
    ],
}
FAULTS = {"prod-us": Cluster("prod-us", ClusterReach.UNREACHABLE, "no answer in 10 s", prod=True)}
MANY = {f"edge-{number:02}": CONTENT["dev" if number % 7 else "prod-eu"] for number in range(30)}

SCREENS = {
    "grid": ((120, 32), CONTENT, FAULTS, "jj", "pantry runs in"),
    "grid_small": ((80, 24), CONTENT, {}, "j", "granary runs in"),
    "grid_of_thirty": ((200, 60), MANY, {}, "]]", "from number 3"),
    "nothing_readable": ((80, 24), {}, FAULTS, "", "could not be read"),
    "inbox": ((80, 24), CONTENT, FAULTS, "Ij", "the pod does not start"),
    "switch": ((80, 24), CONTENT, FAULTS, ["j", "enter"], "switch to"),
    "contexts": ((80, 24), CONTENT, {}, ["c", *"dev,prod-*"], "3 contexts"),
}


@pytest.mark.parametrize("name", SCREENS)
def test_screen(snap_compare, monkeypatch, tmp_path, name):
    size, content, faults, keys, awaited = SCREENS[name]

    def assemble(fleet, kept):
        members = {
            n: FleetMember(n, Dump(held), "", prod="prod" in n) for n, held in content.items()
        }
        return members | faults

    async def run(pilot):
        await shows(pilot, "Inbox:", "granary" if content else "unreachable")
        await eventually(lambda: not Fleet.of(pilot.app.host.cache).loading)
        await loaded(pilot)
        fleet = Fleet.of(pilot.app.host.cache)
        await eventually(
            lambda: all(i.verdict is not REVIEWING for c in fleet.clusters() for i in c.installs)
        )
        await loaded(pilot)
        for key in keys:
            await pilot.press(key)
            await pilot.pause()
        await shows(pilot, awaited)
        for field in pilot.app.screen.query("Input"):
            field.cursor_blink = False

    monkeypatch.setattr(Fleet, "_assemble", assemble)
    nowhere = {n: ({"server": f"https://127.0.0.1:1/{n}"}, {}) for n in [*CONTENT, *FAULTS]}
    config = write_contexts(tmp_path / "config", nowhere)
    session = Session.connect(Target(config))
    session.contexts = ("*",)
    app = KubylApp(session, tab="fleet", now=lambda: NOW)
    assert snap_compare(app, terminal_size=size, run_before=run)
