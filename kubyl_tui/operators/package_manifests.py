"""Finding one catalog's PackageManifest among its namesakes."""

from kubyl_kube.objects import Json, Key, name_of, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.operators.catalog_use import catalog_of
from kubyl_tui.operators.kinds import PACKAGE_MANIFESTS


def offering_catalog(package: Json) -> Key:
    status = package.get("status")
    return text_at(status, "catalogSourceNamespace"), text_at(status, "catalogSource")


def places_for(subscription: Json) -> list[str]:
    """A cluster shows global catalogs in every namespace; a dump has them only in their own."""
    return list(
        dict.fromkeys(filter(None, (namespace_of(subscription), catalog_of(subscription)[0])))
    )


async def find_package(source: Source, namespace: str, catalog: Key, name: str) -> Json | None:
    """As `namespace` sees it. A GET by name would answer from any catalog that has the name."""
    labels = f"catalog={catalog[1]},catalog-namespace={catalog[0]}"
    for manifest in await source.list_all(
        PACKAGE_MANIFESTS, namespace, labels=labels, fields=f"metadata.name={name}"
    ):
        if (offering_catalog(manifest), name_of(manifest)) == (catalog, name):
            return manifest
    return None
