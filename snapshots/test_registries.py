"""The question before a registry is contacted, and a download's progress."""

import asyncio

import pytest

from kubyl_tui.olm.images.pulling import progress_bar
from kubyl_tui.shell.registries import with_reader
from tests.support.screens import app_on_dump, checked, loaded, shows

IMAGE = "localhost:5000/catalogs/samples"


@pytest.mark.parametrize("stage", ["question", "download"])
def test_reading_an_image(snap_compare, stage):
    async def work(reader, report):
        if stage == "question":  # It is never answered, so nothing is contacted.
            await reader.catalog_at(f"{IMAGE}:1")
        report(progress_bar(IMAGE, 59_000_000, 131_000_000))
        await asyncio.Event().wait()

    async def start(pilot):
        await loaded(pilot)
        host = pilot.app.host
        host.start(lambda: with_reader(host, work, "Reviewing kiln"))
        await (checked(pilot) if stage == "question" else shows(pilot, "45%"))

    assert snap_compare(app_on_dump([]), run_before=start, terminal_size=(80, 24))
