"""What the reconciler is doing, in a form fit for a status bar."""

from dataclasses import dataclass
from enum import Enum


class Mode(Enum):
    OFF = "off"
    LEADING = "leading"
    STANDING_BY = "standing by"
    FAILED = "failed"


@dataclass(frozen=True)
class State:
    mode: Mode = Mode.OFF
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.mode.value}: {self.detail}" if self.detail else self.mode.value


WAITING_FOR_CRDS = State(Mode.STANDING_BY, "the CRDs are not installed")
