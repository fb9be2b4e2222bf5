"""An operator's Deployments, their pods, and the containers whose logs can be read."""

import asyncio
import re
from dataclasses import dataclass

from kubyl_kube.kinds import PODS
from kubyl_kube.objects import (
    Json,
    Ref,
    controller_of,
    dig,
    is_deleting,
    is_true,
    mapping_at,
    mappings_at,
    name_of,
    number_at,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.olm.join import Operator
from widgets.words import counted

DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
"""What Kubernetes makes name suffixes of: no vowels, so no word of another Deployment's name."""
_LONGEST_POD_PREFIX = 58


def selector_of(deployment: Json) -> str:
    terms = sorted(mapping_at(deployment, "spec", "selector", "matchLabels").items())
    return ",".join(f"{key}={value}" for key, value in terms)


def available(deployment: Json) -> int:
    """How many of its pods serve."""
    count = number_at(deployment, "status", "availableReplicas")
    return int(is_true(deployment, "Available")) if count is None else count


def has_rolled_out(deployment: Json) -> bool:
    counts = (number_at(deployment, "status", key) for key in ("replicas", "updatedReplicas"))
    return bool(available(deployment)) and set(counts) == {available(deployment)}


def deployment_state(deployment: Json) -> str:
    ready = dig(deployment, "status", "readyReplicas", default=0)
    total = dig(deployment, "status", "replicas", default=0)
    return f"Deployment {name_of(deployment)} has {ready} of {total} pods ready"


def deployments_of(op: Operator, *, newest_only: bool = False) -> dict[str, str]:
    """Label selectors by Deployment name. During an upgrade, those of both versions."""
    return {
        text_at(each, "name"): selector_of(each)
        for csv in ([op.newest_csv] if newest_only else [op.csv, op.newest_csv])
        for each in mappings_at(csv, "spec", "install", "spec", "deployments")
    }


def is_made_by(deployment: str, kind: str, name: str) -> bool:
    """By name alone, as an event outlives the ReplicaSet or pod that it is about."""
    replica_set = f"{re.escape(deployment)}-{_RANDOM}{{1,10}}"
    if kind == "ReplicaSet":
        return bool(re.fullmatch(replica_set, name))
    if kind != PODS.kind:
        return kind == "Deployment" and name == deployment
    if len(name) == _LONGEST_POD_PREFIX + 5 and len(deployment) >= _LONGEST_POD_PREFIX:
        return deployment.startswith(name[:_LONGEST_POD_PREFIX])
    cut_short = len(name) == _LONGEST_POD_PREFIX + 5 and f"|{re.escape(deployment)}-{_RANDOM}+"
    return bool(re.fullmatch(f"{replica_set}-{_RANDOM}{{5}}{cut_short or ''}", name))


async def pods_of(source: Source, op: Operator) -> list[Json]:
    """Newest first."""

    async def of(deployment: str, selector: str) -> list[Json]:
        # Scaffolded operators share the selector control-plane=controller-manager.
        return [
            pod
            for pod in await source.list_all(PODS, op.namespace, labels=selector)
            if _belongs(pod, deployment, selector)
        ]

    lists = await asyncio.gather(*(of(*each) for each in deployments_of(op).items()))
    pods = {name_of(pod): pod for listed in lists for pod in listed}
    return sorted(
        pods.values(),
        key=lambda pod: (text_at(pod, "metadata", "creationTimestamp"), name_of(pod)),
        reverse=True,
    )


def _belongs(pod: Json, deployment: str, selector: str) -> bool:
    if owner := controller_of(pod):
        replica_set = text_at(owner, "name").rpartition("-")[0]
        return (owner.get("kind"), replica_set) == ("ReplicaSet", deployment)
    return bool(selector) and name_of(pod).startswith(deployment)


@dataclass(frozen=True)
class Container:
    pod: Ref
    name: str
    init: bool
    state: str
    restarts: int
    scheduled: bool

    def __str__(self) -> str:
        restarts = f", {counted(self.restarts, 'restart')}" if self.restarts else ""
        name = f"{self.name} (init)" if self.init else self.name
        return f"{self.pod.name} · {name} · {self.state}{restarts}"


def containers_of(pod: Json) -> list[Container]:
    """The one most likely wanted first: the pod's default, or else the one named manager."""
    statuses = {
        text_at(status, "name"): status
        for part in ("containerStatuses", "initContainerStatuses")
        for status in mappings_at(pod, "status", part)
    }
    found = []
    for part in ("containers", "initContainers"):
        for name in (text_at(each, "name") for each in mappings_at(pod, "spec", part)):
            status = statuses.get(name, {})
            found.append(
                Container(
                    PODS.ref_to(pod),
                    name,
                    init=part == "initContainers",
                    state=_state(pod, status),
                    restarts=number_at(status, "restartCount") or 0,
                    scheduled=bool(dig(pod, "spec", "nodeName")),
                )
            )
    default = text_at(pod, "metadata", "annotations", DEFAULT_CONTAINER) or "manager"
    return sorted(found, key=lambda container: container.name != default)


def _state(pod: Json, status: Json) -> str:
    if is_deleting(pod):
        return "Terminating"
    if dig(status, "state", "running") is not None:
        return "Running" if status.get("ready") else "Running, not ready"
    return (
        text_at(status, "state", "waiting", "reason")
        or text_at(status, "state", "terminated", "reason")
        or text_at(pod, "status", "phase")
        or "Unknown"
    )
