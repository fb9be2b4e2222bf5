"""Readiness for a cluster upgrade and for OLM v1."""

import pytest

from tests.readiness.samples import showcase
from tests.support.cluster import eventually
from tests.support.screens import app_on_dump, loaded, screen_text, shows

SCREENS = {
    "target": ((80, 24), [], "4.21"),
    "openshift": ((140, 34), ["enter"], "Way out: 4.0.0"),
    "openshift_small": ((80, 24), ["enter"], "4.0.0 (v4)"),
    "olm_v1": ((120, 32), ["right", "enter"], "Way out: none seen"),
    "hub_packages": ((120, 32), ["right", "right", "enter"], "install modes"),
}


@pytest.mark.parametrize("name", SCREENS)
def test_screen(snap_compare, name):
    size, keys, awaited = SCREENS[name]

    async def run(pilot):
        await loaded(pilot)
        await pilot.press("U")
        await shows(pilot, "This cluster runs")
        await pilot.press(*keys)
        await shows(pilot, awaited)
        await eventually(lambda: "◐" not in screen_text(pilot.app))
        await pilot.pause()

    app = app_on_dump(showcase(), version="v1.33.4")
    assert snap_compare(app, terminal_size=size, run_before=run)
