"""The sandbox's content, made by running the stand-in through an invented history."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from kubyl_kube.kinds import DEPLOYMENTS, EVENTS, NAMESPACES, PODS, SERVICE_ACCOUNTS
from kubyl_kube.objects import Json, Resource, format_time, new
from kubyl_tui.olm import kinds, plans
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.sandbox import catalog
from kubyl_tui.sandbox.sample_deployments import deployment_objects
from kubyl_tui.sandbox.sample_extensions import extension_objects
from kubyl_tui.sandbox.sample_graph import graph_objects
from kubyl_tui.sandbox.sample_releases import release_objects
from kubyl_tui.sandbox.stand_in import settle
from kubyl_tui.sandbox.world import World, owned_by

# Package, namespace, approval, and the version that was installed first.
_SUBSCRIPTIONS = (
    ("lighthouse", "operators", "Automatic", ""),
    ("almanac", "operators", "Automatic", ""),
    ("pantry", "caching", "Manual", "1.2.0"),
    ("granary", "databases", "Manual", "3.7.0"),
    ("semaphore", "alerting", "Manual", ""),
    ("drawbridge", "gateways", "Automatic", "1.0.0"),
    ("windmill", "batch", "Automatic", ""),
)
BLOCKED = "granary"
"""The package whose waiting upgrade the review blocks."""
_APPROVED_SO_FAR = ("pantry.v1.2.0", "granary.v3.7.0", "granary.v3.8.2")
_SILOS = Resource("granary.example.com", "v1", "silos", "Silo")
_SHELVES = Resource("pantry.example.com", "v1", "shelves", "Shelf")
_POD = "windmill-6d9f7c58b4-x7k2p"
_IMAGE = "registry.example.com/samples/windmill:missing"
_HOLD = "operator is not upgradeable: Connections are still draining from the old gateway."

# By the object that they are about: reason, message, minutes since last seen, and count.
_EVENTS = {
    CSVS.ref("windmill.v1.0.0", "batch"): [("InstallWaiting", "waiting for windmill", 42, 1)],
    DEPLOYMENTS.ref("windmill", "batch"): [
        ("ScalingReplicaSet", "Scaled up replica set windmill-6d9f7c58b4 from 0 to 1", 41, 1)
    ],
    PODS.ref(_POD, "batch"): [
        ("Failed", f'Failed to pull image "{_IMAGE}": not found', 6, 12),
        ("BackOff", f'Back-off pulling image "{_IMAGE}"', 3, 167),
    ],
    CSVS.ref("drawbridge.v1.1.0", "gateways"): [("OperatorConditionNotUpgradeable", _HOLD, 4, 9)],
    CSVS.ref("pantry.v1.2.0", "caching"): [("InstallSucceeded", "the operator is running", 35, 1)],
}


def all_samples(now: datetime) -> list[Json]:
    more = graph_objects, activity_objects, extension_objects, release_objects
    return [*sample_objects(now), *(obj for make in more for obj in make(now))]


def sample_objects(now: datetime) -> list[Json]:
    """The OLM v0 operators and the deployments."""
    world = World([], now - timedelta(days=12))
    namespaces = dict.fromkeys(namespace for _, namespace, _, _ in _SUBSCRIPTIONS)
    for obj in [new(NAMESPACES, catalog.NAMESPACE), *catalog.catalog_objects()]:
        world.put(obj)
    for namespace in namespaces:
        targets = {} if namespace == "operators" else {"targetNamespaces": [namespace]}
        watched = {"namespaces": targets.get("targetNamespaces", [""])}
        world.put(new(NAMESPACES, namespace))
        world.put(new(kinds.OPERATOR_GROUPS, namespace, namespace, spec=targets, status=watched))
    for package, namespace, approval, start in _SUBSCRIPTIONS:
        spec = {"name": package, "channel": "stable", "installPlanApproval": approval}
        spec |= {"source": catalog.NAME, "sourceNamespace": catalog.NAMESPACE}
        spec |= {"startingCSV": f"{package}.v{start}"} if start else {}
        world.put(new(kinds.SUBSCRIPTIONS, package, namespace, spec=spec))
    _hold_drawbridge(world)
    objects = world.objects()
    for days_ago in (12, 9, 3):
        objects = settle(objects, now - timedelta(days=days_ago))
        for plan in objects:
            if set(plans.csv_names(plan)) & set(_APPROVED_SO_FAR):
                plan["spec"]["approved"] = True
    world = World(objects, now - timedelta(days=2))
    world.put(new(_SHELVES, "sessions", "caching", spec={"replicas": 3, "eviction": "lru"}))
    world.put(new(_SILOS, "orders", "databases", spec={"replicas": 7, "storage": "50Gi"}))
    world.put(new(_SILOS, "accounts", "databases", spec={"replicas": 3, "legacyAuth": True}))
    return [*world.objects(), *deployment_objects(now)]


def _hold_drawbridge(world: World) -> None:
    hold = {"type": "Upgradeable", "status": "False", "reason": "Draining"}
    hold["message"] = "Connections are still draining from the old gateway."
    name = "drawbridge.v1.0.0"
    world.put(new(kinds.OPERATOR_CONDITIONS, name, "gateways", spec={"conditions": [hold]}))


def activity_objects(now: datetime) -> list[Json]:
    world = World([], now - timedelta(minutes=42))
    for obj in [*_stuck_pod(now), *_events(now)]:
        world.put(obj)
    return world.objects()


def _stuck_pod(now: datetime) -> Iterator[Json]:
    # The API server admits no pod before its account exists.
    yield new(SERVICE_ACCOUNTS, "default", "batch")
    waiting = {"reason": "ImagePullBackOff", "message": f'Back-off pulling image "{_IMAGE}"'}
    container = {"name": "main", "image": _IMAGE}
    state = {"ready": False, "restartCount": 0, "imageID": "", "state": {"waiting": waiting}}
    status = {"phase": "Pending", "containerStatuses": [container | state]}
    pod = new(PODS, _POD, "batch", spec={"containers": [container]}, status=status)
    pod["metadata"]["labels"] = {"app": "windmill"}
    yield owned_by(pod, World([], now).put(new(DEPLOYMENTS, "windmill", "batch")))


def _events(now: datetime) -> Iterator[Json]:
    listed = ((about, *event) for about, events in _EVENTS.items() for event in events)
    for about, reason, message, minutes, count in listed:
        last = format_time(now - timedelta(minutes=minutes))
        resource = about.resource
        yield new(
            EVENTS,
            f"{about.name}.{reason.lower()}",
            about.namespace,
            involvedObject={
                "apiVersion": resource.api_version,
                "kind": resource.kind,
                "namespace": about.namespace,
                "name": about.name,
            },
            type="Warning" if reason == "Failed" else "Normal",
            reason=reason,
            message=message,
            count=count,
            firstTimestamp=last if count == 1 else format_time(now - timedelta(minutes=41)),
            lastTimestamp=last,
        )
