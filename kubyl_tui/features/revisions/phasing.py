"""Sorts plain manifests into phases, so that each comes after what it needs."""

from collections.abc import Sequence

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, group_kind, key_of
from reconciler import api

_PHASES = {
    "namespaces": "Namespace",
    "policies": "NetworkPolicy ResourceQuota LimitRange PriorityClass PodDisruptionBudget",
    "crds": "CustomResourceDefinition",
    "identity": "ServiceAccount Role ClusterRole",
    "bindings": "RoleBinding ClusterRoleBinding",
    "configuration": "ConfigMap Secret StorageClass PersistentVolume",
    # A claim may bind only once a pod uses it, and a pod may mount a certificate's Secret.
    "workloads": "Deployment StatefulSet DaemonSet ReplicaSet Job CronJob Pod Service"
    " PersistentVolumeClaim",
    # A webhook that is registered before its server runs refuses every request.
    "publish": "APIService ValidatingWebhookConfiguration MutatingWebhookConfiguration Ingress"
    " HorizontalPodAutoscaler ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    "resources": "",
}
_PHASE_OF = {kind: phase for phase, kinds in _PHASES.items() for kind in kinds.split()}


def _probe(group: str, kind: str, *assertions: Json) -> Json:
    selector = {"type": "GroupKind", "groupKind": {"group": group, "kind": kind}}
    return {"selector": selector, "assertions": list(assertions)}


def _true(condition: str) -> Json:
    return {"type": "ConditionEqual", "conditionEqual": {"type": condition, "status": "True"}}


def _in_phase(phase: str) -> Json:
    return {"type": "FieldValue", "fieldValue": {"fieldPath": "status.phase", "value": phase}}


_UPDATED = {
    "type": "FieldsEqual",
    "fieldsEqual": {"fieldA": "status.updatedReplicas", "fieldB": "status.replicas"},
}
USUAL_PROBES = [
    _probe("apiextensions.k8s.io", "CustomResourceDefinition", _true("Established")),
    _probe("cert-manager.io", "Certificate", _true("Ready")),
    _probe("cert-manager.io", "Issuer", _true("Ready")),
    _probe("", "Namespace", _in_phase("Active")),
    _probe("", "PersistentVolumeClaim", _in_phase("Bound")),
    # A StatefulSet has no Available condition, so a probe for it would never pass.
    _probe(
        "apps",
        "StatefulSet",
        _UPDATED,
        _UPDATED | {"fieldsEqual": {"fieldA": "status.readyReplicas", "fieldB": "status.replicas"}},
    ),
    _probe("apps", "Deployment", _UPDATED, _true("Available")),
]


def _phase_of(manifest: Json) -> str:
    group, kind = group_kind(manifest)
    if group == "cert-manager.io":
        return "workloads"
    built_in = "." not in group or group.endswith(".k8s.io")
    return _PHASE_OF.get(kind, "resources") if built_in else "resources"


def into_phases(manifests: Sequence[Json]) -> dict[str, list[Json]]:
    """The order of the files plays no part, so the same manifests give the same template."""
    ordered = sorted(manifests, key=lambda manifest: (group_kind(manifest), key_of(manifest)))
    phases = {}
    for name in _PHASES:
        members = [manifest for manifest in ordered if _phase_of(manifest) == name]
        for part, start in enumerate(range(0, len(members), api.MAX_PHASE_OBJECTS), 1):
            suffix = f"-{part}" if part > 1 else ""
            phases[name + suffix] = members[start : start + api.MAX_PHASE_OBJECTS]
    if len(phases) > api.MAX_PHASES:
        raise BadInput(
            f"{len(manifests)} objects need {len(phases)} phases, and a revision holds at most"
            f" {api.MAX_PHASES} of {api.MAX_PHASE_OBJECTS} objects; split them among deployments"
        )
    return phases
