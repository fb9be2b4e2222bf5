"""What a CSV's last 20 transitions say. A CSV that OLM cannot install never stays in `Failed`.

It loops through Pending, InstallReady and Failed with fresh timestamps, so its phase tells only
which moment of the loop was read.
"""

from itertools import pairwise
from typing import NamedTuple

from kubyl_kube.objects import Json, conditions_of, mapping_at, text_at
from kubyl_tui.olm.csvs import phase_of

TIMED_OUT, UNHEALTHY, REINSTALLING = "InstallCheckFailed", "ComponentUnhealthy", "NeedsReinstall"
GROUP_REASONS = ("NoOperatorGroup", "TooManyOperatorGroups")
TARGET_REASONS = ("UnsupportedOperatorGroup", "NoTargetNamespaces")
API_TAKEN = "InterOperatorGroupOwnerConflict"
STATIC_GROUP = "CannotModifyStaticOperatorGroupProvidedAPIs"
HELD, UNMET = "OperatorConditionNotUpgradeable", "RequirementsNotMet"
RESTING = (*GROUP_REASONS, *TARGET_REASONS, API_TAKEN, STATIC_GROUP, HELD, UNMET)
"""A CSV keeps these reasons until the cause is gone, so a past one says nothing about today."""
_LOST_RACES = ("has been modified", "already exists")
_LAPS = 3
"""A healthy install may lose a race, or begin again, once or twice."""


class Setback(NamedTuple):
    reason: str
    message: str


def setback(csv: Json) -> Setback | None:
    """Why the CSV fails, the same at every moment of a loop. None while it may yet succeed."""
    if phase_of(csv) in ("Succeeded", "Replacing", "Deleting"):
        return None
    status = mapping_at(csv, "status")
    if status.get("reason") in RESTING:
        return _setback_at(status) if phase_of(csv) == "Failed" else None
    steps = _latest_attempts(csv)
    found = _refusal(steps) or _restart(steps) or _last_failure(steps, TIMED_OUT, UNHEALTHY)
    return _setback_at(found) if found else None


def lost_its_deployments(csv: Json) -> bool:
    """For these two failures OLM deletes the Deployments, those of the running version too."""
    return phase_of(csv) == "Failed" and text_at(csv, "status", "reason") in (
        API_TAKEN,
        STATIC_GROUP,
    )


def _setback_at(step: Json) -> Setback:
    reason = text_at(step, "reason") if step.get("phase") == "Failed" else REINSTALLING
    return Setback(reason, text_at(step, "message") or reason or "OLM gives no reason")


def _latest_attempts(csv: Json) -> list[Json]:
    steps, status = conditions_of(csv), mapping_at(csv, "status")
    if not steps or any(steps[-1].get(key) != status.get(key) for key in ("phase", "reason")):
        steps = [*steps, status]
    starts = (
        index + 1
        for index, step in enumerate(steps)
        if step.get("phase") == "Succeeded" or step.get("reason") in RESTING
    )
    return steps[max(starts, default=0) :]


def _refusal(steps: list[Json]) -> Json:
    """A write or a description that was refused. `Installing` shows that a later one passed."""
    refused: list[Json] = []
    for step in steps:
        if step.get("phase") == "Installing":
            refused = []
        elif step.get("phase") == "Failed" and step.get("reason") not in (TIMED_OUT, UNHEALTHY):
            refused.append(step)
    lasting = [s for s in refused if not any(race in text_at(s, "message") for race in _LOST_RACES)]
    return (lasting or refused[_LAPS - 1 :] or [{}])[-1]


def _restart(steps: list[Json]) -> Json:
    """OLM installs, finds that the result is not what the CSV describes, and begins again."""
    restarts = [
        step
        for before, step in pairwise(steps)
        if before.get("phase") == "Installing" and step.get("phase") in ("Pending", "InstallReady")
    ]
    return restarts[-1] if len(restarts) >= _LAPS else {}


def _last_failure(steps: list[Json], *reasons: str) -> Json:
    failures = (s for s in reversed(steps) if s.get("phase") == "Failed")
    return next((step for step in failures if step.get("reason") in reasons), {})
