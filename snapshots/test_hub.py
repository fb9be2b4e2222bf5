"""The OperatorHub tab."""

import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.errors import ApiError
from kubyl_tui.app import KubylApp
from kubyl_tui.olm import kinds
from kubyl_tui.sandbox.sample_extensions import extension_objects
from kubyl_tui.sandbox.samples import sample_objects
from kubyl_tui.shell.session import Session
from tests.support.screens import NOW, app_on_dump, checked, loaded, shows
from widgets.confirm import ConfirmDialog

V0 = [obj for obj in sample_objects(NOW) if obj["apiVersion"].split("/")[0].endswith("coreos.com")]
SMALL, MEDIUM, WIDE = (80, 24), (120, 32), (200, 50)


def pressing(keys, *expected, then=None):
    async def run(pilot):
        view = await loaded(pilot)
        await pilot.press(*keys)
        if then:
            await pilot.app.push_screen(screen := then(view.row))
            if isinstance(screen, ConfirmDialog):
                await checked(pilot)
        await shows(pilot, *expected)
        for field in pilot.app.screen.query("Input"):
            field.cursor_blink = False

    return run


SCREENS = {
    "wide": (WIDE, "jjjjj", "Messaging that looks after itself"),
    "search": (MEDIUM, "/trac", "1 of 2"),
    "narrow": (SMALL, ["f", "enter"], "Database (2)"),
    "sort": (SMALL, "s", "Sort by"),
    "deprecated": (SMALL, [*"/tele", "enter", "enter"], "no longer maintained"),
}


@pytest.mark.parametrize("name", SCREENS)
def test_hub(snap_compare, name):
    size, keys, expected = SCREENS[name]
    app = app_on_dump(V0, tab="hub")
    assert snap_compare(app, terminal_size=size, run_before=pressing(keys, expected))


def test_hub_with_cluster_catalogs(snap_compare):
    app = app_on_dump([*V0, *extension_objects(NOW)], tab="hub")
    run = pressing("j", "None known")
    assert snap_compare(app, terminal_size=SMALL, run_before=run)


def test_hub_with_a_dead_package_server(snap_compare):
    class Down(Dump):
        def pages(self, resource, *args, **selectors):
            if resource == kinds.PACKAGE_MANIFESTS:
                raise ApiError(503, "ServiceUnavailable", "service unavailable")
            return super().pages(resource, *args, **selectors)

    app = KubylApp(Session(Down(V0), "sample", locked=True), tab="hub", now=lambda: NOW)
    assert snap_compare(app, terminal_size=SMALL, run_before=pressing("", "503"))
