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
CHECK_SECONDS = 1
MOST_GROWTH = 1.3
"""How far the heap may outgrow what the last full pass left."""
IDLE_SECONDS = 10
OVERDUE_SECONDS = 120
SHORT_PASS_BLOCKS = 750_000
"""Not counting the frozen ones, which a pass skips."""
_NEVER = 2**30


def collect_rarely() -> None:
    gc.set_threshold(300_000, 20, 20)
    atexit.register(gc.freeze)


async def collect_on_growth(last_input: Callable[[], float]) -> None:
    """Young passes short enough to fit in a frame, and full ones only once the heap has grown.

    A long pass waits for a pause in the user's input, whose time `last_input` gives.
    """
    from asyncio import sleep

    from textual._styles_cache import StylesCache

    await sleep(START_SECONDS)
    gc.freeze()
    gc.set_threshold(2000, 2, _NEVER)
    frozen = kept = sys.getallocatedblocks()
    collected_at = time.monotonic()
    while True:
        await sleep(CHECK_SECONDS)
        blocks = sys.getallocatedblocks()
        due_at = min(last_input() + IDLE_SECONDS, collected_at + OVERDUE_SECONDS)
        may_run = blocks - frozen < SHORT_PASS_BLOCKS or time.monotonic() > due_at
        if may_run and blocks > kept * MOST_GROWTH:
            # That cache keeps the drawn lines of the last 1,024 widgets, closed or not.
            StylesCache.get_inner_outer.cache_clear()
            gc.collect()
            kept, collected_at = sys.getallocatedblocks(), time.monotonic()
