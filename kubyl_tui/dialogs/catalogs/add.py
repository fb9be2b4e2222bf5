"""Adds a CatalogSource or a ClusterCatalog."""

import asyncio
from functools import partial

from kubyl_kube.access import Permission, denied
from kubyl_kube.changes import Create, Plan
from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, Ref, namespace_of, new
from kubyl_tui.dialogs.catalogs.fields import (
    CLUSTER_CATALOG_FIELDS,
    reach,
    reach_card,
    source_fields,
)
from kubyl_tui.dialogs.forms import Field, Fields, Values, ask, choose_if_many, waiting_for
from kubyl_tui.extensions import kinds as v1
from kubyl_tui.host import Host
from kubyl_tui.operators import queries
from kubyl_tui.operators.catalog_specs import check_place, new_spec
from kubyl_tui.operators.kinds import CATALOG_SOURCES
from kubyl_tui.operators.queries import GLOBAL_CATALOG_NAMESPACES
from widgets.details import Card

MOST_NAMESPACES_ASKED = 20
_NAME = {"name": Field("Name")}


async def add(host: Host) -> None:
    ways = {
        "CatalogSource (OLM v0)": (host.cache[queries.CATALOG_SOURCES], _add_source),
        "ClusterCatalog (OLM v1)": (host.cache[v1.CATALOGS], _add_cluster_catalog),
    }
    await asyncio.gather(*(feed.settled.wait() for feed, _ in ways.values()))
    served = [label for label, (feed, _) in ways.items() if not feed.absent]
    if not served:
        raise KubeError(queries.NO_OLM)
    chosen = await choose_if_many(host, "New catalog", served)
    if chosen is not None:
        await ways[served[chosen]][1](host)


async def _namespaces(host: Host) -> list[str]:
    """The likely places where the user may add one, the best first."""
    client = host.session.writer()
    used = sorted(set(map(namespace_of, host.cache.objects(queries.CATALOG_SOURCES))))
    globals_ = [name for name in GLOBAL_CATALOG_NAMESPACES if name in used]
    likely = filter(None, [host.cache.namespace, *globals_, client.context.namespace, *used])
    names = list(dict.fromkeys(likely))[:MOST_NAMESPACES_ASKED]
    asked = [Permission("create", CATALOG_SOURCES, name) for name in names]
    refused = await denied(client, asked)
    if refused == asked:
        raise KubeError(
            f"You are not allowed to {asked[0]} (RBAC). To try another namespace, use :ns NAME."
        )
    return [each.namespace for each in asked if each not in refused]


def source_form(namespaces: list[str]) -> Fields:
    def fields(values: Values) -> dict[str, Field]:
        where = Field("Namespace", reach(values["namespace"]), namespaces, default=namespaces[0])
        return _NAME | {"namespace": where} | source_fields(values)

    return fields


async def _add_source(host: Host) -> None:
    fields = source_form(
        await waiting_for(host, partial(_namespaces, host), "Checking your rights…")
    )
    await ask(host, "New CatalogSource", fields, {}, partial(_create_source, host))


async def _create_source(host: Host, values: Values) -> bool:
    name, namespace = values["name"], values["namespace"]
    check_place(name, namespace)
    spec = new_spec(values, v1=False)
    await host.require(Permission("create", CATALOG_SOURCES, namespace))
    return await _propose(host, CATALOG_SOURCES.ref(name, namespace), spec, reach_card(namespace))


async def _add_cluster_catalog(host: Host) -> None:
    await host.require(Permission("create", v1.CLUSTER_CATALOGS))

    async def create(values: Values) -> bool:
        check_place(values["name"], None)
        spec = new_spec(values, v1=True)
        effects = [
            "Those that are not pinned can upgrade from it at once, with no approval.",
            "A package that another catalog of the same priority has too will fail to resolve.",
        ]
        card = Card("Extensions with no catalog selector will see it", effects, "warning")
        return await _propose(host, v1.CLUSTER_CATALOGS.ref(values["name"]), spec, card)

    await ask(host, "New ClusterCatalog", _NAME | CLUSTER_CATALOG_FIELDS, {}, create)


async def _propose(host: Host, ref: Ref, spec: Json, card: Card) -> bool:
    body = new(ref.resource, ref.name, ref.namespace, spec=spec)
    plan = Plan(host.session.writer(), f"Add {ref}", (Create(ref.resource, body),))
    summary = [card, Card("Its spec", to_yaml(spec).splitlines())]
    return await host.propose(plan, summary, prod_word=host.session.name)
