"""What a deployment needs next, and what it should report, given its group and the time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from kubyl_kube.objects import (
    Json,
    annotations_of,
    condition,
    controller_of,
    dig,
    is_deleting,
    is_true,
    labels_of,
    name_of,
    text_at,
)
from reconciler import api
from reconciler.conditions import Condition
from reconciler.names import metadata_problems

PROGRESSED = "NewClusterObjectSetProgressed"


@dataclass(frozen=True)
class Decision:
    available: Condition
    progressing: Condition
    adopt: tuple[Json, ...] = ()
    prune: tuple[Json, ...] = ()
    create: Json | None = None
    wake_at: datetime | None = None
    warning: str = ""
    """Why a revision that seems due is not being made."""

    def status(self, deployment: Json, now: datetime) -> Json:
        conditions = {"Available": self.available, "Progressing": self.progressing}
        return {"conditions": [c.stamped(kind, deployment, now) for kind, c in conditions.items()]}


def decide(deployment: Json, group: Sequence[Json], template_hash: str, now: datetime) -> Decision:
    """`group` is every revision whose `spec.group` is the deployment's name, whoever owns it."""
    owned = [revision for revision in group if api.is_controlled_by(revision, deployment)]
    orphans = tuple(filter(_is_adoptable, group))
    history = [r for r in owned if api.is_torn_down(r) and not is_deleting(r)]
    history.sort(key=api.revision_number)
    surplus = tuple(history[: max(len(history) - api.history_limit(deployment), 0)])
    decision = Decision(_available(owned), rolling_out(""), orphans, surplus)

    if obstacle := _obstacle(deployment, group, orphans):
        return replace(decision, progressing=obstacle)
    head = api.head(deployment, owned)
    if head and labels_of(head).get(api.TEMPLATE_HASH_LABEL) == template_hash:
        deadline = api.deadline(deployment, head)
        overdue = deadline is not None and now >= deadline
        wake_at = None if overdue else deadline
        return replace(decision, progressing=_progress(head, overdue), wake_at=wake_at)
    if head and _hashed_by_unknown_variant(deployment, head):
        warning = (
            f"{name_of(head)} has the same template under another hash, so no revision is made"
        )
        return replace(decision, progressing=_progress(head, overdue=False), warning=warning)
    highest = max(group, key=api.revision_number, default={})
    if _is_about_to_vanish(highest) and not api.is_controlled_by(highest, deployment):
        # Otherwise the next number would depend on which of two passes came first.
        waiting = rolling_out(f"waiting for {name_of(highest)} to be deleted")
        return replace(decision, progressing=waiting)
    number = api.revision_number(highest) + 1
    if number > api.MAX_REVISION:
        warning = f"revision numbers end at {api.MAX_REVISION}, so no revision can be made"
        return replace(decision, progressing=rolling_out(warning), warning=warning)
    revision = _new_revision(deployment, number, template_hash)
    return replace(decision, progressing=_rolling_out(revision), create=revision)


def rolling_out(message: str) -> Condition:
    return Condition("True", "NewClusterObjectSetProgressing", message)


def _rolling_out(revision: Json) -> Condition:
    return rolling_out(f"{name_of(revision)} is rolling out")


def _is_adoptable(revision: Json) -> bool:
    labels = labels_of(revision)
    managers = labels.get(api.REVISION_MANAGED_BY_LABEL), labels.get(api.MANAGED_BY_LABEL)
    free = not controller_of(revision) and not is_deleting(revision)
    return free and api.REVISION_MANAGER in managers


def _is_about_to_vanish(revision: Json) -> bool:
    return is_deleting(revision) and api.finalizers_of(revision) == [api.TEARDOWN_FINALIZER]


def _available(owned: Sequence[Json]) -> Condition:
    live = sorted(filter(api.is_live, owned), key=api.revision_number)
    if ready := [revision for revision in live if is_true(revision, "Ready")]:
        return Condition("True", "Available", f"{name_of(ready[-1])} is ready")
    if live:
        return Condition("False", "Unavailable", "no active revision is ready")
    return Condition("False", "NoActiveRevision", "no revision is active")


def _obstacle(deployment: Json, group: Sequence[Json], orphans: Sequence[Json]) -> Condition | None:
    top = max(filter(api.is_live, group), key=api.revision_number, default=None)
    if top and not api.is_controlled_by(top, deployment):
        name, owner = name_of(top), controller_of(top)
        if owner and api.refers_to(owner, api.DEPLOYMENTS) and owner["name"] == name_of(deployment):
            return rolling_out(
                f"waiting for {name}, whose owner was deleted, to be garbage-collected"
            )
        if owner:
            message = f"{name} is controlled by {api.describe_owner(owner)}"
            return Condition("False", "OwnerConflict", message)
        if not _is_adoptable(top):
            label = f"{api.REVISION_MANAGED_BY_LABEL}={api.REVISION_MANAGER}"
            message = f"{name} has no controller; label it {label} to have it adopted"
            return Condition("False", "UnmanagedRevision", message)
    if orphans:
        return rolling_out(f"{name_of(orphans[0])} has not been adopted yet")
    template = deployment["spec"]["template"]
    if problems := metadata_problems(labels_of(template), annotations_of(template)):
        message = "in the template's metadata, " + "; ".join(sorted(problems))
        return Condition("False", "InvalidSpecification", message)
    return None


def _progress(head: Json, overdue: bool) -> Condition:
    name, reason = name_of(head), api.ready_reason(head)
    why = f"{name}: {text_at(condition(head, 'Ready'), 'message') or 'no status yet'}"
    if api.is_completed(head):
        return Condition("False", PROGRESSED, f"{name} has rolled out")
    if reason in ("ObjectCollision", "InvalidSpecification"):
        return Condition("False", f"Revision{reason}", why)
    if overdue:
        return Condition("False", "ProgressDeadlineExceeded", f"the deadline has passed; {why}")
    if reason == "PreconditionsNotMet":
        return Condition("True", "RevisionPreconditionsNotMet", why)
    return _rolling_out(head)


def _hashed_by_unknown_variant(deployment: Json, head: Json) -> bool:
    """Whether another controller, which hashes differently, has rolled out this same template."""
    progressing, template = condition(deployment, "Progressing"), deployment["spec"]["template"]
    content = ("phases", "progressionProbes", "collisionProtection")
    return (
        progressing.get("reason") == PROGRESSED
        and progressing.get("observedGeneration") == dig(deployment, "metadata", "generation")
        and api.TEMPLATE_HASH_LABEL in labels_of(head)
        and all(head["spec"].get(field) == template["spec"].get(field) for field in content)
    )


def _new_revision(deployment: Json, number: int, template_hash: str) -> Json:
    name, template = name_of(deployment), deployment["spec"]["template"]
    labels = {
        api.TEMPLATE_HASH_LABEL: template_hash,
        api.REVISION_MANAGED_BY_LABEL: api.REVISION_MANAGER,
    }
    return {
        "apiVersion": api.OBJECT_SETS.api_version,
        "kind": api.OBJECT_SETS.kind,
        "metadata": {
            "name": f"{name}-{number}",
            "labels": labels_of(template) | labels,
            "annotations": annotations_of(template),
            # Adding it later would have the server validate every manifest a second time.
            "finalizers": [api.TEARDOWN_FINALIZER],
            "ownerReferences": [api.controller_reference(api.DEPLOYMENTS, deployment)],
        },
        "spec": template["spec"] | {"group": name, "revision": number, "lifecycleState": "Active"},
    }
