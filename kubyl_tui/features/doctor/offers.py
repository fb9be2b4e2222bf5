"""What the catalogs offer a Subscription, as the package server tells it."""

from collections.abc import Collection
from dataclasses import replace

from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, name_of
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.evidence import Answer, NamespaceState
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import catalog_of, offering_catalog, places_for
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.packages.package import Channel, followed_channel


def _first_found(ns: NamespaceState, op: Operator, query: Query) -> Answer:
    for namespace in places_for(op.subscription):
        question = replace(query, namespace=namespace)
        if (found := ns.cluster.ask(question)).objects or question in ns.cluster.unanswered:
            return found
    return Answer()


def offered(ns: NamespaceState, op: Operator) -> list[Json]:
    """The operator's package, once for each catalog that has it."""
    query = replace(evidence.PACKAGES, fields=f"metadata.name={op.package}")
    return _first_found(ns, op, query).objects


def package_names(ns: NamespaceState, op: Operator) -> Collection[str]:
    return _first_found(ns, op, queries.PACKAGES).by(name_of)


def own_package(packages: list[Json], subscription: Json) -> Json:
    return next(
        (each for each in packages if offering_catalog(each) == catalog_of(subscription)), {}
    )


def channel_of(ns: NamespaceState, op: Operator) -> Channel | None:
    if not op.subscription:
        return None
    return followed_channel(own_package(offered(ns, op), op.subscription), op.subscription)
