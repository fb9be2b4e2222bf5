"""The end of a container's log, within fixed limits however much it writes."""

import asyncio
import re
import time
from collections import deque
from contextlib import aclosing

from kubyl_kube.client import Client
from kubyl_kube.errors import Unreachable
from kubyl_kube.transport import SILENCE_SECONDS
from kubyl_tui.olm.workloads import Container
from widgets.plain import plain

MOST_LINES = 5000
LONGEST_LINE = 8192
"""In bytes."""
CUT = " … (cut)"
QUIET_SECONDS = 300.0
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")


class Log:
    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=MOST_LINES)
        self._unfinished = b""
        self.total = 0
        """Lines that have arrived, the dropped ones included."""
        self.version = 0

    def clear(self) -> None:
        self._lines.clear()
        self._unfinished, self.total = b"", 0
        self.version += 1

    def take(self, chunk: bytes) -> None:
        *whole, rest = (self._unfinished + chunk).split(b"\n")
        self._lines.extend(map(_text, whole[-MOST_LINES:]))
        self._unfinished = rest[: LONGEST_LINE + 1]
        self.total += len(whole)
        self.version += 1

    @property
    def dropped(self) -> int:
        return self.total - len(self._lines)

    def lines(self) -> list[str]:
        """Safe to draw."""
        return [*self._lines, *([_text(self._unfinished)] if self._unfinished else [])]


def _text(line: bytes) -> str:
    text = line[:LONGEST_LINE].removesuffix(b"\r").decode(errors="replace")
    if not text.isprintable():
        text = plain(_COLOUR_CODE.sub("", text).replace("\t", "  "))
    return text + CUT if len(line) > LONGEST_LINE else text


async def read_log(
    client: Client, container: Container, log: Log, *, previous: bool, follow: bool
) -> None:
    """Fills `log`. With `follow`, it returns when the container stops."""
    query = {
        "container": container.name,
        "tailLines": str(MOST_LINES),
        "previous": "true" if previous else "",
        "follow": "true" if follow else "",
    }
    silence = QUIET_SECONDS if follow else SILENCE_SECONDS
    while True:
        heard, fresh = time.monotonic(), True
        try:
            chunks = client.stream(f"{container.pod.path}/log", query, silence=silence)
            async with aclosing(chunks):
                async for chunk in chunks:
                    if fresh:
                        log.clear()
                    log.take(chunk)
                    heard, fresh = time.monotonic(), False
                    await asyncio.sleep(0)  # A flood is always ready, and would starve the keys.
            return
        except Unreachable:
            # A quiet container and a dead connection look alike, until it is asked again.
            if not follow or time.monotonic() - heard < silence * 0.9:
                raise
