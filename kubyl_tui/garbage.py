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
DUE, OVERDUE = 100, 5000
"""Passes over the middle generation since the last full one."""
_NEVER = 2**30


def collect_rarely() -> None:
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)


async def collect_between_keys(last_input: Callable[[], float]) -> None:
    """Young passes short enough to fit in a frame, and full ones while the user is still."""
    from asyncio import sleep

    await sleep(START_SECONDS)
    gc.freeze()
    gc.set_threshold(2000, 2, _NEVER)
    while True:
        await sleep(STILL_SECONDS)
        still = time.monotonic() - last_input() > STILL_SECONDS
        if gc.get_count()[2] > (DUE if still else OVERDUE):
            gc.collect()
