"""An extension's status. `Installed` stays true while an upgrade fails, so it is asked last."""

from dataclasses import dataclass

from kubyl_kube.objects import (
    Json,
    condition,
    conditions_of,
    dig,
    is_deleting,
    is_true,
    mappings_at,
    text_at,
)
from widgets.tones import Tone

_URGENCY: tuple[Tone, ...] = ("error", "warning", "unknown", "busy", "muted", "good")


@dataclass(frozen=True)
class Status:
    word: str
    tone: Tone
    message: str = ""
    """The controller's own."""

    @property
    def urgency(self) -> int:
        return _URGENCY.index(self.tone)


def status_of(extension: Json) -> Status:
    progressing, installed = condition(extension, "Progressing"), condition(extension, "Installed")
    reason, message = text_at(progressing, "reason"), text_at(progressing, "message")
    running = is_true(extension, "Installed")
    if is_deleting(extension):
        return Status("Deleting", "busy", message if reason == "Retrying" else "")
    if not conditions_of(extension) or _is_behind(progressing or installed, extension):
        return Status("Reconciling", "busy")
    if progressing.get("status") == "False" and reason != "Succeeded":
        return Status("Blocked", "error", message or reason)
    if reason == "Retrying":
        return Status("Upgrade failing" if running else "Retrying", "error", message)
    if running and (unwell := _unavailability(extension)):
        return unwell
    if reason == "RollingOut":
        return Status("Upgrading" if running else "Installing", "busy", message)
    if running and progressing and reason != "Succeeded":
        return Status("Unknown", "unknown", f"Installed, but Progressing is {reason}: {message}")
    if running:
        return Status("Installed", "good")
    if installed.get("reason") == "Absent":
        return Status("Installing", "busy")
    if installed.get("status") == "False":
        return Status("Failed", "error", text_at(installed, "message"))
    return Status("Unknown", "unknown", text_at(installed, "message") or message)


def _unavailability(extension: Json) -> Status | None:
    """A revision whose probes begin to fail says `RollingOut` again, with no upgrade under way."""
    available = condition(extension, "Available")
    upgrading = len(mappings_at(extension, "status", "activeRevisions")) > 1
    if not available or is_true(extension, "Available") or upgrading:
        return None
    message = text_at(available, "message") or text_at(available, "reason")
    if available.get("status") == "False":
        return Status("Unavailable", "warning", message)
    return Status("Unknown", "unknown", message)


def _is_behind(found: Json, extension: Json) -> bool:
    observed, generation = found.get("observedGeneration"), dig(extension, "metadata", "generation")
    return isinstance(observed, int) and isinstance(generation, int) and observed < generation
