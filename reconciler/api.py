"""The names of the two resources, and what can be read off one of them.

In this package:

- a *deployment* is a ClusterObjectDeployment, and a *revision* is a ClusterObjectSet;
- a *group* is the revisions with one `spec.group`, which are each other's *siblings*;
- a *pass* is one reconcile of one deployment or revision;
- *upstream* is OLM v1's object controller, whose protocol this one follows.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from kubyl_kube.objects import (
    Json,
    Resource,
    annotations_of,
    condition,
    controller_of,
    created_at,
    dig,
    group_kind,
    is_deleting,
    mappings_at,
    name_of,
    number_at,
    text_at,
    uid_of,
)

GROUP = "olm.operatorframework.io"
DEPLOYMENTS = Resource(
    GROUP, "v1", "clusterobjectdeployments", "ClusterObjectDeployment", namespaced=False
)
OBJECT_SETS = Resource(GROUP, "v1", "clusterobjectsets", "ClusterObjectSet", namespaced=False)

SYSTEM_NAMESPACE = "olmv1-system"
LEASE_NAME = f"object-controller-lock.{GROUP}"

TEMPLATE_HASH_LABEL = f"{GROUP}/template-hash"
REVISION_MANAGED_BY_LABEL = "apps.kubernetes.io/managed-by"
"""On a revision. Upstream chose the `apps.` prefix; its later versions use `MANAGED_BY_LABEL`."""
REVISION_MANAGER = "object-controller"
MANAGED_BY_LABEL = "app.kubernetes.io/managed-by"
"""On every managed object, with `GROUP` as its value."""
MANAGED_SELECTOR = f"{MANAGED_BY_LABEL}={GROUP}"
REVISION_ANNOTATION = f"{GROUP}/revision"
TEARDOWN_FINALIZER = f"{GROUP}/teardown"
CONTENT_SECRET_TYPE = f"{GROUP}/object-data"

DEFAULT_HISTORY_LIMIT = 5
MAX_REVISION = 9_999_999_999
MAX_PHASES = 20
MAX_PHASE_OBJECTS = 50


def group_of(revision: Json) -> str:
    return text_at(revision, "spec", "group")


def revision_number(revision: Json) -> int:
    return number_at(revision, "spec", "revision") or 0


def phases_of(revision: Json) -> list[Json]:
    return mappings_at(revision, "spec", "phases")


def is_archived(revision: Json) -> bool:
    return text_at(revision, "spec", "lifecycleState") == "Archived"


def is_live(revision: Json) -> bool:
    return text_at(revision, "spec", "lifecycleState") == "Active" and not is_deleting(revision)


def is_completed(revision: Json) -> bool:
    """Whether the revision has ever been ready, even if it is not now."""
    return bool(dig(revision, "status", "completedAt"))


def ready_reason(revision: Json) -> str:
    return text_at(condition(revision, "Ready"), "reason")


def is_torn_down(revision: Json) -> bool:
    return is_archived(revision) and ready_reason(revision) == "Archived"


def finalizers_of(obj: Json) -> list[str]:
    finalizers: list[str] = dig(obj, "metadata", "finalizers", default=[])
    return finalizers


def is_controlled_by(obj: Json, owner: Json) -> bool:
    controller = controller_of(obj)
    return controller is not None and controller.get("uid") == uid_of(owner)


def head(deployment: Json, revisions: Iterable[Json]) -> Json | None:
    """The highest live revision that the deployment owns."""
    owned = (r for r in revisions if is_live(r) and is_controlled_by(r, deployment))
    return max(owned, key=revision_number, default=None)


def history_limit(deployment: Json) -> int:
    limit = number_at(deployment, "spec", "revisionHistoryLimit")
    return DEFAULT_HISTORY_LIMIT if limit is None else limit


def deadline(deployment: Json, revision: Json) -> datetime | None:
    """When the revision's rollout is overdue. None with no deadline, or once it has completed."""
    minutes = number_at(deployment, "spec", "progressDeadlineMinutes")
    started = created_at(revision)
    if not minutes or not started or is_completed(revision):
        return None
    return started + timedelta(minutes=minutes)


def annotated_revision(obj: Json) -> int:
    """The revision that last took a managed object, or 0."""
    number = text_at(annotations_of(obj), REVISION_ANNOTATION)
    return int(number) if number.isdecimal() and len(number) < 20 else 0


def field_manager(revision: Json) -> str:
    return f"cos-group/{group_of(revision)}"


def controller_reference(resource: Resource, owner: Json) -> Json:
    return {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "name": name_of(owner),
        "uid": uid_of(owner),
        "controller": True,
        "blockOwnerDeletion": True,
    }


def refers_to(reference: Json, resource: Resource) -> bool:
    """Whether an owner reference names that kind, in any version."""
    return group_kind(reference) == (resource.group, resource.kind)


def describe_owner(reference: Json) -> str:
    api_version, kind, name, uid = (
        text_at(reference, field) for field in ("apiVersion", "kind", "name", "uid")
    )
    return f"{kind} {name} ({api_version}, UID {uid})"
