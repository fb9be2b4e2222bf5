"""The work queue, the bound on a phase's requests, and the journal's bounds."""

import asyncio
from collections import Counter
from datetime import timedelta

import pytest

from kubyl_kube.errors import ApiError
from reconciler import journal, workqueue
from reconciler.concurrency import OBJECTS_AT_ONCE, each
from reconciler.workqueue import WorkQueue
from tests.reconciler.world import MovableClock
from tests.support.cluster import eventually


async def test_hung_keys_hold_up_no_other(monkeypatch):
    monkeypatch.setattr(workqueue, "SLOW_PASS_SECONDS", 0.01)
    done = asyncio.Event()

    async def handle(key):
        if key != "healthy":
            await asyncio.Event().wait()
        done.set()

    queue = WorkQueue(handle, MovableClock())
    for key in (*range(3 * workqueue.PASSES_AT_ONCE), "healthy"):
        queue.add(key)
    assert await asyncio.wait_for(done.wait(), 30)
    await queue.close(0)


async def test_events_during_a_pass_make_one_more_pass(monkeypatch):
    monkeypatch.setattr(workqueue, "QUIET_SECONDS", 0)
    steps, go_on = [], asyncio.Event()

    async def handle(key):
        steps.append("start")
        await go_on.wait()
        steps.append("end")

    queue = WorkQueue(handle, MovableClock())
    queue.add("a")
    await eventually(lambda: steps)
    for _ in range(5):
        queue.add("a")
        await asyncio.sleep(0)
    go_on.set()
    await eventually(lambda: not queue._due)
    assert steps == ["start", "end", "start", "end"]
    await queue.close(0)


async def test_a_key_that_keeps_waking_itself_is_slowed_down(monkeypatch):
    passes, pauses = [], asyncio.Queue()

    async def fight(key):
        passes.append(key)
        queue.add(key)

    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.put((len(passes), seconds)))
    queue = WorkQueue(fight, MovableClock())
    queue.add("a")
    async with asyncio.timeout(30):
        first = [await pauses.get() for _ in range(3)]
    await queue.close(0)
    assert first == [(workqueue.BURST + extra, extra / 10) for extra in (1, 2, 3)]


async def test_an_alarm_cuts_a_backoff_short(monkeypatch):
    monkeypatch.setattr(workqueue, "FIRST_RETRY_SECONDS", 3600)
    passes, clock = Counter(), MovableClock()

    async def fail(key):
        passes[key] += 1
        return 3600

    queue = WorkQueue(fail, clock)
    for key in ("alarm", "cancelled alarm"):
        queue.add(key)
        queue.set_alarm(key, clock.now() + timedelta(minutes=10))
    queue.set_alarm("cancelled alarm", None)
    await eventually(lambda: len(passes) == 2)
    clock.ahead += timedelta(minutes=10)
    await eventually(lambda: passes["alarm"] == 2)
    assert passes["cancelled alarm"] == 1
    await queue.close(0)


@pytest.mark.parametrize(("status", "all_tried"), [(500, True), (429, False)])
async def test_only_throttling_stops_the_rest_of_a_phase(status, all_tried):
    running, most, tried = set(), 0, []

    async def work(item):
        nonlocal most
        tried.append(item)
        running.add(item)
        most = max(most, len(running))
        await asyncio.sleep(0)
        running.remove(item)
        if item == 0:
            raise ApiError(status, "", "no")

    with pytest.raises(ApiError):
        await each(work, range(50))
    assert (most, len(tried) == 50) == (OBJECTS_AT_ONCE, all_tried)


def test_the_journal_is_bounded_for_each_group():
    log = journal.Journal(MovableClock())
    for _ in range(3):
        log.add("quiet", "error", "the same failure")
    for number in range(2 * journal.ENTRIES_PER_GROUP):
        log.add("noisy", "info", str(number))
    assert [entry.message for entry in log.entries("quiet")] == ["the same failure"]
    assert len(log.entries("noisy")) == journal.ENTRIES_PER_GROUP
    for number in range(journal.GROUPS - 1):
        log.add(str(number), "info", "hello")
    assert (bool(log.entries("quiet")), bool(log.entries("noisy"))) == (False, True)
