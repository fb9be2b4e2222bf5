"""Sample ClusterObjectDeployments: one with a history, and one whose rollout is stuck."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from kubyl_kube.kinds import CONFIG_MAPS, DEPLOYMENTS, NAMESPACES
from kubyl_kube.objects import Json, format_time, new
from kubyl_tui.sandbox.catalog import workload
from reconciler import api
from reconciler.hashing import template_hash

_AVAILABLE = {
    "selector": {"type": "GroupKind", "groupKind": {"group": "apps", "kind": "Deployment"}},
    "assertions": [
        {"type": "ConditionEqual", "conditionEqual": {"type": "Available", "status": "True"}}
    ],
}


def deployment_objects(now: datetime) -> Iterator[Json]:
    """Statuses are included for the read-only dump. On a cluster the reconciler writes its own."""
    history = [("1.0", "Hello"), ("1.1", "Hello"), ("1.1", "Welcome back")]
    yield from _family("storefront", history, now, ready=True)
    yield from _family("dashboard", [("missing", "Hello")], now, ready=False)


def _template(name: str, tag: str, greeting: str) -> Json:
    spec = workload(name, f"registry.example.com/samples/{name}:{tag}")
    phases = {
        "namespace": new(NAMESPACES, name),
        "configuration": new(CONFIG_MAPS, "settings", name, data={"greeting": greeting}),
        "workload": new(DEPLOYMENTS, name, name, spec=spec),
    }
    return {
        "phases": [
            {"name": phase, "objects": [{"type": "InlineManifest", "inlineManifest": manifest}]}
            for phase, manifest in phases.items()
        ],
        "progressionProbes": [_AVAILABLE],
        "collisionProtection": "Prevent",
    }


def _condition(kind: str, true: bool, reason: str) -> Json:
    return {"type": kind, "status": str(true), "reason": reason, "observedGeneration": 1}


def _family(name: str, history: list[tuple[str, str]], now: datetime, ready: bool) -> list[Json]:
    def made(obj: Json, uid: str, number: int) -> Json:
        created = now - timedelta(days=len(history) - number, minutes=5)
        obj["metadata"] |= {"uid": uid, "generation": 1, "creationTimestamp": format_time(created)}
        return obj

    spec = {"template": {"spec": _template(name, *history[-1])}, "progressDeadlineMinutes": 30}
    progress = "NewClusterObjectSetProgressed" if ready else "NewClusterObjectSetProgressing"
    conditions = [
        _condition("Available", ready, "Available" if ready else "Unavailable"),
        _condition("Progressing", not ready, progress),
    ]
    owner = made(new(api.DEPLOYMENTS, name, spec=spec, status={"conditions": conditions}), name, 1)
    family = [owner]
    for number, release in enumerate(history, 1):
        content, active = _template(name, *release), number == len(history)
        state = {"group": name, "revision": number}
        state["lifecycleState"] = "Active" if active else "Archived"
        reason = ("AllObjectsReady" if ready else "ObjectsNotReady") if active else "Archived"
        counts = {"total": 3, "present": 3 * active, "synced": 3 * active}
        status = {
            "conditions": [_condition("Ready", active and ready, reason)],
            "objectCounts": counts | {"ready": (2 + ready) * active},
        }
        revision = new(api.OBJECT_SETS, f"{name}-{number}", spec=content | state, status=status)
        revision["metadata"] |= {
            "labels": {api.TEMPLATE_HASH_LABEL: template_hash({"spec": content})},
            "ownerReferences": [api.controller_reference(api.DEPLOYMENTS, owner)],
        }
        family.append(made(revision, f"{name}-{number}", number))
    return family
