"""How a revision or a whole family stands, in one word and the reason for it."""

from collections.abc import Iterable
from typing import NamedTuple

from kubyl_kube.objects import (
    Identity,
    Json,
    condition,
    dig,
    group_kind,
    is_deleting,
    mappings_at,
    qualified,
    text_at,
    texts_at,
)
from kubyl_kube.quotations import without_object
from kubyl_tui.features.revisions.revision import Family, Revision, health_of, is_stale
from kubyl_tui.shell.subjects import Tone

_REASONS = {
    "Collision": "ObjectCollision ObjectCollisions RevisionObjectCollision",
    "Blocked": "Blocked PreconditionsNotMet RevisionPreconditionsNotMet InvalidSpecification"
    " RevisionInvalidSpecification PhaseValidationError RevisionValidationFailure"
    " OwnerConflict UnmanagedRevision",
    "Retrying": "Retrying RetryableError ReconcileFailure",
    "Overdue": "ProgressDeadlineExceeded",
    "Rolling out": "ObjectsNotReady Incomplete ProbeFailure RollingOut Reconciling"
    " NewClusterObjectSetProgressing",
}
_WORDS = {reason: word for word, reasons in _REASONS.items() for reason in reasons.split()}
_TROUBLE = ("Collision", "Blocked", "Overdue", "Retrying")
_TONES: dict[str, Tone] = {
    **dict.fromkeys((*_TROUBLE, "Unhealthy", "Missing"), "error"),
    **dict.fromkeys(("Rolling out", "Archiving", "Deleting"), "busy"),
    **dict.fromkeys(("Ready", "Available"), "good"),
    **dict.fromkeys(("Archived", "Superseded", "Removed", "Released", "Waiting"), "muted"),
}
_NOT_THE_HEADS_FAULT = ("OwnerConflict", "UnmanagedRevision", "InvalidSpecification")
_URGENCY = ("error", "warning", "busy", "good", "muted")
_UNSEEN = "no controller has reported on it yet"
JOB_TTL = "ttlSecondsAfterFinished"


class Standing(NamedTuple):
    word: str
    why: str = ""

    @property
    def tone(self) -> Tone:
        """A reason that is not known here is shown as it came, and never as good news."""
        return _TONES.get(self.word, "warning")

    @property
    def urgency(self) -> int:
        return _URGENCY.index(self.tone)


def _message(found: Json) -> str:
    """Other controllers copy a refusal whole, with the pod template that it quotes."""
    return without_object(text_at(found, "message"))


def _from_condition(found: Json) -> Standing:
    reason = text_at(found, "reason")
    # No caller has good news to give, however the reason is spelled.
    fallback = reason if reason and _TONES.get(reason) != "good" else "Unknown"
    return Standing(_WORDS.get(reason, fallback), _message(found))


def _stale(found: Json) -> Standing:
    last = text_at(found, "reason")
    return Standing("Stale", f"no controller has acted on the latest change; before it: {last}")


def revision_standing(revision: Revision) -> Standing:
    health = revision.health
    if is_deleting(revision.obj):
        return Standing("Deleting", "waits for a controller to remove its finalizer")
    if revision.lifecycle == "Archived":
        if revision.torn_down:
            return Standing("Archived")
        return Standing("Archiving", "; ".join(hold_ups(revision)) or "its objects await teardown")
    if revision.lifecycle != "Active":
        return Standing(revision.lifecycle, "not reconciled in this state")
    progress = condition(revision.obj, "Progressing")
    if stale := next((c for c in (health, progress) if is_stale(c, revision.obj)), None):
        return _stale(stale)
    if (trouble := _from_condition(progress)).word in _TROUBLE:
        return trouble
    if not health:
        return Standing("Pending", _UNSEEN)
    if health.get("status") == "True":
        return Standing("Ready")
    word, message = _from_condition(health)
    if word == "Superseded":
        return Standing(word, message)
    unhealthy = word == "Rolling out" and revision.completed
    return Standing("Unhealthy" if unhealthy else word, next(iter(hold_ups(revision)), message))


def family_standing(family: Family) -> Standing:
    head, deployment = family.head, family.deployment
    of_head = revision_standing(head) if head else None
    if deployment is None:
        return of_head or revision_standing(family.revisions[0])
    if is_deleting(deployment):
        return Standing("Deleting")
    progress, available = condition(deployment, "Progressing"), health_of(deployment)
    if not progress:
        return Standing("Pending", _UNSEEN)
    if is_stale(progress, deployment):
        return _stale(progress)
    if progress.get("reason") != "NewClusterObjectSetProgressed":
        word, message = _from_condition(progress)
        own_fault = progress.get("reason") in _NOT_THE_HEADS_FAULT
        return Standing(word, message if own_fault or not of_head else of_head.why or message)
    # The deployment goes on saying that it progressed, whatever becomes of the revision later.
    if of_head and of_head.word != "Ready":
        return of_head
    if available.get("status") != "True":
        return Standing("Unhealthy", _message(available))
    return Standing("Available")


def hold_ups(revision: Revision) -> list[str]:
    """What the controller reports of the first phase that is not finished."""
    for phase in revision.observed_phases.values():
        if phase.get("status") in (None, "Ready", "Superseded", "Archived", "Unknown"):
            continue
        named = [
            f"{text_at(detail, 'resource') or text_at(detail, 'kind')}"
            f" {qualified(text_at(detail, 'namespace'), text_at(detail, 'name'))}:"
            f" {'; '.join(map(without_object, texts_at(detail, 'messages') or ['not finished']))}"
            for detail in mappings_at(phase, "objectDetails")
        ]
        if named or phase.get("message"):
            return named or [f"phase {text_at(phase, 'name')}: {_message(phase)}"]
    return []


def is_repeating_job(manifest: Json) -> bool:
    return group_kind(manifest) == ("batch", "Job") and dig(manifest, "spec", JOB_TTL) is not None


def repeating_jobs(manifests: Iterable[Json]) -> list[str]:
    return [
        f"{Identity.of(job)} runs again and again: {JOB_TTL} deletes the finished Job, and the "
        "revision then creates it again. Remove that field from the template."
        for job in filter(is_repeating_job, manifests)
    ]
