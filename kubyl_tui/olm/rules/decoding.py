"""Values that do not fit the Go types which OLM reads a bundle into, such as a bare `true`."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from kubyl_kube.objects import Json, dig, kind_and_name
from kubyl_tui.domain.findings import Finding, quoted
from kubyl_tui.olm.bundles.kinds import TYPED
from kubyl_tui.olm.rules.wording import PLAN_FAILS, bundle_fault

GoType = Any
"""A type, a list of one shape, or a dict of shapes in which `*` stands for any key."""
_MOST_SHOWN = 5
_NOUNS = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "a map"}
# OLM fills in missing parts of a version, unless the last that is given has a suffix.
_VERSION = re.compile(r"\s*v?(\d+(\.\d+)?|\d+\.\d+\.\d+(-[-.\w]+)?(\+[-.\w]+)?)\s*", re.ASCII)


def _all(shape: GoType, names: str) -> dict[str, GoType]:
    return dict.fromkeys(names.split(), shape)


_MAP = {"*": str}
_METADATA = _all(_MAP, "labels annotations")
_SELECTOR = {"matchLabels": _MAP, "matchExpressions": [{"values": [str]}]}
_PROBE = _all(
    int, "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold"
) | {"exec": {"command": [str]}, "httpGet": {"path": str, "httpHeaders": [_MAP]}}
_SECURITY = _all(int, "runAsUser runAsGroup") | {"runAsNonRoot": bool, "seccompProfile": _MAP}
_CONTAINER = {
    **_all(str, "image imagePullPolicy workingDir"),
    **_all([str], "command args"),
    **_all(_PROBE, "livenessProbe readinessProbe startupProbe"),
    "env": [{"name": str, "value": str, "valueFrom": {}}],
    "envFrom": [{}],
    "ports": [_all(int, "containerPort hostPort") | _all(str, "name protocol")],
    "resources": _all({}, "limits requests"),
    "volumeMounts": [_all(str, "name mountPath subPath") | {"readOnly": bool}],
    "securityContext": _SECURITY
    | _all(bool, "privileged allowPrivilegeEscalation readOnlyRootFilesystem"),
}
_POD = {
    **_all([_CONTAINER], "containers initContainers"),
    **_all(str, "serviceAccountName priorityClassName restartPolicy"),
    **_all(bool, "hostNetwork hostPID hostIPC automountServiceAccountToken"),
    "terminationGracePeriodSeconds": int,
    "nodeSelector": _MAP,
    "affinity": {},
    "imagePullSecrets": [_MAP],
    "tolerations": [_all(str, "key operator value effect") | {"tolerationSeconds": int}],
    "securityContext": _SECURITY | {"fsGroup": int, "supplementalGroups": [int]},
    "volumes": [_all({"defaultMode": int, "optional": bool}, "secret configMap projected")],
}
_DEPLOYMENT = _all(int, "replicas minReadySeconds revisionHistoryLimit progressDeadlineSeconds") | {
    "selector": _SELECTOR,
    "strategy": {"type": str},
    "template": {"metadata": _METADATA, "spec": _POD},
}
_DESCRIPTOR = _all(str, "path displayName description") | {"x-descriptors": [str]}
_API = {
    **_all(str, "name version kind displayName description"),
    **_all([_DESCRIPTOR], "specDescriptors statusDescriptors actionDescriptors"),
    "resources": [_all(str, "name kind version")],
}
_WEBHOOK = {
    **_all(str, "generateName deploymentName sideEffects failurePolicy webhookPath"),
    **_all(int, "containerPort timeoutSeconds"),
    "admissionReviewVersions": [str],
    "objectSelector": _SELECTOR,
    "rules": [{"apiVersions": [str]}],
}
_CSV = {
    **_all(str, "version maturity minKubeVersion displayName description replaces"),
    **_METADATA,
    "keywords": [str],
    "maintainers": [_all(str, "name email")],
    "provider": _all(str, "name url"),
    "links": [_all(str, "name url")],
    "icon": [_all(str, "base64data mediatype")],
    "relatedImages": [_all(str, "name image")],
    "nativeAPIs": [_all(str, "group version kind")],
    "selector": _SELECTOR,
    "cleanup": {"enabled": bool},
    "customresourcedefinitions": _all([_API], "owned required"),
    "apiservicedefinitions": _all([_API | {"containerPort": int}], "owned required"),
    "webhookdefinitions": [_WEBHOOK],
    "install": {"spec": {"deployments": [{"label": _MAP, "spec": _DEPLOYMENT}]}},
}
_FIELDS: dict[str, GoType] = {
    "ClusterServiceVersion": {"spec": _CSV},
    "ConfigMap": _all(_MAP, "data binaryData") | {"immutable": bool},
    "Secret": _all(_MAP, "data stringData") | {"immutable": bool},
    "Service": {"spec": {"selector": _MAP, "ports": [{"name": str, "port": int}]}},
    "ServiceAccount": _all([{}], "secrets imagePullSecrets"),
}


def decoding_findings(obj: Json) -> Iterator[Finding]:
    is_csv = obj["kind"] == "ClusterServiceVersion"
    if not is_csv and obj["kind"] not in TYPED:
        return
    outcome = "OLM will make no InstallPlan." if is_csv else PLAN_FAILS
    for path, wanted in islice(_misfits_of(obj), _MOST_SHOWN):
        # The value stays out of the message, as it may be a Secret's.
        message = f"OLM cannot read {kind_and_name(obj)}: {path} must be {wanted}. {outcome}"
        change = "put the value in quotes" if wanted == "text" else "correct the value"
        yield bundle_fault("undecodable", f"{kind_and_name(obj)} {path}", message, change)


def _misfits_of(obj: Json) -> Iterator[tuple[str, str]]:
    yield from _misfits(obj, {"metadata": _METADATA} | _FIELDS.get(obj["kind"], {}), "")
    version = dig(obj, "spec", "version") if obj["kind"] == "ClusterServiceVersion" else None
    if isinstance(version, str) and not _VERSION.fullmatch(version):
        yield "spec.version", f"a semantic version, not {quoted(version)}"


def _misfits(value: Any, shape: GoType, path: str) -> Iterator[tuple[str, str]]:
    wanted = shape if isinstance(shape, type) else type(shape)
    if value is None or (wanted is int and isinstance(value, float) and value.is_integer()):
        return
    if not isinstance(value, wanted) or (wanted is int and isinstance(value, bool)):
        yield path, _NOUNS[wanted]
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from _misfits(member, shape[0], f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, member in value.items():
            if (inner := shape.get(key, shape.get("*"))) is not None:
                yield from _misfits(member, inner, f"{path}.{key}".removeprefix("."))
