"""The OLM tabs, the shared dialogs, and each empty or error state."""

from copy import deepcopy
from dataclasses import replace

import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.errors import Forbidden, NotServed, Unreachable
from kubyl_kube.kubeconfig import Target
from kubyl_kube.objects import name_of
from kubyl_tui.app import KubylApp
from kubyl_tui.sandbox.samples import sample_objects
from kubyl_tui.shell.session import Session
from tests.support.kubeconfig import write_config
from tests.support.screens import NOW, app_on_dump, checked, loaded, shows

SAMPLES = sample_objects(NOW)
SMALL, MEDIUM, WIDE = (80, 24), (120, 32), (170, 30)


def pressing(*keys):
    async def run(pilot):
        await loaded(pilot)
        for key in keys:
            await pilot.press(key)
            await pilot.pause()
        await loaded(pilot)
        for field in pilot.app.screen.query("Input"):
            field.cursor_blink = False

    return run


SCREENS = {
    "operators": (MEDIUM, "jj"),
    "operators_small": (SMALL, "j"),
    "operators_wide": (WIDE, "jjjj"),
    "subscriptions": (MEDIUM, "2jj"),
    "install_plans": (MEDIUM, "3"),
    "catalogs": (SMALL, "4"),
    "enlarged_details": (SMALL, ["3", "enter"]),
    "filtered_and_sorted": (SMALL, ["S", *"/!succ"]),
    "filter_matches_nothing": (SMALL, "/zzz"),
    "yaml": (SMALL, "y"),
    "help": (MEDIUM, "jj?"),
    "jump": (SMALL, ":"),
}


@pytest.mark.parametrize("name", SCREENS)
def test_screen(snap_compare, name):
    size, keys = SCREENS[name]
    assert snap_compare(app_on_dump(SAMPLES), terminal_size=size, run_before=pressing(*keys))


def test_superseded_plan(snap_compare):
    objects = [obj for obj in SAMPLES if obj["metadata"].get("namespace") == "alerting"]
    later = deepcopy(next(obj for obj in objects if obj["kind"] == "InstallPlan"))
    later["metadata"]["name"], later["spec"]["generation"] = "install-later", 2
    app = app_on_dump([*objects, later], tab="installplans")
    assert snap_compare(app, terminal_size=SMALL, run_before=pressing("j"))


def test_forced_manual(snap_compare):
    objects = deepcopy(SAMPLES)
    manual = next(o for o in objects if (o["kind"], name_of(o)) == ("Subscription", "lighthouse"))
    manual["spec"]["installPlanApproval"] = "Manual"
    app = app_on_dump(objects, tab="subscriptions")
    assert snap_compare(app, terminal_size=MEDIUM, run_before=pressing())


@pytest.mark.parametrize("tab", ["operators", "subscriptions", "installplans", "catalogs"])
def test_empty(snap_compare, tab):
    app = app_on_dump(SAMPLES, tab=tab, namespace="quiet")
    assert snap_compare(app, terminal_size=SMALL, run_before=pressing())


def test_not_in_dump(snap_compare):
    assert snap_compare(app_on_dump(SAMPLES[:1]), terminal_size=SMALL, run_before=pressing())


def refusal(resource):
    return Forbidden(403, "Forbidden", f'User "sam" cannot list resource "{resource.plural}"')


FAILURES = {
    "no_olm": ("operators", "", lambda resource: NotServed("")),
    "forbidden": ("operators", "", refusal),
    "partly_forbidden": ("operators", "ClusterServiceVersion", refusal),
    "no_package_server": ("catalogs", "PackageManifest", lambda _: Unreachable("503 Unavailable")),
}


@pytest.mark.parametrize("name", FAILURES)
def test_failure(snap_compare, monkeypatch, name):
    tab, kind, error = FAILURES[name]
    app = app_on_dump(SAMPLES, tab=tab)
    list_all = Dump.list_all

    async def failing(dump, resource, *args, **options):
        if kind in ("", resource.kind):
            raise error(resource)
        return await list_all(dump, resource, *args, **options)

    monkeypatch.setattr(Dump, "list_all", failing)
    assert snap_compare(app, terminal_size=SMALL, run_before=pressing())


def test_stale_rows(snap_compare):
    async def lose_the_connection(pilot):
        await loaded(pilot)
        for feed in pilot.app.host.cache.feeds.values():
            feed.error = Unreachable("https://cluster.example.com cannot be reached")
            feed.stale_since = NOW.replace(hour=11, minute=57)
        await loaded(pilot)

    assert snap_compare(app_on_dump(SAMPLES), terminal_size=SMALL, run_before=lose_the_connection)


def test_one_namespace_only(snap_compare):
    async def fall_back(pilot):
        await loaded(pilot)
        for feed in pilot.app.host.cache.feeds.values():
            feed.query = replace(feed.query, namespace="")
        await loaded(pilot)

    app = app_on_dump(SAMPLES, namespace="caching")
    assert snap_compare(app, terminal_size=SMALL, run_before=fall_back)


def test_no_kubeconfig(snap_compare):
    app = KubylApp(None, no_cluster="No kubeconfig found at ~/.kube/config.")
    assert snap_compare(app, terminal_size=SMALL)


@pytest.mark.parametrize(("key", "prod"), [("ctrl+r", False), ("ctrl+r", True), ("P", True)])
def test_confirmation(snap_compare, plane, key, prod):
    session = Session.connect(plane.target)
    session.prod = prod

    async def ask(pilot):
        await loaded(pilot)
        await pilot.press(key)
        await checked(pilot)
        await pressing()(pilot)

    assert snap_compare(KubylApp(session), terminal_size=SMALL, run_before=ask)


def test_signed_out(snap_compare, tmp_path):
    user = {"exec": {"command": "cloud-login", "installHint": "Install the cloud's tools."}}
    config = write_config(tmp_path / "config", "eu-prod", user=user)

    async def fail(pilot):
        await loaded(pilot)
        await shows(pilot, "signed out")

    assert snap_compare(
        KubylApp(Session.connect(Target(config))), terminal_size=SMALL, run_before=fail
    )
