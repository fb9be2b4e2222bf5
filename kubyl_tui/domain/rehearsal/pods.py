"""The pod that a workload's controller will create, and the objects that it cannot do without."""

from collections.abc import Iterator
from uuid import UUID

from kubyl_kube.kinds import CONFIG_MAPS, PRIORITY_CLASSES, SECRETS, SERVICE_ACCOUNTS
from kubyl_kube.objects import (
    Json,
    Ref,
    dig,
    group_kind,
    mapping_at,
    mappings_at,
    name_of,
    namespace_of,
    number_at,
    text_at,
)
from kubyl_tui.domain.rehearsal.writes import Verb, Write

STAGE = "pod"
_WORKLOADS = {
    *(("apps", kind) for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")),
    ("batch", "Job"),
}


def pod_write(write: Write) -> Write | None:
    pod = pod_of(write.body)
    if not pod or not replicas_of(write.body):
        return None
    previous = pod_of(write.previous) if write.previous else None
    return Write(pod, Verb.CREATE, previous=previous, stage=STAGE, derived=True, workload=write)


def pod_of(workload: Json) -> Json | None:
    template = mapping_at(workload, "spec", "template")
    if group_kind(workload) not in _WORKLOADS or not template:
        return None
    spec = mapping_at(template, "spec")
    if claims := list(map(name_of, mappings_at(workload, "spec", "volumeClaimTemplates"))):
        volumes = [v for v in mappings_at(spec, "volumes") if v.get("name") not in claims]
        volumes += ({"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims)
        spec = spec | {"volumes": volumes}
    metadata = {
        "generateName": f"{name_of(workload)}-",
        "namespace": namespace_of(workload),
        **{part: mapping_at(template, "metadata", part) for part in ("labels", "annotations")},
        "ownerReferences": [_controller_of(workload)],
    }
    if workload["kind"] == "Deployment":
        metadata["labels"] = mapping_at(metadata, "labels") | {"pod-template-hash": "rehearsal"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _controller_of(workload: Json) -> Json:
    """Admission policies that forbid bare pods look at the owner."""
    return {
        "apiVersion": workload["apiVersion"],
        "kind": "ReplicaSet" if workload["kind"] == "Deployment" else workload["kind"],
        "name": name_of(workload),
        "uid": str(UUID(int=0)),
        "controller": True,
    }


def replicas_of(workload: Json) -> int:
    replicas = number_at(workload, "spec", "replicas")
    return 1 if replicas is None else replicas


def containers_of(spec: Json) -> Iterator[tuple[str, Json]]:
    """Each container of a pod's spec, with its path."""
    for part in ("initContainers", "containers"):
        for index, container in enumerate(mappings_at(spec, part)):
            yield f"{part}[{index}]", container


def account_of(spec: Json) -> str:
    return text_at(spec, "serviceAccountName") or text_at(spec, "serviceAccount") or "default"


def needs(pod: Json) -> list[Ref]:
    """What must exist for the pod to be admitted, and then what must for it to start."""
    spec, namespace = mapping_at(pod, "spec"), namespace_of(pod)
    named = [(SERVICE_ACCOUNTS, account_of(spec))] if account_of(spec) != "default" else []
    if not (priority := text_at(spec, "priorityClassName")).startswith("system-"):
        named.append((PRIORITY_CLASSES, priority))
    holders = mappings_at(spec, "volumes")
    holders += [source for each in holders for source in mappings_at(each, "projected", "sources")]
    for _, container in containers_of(spec):
        holders += mappings_at(container, "envFrom")
        holders += (mapping_at(each, "valueFrom") for each in mappings_at(container, "env"))
    for resource, key in ((CONFIG_MAPS, "configMap"), (SECRETS, "secret")):
        for use in (dig(h, key + ending) for h in holders for ending in ("", "Ref", "KeyRef")):
            if not dig(use, "optional"):
                named.append((resource, text_at(use, "name") or text_at(use, "secretName")))
    # Controllers publish their certificate authorities in every namespace.
    refs = (kind.ref(name, namespace) for kind, name in named if not name.endswith("-ca.crt"))
    return [ref for ref in dict.fromkeys(refs) if ref.name]
