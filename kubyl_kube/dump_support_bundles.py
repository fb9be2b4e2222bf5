"""What the path of a file in a troubleshoot.sh support bundle says is in it."""

import re
from typing import Any

from kubyl_kube.dump_layout import Place
from kubyl_kube.objects import dig, split_api_version

_PATH = re.compile(
    r"/cluster-resources/(?:custom-resources/(?P<plural>[^/.]+)\.(?P<group>[^/]+?)|(?P<name>[^/.]+))"
    r"(?:/(?P<namespace>[^/.]+))?\.(?:json|yaml)$"
)
_CRD = "CustomResourceDefinition"
_RBAC = "rbac.authorization.k8s.io/v1"
_ADMISSION = "admissionregistration.k8s.io/v1"
_BUILT_IN = {
    "certificatesigningrequests": ("certificates.k8s.io/v1", "CertificateSigningRequest"),
    "clusterrolebindings": (_RBAC, "ClusterRoleBinding"),
    "clusterroles": (_RBAC, "ClusterRole"),
    "configmaps": ("v1", "ConfigMap"),
    "cronjobs": ("batch/v1", "CronJob"),
    "custom-resource-definitions": ("apiextensions.k8s.io/v1", _CRD),
    "daemonsets": ("apps/v1", "DaemonSet"),
    "deployments": ("apps/v1", "Deployment"),
    "endpoints": ("v1", "Endpoints"),
    "endpointslices": ("discovery.k8s.io/v1", "EndpointSlice"),
    "events": ("v1", "Event"),
    "ingress": ("networking.k8s.io/v1", "Ingress"),
    "ingress-classes": ("networking.k8s.io/v1", "IngressClass"),
    "jobs": ("batch/v1", "Job"),
    "leases": ("coordination.k8s.io/v1", "Lease"),
    "limitranges": ("v1", "LimitRange"),
    "mutating-webhook-configurations": (_ADMISSION, "MutatingWebhookConfiguration"),
    "namespaces": ("v1", "Namespace"),
    "network-policy": ("networking.k8s.io/v1", "NetworkPolicy"),
    "nodes": ("v1", "Node"),
    "pod-disruption-budgets": ("policy/v1", "PodDisruptionBudget"),
    "pods": ("v1", "Pod"),
    "priorityclasses": ("scheduling.k8s.io/v1", "PriorityClass"),
    "pvcs": ("v1", "PersistentVolumeClaim"),
    "pvs": ("v1", "PersistentVolume"),
    "replicasets": ("apps/v1", "ReplicaSet"),
    "resource-quota": ("v1", "ResourceQuota"),
    "rolebindings": (_RBAC, "RoleBinding"),
    "roles": (_RBAC, "Role"),
    "serviceaccounts": ("v1", "ServiceAccount"),
    "services": ("v1", "Service"),
    "statefulsets": ("apps/v1", "StatefulSet"),
    "storage-classes": ("storage.k8s.io/v1", "StorageClass"),
    "validating-webhook-configurations": (_ADMISSION, "ValidatingWebhookConfiguration"),
    "volumeattachments": ("storage.k8s.io/v1", "VolumeAttachment"),
}


def support_place(path: str) -> Place | None:
    found = _PATH.search(path)
    if found and found["plural"]:
        return Place(found["group"], found["plural"], found["namespace"] or "", "")
    if found and (built_in := _BUILT_IN.get(found["name"].lower())):
        api_version, kind = built_in
        return Place(split_api_version(api_version)[0], kind.lower(), found["namespace"] or "", "")
    return None


def with_types(documents: list[Any], path: str) -> list[Any]:
    """Go's typed clients drop `apiVersion` and `kind`, and some releases do not put them back."""
    found = _PATH.search(path)
    built_in = _BUILT_IN.get((found["name"] or "").lower()) if found else None
    return [_typed(document, *built_in) for document in documents] if built_in else documents


def _typed(document: Any, api_version: str, kind: str) -> Any:
    if isinstance(document, list):
        return [_typed(item, api_version, kind) for item in document]
    if not isinstance(document, dict) or "kind" in document or "metadata" not in document:
        return document
    if "items" in document:
        return _typed(document["items"] or [], api_version, kind)
    if kind == _CRD and dig(document, "spec", "version"):  # Only the beta API has that field.
        api_version += "beta1"
    return {"apiVersion": api_version, "kind": kind} | document
