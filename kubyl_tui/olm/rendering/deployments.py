"""A CSV's Deployment, with what OLM and the Subscription's `config` put into it."""

from copy import deepcopy

from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import Json, annotations_of, mapping_at, mappings_at, name_of, new
from kubyl_tui.olm.groups import TARGET_NAMESPACES, targets_of
from kubyl_tui.olm.rendering.placement import Placement, marked

CERTIFICATES = {
    "apiservice-cert": ("/apiserver.local.config/certificates", "apiserver"),
    "webhook-cert": ("/tmp/k8s-webhook-server/serving-certs", "tls"),
}
"""By volume: where it is mounted, and the stem of its files."""


def deployment_of(entry: Json, csv: Json, placement: Placement, certificate: str) -> Json:
    """`certificate` names the Secret to mount, if the Deployment serves a webhook or an API."""
    spec, config = deepcopy(mapping_at(entry, "spec")), placement.config
    template = spec.setdefault("template", {})
    pod = template.setdefault("spec", {})
    if certificate:
        pod["serviceAccountName"] = pod.get("serviceAccountName") or "default"
        mount_certificate(pod, certificate)
    override(pod, config)
    for container in mappings_at(pod, "containers"):
        _merge(container, "env", [{"name": "OPERATOR_CONDITION_NAME", "value": name_of(csv)}])
    membership = {
        "olm.operatorGroup": name_of(placement.group),
        "olm.operatorNamespace": placement.namespace,
        TARGET_NAMESPACES: ",".join(targets_of(placement.group)),
    }
    configured = mapping_at(config, "annotations")
    annotations = configured | annotations_of(template) | annotations_of(csv) | membership
    template["metadata"] = mapping_at(template, "metadata") | {"annotations": annotations}
    body = new(DEPLOYMENTS, entry["name"], placement.namespace)
    body["metadata"] |= {"annotations": configured} if configured else {}
    labels = mapping_at(entry, "label") | placement.owner_labels(csv)
    return marked(body | {"spec": spec | {"revisionHistoryLimit": 1}}, labels, owner=csv)


def mount_certificate(pod: Json, secret: str) -> None:
    for name, (folder, stem) in CERTIFICATES.items():
        items = [{"key": f"tls.{part}", "path": f"{stem}.{part}"} for part in ("crt", "key")]
        _merge(pod, "volumes", [{"name": name, "secret": {"secretName": secret, "items": items}}])
        mount = {"name": name, "mountPath": folder}
        for container in mappings_at(pod, "containers"):
            mounts = container["volumeMounts"] = mappings_at(container, "volumeMounts")
            met = (m for m in mounts if m.get("name") == name or m.get("mountPath") == folder)
            if (first := next(met, None)) is None:
                mounts.append(mount)
            elif first.get("name") != name:
                mounts[mounts.index(first)] = mount


def override(pod: Json, config: Json) -> None:
    for container in mappings_at(pod, "containers"):
        for part in ("env", "volumeMounts"):
            _merge(container, part, mappings_at(config, part))
        _extend(container, "envFrom", mappings_at(config, "envFrom"))
        if "resources" in config:
            container["resources"] = config["resources"]
    _merge(pod, "volumes", mappings_at(config, "volumes"))
    _extend(pod, "tolerations", mappings_at(config, "tolerations"))
    if "nodeSelector" in config:
        pod["nodeSelector"] = config["nodeSelector"]
    if "affinity" in config:
        given = mapping_at(config, "affinity")
        both = mapping_at(pod, "affinity") | given if given else {}
        pod["affinity"] = {kind: terms for kind, terms in both.items() if terms}


def _merge(holder: Json, key: str, given: list[Json]) -> None:
    """An entry replaces the first of its name, and is otherwise added."""
    for entry in given:
        entries = holder[key] = mappings_at(holder, key)
        names = [each.get("name") for each in entries]
        at = names.index(entry.get("name")) if entry.get("name") in names else len(entries)
        entries[at : at + 1] = [entry]


def _extend(holder: Json, key: str, given: list[Json]) -> None:
    if given:
        entries = mappings_at(holder, key)
        holder[key] = entries + [entry for entry in given if entry not in entries]
