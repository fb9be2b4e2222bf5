"""Why a Deployment's pods do not run, from their states, termination messages and Events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kubyl_kube.feed import Query
from kubyl_kube.kinds import PODS
from kubyl_kube.objects import (
    Json,
    condition,
    controller_of,
    dig,
    is_deleting,
    is_true,
    mapping_at,
    mappings_at,
    name_of,
    namespace_of,
    number_at,
    text_at,
)
from kubyl_kube.quotations import without_object
from kubyl_tui.features.doctor.evidence import POD_WARNINGS, SETTLING_SECONDS, ClusterState
from kubyl_tui.olm.workloads import selector_of

NOT_READY = "it does not become ready"
_MOST_PODS = 3
_LAST_WORDS = 400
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
_REFUSALS = {
    "violates PodSecurity": (
        "Pod Security refuses it",
        "Relax the namespace's pod-security.kubernetes.io/enforce label, if you trust the pod.",
    ),
    "error looking up service account": (
        "its service account does not exist",
        "Create the service account that the message names.",
    ),
    " quota": ("a ResourceQuota refuses it", "Raise the quota that the message names."),
    "": ("the cluster refuses to create it", "Change the policy that the message names."),
}


@dataclass(frozen=True)
class Trouble:
    cause: str
    advice: str
    text: str
    obj: Json
    """The pod, or what could not create one."""


def refusal_to_create(message: str, owner: Json) -> Trouble:
    cause, advice = next(said for phrase, said in _REFUSALS.items() if phrase in message)
    text = f"{text_at(owner, 'kind')} {name_of(owner)} cannot create a pod: {message}"
    return Trouble(cause, advice, text, owner)


def pods_of(cluster: ClusterState, namespace: str, deployment: str, selector: str) -> list[Json]:
    # Scaffolded operators share one selector.
    return cluster.ask(Query(PODS, namespace, selector)).by(_deployment_of).get(deployment, [])


def _deployment_of(pod: Json) -> str:
    """A ReplicaSet adds one suffix to its Deployment's name, and a pod another."""
    replica_set = text_at(controller_of(pod), "name") or name_of(pod).rpartition("-")[0]
    return replica_set.rpartition("-")[0]


def deployment_troubles(cluster: ClusterState, deployment: Json) -> list[Trouble]:
    pods = pods_of(cluster, namespace_of(deployment), name_of(deployment), selector_of(deployment))
    return [*pod_troubles(cluster, pods), *replica_failure(deployment)]


def replica_failure(deployment: Json) -> list[Trouble]:
    if not is_true(deployment, "ReplicaFailure"):
        return []
    said = text_at(condition(deployment, "ReplicaFailure"), "message")
    trouble = refusal_to_create(said, deployment)
    nudge = "Then delete the Deployment's newest ReplicaSet, which may wait long to try again."
    return [replace(trouble, advice=f"{trouble.advice} {nudge}")]


def pod_troubles(cluster: ClusterState, pods: Sequence[Json]) -> list[Trouble]:
    ailing = [pod for pod in pods if not (is_true(pod, "Ready") or is_deleting(pod))]
    # An evicted pod stays listed long after its successor has started.
    ailing.sort(key=lambda pod: text_at(pod, "status", "phase") == "Failed")
    return [trouble for pod in ailing[:_MOST_PODS] for trouble in _troubles(cluster, pod)]


def _troubles(cluster: ClusterState, pod: Json) -> Iterator[Trouble]:
    name, namespace = name_of(pod), namespace_of(pod)
    found = [
        trouble
        for kind in ("initContainerStatuses", "containerStatuses")
        for container in mappings_at(pod, "status", kind)
        if (trouble := _container_trouble(pod, container))
    ]
    yield from found
    if found or not cluster.older_than(dig(pod, "metadata", "creationTimestamp"), SETTLING_SECONDS):
        return
    scheduled = condition(pod, "PodScheduled")
    if scheduled.get("status") == "False":
        advice = "Make room, or correct nodeSelector and tolerations in the Subscription's config."
        text = f"Pod {name} is not scheduled: {text_at(scheduled, 'message')}"
        yield Trouble("no node can run it", advice, text, pod)
    elif text_at(pod, "status", "phase") in ("Pending", "Running"):
        last = last_warning(cluster, POD_WARNINGS, pod)
        said = f": {text_at(last, 'reason')}: {text_at(last, 'message')}" if last else ""
        advice = f"Read `kubectl describe pod -n {namespace} {name}`."
        yield Trouble(NOT_READY, advice, f"Pod {name} is not ready{said}", pod)


def last_warning(cluster: ClusterState, warnings: Query, obj: Json, reason: str = "") -> Json:
    events = cluster.ask(replace(warnings, namespace=namespace_of(obj))).by(_involved)
    own = [each for each in events.get(name_of(obj), []) if reason in ("", each.get("reason"))]
    return max(own, key=lambda event: text_at(event, "lastTimestamp"), default={})


def _involved(event: Json) -> str:
    return text_at(event, "involvedObject", "name")


def _container_trouble(pod: Json, container: Json) -> Trouble | None:
    waiting, name = dig(container, "state", "waiting"), text_at(container, "name")
    reason, where = text_at(waiting, "reason"), f"Pod {name_of(pod)}, container {name}"
    if reason in _WAITS:
        detail = text_at(waiting, "message") or text_at(container, "image")
        return Trouble(*_WAITS[reason], f"{where}: {reason}: {detail}", pod)
    ended = mapping_at(container, "state", "terminated")
    restarts = number_at(container, "restartCount") or 0
    last = ended or mapping_at(container, "lastState", "terminated")
    # Between its back-offs, a crashing container is briefly running or terminated.
    relapsing = not ended and restarts > 1 and not container.get("ready") and last.get("exitCode")
    if not (reason == "CrashLoopBackOff" or ended.get("exitCode") or relapsing):
        return None
    ending = f"{text_at(last, 'reason')} (exit code {text_at(last, 'exitCode')})" if last else "?"
    text = f"{where}: {f'after {restarts} restarts, ' if restarts else ''}ended with {ending}"
    if words := " ".join(without_object(text_at(last, "message")).split()):
        text += f": {'…' if len(words) > _LAST_WORDS else ''}{words[-_LAST_WORDS:]}"
    if text_at(last, "reason") == "OOMKilled":
        advice = "Raise its memory limit; for an operator, in the Subscription's config.resources."
        return Trouble("it runs out of memory", advice, text, pod)
    logs = f"kubectl logs -n {namespace_of(pod)} {name_of(pod)} -c {name}"
    if restarts or reason:
        return Trouble("it keeps crashing", f"Read `{logs} --previous`.", text, pod)
    return Trouble("it ended with an error", f"Read `{logs}`.", text, pod)
