"""Fields that the API server lets no update change."""

from collections.abc import Iterator
from typing import Any

from kubyl_kube.objects import Json, dig, mapping_at, mappings_at, text_at
from kubyl_tui.domain.drift import as_declared
from kubyl_tui.domain.findings import quoted
from kubyl_tui.domain.rehearsal.outcomes import Cause, Refusal
from reconciler.ownership import with_data_encoded

_SELECTOR: Json = {"spec.selector": None}
_ROLE_REF: Json = {"roleRef.kind": None, "roleRef.name": None}
_FIELDS: dict[str, Json] = {
    "Deployment": _SELECTOR,
    "DaemonSet": _SELECTOR,
    "ReplicaSet": _SELECTOR,
    "StatefulSet": _SELECTOR
    | {"spec.serviceName": None, "spec.podManagementPolicy": "OrderedReady"},
    "RoleBinding": _ROLE_REF,
    "ClusterRoleBinding": _ROLE_REF,
    "Secret": {"type": "Opaque"},
    "PriorityClass": {"value": 0, "preemptionPolicy": "PreemptLowerPriority"},
    "CustomResourceDefinition": {"spec.scope": "Namespaced", "spec.names.kind": None},
    "PersistentVolumeClaim": {"spec.accessModes": None, "spec.volumeMode": "Filesystem"},
    "StorageClass": {"provisioner": None, "parameters": None, "reclaimPolicy": "Delete"},
    "IngressClass": {"spec.controller": None},
    "RuntimeClass": {"handler": None},
}
"""By kind: each field, with the value that the server gives it when a manifest has none."""
_DEFAULTED_WITHIN = {"Job": "template", "StatefulSet": "volumeClaimTemplates"}


def has_immutable_fields(kind: str) -> bool:
    return kind in (*_FIELDS, *_DEFAULTED_WITHIN, "Service", "ConfigMap")


def immutable_changes(live: Json, new: Json) -> Iterator[Refusal]:
    kind = text_at(new, "kind")
    for field, default in _FIELDS.get(kind, {}).items():
        was, now = (_plain(dig(side, *field.split("."))) or default for side in (live, new))
        if was != now:
            yield _changed(field, was, now)
    if part := _DEFAULTED_WITHIN.get(kind):
        was, now = (dig(side, "spec", part) for side in (live, new))
        if now and as_declared(was, now) != now:
            yield _refusal(f"spec.{part}", f"spec.{part} changes, and it is immutable")
    if kind == "Service":
        yield from _service(mapping_at(live, "spec"), mapping_at(new, "spec"))
    if kind in ("ConfigMap", "Secret") and live.get("immutable"):
        yield from _sealed(with_data_encoded(live), with_data_encoded(new))


def _plain(value: Any) -> Any:
    """Without the empty maps and lists, which the server does not tell from absent ones."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items() if each not in (None, {}, [])}
    return [_plain(each) for each in value] if isinstance(value, list) else value


def _service(live: Json, new: Json) -> Iterator[Refusal]:
    if "ExternalName" in (live.get("type"), new.get("type")):
        return
    # A manifest that names no address keeps the one that the Service has.
    if (address := new.get("clusterIP")) and address != live.get("clusterIP"):
        yield _changed("spec.clusterIP", live.get("clusterIP") or "an assigned address", address)
    was, now = (side.get("loadBalancerClass") for side in (live, new))
    if live.get("type") == new.get("type") == "LoadBalancer" and was != now:
        yield _changed("spec.loadBalancerClass", was, now)


def _sealed(live: Json, new: Json) -> Iterator[Refusal]:
    for field in ("data", "binaryData", "immutable"):
        if (live.get(field) or None) != (new.get(field) or None):
            yield _refusal(field, f"{field} changes, and the live object has immutable: true")


def _changed(field: str, was: Any, now: Any) -> Refusal:
    return _refusal(
        field, f"{field} changes from {_show(was)} to {_show(now)}, and it is immutable"
    )


def _show(value: Any) -> str:
    if dig(value, "matchLabels") and not mappings_at(value, "matchExpressions"):
        labels = mapping_at(value, "matchLabels")
        return ",".join(f"{key}={labels[key]}" for key in sorted(labels))
    return "nothing" if value is None else quoted(value).strip('"')


def _refusal(field: str, message: str) -> Refusal:
    return Refusal(Cause.IMMUTABLE, message, field)
