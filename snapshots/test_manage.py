"""Each day-two screen at 80 columns, and the widest list at its width too."""

import asyncio
from dataclasses import replace

import pytest

from kubyl_kube.client import Client
from kubyl_kube.objects import new
from kubyl_tui.app import KubylApp
from kubyl_tui.features.manage.ui.activity import ContainerLogScreen
from kubyl_tui.olm.copies import CopiedCsvs, copied_operators
from kubyl_tui.olm.workloads import containers_of
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.session import Session
from tests.manage import invented as kiln
from tests.support.screens import NOW, app_on_dump, checked, loaded, select, shows

SMALL, WIDE = (80, 24), (170, 30)
NS = "pottery"
HOT = {"type": "Ready", "status": "True", "lastTransitionTime": kiln.THEN, "reason": "AtHeat"}
COLD = HOT | {"status": "False", "reason": "NoFuel", "message": "The gas supply is closed."}
OBJECTS = [
    *kiln.held_upgrade(NS, overrides=[kiln.OTHER_OVERRIDE]),
    kiln.subscription(NS, "Automatic", "loom"),
    kiln.package(NS),
    kiln.oven("bisque", NS, {"conditions": [COLD]}, finalizers=["example.com/cool-down"]),
    kiln.oven("raku", NS, {"conditions": [HOT]}),
    kiln.oven("spare", "default"),
    kiln.event(NS, "ClusterServiceVersion", "kiln.v1.0.0", "BeingReplaced", "by kiln.v1.1.0"),
    kiln.event(
        NS,
        "Pod",
        kiln.POD,
        "Unhealthy",
        "Readiness probe failed: HTTP probe failed with statuscode: 500",
        type="Warning",
        count=12,
        firstTimestamp=kiln.THEN,
        lastTimestamp="2027-03-01T11:57:00Z",
    ),
]
LOG = """\
2027-03-01T11:58:01Z INFO  setup starting manager
2027-03-01T11:58:02Z INFO  oven reconciling {"oven": "pottery/bisque", "heat": 900, "attempt": 3}
2027-03-01T11:58:02Z ERROR oven the gas supply is closed {"oven": "pottery/bisque"}
2027-03-01T11:58:09Z INFO  oven at heat {"oven": "pottery/raku"}
"""


def steps(*script):
    """A list is keys to press, and a string is text to wait for."""

    async def run(pilot):
        await select(pilot, "kiln")
        for step in script:
            if isinstance(step, list):
                await pilot.press(*step)
            else:
                await (checked(pilot) if step is checked else shows(pilot, step))
        for screen in pilot.app.screen_stack:
            for field in screen.query("Input, TextArea"):
                field.cursor_blink = False
        await pilot.pause()

    return run


TO_OVENS = (["o"], "Oven   3", ["j", "enter"], "bisque")
READS = {
    "apis": (SMALL, ["o"], "3 in the dump", "? unknown"),
    "instances": (SMALL, *TO_OVENS),
    "events": (SMALL, ["T"], "12 times"),
    "events_wide": (WIDE, ["T"], "12 times"),
    "condition": (SMALL, ["H"], "is waiting"),
}


@pytest.mark.parametrize("name", READS)
def test_list(snap_compare, name):
    size, *script = READS[name]
    assert snap_compare(app_on_dump(OBJECTS), terminal_size=size, run_before=steps(*script))


@pytest.fixture(scope="module")
def filled(plane):
    async def fill():
        client = Client.connect(plane.target)
        account = new(replace(kiln.PODS, kind="ServiceAccount"), "default", NS)
        base = [*olm_crds(), *kiln.crds(), kiln.namespace_object(NS), account]
        await load_objects(client, [*base, *OBJECTS], apply=True)
        await load_objects(client, [kiln.pod(NS)], apply=True)
        await client.close()

    asyncio.run(fill())
    return plane


TO_FORM = (["e"], "head is", ["right", "tab", "right"], "at once")
TO_EDITOR = (["n"], "Create for kiln", ["enter"], "heat: 900")
TO_OVERRIDE = (["H"], "is waiting", ["e"], "Kept in the override", [*"cooled"])
WRITES = {
    "subscription": TO_FORM,
    "subscription_summary": (*TO_FORM, ["enter"], checked),
    "kinds": TO_EDITOR[:2],
    "create_refused": (*TO_EDITOR, [*["down"] * 6, "end", "0", "ctrl+s"], "not saved"),
    "create_summary": (*TO_EDITOR, ["ctrl+s"], checked),
    "edit_summary": (
        *TO_OVENS,
        *(["e"], "Only the fields", [*["down"] * 9, "end", "backspace", "5", "ctrl+s"], checked),
    ),
    "delete_summary": (*TO_OVENS, ["ctrl+d"], checked),
    "override": TO_OVERRIDE,
    "override_summary": (*TO_OVERRIDE, ["enter"], checked),
    "containers": (["l"], "Logs of kiln"),
}


@pytest.mark.parametrize("name", WRITES)
def test_dialog(snap_compare, filled, name):
    # Before the objects were made, so that every age reads 0s.
    app = KubylApp(Session.connect(filled.target), now=lambda: NOW.replace(year=2000))
    assert snap_compare(app, terminal_size=SMALL, run_before=steps(*WRITES[name]))


def test_logs(snap_compare, monkeypatch):
    async def read_log(client, container, log, **options):
        log.take(LOG.encode())
        await asyncio.Event().wait()

    async def open_log(pilot):
        await loaded(pilot)
        await pilot.app.push_screen(ContainerLogScreen(None, containers_of(kiln.pod(NS))[0]))
        await shows(pilot, "at heat")
        await pilot.press("W")

    monkeypatch.setattr("kubyl_tui.features.manage.ui.activity.read_log", read_log)
    assert snap_compare(app_on_dump(OBJECTS), terminal_size=SMALL, run_before=open_log)


def test_copy(snap_compare, monkeypatch):
    copies = copied_operators([kiln.copy_of(kiln.csv("operators", watches=""), "team")])
    monkeypatch.setattr(CopiedCsvs, "operators", copies)
    app = app_on_dump(OBJECTS, namespace="team")
    assert snap_compare(app, terminal_size=SMALL, run_before=steps())
