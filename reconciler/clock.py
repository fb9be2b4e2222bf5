"""Time, behind one object that a test can replace."""

import asyncio
import time
from datetime import UTC, datetime

Mark = tuple[float, float]


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep_until(self, moment: datetime) -> None:
        # The event loop's timers stand still while the machine sleeps, so wake to check the time.
        while (seconds := (moment - self.now()).total_seconds()) > 0:
            await asyncio.sleep(min(seconds, 10))

    def mark(self) -> Mark:
        counts_sleep = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
        return time.time(), time.clock_gettime(counts_sleep)

    def since(self, mark: Mark) -> float:
        """The longer of two clocks' times: wall time can be set back; uptime misses a paused VM."""
        return max(now - then for now, then in zip(self.mark(), mark, strict=True))
