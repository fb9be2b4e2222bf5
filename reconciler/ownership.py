"""Who owns an object, what a revision would write to it, and whether that write is needed."""

import base64
from enum import Enum, auto
from typing import Any

from kubyl_kube.objects import (
    Json,
    annotations_of,
    controller_of,
    dig,
    group_kind,
    labels_of,
    owners_of,
    uid_of,
)
from reconciler import api

_SERVER_SET = ("creationTimestamp", "deletionTimestamp", "managedFields", "selfLink")
_CLUSTER_ROLE = "rbac.authorization.k8s.io", "ClusterRole"


class Claim(Enum):
    ABSENT = auto()
    OURS = auto()
    INHERIT = auto()
    """An older revision of the same group controls the object."""
    SEIZE = auto()
    """The object is not the group's, but the collision protection allows taking it."""
    SUPERSEDED = auto()
    COLLISION = auto()


def claim_on(live: Json | None, revision: Json, protection: str, by_sibling: bool) -> Claim:
    """`by_sibling` is true if another live revision of the group controls the object."""
    if live is None:
        return Claim.ABSENT
    if api.is_controlled_by(live, revision):
        return Claim.OURS
    if by_sibling:
        theirs, ours = api.annotated_revision(live), api.revision_number(revision)
        if theirs == ours:
            return Claim.COLLISION
        return Claim.INHERIT if theirs < ours else Claim.SUPERSEDED
    if controller_of(live):
        return Claim.SEIZE if protection == "None" else Claim.COLLISION
    orphaned = api.REVISION_ANNOTATION in annotations_of(live)
    return Claim.COLLISION if orphaned or protection == "Prevent" else Claim.SEIZE


def why_it_collides(live: Json, protection: str) -> str:
    if owner := controller_of(live):
        return f"it is controlled by {api.describe_owner(owner)}"
    if api.REVISION_ANNOTATION in annotations_of(live):
        return f"it was orphaned by a revision, and still has {api.REVISION_ANNOTATION}"
    return f"it exists already with no controller, and collisionProtection is {protection}"


def desired(
    manifest: Json, revision: Json, live: Json | None, *, namespaced: bool, status_apart: bool
) -> Json:
    """The manifest, marked as the revision's. Earlier owners stay, but no longer control it."""
    dropped = _SERVER_SET if namespaced else (*_SERVER_SET, "namespace")
    owners = [
        owner | {"controller": False} if owner.get("controller") else owner
        for owner in owners_of(live or {})
    ]
    reference = api.controller_reference(api.OBJECT_SETS, revision)
    # A reference that is there already keeps its place, since a new order would be a change.
    by_uid = {owner["uid"]: owner for owner in owners} | {uid_of(revision): reference}
    number = str(api.revision_number(revision))
    metadata = {key: value for key, value in manifest["metadata"].items() if key not in dropped} | {
        "labels": (labels_of(manifest) or {}) | {api.MANAGED_BY_LABEL: api.GROUP},
        "annotations": (annotations_of(manifest) or {}) | {api.REVISION_ANNOTATION: number},
        "ownerReferences": list(by_uid.values()),
    }
    body = with_data_encoded(manifest) | {"metadata": metadata}
    if status_apart:
        body.pop("status", None)
    if group_kind(body) == _CLUSTER_ROLE and body.get("aggregationRule"):
        # The control plane fills in aggregated rules, so applying `rules: []` would loop forever.
        body.pop("rules", None)
    return body


def with_data_encoded(manifest: Json) -> Json:
    """Moves a Secret's `stringData` into `data`, where apply can compare and prune its keys."""
    texts, data = manifest.get("stringData"), manifest.get("data") or {}
    well_formed = isinstance(texts, dict) and isinstance(data, dict)
    if group_kind(manifest) != ("", "Secret") or not well_formed or not texts:
        return manifest
    if not all(isinstance(text, str) for text in texts.values()):
        return manifest
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
    rest = {key: value for key, value in manifest.items() if key != "stringData"}
    return rest | {"data": data | encoded}


def plainly_in_sync(body: Json, live: Json, manager: str) -> bool:
    """True when no dry run is needed to tell: all is as declared, and no one else has written."""
    writers = {(entry["manager"], entry["operation"]) for entry in _main_entries(live)}
    return writers == {(manager, "Apply")} and _contains(live, body)


def _contains(live: Any, declared: Any) -> bool:
    if isinstance(declared, dict) and isinstance(live, dict):
        return all(_contains(live.get(key), value) for key, value in declared.items())
    if isinstance(declared, list) and isinstance(live, list):
        return len(live) == len(declared) and all(map(_contains, live, declared))
    return type(live) is type(declared) and live == declared


def would_change(declared: Any, live: Any, rehearsed: Any) -> bool:
    """Whether the dry run altered a declared field. The server knows that `0.5` is `500m`."""
    if declared and all(isinstance(value, dict) for value in (declared, live, rehearsed)):
        return any(would_change(v, live.get(k), rehearsed.get(k)) for k, v in declared.items())
    return bool(live != rehearsed)


def _main_entries(live: Json) -> list[Json]:
    entries = dig(live, "metadata", "managedFields", default=[])
    return [entry for entry in entries if "manager" in entry and not entry.get("subresource")]


def managed_fields_as_applied(live: Json, manager: str) -> list[Json] | None:
    """`managedFields` with the manager's create recorded as an apply; None if it already is.

    Without this, a later apply would not remove the fields that its manifest no longer has.
    """
    ours = [entry for entry in _main_entries(live) if entry["manager"] == manager]
    if all(entry["operation"] == "Apply" for entry in ours):
        return None
    fields: Json = {}
    for entry in ours:
        fields = _merged(fields, entry.get("fieldsV1", {}))
    others = [entry for entry in live["metadata"]["managedFields"] if entry not in ours]
    return [ours[0] | {"operation": "Apply", "fieldsV1": fields}, *others]


def _merged(a: Json, b: Json) -> Json:
    return a | {key: _merged(a[key], value) if key in a else value for key, value in b.items()}
