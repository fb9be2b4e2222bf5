"""What the reconciler did and why, kept in memory for each deployment."""

import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from reconciler.clock import Clock
from reconciler.conditions import clip

ENTRIES_PER_GROUP = 300
GROUPS = 500

Level = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class LogEntry:
    time: datetime
    level: Level
    message: str


class Journal:
    """A revision's entries are filed under its group, and the controller's under the empty name."""

    def __init__(self, clock: Clock) -> None:
        self.listeners: list[Callable[[str, LogEntry], None]] = []
        self._clock = clock
        self._groups: dict[str, deque[LogEntry]] = {}

    def entries(self, deployment_name: str) -> list[LogEntry]:
        return list(self._groups.get(deployment_name, ()))

    def add(self, group: str, level: Level, message: str) -> None:
        entry = LogEntry(self._clock.now(), level, clip(message))
        # Put back at the end, so that the group dropped is the one that has been quiet longest.
        kept = self._groups[group] = self._groups.pop(group, deque(maxlen=ENTRIES_PER_GROUP))
        if len(self._groups) > GROUPS:
            del self._groups[next(iter(self._groups))]
        if level != "info" and kept and kept[-1].message == entry.message:
            return  # A retry that failed the same way.
        kept.append(entry)
        for listener in self.listeners:
            listener(group, entry)


def describe_crash(crash: BaseException) -> str:
    """The error's type and place. Its text is left out, since that may quote a Secret."""
    while isinstance(crash, BaseExceptionGroup):
        crash = crash.exceptions[0]
    frame = traceback.extract_tb(crash.__traceback__)[-1]
    return f"{type(crash).__name__} at {Path(frame.filename).name}:{frame.lineno}"
