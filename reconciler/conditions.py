"""Status conditions, written the way upstream writes them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from kubyl_kube.objects import Json, condition, dig, format_time
from reconciler.schema import MAX_MESSAGE


@dataclass(frozen=True)
class Condition:
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str

    def stamped(self, kind: str, obj: Json, now: datetime) -> Json:
        """The condition to store on `obj`. Its transition time moves only when its status does."""
        before = condition(obj, kind)
        unflipped = before.get("status") == self.status
        return {
            "type": kind,
            "status": self.status,
            "reason": self.reason,
            "message": clip(self.message),
            "observedGeneration": dig(obj, "metadata", "generation", default=0),
            "lastTransitionTime": before["lastTransitionTime"] if unflipped else format_time(now),
        }


def clip(message: str) -> str:
    encoded = message.encode(errors="replace")
    if len(encoded) <= MAX_MESSAGE:
        return message
    return encoded[: MAX_MESSAGE - 3].decode(errors="ignore") + "…"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
