"""What the catalogs offer a Subscription, as the package server tells it."""

from collections.abc import Collection
from dataclasses import replace

from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, mappings_at, name_of, text_at
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.evidence import Answer, NamespaceState
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import catalog_of, offering_catalog, places_for
from kubyl_tui.olm.join import Operator


def _first_found(site: NamespaceState, op: Operator, query: Query) -> Answer:
    for namespace in places_for(op.subscription):
        question = replace(query, namespace=namespace)
        if (found := site.scene.ask(question)).objects or question in site.scene.unanswered:
            return found
    return Answer()


def offered(site: NamespaceState, op: Operator) -> list[Json]:
    """Its package, once for each catalog that has it."""
    query = replace(evidence.PACKAGES, fields=f"metadata.name={op.package}")
    return _first_found(site, op, query).objects


def package_names(site: NamespaceState, op: Operator) -> Collection[str]:
    return _first_found(site, op, queries.PACKAGES).by(name_of)


def own_package(packages: list[Json], subscription: Json) -> Json:
    return next(
        (each for each in packages if offering_catalog(each) == catalog_of(subscription)), {}
    )


def channels_in(package: Json) -> dict[str, Json]:
    return {text_at(each, "name"): each for each in mappings_at(package, "status", "channels")}


def own_channel(package: Json, subscription: Json) -> Json:
    default = text_at(package, "status", "defaultChannel")
    return channels_in(package).get(text_at(subscription, "spec", "channel") or default, {})


def channel_of(site: NamespaceState, op: Operator) -> Json:
    if not op.subscription:
        return {}
    return own_channel(own_package(offered(site, op), op.subscription), op.subscription)


def entries_in(channel: Json) -> list[str]:
    """Empty where the package server is too old to list them."""
    return [text_at(entry, "name") for entry in mappings_at(channel, "entries")]
