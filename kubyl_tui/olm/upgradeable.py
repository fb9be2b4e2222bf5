"""The Upgradeable condition, by which a running operator holds its own upgrade."""

from datetime import datetime

from kubyl_kube.objects import Json, condition, dig, format_time, mappings_at, text_at

UPGRADEABLE = "Upgradeable"
OVERRIDE_REASON = "AdminOverride"


def overrides_of(holder: Json) -> list[Json]:
    return mappings_at(holder, "spec", "overrides")


def override_of(holder: Json) -> Json:
    """The Upgradeable override of an OperatorCondition; empty if it has none."""
    return next((each for each in overrides_of(holder) if each.get("type") == UPGRADEABLE), {})


def generation_of(holder: Json) -> object:
    return dig(holder, "metadata", "generation", default=0)


def is_stale(said: Json, holder: Json) -> bool:
    return bool(said.get("observedGeneration", 0) != generation_of(holder))


def decide(holder: Json) -> tuple[bool, str]:
    """Whether OLM holds an upgrade from the CSV that this OperatorCondition is for, and why."""
    if override := override_of(holder):
        held = override.get("status") != "True"
        return held, f"An override {'holds' if held else 'allows'} the upgrade{_says(override)}"
    said = condition(holder, UPGRADEABLE)
    if said and is_stale(said, holder):
        return True, f"OLM will hold the upgrade, as the condition is out of date{_says(said)}"
    if said.get("status") == "False":
        return True, f"The running operator will hold the upgrade{_says(said)}"
    return False, "The running operator does not hold the upgrade."


def _says(said: Json) -> str:
    message = text_at(said, "message") or text_at(said, "reason")
    return f': "{message}"' if message else "."


def override_patch(holder: Json, status: str, message: str, now: datetime) -> Json:
    """Sets the override. A merge patch replaces the whole list, so it repeats the other entries."""
    entry = {
        "type": UPGRADEABLE,
        "status": status,
        "reason": OVERRIDE_REASON,
        "message": message,
        "lastTransitionTime": format_time(now),
    }
    return {"spec": {"overrides": [*_other_overrides(holder), entry]}}


def clearing_patch(holder: Json) -> Json:
    return {"spec": {"overrides": _other_overrides(holder) or None}}


def _other_overrides(holder: Json) -> list[Json]:
    return [each for each in overrides_of(holder) if each.get("type") != UPGRADEABLE]
