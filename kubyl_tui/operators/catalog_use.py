"""Which Subscriptions and ClusterExtensions depend on a catalog."""

from collections.abc import Iterable

from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, Key, Resource, controller_of, key_of, qualified, text_at
from kubyl_tui.extensions import kinds as v1
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.operators import queries


def is_cluster_catalog(catalog: Json) -> bool:
    return catalog.get("kind") == v1.CLUSTER_CATALOGS.kind


def resource_of(catalog: Json) -> Resource:
    return (v1.CATALOGS if is_cluster_catalog(catalog) else queries.CATALOG_SOURCES).resource


def users_of(catalog: Json) -> Query:
    """The kind that can depend on it."""
    return v1.EXTENSIONS if is_cluster_catalog(catalog) else queries.SUBSCRIPTIONS


def catalog_of(subscription: Json) -> Key:
    return text_at(subscription, "spec", "sourceNamespace"), text_at(subscription, "spec", "source")


def dependents(catalog: Json, candidates: Iterable[Json]) -> list[Json]:
    """Of Subscriptions, those that name it. Of extensions, those whose selector admits it."""
    if is_cluster_catalog(catalog):
        return sorted((obj for obj in candidates if Extension(obj).selects(catalog)), key=key_of)
    key = key_of(catalog)
    return sorted((obj for obj in candidates if catalog_of(obj) == key), key=key_of)


def names_of(objects: Iterable[Json]) -> list[str]:
    return [qualified(*key_of(obj)) for obj in objects]


def keeper_of(catalog: Json) -> str:
    """What undoes a change made by hand, as a sentence; empty if nothing is known to."""
    manager = text_at(catalog, "metadata", "annotations", "operatorframework.io/managed-by")
    if manager == "marketplace-operator":
        return (
            "OpenShift restores its default catalogs. To be rid of this one, disable it in"
            " spec.sources of the OperatorHub named cluster."
        )
    owner = controller_of(catalog)
    return f"{owner.get('kind')} {owner.get('name')} controls it." if owner else ""
