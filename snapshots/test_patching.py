"""One upgrade over many clusters, and the question of why its findings are acceptable."""

import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.kubeconfig import Target
from kubyl_tui.app import KubylApp
from kubyl_tui.features.fleet.member import FleetMember
from kubyl_tui.features.fleet.members import Fleet
from kubyl_tui.features.review.verdicts import REVIEWING
from kubyl_tui.shell.session import Session
from tests.fleet.worlds import write_contexts
from tests.patching.estate import NEW, upgrade
from tests.review.invented import rule
from tests.support.cluster import eventually
from tests.support.screens import NOW, loaded, shows

WIDER = NEW | {"kiln": {"cluster": [rule("get list", "secrets")]}}
CLUSTERS = {"dev": NEW, "staging": NEW, "prod-eu": WIDER}
SCREENS = {
    "inbox": ((120, 32), ["G", "space", "k", "space", "k"], "only on prod-eu"),
    "accept": ((80, 24), ["j", "K"], "to decide on"),
}


@pytest.mark.parametrize("name", SCREENS)
def test_screen(snap_compare, monkeypatch, tmp_path, name):
    size, keys, awaited = SCREENS[name]

    def member(context):
        held = [o for package, new in CLUSTERS[context].items() for o in upgrade(package, **new)]
        return FleetMember(context, Dump(held, version="v1.34.3"), "", prod="prod" in context)

    async def run(pilot):
        await shows(pilot, "9 to approve")
        clusters = Fleet.of(pilot.app.host.cache).clusters
        await eventually(
            lambda: all(i.verdict is not REVIEWING for c in clusters() for i in c.installs)
        )
        await loaded(pilot)
        await pilot.press("I")
        await shows(pilot, "Fleet inbox", "3 clusters")
        for key in keys:
            await pilot.press(key)
            await pilot.pause()
        await shows(pilot, awaited)
        for field in pilot.app.screen.query("Input"):
            field.cursor_blink = False

    monkeypatch.setattr(Fleet, "_assemble", lambda fleet, kept: {n: member(n) for n in CLUSTERS})
    nowhere = {n: ({"server": f"https://127.0.0.1:1/{n}"}, {}) for n in CLUSTERS}
    session = Session.connect(Target(write_contexts(tmp_path / "config", nowhere)))
    session.contexts = ("*",)
    app = KubylApp(session, tab="fleet", now=lambda: NOW)
    assert snap_compare(app, terminal_size=size, run_before=run)
