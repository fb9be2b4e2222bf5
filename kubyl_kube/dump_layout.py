"""Tells from a file's path which objects the file holds.

Knows the layouts of must-gather, `oc adm inspect` and troubleshoot.sh support bundles.
"""

import re
from typing import Any, NamedTuple

from kubyl_kube.objects import Resource, dig, split_api_version

_MUST_GATHER = re.compile(
    r"/(?:namespaces/(?P<namespace>[^/]+)|cluster-scoped-resources)"
    r"/(?:(?P<group>[^/]+)/(?P<plural>[a-z0-9]+s)(?:/(?P<name>[^/]+))?"
    r"|pods/(?P<pod>[^/]+)/(?P=pod))\.yaml$"
)
# A folder of manifests can have `namespaces/x/apps/…` too, so an undotted group is not enough.
_UNDOTTED = {
    "core": "configmaps endpoints events nodes persistentvolumeclaims persistentvolumes pods"
    " replicationcontrollers secrets serviceaccounts services",
    "apps": "daemonsets deployments replicasets statefulsets",
    "batch": "cronjobs jobs",
}
_API_VERSION = re.compile(r"\n(?:- )?apiVersion: (\S+)")
_KIND = re.compile(r"\nkind: (\S+)")
_ITEM_KIND = re.compile(r"\n[- ] kind: (\S+)")
_METADATA = re.compile(r"\nmetadata:\r?((?:\n .*)*+)")
_ADDRESS = re.compile(r"""\n  (name|namespace): ['"]?([^\s'"]+)""")

_SUPPORT_BUNDLE = re.compile(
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


class Place(NamedTuple):
    group: str
    plural: str
    namespace: str
    name: str
    """Empty for a file that holds a list."""

    def may_hold(self, namespace: str, name: str) -> bool:
        """An empty argument stands for any."""
        at_home = not namespace or self.namespace in ("", namespace)
        return at_home and (not name or self.name in ("", name))

    def holds_kind(self, resource: Resource) -> bool:
        return self.group == resource.group and self.plural in plurals_of(resource)

    def looks_whole(self, text: str) -> bool:
        """Keys are sorted, so a list's `kind` follows its items, and `spec` follows the labels."""
        return text.endswith("\n") and ("\nspec:" if self.name else "\nkind: ") in text

    def fits(self, head: bytes) -> bool:
        """False if a file's first lines contradict its path, as in a folder not made by oc."""
        text = "\n" + head.rpartition(b"\n")[0].decode(errors="replace")
        if "apiVersion" not in text:
            return True  # The file is damaged, and only its path says what was lost.
        groups = {split_api_version(found)[0] for found in _API_VERSION.findall(text)}
        kinds = (_ITEM_KIND if "\nitems:" in text else _KIND).findall(text)
        address = _ADDRESS.findall("".join(_METADATA.findall(text)))
        return (
            groups == {self.group}
            and "\n---" not in text[1:]
            and all(self.plural in plurals_of(Resource("", "", "", kind)) for kind in kinds)
            and all(getattr(self, field) in ("", value) for field, value in address)
        )


def place_of(path: str) -> Place | None:
    found = _MUST_GATHER.search(path)
    if not found:
        return None
    group, plural, namespace = found["group"], found["plural"], found["namespace"] or ""
    if found["pod"]:
        return Place("", "pods", namespace, found["pod"])
    if "." not in group and plural not in _UNDOTTED.get(group, "").split():
        return None
    return Place("" if group == "core" else group, plural, namespace, found["name"] or "")


def shortened(message: str, path: str) -> str:
    """Drops the folders above `namespaces/` or its like from the path in `message`, as too long."""
    found = _MUST_GATHER.search(path)
    return message.replace(path, f"…{found[0]}", 1) if found else message


def plurals_of(resource: Resource) -> set[str]:
    """The plurals that a kind may have. A dump has no API discovery to give the true one."""
    kind = resource.kind.lower()
    return {resource.plural, kind, f"{kind}s", f"{kind}es", f"{kind[:-1]}ies"}


def support_place(path: str) -> Place | None:
    found = _SUPPORT_BUNDLE.search(path)
    if found and found["plural"]:
        return Place(found["group"], found["plural"], found["namespace"] or "", "")
    if found and (built_in := _BUILT_IN.get(found["name"].lower())):
        api_version, kind = built_in
        return Place(split_api_version(api_version)[0], kind.lower(), found["namespace"] or "", "")
    return None


def with_types(documents: list[Any], path: str) -> list[Any]:
    """Go's typed clients drop `apiVersion` and `kind`, and some releases do not put them back."""
    found = _SUPPORT_BUNDLE.search(path)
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
