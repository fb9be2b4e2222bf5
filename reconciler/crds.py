"""The two CRDs: their manifests, how to install them, and whether a cluster's are compatible."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy

from kubyl_kube.changes import Create
from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, Resource, dig, name_of
from kubyl_kube.source import Source
from reconciler.api import DEPLOYMENTS, OBJECT_SETS, SYSTEM_NAMESPACE
from reconciler.schema import COUNTS, deployment_schema, object_set_schema

_SCHEMAS = {str(DEPLOYMENTS): deployment_schema(), str(OBJECT_SETS): object_set_schema()}
_GROUP_FIELD = {"jsonPath": ".spec.group"}


class OtherShape(KubeError):
    """The cluster has one of the CRDs from another version of the API."""


def manifests() -> list[Json]:
    """The Lease's namespace and both CRDs."""
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SYSTEM_NAMESPACE}}
    deployments = _crd(DEPLOYMENTS, [_condition("Available"), _condition("Progressing")])
    deployments["spec"]["names"]["shortNames"] = ["cod"]
    object_sets = _crd(
        OBJECT_SETS,
        [
            _column("Group", ".spec.group"),
            _column("Revision", ".spec.revision", "integer"),
            _condition("Ready"),
            _column("Reason", ".status.conditions[?(@.type=='Ready')].reason"),
            *(_column(f"#{n.title()}", f".status.objectCounts.{n}", "integer") for n in COUNTS),
        ],
    )
    object_sets["spec"]["versions"][0]["selectableFields"] = [dict(_GROUP_FIELD)]
    return [namespace, deployments, object_sets]


def _column(name: str, path: str, kind: str = "string") -> Json:
    return {"name": name, "jsonPath": path, "type": kind}


def _condition(name: str) -> Json:
    return _column(name, f".status.conditions[?(@.type=='{name}')].status")


def _crd(resource: Resource, columns: list[Json]) -> Json:
    age = _column("Age", ".metadata.creationTimestamp", "date")
    version = {
        "name": resource.version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [*columns, age],
        "schema": {"openAPIV3Schema": deepcopy(_SCHEMAS[str(resource)])},
    }
    return {
        "apiVersion": CRDS.api_version,
        "kind": CRDS.kind,
        "metadata": {"name": str(resource)},
        "spec": {
            "group": resource.group,
            "scope": "Cluster",
            "names": {"kind": resource.kind, "plural": resource.plural},
            "versions": [version],
        },
    }


async def install_steps(client: Source, *, despite_olm_v1: bool = False) -> tuple[Create, ...]:
    """Steps that create what is missing. Raises rather than change or pre-empt OLM v1's CRD."""
    steps = []
    for manifest in manifests():
        resource = CRDS if manifest["kind"] == CRDS.kind else NAMESPACES
        found = await client.find(resource.ref_to(manifest))
        if found is None:
            steps.append(Create(resource, manifest))
        elif resource == CRDS:
            check_shape(found)
    missing = [name_of(step.body) for step in steps if step.resource == CRDS]
    if missing and not despite_olm_v1 and await _has_olm_v1(client):
        raise KubeError(
            "The reconciler's CRDs were not installed, because this cluster has OLM v1. A later"
            f" OLM v1 brings its own {' and '.join(missing)}, and its upgrade could fail or take"
            " over your objects. Use a cluster without OLM v1, or accept that risk with:"
            " kubyl-tui controller --install-crds --despite-olm-v1"
        )
    return tuple(steps)


async def _has_olm_v1(client: Source) -> bool:
    """Asks discovery, which needs no RBAC rule."""
    for version in ("v1", "v1alpha1"):
        with suppress(NotServed):
            await client.resolve(f"{OBJECT_SETS.group}/{version}", "ClusterExtension")
            return True
    return False


def check_shape(crd: Json) -> None:
    """Raises `OtherShape` unless one of the two CRDs has the fields that this reconciler knows."""
    if difference := _difference(crd):
        raise OtherShape(f"the CRD {name_of(crd)} does not match this reconciler's: {difference}")


def _difference(crd: Json) -> str:
    served = (v for v in dig(crd, "spec", "versions", default=[]) if v.get("served"))
    version = next((v for v in served if v["name"] == OBJECT_SETS.version), None)
    if version is None or dig(crd, "spec", "scope") != "Cluster":
        return f"it does not serve a cluster-scoped {OBJECT_SETS.version}"
    ours = set(_fields(_SCHEMAS[name_of(crd)]))
    theirs = set(_fields(dig(version, "schema", "openAPIV3Schema", default={})))
    if missing := ours - theirs:
        return f"it has no {_plainest(missing)}"
    # A field that we do not know would be missing from the hash, and its meaning ignored.
    if unknown := {path for path in theirs - ours if path.startswith("spec.")}:
        return f"it has the unknown field {_plainest(unknown)}"
    if dig(version, "subresources", "status") is None:
        return "it has no status subresource"
    if name_of(crd) == str(OBJECT_SETS) and _GROUP_FIELD not in version.get("selectableFields", []):
        return "spec.group is not selectable, which needs Kubernetes 1.31"
    return ""


def _plainest(paths: set[str]) -> str:
    return min(paths, key=lambda path: (path.count("."), path))


def _fields(schema: Json, prefix: str = "") -> Iterator[str]:
    schema = schema.get("items", schema)
    if not schema.get("x-kubernetes-embedded-resource"):
        for name, member in schema.get("properties", {}).items():
            if prefix or name in ("spec", "status"):
                yield prefix + name
                yield from _fields(member, f"{prefix}{name}.")
