"""Keeps Python's cycle collector from stalling a command or the screen.

Imports and parsed JSON make many objects and few cycles. On a large cluster, one pass over all of
them takes most of a second.
"""

import atexit
import gc
import sys

START_SECONDS = 1.5
CHECK_SECONDS = 1
MOST_GROWTH = 1.3
"""How far the heap may outgrow what the last full pass left."""
_NEVER = 2**30


def collect_rarely() -> None:
    gc.set_threshold(300_000, 20, 20)
    atexit.register(gc.freeze)


async def collect_on_growth() -> None:
    """Young passes short enough to fit in a frame, and full ones only once the heap has grown."""
    from asyncio import sleep

    await sleep(START_SECONDS)
    gc.freeze()
    gc.set_threshold(2000, 2, _NEVER)
    kept = sys.getallocatedblocks()
    while True:
        await sleep(CHECK_SECONDS)
        if sys.getallocatedblocks() > kept * MOST_GROWTH:
            gc.collect()
            kept = sys.getallocatedblocks()
