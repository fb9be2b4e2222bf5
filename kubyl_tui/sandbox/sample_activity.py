"""Pods and events for the sample operators. No kubelet runs them, so the pods have no logs."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from kubyl_kube.kinds import DEPLOYMENTS, EVENTS, PODS, SERVICE_ACCOUNTS
from kubyl_kube.objects import Json, format_time, new
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.sandbox.world import World, owned_by

_POD = "windmill-6d9f7c58b4-x7k2p"
_IMAGE = "registry.example.com/samples/windmill:missing"
_HOLD = "operator is not upgradeable: Connections are still draining from the old gateway."

# By what they are about: reason, message, minutes since last seen, and how often.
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
