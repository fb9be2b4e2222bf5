"""Runs passes by key: one at a time for each key, and none waiting long on another key's."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from datetime import datetime
from typing import Any, Generic, TypeVar

from reconciler.clock import Clock

Key = TypeVar("Key", bound=Hashable)

PASSES_AT_ONCE = 8
SLOW_PASS_SECONDS = 1.0
FIRST_RETRY_SECONDS = 0.1
QUIET_SECONDS = 1.0
BURST = 30
"""After this many passes without a pause, a key is probably fighting another writer."""
LONGEST_BURST_PAUSE_SECONDS = 5.0


class WorkQueue(Generic[Key]):
    """`handle` returns None when it is done, or else the longest wait before it must run again.

    Retries start soon and back off to that limit. Adding a key cuts its wait short.
    """

    def __init__(
        self, handle: Callable[[Key], Coroutine[Any, Any, float | None]], clock: Clock
    ) -> None:
        self._handle = handle
        self._clock = clock
        self._slots = asyncio.Semaphore(PASSES_AT_ONCE)
        self._due: dict[Key, asyncio.Event] = {}
        self._alarms: dict[Key, asyncio.Task[None]] = {}
        self._waiters: set[asyncio.Task[Any]] = set()
        self._passes: set[asyncio.Task[Any]] = set()
        self._closed = False

    def add(self, key: Key) -> None:
        if key in self._due:
            self._due[key].set()
        elif not self._closed:
            self._due[key] = asyncio.Event()
            _start(self._serve(key), self._waiters)

    def set_alarm(self, key: Key, moment: datetime | None) -> None:
        """Adds the key at that moment, whatever its backoff. Replaces its earlier alarm."""

        async def ring(moment: datetime) -> None:
            await self._clock.sleep_until(moment)
            self.add(key)

        if earlier := self._alarms.pop(key, None):
            earlier.cancel()
        if moment and not self._closed:
            self._alarms[key] = _start(ring(moment), self._waiters)

    async def close(self, grace_seconds: float) -> None:
        """Starts no more passes, and gives those under way a moment before cancelling them."""
        self._closed = True
        for waiter in self._waiters:
            waiter.cancel()
        try:
            if self._passes:
                await asyncio.wait(self._passes, timeout=grace_seconds)
        finally:
            for running in self._passes:
                running.cancel()
        await asyncio.gather(*self._waiters, *self._passes, return_exceptions=True)

    async def _serve(self, key: Key) -> None:
        due, retry, passes = self._due[key], FIRST_RETRY_SECONDS, 0
        while True:
            limit = await self._pass(key)
            passes += 1
            if limit is None:
                wait, retry = QUIET_SECONDS, FIRST_RETRY_SECONDS
            else:
                wait = min(retry, limit)
                retry = wait * 2
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await due.wait()
            if not due.is_set():
                if limit is None:
                    del self._due[key]
                    return
                passes = 0
            elif passes > BURST:
                await asyncio.sleep(min((passes - BURST) / 10, LONGEST_BURST_PAUSE_SECONDS))

    async def _pass(self, key: Key) -> float | None:
        async with self._slots:
            self._due[key].clear()
            running = _start(self._handle(key), self._passes)
            # A slow pass goes on, but gives up its slot.
            await asyncio.wait([running], timeout=SLOW_PASS_SECONDS)
        limit: float | None = await asyncio.shield(running)
        return limit


def _start(work: Coroutine[Any, Any, Any], tasks: set[asyncio.Task[Any]]) -> asyncio.Task[Any]:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
