"""Where a CRD's instances are kept, and how to reach them."""

from kubyl_kube.objects import Json, Resource, mappings_at, text_at


def storage_version(crd: Json) -> str:
    versions = mappings_at(crd, "spec", "versions")
    return next((text_at(each, "name") for each in versions if each.get("storage")), "")


def address_of(crd: Json) -> Resource | None:
    """In the stored version if that is served: it needs no webhook, which may be down or gone."""
    spec = crd.get("spec")
    served = [version for version in mappings_at(spec, "versions") if version.get("served")]
    if not served:
        return None
    version = text_at(max(served, key=lambda version: bool(version.get("storage"))), "name")
    plural, kind = (text_at(spec, "names", part) for part in ("plural", "kind"))
    namespaced = text_at(spec, "scope") != "Cluster"
    return Resource(text_at(spec, "group"), version, plural, kind, namespaced)
