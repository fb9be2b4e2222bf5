"""CRDs for the sandbox: OLM's kinds with open schemas, and the sample operators' own."""

from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, Resource, new
from kubyl_tui.olm import kinds

OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_SHORT_NAMES = {
    kinds.SUBSCRIPTIONS: ["sub", "subs"],
    kinds.INSTALL_PLANS: [],
    kinds.CSVS: ["csv", "csvs"],
    kinds.CATALOG_SOURCES: ["catsrc"],
    kinds.OPERATOR_GROUPS: ["og"],
    kinds.OPERATOR_CONDITIONS: [],
    kinds.PACKAGE_MANIFESTS: [],
}


def crd(resource: Resource, schemas: dict[str, Json], **names: object) -> Json:
    """A CRD that serves every version in `schemas`, and stores in the version of `resource`."""
    versions = [
        {
            "name": version,
            "served": True,
            "storage": version == resource.version,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": schema},
        }
        for version, schema in schemas.items()
    ]
    kind = resource.kind
    names |= {"kind": kind, "plural": resource.plural}
    names |= {"listKind": f"{kind}List", "singular": kind.lower()}
    spec = {"group": resource.group, "scope": "Namespaced", "names": names, "versions": versions}
    return new(CRDS, str(resource), spec=spec)


def olm_crds() -> list[Json]:
    return [
        crd(resource, {resource.version: OPEN}, shortNames=short_names)
        for resource, short_names in _SHORT_NAMES.items()
    ]
