"""Keeps Python's cycle collector from stalling a command or the screen.

Imports and parsed JSON make many objects and few cycles. On a large cluster, one pass over all of
them takes most of a second.
"""

import atexit
import gc
import sys
import time
from collections.abc import Callable

START_SECONDS = 1.5
STILL_SECONDS = 1
GROWTH_WHEN_STILL, GROWTH_WHEN_TYPING = 1.1, 1.3
"""How far the heap may outgrow what the last full pass left."""
_NEVER = 2**30


def collect_rarely() -> None:
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)


async def collect_between_keys(last_input: Callable[[], float]) -> None:
    """Young passes short enough to fit in a frame, and full ones only once the heap has grown."""
    from asyncio import sleep

    await sleep(START_SECONDS)
    gc.freeze()
    gc.set_threshold(2000, 2, _NEVER)
    kept = sys.getallocatedblocks()
    while True:
        await sleep(STILL_SECONDS)
        still = time.monotonic() - last_input() > STILL_SECONDS
        if sys.getallocatedblocks() > kept * (GROWTH_WHEN_STILL if still else GROWTH_WHEN_TYPING):
            gc.collect()
            kept = sys.getallocatedblocks()
