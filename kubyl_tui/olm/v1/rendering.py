"""The objects that OLM v1 makes of a bundle. It sends no CSV, and shipped files as they are."""

from collections.abc import Iterator
from copy import deepcopy

from kubyl_kube import kinds
from kubyl_kube.objects import (
    Json,
    annotations_of,
    mapping_at,
    mappings_at,
    name_of,
    new,
    text_at,
)
from kubyl_tui.olm.bundles.bundle import Bundle, installs, webhooks
from kubyl_tui.olm.groups import TARGET_NAMESPACES
from kubyl_tui.olm.rendering.deployments import CERTIFICATES, mount_certificate, override
from kubyl_tui.olm.rendering.placement import homed
from kubyl_tui.olm.rendering.plan import encoded_permission, hashed_name
from kubyl_tui.olm.rendering.strategy import CONFIGURATIONS, COPIED, address, conversion, ports
from kubyl_tui.olm.rendering.typed import typed
from kubyl_tui.olm.v1.extension import Extension

_NAMESPACED = {
    *("Service", "ServiceAccount", "Role", "RoleBinding", "Secret", "ConfigMap", "NetworkPolicy"),
    *("PrometheusRule", "ServiceMonitor", "PodMonitor", "PodDisruptionBudget"),
}
INSTALLED_KINDS = _NAMESPACED | {
    *("ClusterRole", "ClusterRoleBinding", "PriorityClass", "VerticalPodAutoscaler"),
    *("ConsoleYAMLSample", "ConsoleQuickStart", "ConsoleCLIDownload", "ConsoleLink"),
    "ConsolePlugin",
}
_SEES_NAMESPACES = {
    "verbs": ["get", "list", "watch"],
    "apiGroups": [""],
    "resources": ["namespaces"],
}


def certificate_of(deployment: str) -> str:
    """The Secret that cert-manager, or OpenShift's service CA, makes for its webhooks."""
    return f"{deployment.replace('.', '-')}-service-cert"


def objects_of(bundle: Bundle, extension: Extension) -> Iterator[Json]:
    """Less cert-manager's Issuer and Certificate, which eligibility answers for."""
    csv, namespace = typed(bundle.csv), extension.namespace
    yield from _permissions(csv, extension)
    converters = {name: h for h in webhooks(csv) for name in h.get("conversionCRDs", ())}
    for crd in (homed(typed(crd), "") for crd in bundle.crd_manifests):
        hook = converters.get(name_of(crd), {})
        yield conversion(crd, hook, namespace) if hook.get("type") == "ConversionWebhook" else crd
    for obj in bundle.others:
        if obj["kind"] in INSTALLED_KINDS:
            yield homed(obj, namespace) if obj["kind"] in _NAMESPACED else obj
    for entry in installs(csv, "deployments"):
        hooks = [hook for hook in webhooks(csv) if hook.get("deploymentName") == entry["name"]]
        yield _deployment(entry, csv, extension, serves=bool(hooks))
        if hooks:
            selector = mapping_at(entry, "spec", "selector", "matchLabels")
            spec = {"ports": ports(hooks), "selector": selector}
            yield new(kinds.SERVICES, address(hooks[0], namespace)["name"], namespace, spec=spec)
    for hook in webhooks(csv):
        if resource := CONFIGURATIONS.get(text_at(hook, "type")):
            yield new(resource, text_at(hook, "generateName"), webhooks=[_webhook(hook, extension)])


def _permissions(csv: Json, extension: Extension) -> Iterator[Json]:
    namespace, watched = extension.namespace, extension.watch_namespace
    asked = [("", each) for each in installs(csv, "clusterPermissions")]
    for each in installs(csv, "permissions"):
        rules = [*mappings_at(each, "rules"), *([] if watched else [_SEES_NAMESPACES])]
        asked.append((watched, each | {"rules": rules}))
    accounts = [text_at(each, "serviceAccountName") or "default" for _, each in asked]
    for account in dict.fromkeys(accounts):
        if account != "default":
            yield new(kinds.SERVICE_ACCOUNTS, account, namespace)
    for (home, permission), account in zip(asked, accounts, strict=True):
        roles = kinds.ROLES if home else kinds.CLUSTER_ROLES
        bindings = kinds.ROLE_BINDINGS if home else kinds.CLUSTER_ROLE_BINDINGS
        name = hashed_name(f"{name_of(csv)}-{account}", encoded_permission(permission))
        yield new(roles, name, home, rules=mappings_at(permission, "rules"))
        subject = {"kind": "ServiceAccount", "name": account, "namespace": namespace}
        reference = {"apiGroup": roles.group, "kind": roles.kind, "name": name}
        yield new(bindings, name, home, roleRef=reference, subjects=[subject])


def _deployment(entry: Json, csv: Json, extension: Extension, *, serves: bool) -> Json:
    spec = deepcopy(mapping_at(entry, "spec"))
    template = spec.setdefault("template", {})
    pod = template.setdefault("spec", {})
    if serves:
        _drop_own_certificates(pod)
        mount_certificate(pod, certificate_of(entry["name"]))
    override(pod, mapping_at(extension.obj, "spec", "config", "inline", "deploymentConfig"))
    placed = {
        TARGET_NAMESPACES: extension.watch_namespace,
        "olm.operatorNamespace": extension.namespace,
    }
    annotations = annotations_of(csv) | annotations_of(template) | placed
    template["metadata"] = mapping_at(template, "metadata") | {"annotations": annotations}
    spec["revisionHistoryLimit"] = 1
    body = new(kinds.DEPLOYMENTS, entry["name"], extension.namespace, spec=spec)
    body["metadata"]["labels"] = mapping_at(entry, "label")
    return body


def _drop_own_certificates(pod: Json) -> None:
    """Unlike v0, OLM v1 also removes the volume that the bundle mounts where its own go."""
    folders, containers = {folder for folder, _ in CERTIFICATES.values()}, pod.get("containers", ())
    mounts = [mount for each in containers for mount in mappings_at(each, "volumeMounts")]
    gone = {*CERTIFICATES, *(m.get("name") for m in mounts if m.get("mountPath") in folders)}
    for holder, key in ((pod, "volumes"), *((each, "volumeMounts") for each in containers)):
        holder[key] = [each for each in mappings_at(holder, key) if each.get("name") not in gone]


def _webhook(hook: Json, extension: Extension) -> Json:
    webhook = {key: hook[key] for key in COPIED if key in hook}
    service = address(hook, extension.namespace)
    webhook |= {"name": text_at(hook, "generateName"), "clientConfig": {"service": service}}
    if watched := extension.watch_namespace:
        term = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": [watched]}
        webhook["namespaceSelector"] = {"matchExpressions": [term]}
    return webhook
