"""Whether a CatalogSource or a ClusterCatalog is serving, and if not, why."""

from typing import NamedTuple

from kubyl_kube.objects import Json, condition, dig, is_deleting, is_true, text_at
from widgets.tones import Tone

_STATES: dict[str, tuple[str, Tone]] = {
    "READY": ("Ready", "good"),
    "IDLE": ("Idle", "muted"),
    "CONNECTING": ("Connecting", "busy"),
    "TRANSIENT_FAILURE": ("Unreachable", "error"),
    "SHUTDOWN": ("Shut down", "error"),
    "": ("Unknown", "muted"),
}


class Health(NamedTuple):
    status: str
    tone: Tone
    message: str = ""


def connection_state(catalog: Json) -> str:
    return text_at(catalog, "status", "connectionState", "lastObservedState")


def source_health(catalog: Json) -> Health:
    state, message = connection_state(catalog), text_at(catalog, "status", "message")
    # OLM clears the reason at each sync, and a sync that fails leaves the last state as it was.
    if (reason := text_at(catalog, "status", "reason")) and state in ("", "READY"):
        said = message or reason
        return Health("Degraded", "warning", said) if state else Health("Failed", "error", said)
    return Health(*_STATES.get(state, (state, "warning")), message)


def cluster_catalog_health(catalog: Json) -> Health:
    """`Progressing=True` with `Succeeded` is rest. `Serving` stays true while an update fails."""
    progress, serving = condition(catalog, "Progressing"), is_true(catalog, "Serving")
    message, generation = text_at(progress, "message"), dig(catalog, "metadata", "generation")
    if is_deleting(catalog):
        return Health("Deleting", "busy")
    if text_at(catalog, "spec", "availabilityMode") == "Unavailable":
        if serving:
            return Health("Turning off", "busy")
        return Health("Turned off", "muted", "Its availabilityMode is Unavailable.")
    if not (progress or serving) or (
        generation and dig(progress, "observedGeneration", default=generation) != generation
    ):
        return Health("Unpacking", "busy", "catalogd has not reported on this spec yet.")
    blocked = progress.get("status") == "False"
    if blocked or progress.get("reason") == "Retrying":
        if serving:
            return Health("Update failing", "warning", f"{message}\nIts last content is served.")
        return Health("Blocked" if blocked else "Retrying", "error", message)
    if serving:
        return Health("Serving", "good")
    return Health("Not serving", "error", text_at(condition(catalog, "Serving"), "message"))
