"""Why a pod does not start, from its own status and its events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kubyl_kube.objects import (
    Json,
    condition,
    dig,
    is_deleting,
    is_true,
    mappings_at,
    name_of,
    namespace_of,
    text_at,
)
from kubyl_tui.doctor import reading
from kubyl_tui.doctor.scene import SETTLING_SECONDS, Scene

_MOST_PODS = 3
_PULL = ("its image cannot be pulled", "Check the image's name, its mirror and the pull secret.")
_CONFIG = ("its container cannot be created", "Supply what the message asks for.")
_WAITS = {
    "ImagePullBackOff": _PULL,
    "ErrImagePull": _PULL,
    "InvalidImageName": _PULL,
    "CreateContainerConfigError": _CONFIG,
    "CreateContainerError": _CONFIG,
    "RunContainerError": _CONFIG,
}


@dataclass(frozen=True)
class Trouble:
    cause: str
    advice: str
    text: str
    pod: Json


def pod_troubles(scene: Scene, pods: Sequence[Json]) -> list[Trouble]:
    ailing = [pod for pod in pods if not (is_true(pod, "Ready") or is_deleting(pod))]
    return [trouble for pod in ailing[:_MOST_PODS] for trouble in _troubles(scene, pod)]


def _troubles(scene: Scene, pod: Json) -> Iterator[Trouble]:
    name, namespace = name_of(pod), namespace_of(pod)
    found = [
        trouble
        for kind in ("initContainerStatuses", "containerStatuses")
        for container in mappings_at(pod, "status", kind)
        if (trouble := _container_trouble(pod, container))
    ]
    yield from found
    if found or not scene.older_than(dig(pod, "metadata", "creationTimestamp"), SETTLING_SECONDS):
        return
    scheduled = condition(pod, "PodScheduled")
    if scheduled.get("status") == "False":
        advice = "Make room, or correct nodeSelector and tolerations in the Subscription's config."
        text = f"Pod {name} is not scheduled: {text_at(scheduled, 'message')}"
        yield Trouble("no node can run it", advice, text, pod)
    elif text_at(pod, "status", "phase") in ("Pending", "Running"):
        events = scene.ask(replace(reading.POD_WARNINGS, namespace=namespace))
        if own := events.by(_involved).get(name):
            last = max(own, key=lambda event: text_at(event, "lastTimestamp"))
            text = f"Pod {name}: {text_at(last, 'reason')}: {text_at(last, 'message')}"
            advice = f"Read `kubectl describe pod -n {namespace} {name}`."
            yield Trouble("it does not become ready", advice, text, pod)


def _involved(event: Json) -> str:
    return text_at(event, "involvedObject", "name")


def _container_trouble(pod: Json, container: Json) -> Trouble | None:
    waiting, last = dig(container, "state", "waiting"), dig(container, "lastState", "terminated")
    reason, name = text_at(waiting, "reason"), text_at(container, "name")
    where = f"Pod {name_of(pod)}, container {name}: {reason}"
    if reason in _WAITS:
        detail = text_at(waiting, "message") or text_at(container, "image")
        return Trouble(*_WAITS[reason], f"{where}: {detail}", pod)
    if reason != "CrashLoopBackOff":
        return None
    ending = f"{text_at(last, 'reason')} (exit code {text_at(last, 'exitCode')})" if last else "?"
    text = f"{where} after {text_at(container, 'restartCount')} restarts; last ended with {ending}"
    if text_at(last, "reason") == "OOMKilled":
        advice = "Raise its memory limit; for an operator, in the Subscription's config.resources."
        return Trouble("it runs out of memory", advice, text, pod)
    logs = f"kubectl logs -n {namespace_of(pod)} {name_of(pod)} -c {name} --previous"
    return Trouble("it keeps crashing", f"Read `{logs}`.", text, pod)
