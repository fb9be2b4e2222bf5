"""The review's pages, its dialogs and its error states, on invented operators."""

import asyncio
from dataclasses import replace

import pytest

from kubyl_kube.client import Client
from kubyl_tui.app import KubylApp
from kubyl_tui.features.review.ui.screen import open_review
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.session import Session
from tests.review.invented import bundle, crd, only, rule, waiting, without
from tests.review.showcase import showcase
from tests.support.screens import app_on_cluster, app_on_dump, checked, loaded, select, shows

WIDE, NARROW = (120, 36), (80, 24)
OPEN = "d", "BLOCKED"
DIFF = "d", "changes ·"


def steps(*keys_and_texts, row="2.0.0"):
    """Selects a row, then presses each run of keys and waits for the text after it."""

    async def run(pilot):
        await select(pilot, row)
        for keys, text in keys_and_texts:
            await pilot.press(*keys.split())
            await shows(pilot, text)
        await still(pilot)

    return run


async def still(pilot):
    for field in pilot.app.screen.query("Input"):
        field.cursor_blink = False
    await pilot.pause()


PAGES = {
    "verdict": (WIDE, [OPEN]),
    "verdict_narrow": (NARROW, [OPEN]),
    "rbac_narrow": (NARROW, [OPEN, ("5", "1 of")]),
    "crds": (WIDE, [OPEN, ("2", "1 of")]),
    "diff": (WIDE, [OPEN, DIFF]),
    "diff_split_without_descriptions": (WIDE, [OPEN, DIFF, ("s D", "descriptions hidden")]),
    "instances": (NARROW, [OPEN, ("4", "1 of")]),
    "filter_without_match": (NARROW, [OPEN, ("4 / z z z enter", "No finding matches")]),
    "rbac": (WIDE, [OPEN, ("5", "1 of")]),
    "compatibility": (WIDE, [OPEN, ("6", "1 of")]),
    "hold": (NARROW, [OPEN, ("7", "1 of")]),
    "workload": (WIDE, [OPEN, ("8", "1 of")]),
    "export": (NARROW, [OPEN, ("x", "Export as Markdown")]),
    "export_refused": (NARROW, [OPEN, ("x", "save"), ("ctrl+u . enter", "exists already")]),
}


@pytest.mark.parametrize(("size", "keys"), PAGES.values(), ids=PAGES)
def test_page(snap_compare, size, keys):
    assert snap_compare(app_on_dump(showcase()), terminal_size=size, run_before=steps(*keys))


def quiet(namespace="works", **spec):
    return waiting((bundle("1.0.0", crd()), bundle("2.0.0", crd(), **spec)), namespace=namespace)


STATES = {
    "clean": (quiet(), [("d", "CLEAN")]),
    "empty_section": (quiet(), [("d", "CLEAN"), ("5", "No permission")]),
    "bundle_gone": (without(quiet(), "ConfigMap"), [("d", "UNCHECKED")]),
    "diff_unread": (without(quiet(), "ConfigMap"), [("d", "UNCHECKED"), ("d", "Not compared")]),
}


@pytest.mark.parametrize(("objects", "keys"), STATES.values(), ids=STATES)
def test_state(snap_compare, objects, keys):
    assert snap_compare(app_on_dump(objects), terminal_size=NARROW, run_before=steps(*keys))


def test_superseded(snap_compare):
    later = only(waiting(([], bundle("0.1.0", package="oven")), generation=3), "InstallPlan")
    app = app_on_dump([*quiet(), later])

    async def run(pilot):
        await loaded(pilot)
        app.host.start(lambda: open_review(app.host, only(quiet(), "InstallPlan")))
        await shows(pilot, "RISKY", "superseded by install-3")
        await pilot.pause()

    assert snap_compare(app, terminal_size=NARROW, run_before=run)


def test_in_progress(snap_compare):
    app = app_on_dump(quiet())

    async def run(pilot):
        await select(pilot, "2.0.0")
        app.host.session.source.server_version = asyncio.Event().wait
        await pilot.press("d")
        await shows(pilot, "Checking compatibility")
        await pilot.pause()

    assert snap_compare(app, terminal_size=NARROW, run_before=run)


@pytest.fixture(scope="module")
def cluster(plane):
    async def fill():
        client = Client.connect(plane.target)
        await load_objects(client, olm_crds())
        await load_objects(client, showcase())
        for namespace, rules in (("calm", []), ("risky", [rule("create", "pods/exec")])):
            move = bundle("1.0.0"), bundle("2.0.0", cluster=rules)
            await load_objects(client, waiting(move, namespace=namespace))
        plan = await client.get(INSTALL_PLANS.ref("install-2", "works"))
        await client.close()
        return plan

    return plane, asyncio.run(fill())


APPROVALS = {
    "clean": {"namespace": "calm"},
    "risky_on_prod": {"namespace": "risky", "prod": True},
    "blocked": {"namespace": "works"},
}


@pytest.mark.parametrize("session", APPROVALS.values(), ids=APPROVALS)
def test_approve(snap_compare, cluster, session):
    async def run(pilot):
        await steps(("d", "writes rehearsed"), ("a", "InstallPlan moves"))(pilot)
        await checked(pilot)

    app = app_on_cluster(cluster[0], **session)
    assert snap_compare(app, terminal_size=NARROW, run_before=run)


def test_forbidden(snap_compare, cluster):
    plane, plan = cluster
    app = KubylApp(Session.connect(replace(plane.target, as_user="eve")))

    async def run(pilot):
        await loaded(pilot)
        app.host.start(lambda: open_review(app.host, plan))
        await shows(pilot, "UNCHECKED")
        await pilot.pause()

    assert snap_compare(app, terminal_size=WIDE, run_before=run)
