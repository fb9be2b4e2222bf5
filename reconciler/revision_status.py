"""A revision's status, worked out from the reports of a pass and the time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from kubyl_kube.objects import Json, Ref, dig, format_time
from reconciler.api import MAX_PHASE_OBJECTS
from reconciler.conditions import Condition, clip, counted
from reconciler.names import DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, fits
from reconciler.ownership import Claim
from reconciler.reports import ObjectReport, PhaseReport, TeardownReport
from reconciler.schema import COUNTS, MAX_OBJECT_MESSAGES


@dataclass(frozen=True)
class _PhaseView:
    status: str
    unfinished: Sequence[tuple[Ref, Sequence[str]]]


def unmet(message: str) -> Condition:
    return Condition("False", "PreconditionsNotMet", message)


def archiving(message: str) -> Condition:
    return Condition("False", "Archiving", message)


def with_ready(revision: Json, ready: Condition, now: datetime) -> Json:
    """The revision's status with only `Ready` changed."""
    status: Json = revision.get("status", {})
    return status | {"conditions": [ready.stamped("Ready", revision, now)]}


def observed_phases(revision: Json) -> list[Json]:
    observed: list[Json] = dig(revision, "status", "observedPhases", default=[])
    return observed


def unevaluated_phases(digests: dict[str, str], now: datetime) -> list[Json]:
    unknown = {"status": "Unknown", "lastTransitionTime": format_time(now)}
    return [{"name": name, "digest": digest, **unknown} for name, digest in digests.items()]


def changed_phases(revision: Json, digests: dict[str, str]) -> list[str]:
    recorded = {phase["name"]: phase["digest"] for phase in observed_phases(revision)}
    return [name for name, digest in digests.items() if recorded.get(name, digest) != digest]


def rollout_verdict(phases: Sequence[PhaseReport]) -> Condition:
    for phase in phases:
        if phase.refused:
            return unmet(f"phase {phase.name} was refused: {_first(phase.refused)}")
        if collisions := phase.claimed(Claim.COLLISION):
            count = counted(len(collisions), "collision")
            message = f"{count} in phase {phase.name}: {_first(collisions)}"
            return Condition("False", "ObjectCollision", message)
    if taken := sum(len(phase.claimed(Claim.SUPERSEDED)) for phase in phases):
        message = f"a newer revision controls {counted(taken, 'object')}"
        return Condition("False", "Superseded", message)
    if waiting := [obj for phase in phases for obj in phase.objects if not obj.complete]:
        message = f"{counted(len(waiting), 'object')} not ready: {_first(waiting)}"
        return Condition("False", "ObjectsNotReady", message)
    return Condition("True", "AllObjectsReady", "all objects are ready")


def _first(objects: Sequence[ObjectReport]) -> str:
    more = f" (and {len(objects) - 1} more)" if len(objects) > 1 else ""
    return f"{objects[0].ref}{more}: {objects[0].messages[0]}"


def _phase_status(phase: PhaseReport) -> str:
    if phase.refused:
        at_fault = any(obj.refusal and obj.refusal.blames_manifest for obj in phase.objects)
        return "InvalidSpecification" if at_fault else "PreconditionsNotMet"
    taken = len(phase.claimed(Claim.SUPERSEDED))
    if taken and (phase.complete or taken == len(phase.objects)):
        return "Superseded"
    if phase.complete:
        return "Ready"
    if all(obj.needs_nothing for obj in phase.objects):
        return "Stabilizing"
    return "Reconciling" if phase.its_turn else "Pending"


def rollout_status(
    revision: Json, digests: dict[str, str], phases: Sequence[PhaseReport], now: datetime
) -> Json:
    objects = [obj for phase in phases for obj in phase.objects]
    views = {
        phase.name: _PhaseView(
            _phase_status(phase), [(o.ref, o.messages) for o in phase.objects if not o.complete]
        )
        for phase in phases
    }
    verdict = rollout_verdict(phases)
    status = with_ready(revision, verdict, now) | {
        "observedPhases": _observed(revision, digests, views, now),
        "objectCounts": {
            "total": len(objects),
            "present": sum(obj.present for obj in objects),
            "synced": sum(obj.synced for obj in objects),
            "ready": sum(obj.complete for obj in objects),
        },
    }
    return {"completedAt": format_time(now)} | status if verdict.status == "True" else status


def teardown_status(
    revision: Json, digests: dict[str, str], phases: Sequence[TeardownReport], now: datetime
) -> Json:
    views = {
        phase.name: _PhaseView(
            "Pending" if not phase.its_turn else "Archiving" if phase.remaining else "Archived",
            [(ref, [why]) for ref, why in phase.remaining.items()],
        )
        for phase in phases
    }
    left = [f"{ref}: {why}" for phase in phases for ref, why in phase.remaining.items()]
    verdict = Condition("False", "Archived", "its objects are removed or handed over")
    if left:
        verdict = archiving(f"{counted(len(left), 'object')} to remove: {left[0]}")
    total = sum(len(phase["objects"]) for phase in revision["spec"]["phases"])
    return with_ready(revision, verdict, now) | {
        "observedPhases": _observed(revision, digests, views, now),
        "objectCounts": dict.fromkeys(COUNTS, 0) | {"total": total, "present": len(left)},
    }


def _observed(
    revision: Json, digests: dict[str, str], views: dict[str, _PhaseView], now: datetime
) -> list[Json]:
    earlier = {phase["name"]: phase for phase in observed_phases(revision)}
    moment, entries = format_time(now), []
    for name, digest in digests.items():
        view, before = views[name], earlier.get(name, {})
        unmoved = before.get("status") == view.status
        entry = {
            "name": name,
            "digest": digest,
            "status": view.status,
            "lastTransitionTime": before["lastTransitionTime"] if unmoved else moment,
            "completedAt": before.get("completedAt") or (view.status == "Ready" and moment),
            "message": clip("; ".join(f"{ref}: {why[0]}" for ref, why in view.unfinished)),
            "objectDetails": _details(view.unfinished),
        }
        entries.append(_without_empties(entry))
    return entries


def _details(unfinished: Iterable[tuple[Ref, Sequence[str]]]) -> list[Json]:
    details = [
        {
            "group": ref.resource.group,
            "resource": ref.resource.plural,
            "namespace": ref.namespace,
            "name": ref.name,
            "messages": _at_most_allowed([clip(message) for message in messages]),
        }
        for ref, messages in unfinished
        if _fits_the_schema(ref)
    ]
    return [_without_empties(detail) for detail in details[:MAX_PHASE_OBJECTS]]


def _fits_the_schema(ref: Ref) -> bool:
    """A malformed name would get the whole status refused, so only a message may hold one."""
    return (
        fits(ref.resource.plural, DNS_1035_LABEL)
        and fits(ref.resource.group or "core", DNS_SUBDOMAIN, 253)
        and fits(ref.namespace or "none", DNS_LABEL)
        and fits(ref.name, r"(?!\.\.?$)[^/%]+", 253)
    )


def _at_most_allowed(messages: list[str]) -> list[str]:
    if len(messages) <= MAX_OBJECT_MESSAGES:
        return messages
    kept = MAX_OBJECT_MESSAGES - 1
    return [*messages[:kept], f"and {len(messages) - kept} more"]


def _without_empties(record: Json) -> Json:
    return {key: value for key, value in record.items() if value}
