"""The upgrade graph: narrow, wide, without colour, and with a dozen channels."""

import pytest

from kubyl_tui.sandbox.samples import all_samples
from tests.lookahead.graphs import package
from tests.lookahead.staging import installed
from tests.lookahead.test_graph_screen import graph_after, serving
from tests.review.invented import bundle
from tests.support.screens import NOW, app_on_dump, select

FERRY = {
    "narrow": ((80, 24), ""),
    "narrow_no_colour": ((80, 24), "k"),
    "wide": ((200, 55), "kkkk"),
}


def opening(row, keys=""):
    async def run(pilot):
        pilot.app.host.session.source.taken_at = NOW
        await select(pilot, row)
        await graph_after(pilot, "ctrl+g")
        await pilot.press(*keys)
        await pilot.pause()

    return run


@pytest.mark.parametrize("name", FERRY)
def test_the_sandbox_graph(snap_compare, monkeypatch, name):
    size, keys = FERRY[name]
    if "no_colour" in name:
        monkeypatch.setenv("NO_COLOR", "1")
    app = app_on_dump(all_samples(NOW))
    assert snap_compare(app, run_before=opening("transfers", keys), terminal_size=size)


def test_many_channels_and_unread_bundles(snap_compare):
    channels = {f"stable-3.{m}": "; ".join(f"3.{m}.{p}" for p in range(13)) for m in range(12)}
    cluster = installed(bundle("3.5.8"), channel="stable-3.5")
    app = app_on_dump([*cluster, serving(package("kiln", **channels))])
    assert snap_compare(app, run_before=opening("3.5.8"), terminal_size=(80, 24))
