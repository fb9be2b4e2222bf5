"""The commonest reasons for which the API server finds a manifest invalid, on any cluster."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from kubyl_kube.dump_index import has_masked_values
from kubyl_kube.objects import (
    Json,
    annotations_of,
    dig,
    labels_of,
    mapping_at,
    mappings_at,
    name_of,
    number_at,
    text_at,
    texts_at,
)
from kubyl_tui.domain.drift import quantity
from kubyl_tui.domain.memo import SharedMemo, digest
from kubyl_tui.domain.rehearsal.outcomes import Cause, Refusal
from kubyl_tui.domain.rehearsal.pods import containers_of, pod_of
from kubyl_tui.domain.schemas import INT_OR_STRING
from kubyl_tui.domain.validation import UnusableSchema, Validator

Faults = Iterator[tuple[str, str]]
"""Each a field, and what is wrong with it."""
_SCHEMAS = SharedMemo[list[tuple[str, str]]](4096)
MOST_ANNOTATION_BYTES = 256 * 1024
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_SUBDOMAIN = r"(?=.{1,253}$)(?!.*(\.[-.]|-\.))[a-z0-9]([-a-z0-9.]*[a-z0-9])?"
_LABEL_VALUE = r"([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?"
_NAMES = {"Service": _DNS_LABEL} | dict.fromkeys(
    ("ConfigMap", "Secret", "ServiceAccount", "Deployment", "PriorityClass"), _SUBDOMAIN
)


def invalid_fields(obj: Json) -> Iterator[Refusal]:
    kind = text_at(obj, "kind")
    faults = [*_metadata(obj, "metadata"), *(_BY_KIND[kind](obj) if kind in _BY_KIND else ())]
    if name_of(obj) and not re.fullmatch(_NAMES.get(kind, ".*"), name_of(obj)):
        faults.append(("metadata.name", f"is too long, or has characters that no {kind} may"))
    return (Refusal(Cause.INVALID, f"{field} {problem}", field) for field, problem in faults)


def _metadata(obj: Json, path: str) -> Faults:
    for key, value in labels_of(obj).items():
        if not isinstance(value, str | None) or not re.fullmatch(_LABEL_VALUE, value or ""):
            yield (
                f"{path}.labels",
                f"has a value for {key} that is too long, or not a valid label value",
            )
    size = sum(len(f"{key}{value}".encode()) for key, value in annotations_of(obj).items())
    if size > MOST_ANNOTATION_BYTES:
        yield f"{path}.annotations", f"is over the limit of {MOST_ANNOTATION_BYTES >> 10} KiB"


def _repeats(entries: Iterable[Json], key: str, path: str) -> Faults:
    for value, count in Counter(text_at(entry, key) for entry in entries).items():
        if value and count > 1:
            yield path, f"has the {key} {value} more than once"


def _workload(obj: Json) -> Faults:
    selector, template = (mapping_at(obj, "spec", part) for part in ("selector", "template"))
    if not (selector.get("matchLabels") or selector.get("matchExpressions")):
        yield "spec.selector", "is required"
    elif not mapping_at(selector, "matchLabels").items() <= labels_of(template).items():
        yield "spec.template.metadata.labels", "does not match spec.selector"
    strategy = mapping_at(obj, "spec", "strategy")
    if strategy.get("type") == "Recreate" and strategy.get("rollingUpdate") is not None:
        yield "spec.strategy.rollingUpdate", "may not be set when the type is Recreate"
    yield from _metadata(template, "spec.template")
    spec = mapping_at(pod_of(obj), "spec")
    if (spec.get("restartPolicy") or "Always") != "Always":
        yield "spec.template.spec.restartPolicy", "must be Always"
    yield from ((f"spec.template.spec.{field}", problem) for field, problem in _pod(spec))


def _pod(spec: Json) -> Faults:
    if not mappings_at(spec, "containers"):
        yield "containers", "is required"
    volumes = mappings_at(spec, "volumes")
    yield from _repeats(volumes, "name", "volumes")
    yield from _repeats((container for _, container in containers_of(spec)), "name", "containers")
    for path, container in containers_of(spec):
        faults = _container(container, {text_at(volume, "name") for volume in volumes})
        yield from ((f"{path}.{field}", problem) for field, problem in faults)


def _container(container: Json, volumes: set[str]) -> Faults:
    if not re.fullmatch(_DNS_LABEL, text_at(container, "name")):
        yield "name", "is not a DNS label"
    if not container.get("image"):
        yield "image", "is required"
    mounts = mappings_at(container, "volumeMounts")
    for index, mount in enumerate(mounts):
        if (name := text_at(mount, "name")) not in volumes:
            yield f"volumeMounts[{index}].name", f"is {name}, and the pod has no such volume"
    yield from _repeats(mounts, "mountPath", "volumeMounts")
    yield from _repeats(mappings_at(container, "ports"), "name", "ports")
    for index, port in enumerate(mappings_at(container, "ports")):
        if len(text_at(port, "name")) > 15:
            yield f"ports[{index}].name", "is longer than 15 characters"
    for index, variable in enumerate(mappings_at(container, "env")):
        if variable.get("value") and variable.get("valueFrom"):
            yield f"env[{index}].valueFrom", "may not be set beside a value"
    for name, text in mapping_at(container, "resources", "requests").items():
        asked, limit = quantity(text), quantity(dig(container, "resources", "limits", name))
        if asked is not None and limit is not None and asked > limit:
            yield "resources.requests", f"asks for more {name} than its limit"


def _service(obj: Json) -> Faults:
    spec, ports = mapping_at(obj, "spec"), mappings_at(obj, "spec", "ports")
    if not ports and spec.get("clusterIP") != "None" and spec.get("type") != "ExternalName":
        yield "spec.ports", "is required"
    yield from _repeats(ports, "name", "spec.ports")
    if len(ports) > 1 and not all(port.get("name") for port in ports):
        yield "spec.ports", "has several entries, so each needs a name"


def _role(obj: Json) -> Faults:
    for index, rule in enumerate(mappings_at(obj, "rules")):
        if rule.get("nonResourceURLs") and obj["kind"] == "Role":
            yield f"rules[{index}].nonResourceURLs", "may be set only in a ClusterRole"
        if rule.get("nonResourceURLs") and (rule.get("apiGroups") or rule.get("resources")):
            yield f"rules[{index}].nonResourceURLs", "may not be set beside resources"
        lists = ("verbs",) if rule.get("nonResourceURLs") else ("verbs", "apiGroups", "resources")
        yield from ((f"rules[{index}].{key}", "is required") for key in lists if not rule.get(key))


def _binding(obj: Json) -> Faults:
    for index, subject in enumerate(mappings_at(obj, "subjects")):
        homeless = subject.get("kind") == "ServiceAccount" and not subject.get("namespace")
        if homeless and obj["kind"] == "ClusterRoleBinding":
            yield f"subjects[{index}].namespace", "is required"


def _webhooks(obj: Json) -> Faults:
    for index, hook in enumerate(mappings_at(obj, "webhooks")):
        path, name = f"webhooks[{index}]", text_at(hook, "name")
        if name.count(".") < 2 or not re.fullmatch(_SUBDOMAIN, name):
            yield f"{path}.name", "must be a domain with at least three segments"
        if hook.get("sideEffects") not in ("None", "NoneOnDryRun"):
            yield f"{path}.sideEffects", "must be None or NoneOnDryRun"
        if {"v1", "v1beta1"}.isdisjoint(texts_at(hook, "admissionReviewVersions")):
            yield f"{path}.admissionReviewVersions", "must include v1 or v1beta1"
        if number_at(hook, "timeoutSeconds") not in (None, *range(1, 31)):
            yield f"{path}.timeoutSeconds", "must be between 1 and 30"
        address = text_at(hook, "clientConfig", "service", "path") or "/"
        if not address.startswith("/") and not has_masked_values(address):
            yield f"{path}.clientConfig.service.path", "must start with a slash"


def _crd(obj: Json) -> Faults:
    if obj["apiVersion"] != "apiextensions.k8s.io/v1":
        return
    group = text_at(obj, "spec", "group")
    if name_of(obj) != f"{text_at(obj, 'spec', 'names', 'plural')}.{group}":
        yield "metadata.name", "must be the plural, a dot and the group"
    approval = "api-approved.kubernetes.io"
    if f".{group}".endswith((".k8s.io", ".kubernetes.io")) and approval not in annotations_of(obj):
        yield f"metadata.annotations[{approval}]", f"is required in the protected group {group}"
    if dig(obj, "spec", "preserveUnknownFields"):
        yield "spec.preserveUnknownFields", "cannot be true"
    for index, version in enumerate(mappings_at(obj, "spec", "versions")):
        path = f"spec.versions[{index}].schema.openAPIV3Schema"
        if schema := mapping_at(version, "schema", "openAPIV3Schema"):
            yield from _remembered(schema, path)
        else:
            yield path, "is required"


def _remembered(schema: Json, path: str) -> list[tuple[str, str]]:
    """Cached, since checking the schema takes half of a review whose bundle is already parsed."""
    return _SCHEMAS.get(digest(schema, path), lambda: list(_schema(schema, path)))


def _schema(node: Json, path: str) -> Faults:
    open_ended = node.get(INT_OR_STRING) or node.get("x-kubernetes-preserve-unknown-fields")
    if not node.get("type") and not open_ended:
        yield f"{path}.type", "is required"
    if node.get("type") == "array" and "items" not in node:
        yield f"{path}.items", "is required"
    if node.get("uniqueItems"):
        yield f"{path}.uniqueItems", "cannot be true"
    if node.get("properties") and node.get("additionalProperties") not in (None, True):
        yield f"{path}.additionalProperties", "may not be set beside properties"
    if isinstance(default := node.get("default"), str | int | float) and (
        node.keys() - {"type", "default", "description"} or not isinstance(default, str)
    ):
        with suppress(UnusableSchema):
            for violation in Validator(node).violations(default):
                yield f"{path}.default", f"breaks its own schema: {violation.problem}"
    for name, child in mapping_at(node, "properties").items():
        yield from _schema(child or {}, f"{path}.properties[{name}]")
    for part in ("items", "additionalProperties"):
        if isinstance(child := node.get(part), dict):
            yield from _schema(child, f"{path}.{part}")


_BY_KIND: dict[str, Callable[[Json], Faults]] = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), _workload),
    **dict.fromkeys(("Role", "ClusterRole"), _role),
    **dict.fromkeys(("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"), _webhooks),
    "ClusterRoleBinding": _binding,
    "Service": _service,
    "CustomResourceDefinition": _crd,
}
