"""What Go's decoding does to a manifest that OLM reads into a struct and writes out again.

Unknown fields go, but the API server drops those too. The rest would be refused if sent as written.
"""

from typing import Any

from kubyl_kube.objects import Json

_FIELDS = """
    jsonPath openAPIV3Schema additionalPrinterColumns listKind shortNames name type kind spec
    apiGroup apiGroups apiVersions resources resourceNames nonResourceURLs verbs rules roleRef
    subjects namespace serviceAccountName matchLabels matchExpressions selector containers image
    initContainers containerPort targetPort port ports volumes volumeMounts mountPath secretName
    configMap emptyDir hostPath valueFrom fieldRef fieldPath secretKeyRef configMapKeyRef httpGet
    tcpSocket securityContext runAsNonRoot allowPrivilegeEscalation seccompProfile hostNetwork
    hostPID hostIPC priorityClassName sideEffects admissionReviewVersions webhookPath clusterIP
    generateName deploymentName failurePolicy stringData
"""
_SPELLING = {name.lower(): name for name in _FIELDS.split()}
_OPAQUE = {
    *("labels", "label", "annotations", "matchLabels", "nodeSelector", "volumeAttributes"),
    *("data", "stringData", "binaryData", "openAPIV3Schema"),
}
_API = {"kind": "", "name": "", "version": ""}
_ZEROES: dict[str, Json] = {
    "spec": {"displayName": ""},
    "install": {"strategy": ""},
    "cleanup": {"enabled": False},
    "icon": {"base64data": "", "mediatype": ""},
    "installModes": {"supported": False, "type": ""},
    "nativeAPIs": {"group": "", "kind": "", "version": ""},
    "relatedImages": {"image": "", "name": ""},
    **{key: {"serviceAccountName": ""} for key in ("permissions", "clusterPermissions")},
    **dict.fromkeys(("owned", "required"), _API | {"group": ""}),
    **{f"{part}Descriptors": {"path": ""} for part in ("spec", "status", "action")},
    "resources": _API,
    "webhookdefinitions": {"generateName": ""},
}
"""By the key above them: the fields that a CSV must have, and that Go writes even when empty."""


def typed(value: Any, key: str = "") -> Any:
    """Go matches field names in any case, and writes a quantity as text."""
    if isinstance(value, list):
        return [typed(each, key) for each in value]
    if not isinstance(value, dict) or key in _OPAQUE:
        return value
    if key in ("limits", "requests"):
        return {name: str(amount) for name, amount in value.items()}
    is_labels = key == "selector" and all(isinstance(each, str) for each in value.values())
    if is_labels:
        return value
    spelled = {_SPELLING.get(str(name).lower(), str(name)): each for name, each in value.items()}
    if key == "selector":  # A stray label beside matchLabels must not look like a change.
        spelled = {name: spelled.get(name) for name in ("matchLabels", "matchExpressions")}
    return {name: typed(each, name) for name, each in spelled.items() if each is not None}


def with_zeroes(value: Any, key: str = "") -> Any:
    """For a CSV, once it is `typed`."""
    if isinstance(value, list):
        return [with_zeroes(each, key) for each in value]
    if not isinstance(value, dict) or key in ("deployments", "metadata", "value"):
        return value
    return _ZEROES.get(key, {}) | {name: with_zeroes(each, name) for name, each in value.items()}
