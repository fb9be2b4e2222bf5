"""Short ways to write deployments, revisions and what they hold."""

import json

from reconciler import api
from tests.support import builders

MANAGED = {api.REVISION_MANAGED_BY_LABEL: api.REVISION_MANAGER}


def manifest(kind, name, api_version="v1", namespace="default", metadata=None, **fields):
    return builders.manifest(api_version, kind, name, namespace, metadata or {}, **fields)


def config_map(name, message="A", namespace="default", **metadata):
    return builders.config_map(name, namespace, metadata, message=message)


def gate(name):
    """A ConfigMap that `GATE_PROBE` holds back until someone sets its `open` to "yes"."""
    return config_map(name, labels={"gate": "true"})


def workload(name, **container):
    return manifest("Deployment", name, "apps/v1", spec=builders.deployment_spec(name, **container))


def custom_kind(kind):
    plural = kind.lower() + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    name = f"{plural}.example.com"
    return manifest("CustomResourceDefinition", name, "apiextensions.k8s.io/v1", "", spec=spec)


def secret(name="content", immutable=True, **values):
    """Each value is bytes, or a manifest."""
    raw = {k: v if isinstance(v, bytes) else json.dumps(v) for k, v in values.items()}
    return builders.secret(name, **raw) | {"immutable": immutable}


def inline(obj, **fields):
    return {"type": "InlineManifest", "inlineManifest": obj, **fields}


def stored(key, name="content"):
    secret_ref = {"name": name, "namespace": "default", "key": key}
    return {"type": "SecretReference", "secretRef": secret_ref}


def phase(name, *objects, **fields):
    entries = [inline(obj) if "kind" in obj else obj for obj in objects]
    return {"name": name, "objects": entries, **fields}


def probe(selector, **assertion):
    [(member, _)] = assertion.items()
    [(selected_by, _)] = selector.items()
    return {
        "selector": {"type": selected_by[0].upper() + selected_by[1:], **selector},
        "assertions": [{"type": member[0].upper() + member[1:], **assertion}],
    }


GATE_PROBE = probe(
    {"label": {"matchLabels": {"gate": "true"}}},
    fieldValue={"fieldPath": "data.open", "value": "yes"},
)
WORKLOAD_PROBE = probe(
    {"groupKind": {"group": "apps", "kind": "Deployment"}},
    conditionEqual={"type": "Available", "status": "True"},
)


def content(*parts, protection="Prevent", probes=(GATE_PROBE, WORKLOAD_PROBE)):
    """`parts` are phases, or else the objects of the only phase."""
    phases = list(parts) if parts and "objects" in parts[0] else [phase("main", *parts)]
    spec = {"phases": phases, "collisionProtection": protection}
    return spec | ({"progressionProbes": list(probes)} if probes else {})


def deployment(*parts, name="app", labels=None, spec=None, **options):
    template = {"spec": content(*parts, **options)}
    template |= {"metadata": {"labels": labels}} if labels else {}
    kind = api.DEPLOYMENTS
    return manifest(
        kind.kind, name, kind.api_version, "", spec={"template": template, **(spec or {})}
    )


def revision(number, *parts, group="app", state="Active", metadata=None, **options):
    spec = content(*parts, **options) | {
        "group": group,
        "revision": number,
        "lifecycleState": state,
    }
    kind = api.OBJECT_SETS
    return manifest(kind.kind, f"{group}-{number}", kind.api_version, "", metadata, spec=spec)
