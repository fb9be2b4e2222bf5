"""Keeps Python's cycle collector from stalling a command or the screen.

Imports and parsed JSON make many objects and few cycles. On a large cluster, one pass over all of
them takes most of a second.
"""

import atexit
import gc
import time
from collections.abc import Callable

START_SECONDS = 1.5
STILL_SECONDS = 5
DUE = 10
"""Passes over the middle generation since the last full one."""
RARITY_WHEN_STILL, RARITY_WHEN_TYPING = 20, 60
"""A full pass waits this many times as long as the last one took."""
_NEVER = 2**30


def collect_rarely() -> None:
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)


async def collect_between_keys(last_input: Callable[[], float]) -> None:
    """Young passes short enough to fit in a frame, and full ones as rare as they are slow."""
    from asyncio import sleep

    await sleep(START_SECONDS)
    gc.freeze()
    gc.set_threshold(2000, 2, _NEVER)
    ended, took = time.monotonic(), 0.0
    while True:
        await sleep(STILL_SECONDS)
        now = time.monotonic()
        rarity = RARITY_WHEN_STILL if now - last_input() > STILL_SECONDS else RARITY_WHEN_TYPING
        if gc.get_count()[2] > DUE and now - ended > rarity * took:
            gc.collect()
            ended = time.monotonic()
            took = ended - now
