"""An operator whose pod does not start. OLM calls that Installing, for ever."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kubyl_kube.feed import Query
from kubyl_kube.kinds import DEPLOYMENTS, PODS
from kubyl_kube.objects import (
    Json,
    condition,
    controller_of,
    dig,
    is_deleting,
    is_true,
    mappings_at,
    name_of,
    namespace_of,
    text_at,
)
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.evidence import (
    PATIENCE_SECONDS,
    SETTLING_SECONDS,
    ClusterState,
    NamespaceState,
    csv_state,
    heading,
    is_half_upgraded,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, identity
from kubyl_tui.olm import csvs
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.workloads import deployments_of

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
_FAILURES = ("InstallCheckFailed", "ComponentUnhealthy")


@dataclass(frozen=True)
class Trouble:
    cause: str
    advice: str
    text: str
    pod: Json


def pod_troubles(scene: ClusterState, pods: Sequence[Json]) -> list[Trouble]:
    ailing = [pod for pod in pods if not (is_true(pod, "Ready") or is_deleting(pod))]
    return [trouble for pod in ailing[:_MOST_PODS] for trouble in _troubles(scene, pod)]


def _troubles(scene: ClusterState, pod: Json) -> Iterator[Trouble]:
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
        events = scene.ask(replace(evidence.POD_WARNINGS, namespace=namespace))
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


def workload_finding(site: NamespaceState, op: Operator) -> Diagnosis | None:
    scene, csv = site.scene, op.newest_csv
    phase, timed_out = csvs.phase_of(csv), csvs.timed_out(csv)
    failed = phase == "Failed" and text_at(csv, "status", "reason") in _FAILURES
    if not (failed or phase == "Installing" or (timed_out and phase != "Failed")):
        return None
    selectors = deployments_of(replace(op, csv=csv))
    refs = [DEPLOYMENTS.ref(name, site.namespace) for name in sorted(selectors) if name]
    deployments = [each for ref in refs for each in scene.ask(ref).objects]
    troubles = []
    for name, labels in selectors.items():
        # Scaffolded operators share one selector.
        pods = scene.ask(Query(PODS, site.namespace, labels)).by(_deployment_of)
        troubles += pod_troubles(scene, pods.get(name, []))
    refused = [each for each in deployments if is_true(each, "ReplicaFailure")]
    available = all(is_true(each, "Available") for each in deployments)
    overdue = scene.older_than(dig(csv, "status", "lastTransitionTime"), PATIENCE_SECONDS)
    failing = failed or timed_out or (overdue and not available)
    if not (failing or troubles or refused):
        return None
    if troubles:
        why, advice = f", as {troubles[0].cause}", troubles[0].advice
    elif refused:
        why, advice = (
            ", as the cluster refuses to create it",
            "Mend the quota or policy that is named.",
        )
    else:
        why, advice = "", "Read its pod's events and logs."
    upgrading = is_half_upgraded(op)
    runs = f" {op.version} still runs." if upgrading and deployments and available else ""
    verdict = "is failing" if failing else "is not coming up"
    when = text_at(timed_out, "lastTransitionTime")
    return Diagnosis(
        Level.BLOCKER if failing else Level.WARNING,
        "pod-not-starting",
        identity(csv),
        f"{heading(op)} {verdict}: its {'new ' * upgrading}pod does not start{why}.{runs}",
        [
            *(trouble.text for trouble in troubles),
            *map(_deployment_state, deployments),
            f"The install timed out at {when}, and OLM began again" if timed_out else "",
            csv_state(scene, csv),
        ],
        f"Make the pod start; the CSV then recovers by itself. {advice}",
        objects=[trouble.pod for trouble in troubles],
    )


def _deployment_of(pod: Json) -> str:
    """A ReplicaSet adds one suffix to its Deployment's name, and a pod another."""
    replica_set = text_at(controller_of(pod), "name") or name_of(pod).rpartition("-")[0]
    return replica_set.rpartition("-")[0]


def _deployment_state(deployment: Json) -> str:
    ready = dig(deployment, "status", "readyReplicas", default=0)
    total = dig(deployment, "status", "replicas", default=0)
    refusal = text_at(condition(deployment, "ReplicaFailure"), "message")
    state = f"Deployment {name_of(deployment)} has {ready} of {total} pods ready"
    return f"{state}: {refusal}" if refusal else state
