import asyncio
import time
from types import SimpleNamespace

import pytest

from kubyl_tui import garbage
from tests.support.cluster import eventually


@pytest.fixture
def passes(monkeypatch):
    """The heap counts as grown at every check, and the real collector is left alone."""
    made, unused = [], lambda *_: None
    collector = SimpleNamespace(freeze=unused, set_threshold=unused, collect=lambda: made.append(1))
    monkeypatch.setattr(garbage, "gc", collector)
    for name in ("START_SECONDS", "CHECK_SECONDS", "MOST_GROWTH"):
        monkeypatch.setattr(garbage, name, 0)
    monkeypatch.setattr(garbage, "SHORT_PASS_BLOCKS", -(10**9))
    return made


@pytest.mark.parametrize("wait", ["IDLE_SECONDS", "OVERDUE_SECONDS"])
async def test_a_full_pass_waits_until_the_user_pauses_or_it_is_overdue(passes, monkeypatch, wait):
    checks = []

    def typing():
        checks.append(1)
        return time.monotonic()

    collecting = asyncio.create_task(garbage.collect_on_growth(typing))
    await eventually(lambda: len(checks) > 5)
    assert not passes
    monkeypatch.setattr(garbage, wait, -1)
    await eventually(lambda: passes)
    collecting.cancel()


async def test_a_short_pass_does_not_wait(passes, monkeypatch):
    monkeypatch.setattr(garbage, "SHORT_PASS_BLOCKS", 10**9)
    collecting = asyncio.create_task(garbage.collect_on_growth(time.monotonic))
    await eventually(lambda: passes)
    collecting.cancel()
