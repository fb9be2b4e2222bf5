"""What the OLM operator writes to install a CSV: Deployments, and what their webhooks need."""

from collections.abc import Iterator
from dataclasses import replace

from kubyl_kube import kinds
from kubyl_kube.objects import (
    Json,
    Resource,
    dig,
    mapping_at,
    mappings_at,
    name_of,
    new,
    number_at,
    text_at,
    uid_of,
)
from kubyl_tui.domain.rehearsal.writes import Verb, Write
from kubyl_tui.olm.bundles.bundle import installs, webhooks
from kubyl_tui.olm.kinds import made_by_olm
from kubyl_tui.olm.rendering.deployments import deployment_of
from kubyl_tui.olm.rendering.placement import CSV_STAGE, Placement, marked

MANAGERS = ("olm", "olm.install")
CONFIGURATIONS = {
    "ValidatingAdmissionWebhook": kinds.VALIDATING_WEBHOOKS,
    "MutatingAdmissionWebhook": kinds.MUTATING_WEBHOOKS,
}
COPIED = (
    *("rules", "failurePolicy", "matchPolicy", "objectSelector", "sideEffects", "timeoutSeconds"),
    *("admissionReviewVersions", "reinvocationPolicy"),
)


def strategy_writes(csv: Json, crds: list[Json], placement: Placement) -> Iterator[Write]:
    apis = mappings_at(csv, "spec", "apiservicedefinitions", "owned")
    serving: list[Write] = []
    deployments = []
    for entry in installs(csv, "deployments"):
        served = [d for d in [*apis, *webhooks(csv)] if d.get("deploymentName") == entry["name"]]
        certificate = f"{entry['name']}-service-cert" if served else ""
        deployment = deployment_of(entry, csv, placement, certificate)
        deployments.append(Write(deployment, Verb.UPDATE, also_needs=("get",)))
        serving += _serving(deployment, served, csv, placement) if served else ()
    registered = [_api_service(api, csv, placement) for api in apis]
    for hook in webhooks(csv):
        if resource := CONFIGURATIONS.get(text_at(hook, "type")):
            registered.append(_configuration(resource, hook, csv, placement))
        converted = (crd for crd in crds if name_of(crd) in hook.get("conversionCRDs", ()))
        if hook.get("type") == "ConversionWebhook":
            registered += (_conversion(crd, hook, placement) for crd in converted)
    for write in [*serving, *deployments, *registered]:
        yield replace(
            write,
            account=placement.account,
            stage=CSV_STAGE,
            manager=MANAGERS[write.verb == Verb.APPLY],
            derived=write not in deployments,
        )


def _port(described: Json) -> int:
    return number_at(described, "containerPort") or 443


def ports(served: list[Json]) -> list[Json]:
    targets = dict.fromkeys((_port(d), d.get("targetPort") or _port(d)) for d in served)
    return [{"name": str(port), "port": port, "targetPort": to} for port, to in targets]


def _serving(deployment: Json, served: list[Json], csv: Json, placement: Placement) -> list[Write]:
    namespace, service = placement.namespace, f"{name_of(deployment)}-service"
    secret = f"{service}-cert"
    spec = {
        "ports": ports(served),
        "selector": mapping_at(deployment, "spec", "selector", "matchLabels"),
    }
    account = text_at(deployment, "spec", "template", "spec", "serviceAccountName")
    subjects = [{"kind": "ServiceAccount", "name": account, "namespace": namespace or "default"}]

    def binding(name: str, home: str, roles: Resource, role: str) -> Json:
        bindings = kinds.ROLE_BINDINGS if roles.namespaced else kinds.CLUSTER_ROLE_BINDINGS
        reference = {"apiGroup": roles.group, "kind": roles.kind, "name": role}
        return new(bindings, name, home, subjects=subjects, roleRef=reference)

    keys = dict.fromkeys(("tls.crt", "tls.key", "olmCAKey"), "")
    rule = {
        "verbs": ["get"],
        "apiGroups": [""],
        "resources": ["secrets"],
        "resourceNames": [secret],
    }
    certificate = new(kinds.SECRETS, secret, namespace, type="kubernetes.io/tls", data=keys)
    delegator = "system:auth-delegator"
    delegating = binding(f"{service}-{delegator}", "", kinds.CLUSTER_ROLES, delegator)
    reader = "extension-apiserver-authentication-reader"
    return [
        Write(marked(new(kinds.SERVICES, service, namespace, spec=spec), owner=csv)),
        Write(marked(certificate, owner=csv), Verb.PATCH, over=_unless_olms),
        Write(marked(new(kinds.ROLES, secret, namespace, rules=[rule]), owner=csv), Verb.PATCH),
        Write(marked(binding(secret, namespace, kinds.ROLES, secret), owner=csv), Verb.PATCH),
        Write(marked(delegating, placement.owner_labels(csv))),
        Write(marked(binding(f"{service}-auth-reader", "kube-system", kinds.ROLES, reader))),
    ]


def _unless_olms(body: Json, live: Json) -> Json | None:
    """OLM keeps a certificate of its own while that is valid."""
    return None if made_by_olm(live) else body


def address(described: Json, namespace: str) -> Json:
    name = text_at(described, "deploymentName").replace(".", "-") + "-service"
    path = {"path": described["webhookPath"]} if "webhookPath" in described else {}
    return {"namespace": namespace, "name": name, "port": _port(described)} | path


def _api_service(api: Json, csv: Json, placement: Placement) -> Write:
    spec = {
        **{part: api.get(part) for part in ("group", "version")},
        "groupPriorityMinimum": 2000,
        "versionPriority": 15,
        "service": address(api, placement.namespace),
    }
    body = new(kinds.API_SERVICES, f"{spec['version']}.{spec['group']}", spec=spec)
    return Write(marked(body, placement.owner_labels(csv)), Verb.PATCH, over=_api_service_over)


def _api_service_over(body: Json, live: Json) -> Json:
    spec = mapping_at(live, "spec") | {"service": body["spec"]["service"]}
    return marked(live | {"spec": spec}, body["metadata"]["labels"])


def _configuration(resource: Resource, hook: Json, csv: Json, placement: Placement) -> Write:
    name, group = text_at(hook, "generateName"), placement.group
    webhook = {key: hook[key] for key in COPIED if key in hook}
    webhook |= {"name": name, "clientConfig": {"service": address(hook, placement.namespace)}}
    if dig(group, "spec", "targetNamespaces"):
        member = f"olm.operatorgroup.uid/{uid_of(group) or 'new'}"
        webhook["namespaceSelector"] = {"matchLabels": {member: ""}}
    elif selector := dig(group, "spec", "selector"):
        webhook["namespaceSelector"] = selector
    body = new(resource, "", webhooks=[webhook]) | {"metadata": {"generateName": f"{name}-"}}
    labels = placement.owner_labels(csv) | {"olm.webhook-description-generate-name": name}
    return Write(marked(body, labels), Verb.CREATE, also_needs=("list",))


def _conversion(crd: Json, hook: Json, placement: Placement) -> Write:
    body = conversion(crd, hook, placement.namespace)
    return Write(body, Verb.UPDATE, also_needs=("get", "update"))


def conversion(crd: Json, hook: Json, namespace: str) -> Json:
    webhook = {
        "clientConfig": {"service": {"path": "/"} | address(hook, namespace)},
        "conversionReviewVersions": hook.get("admissionReviewVersions", []),
    }
    spec = crd["spec"] | {"conversion": {"strategy": "Webhook", "webhook": webhook}}
    return crd | {"spec": spec}
