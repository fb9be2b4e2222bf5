"""Adds and edits a CatalogSource or a ClusterCatalog."""

import asyncio
from collections.abc import Sequence
from functools import partial

from kubyl_kube.access import Permission, denied
from kubyl_kube.changes import Create, Patch, Plan, Seen
from kubyl_kube.documents import parse, to_yaml
from kubyl_kube.errors import BadInput, Changed, KubeError
from kubyl_kube.objects import Json, Ref, dig, name_of, namespace_of, new, uid_of
from kubyl_tui.domain import patches
from kubyl_tui.features.catalogs.specs import (
    ADDRESS,
    AVAILABILITY,
    CONFIG_MAP,
    IMAGE,
    check_place,
    new_spec,
    spec_patch,
    values_of,
)
from kubyl_tui.features.catalogs.subject import CatalogRow
from kubyl_tui.features.catalogs.ui.remove import Users
from kubyl_tui.features.manage import cautions
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import keeper_of, resource_of
from kubyl_tui.olm.kinds import CATALOG_SOURCES
from kubyl_tui.olm.queries import GLOBAL_CATALOG_NAMESPACES
from kubyl_tui.olm.v1 import kinds as v1
from kubyl_tui.shell.editor import edit_text
from kubyl_tui.shell.forms import Field, Fields, Values, ask, choose_if_many, waiting_for
from kubyl_tui.shell.host import Host
from widgets.details import Block, Card, Facts

_SOURCE_HINTS = {
    ADDRESS: "A registry that is running already, as host:port",
    CONFIG_MAP: "A ConfigMap in the same namespace",
    IMAGE: "Such as registry.example.com/team/catalog:latest",
}
_PRIORITY = Field("Priority", "The higher wins where two catalogs fit")
CLUSTER_CATALOG_FIELDS = {
    "source": Field("Image", _SOURCE_HINTS[IMAGE]),
    "poll": Field("Poll every", "Minutes; empty never looks for a newer image"),
    "priority": _PRIORITY,
    "availability": Field("Availability", options=AVAILABILITY),
}
MOST_NAMESPACES_ASKED = 20
_NAME = {"name": Field("Name")}
_COSMETIC = ("displayName", "publisher", "description", "icon")
_CONTENT = ("sourceType", "image", "address", "configMap", "secrets", "grpcPodConfig")
_V0 = "Automatic Subscriptions upgrade at once if the catalog then has a newer version."
_V1 = "Unpinned extensions upgrade at once if the catalog then has a newer version."


def reach(namespace: str) -> str:
    if namespace in GLOBAL_CATALOG_NAMESPACES:
        return "Every namespace sees a catalog here"
    return "Only this namespace sees the catalog, unless it is OLM's global one"


def reach_card(namespace: str) -> Card:
    """A CatalogSource matters even where no Subscription names it."""
    effects = [
        "If the catalog is unreachable, nothing installs or upgrades in the namespaces that "
        "see it.",
        "Automatic Subscriptions there can take upgrades and dependencies from it.",
    ]
    return Card(reach(namespace), effects, "warning")


def source_fields(values: Values, types: Sequence[str] = (IMAGE, ADDRESS)) -> dict[str, Field]:
    kind = values["type"] or IMAGE
    return {
        "type": Field("Type", options=types),
        "source": Field("Source", _SOURCE_HINTS[kind]),
        "poll": Field("Poll every", "Such as 45m; empty never polls", hidden=kind != IMAGE),
        "priority": _PRIORITY,
        "secrets": Field("Pull secrets"),
        "title": Field("Display name"),
        "publisher": Field("Publisher"),
    }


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
    return await _propose_new(
        host, CATALOG_SOURCES.ref(name, namespace), spec, reach_card(namespace)
    )


async def _add_cluster_catalog(host: Host) -> None:
    await host.require(Permission("create", v1.CLUSTER_CATALOGS))

    async def create(values: Values) -> bool:
        check_place(values["name"], None)
        spec = new_spec(values, v1=True)
        effects = [
            "Unpinned extensions can upgrade from this catalog at once, with no approval.",
            "A package that another catalog of the same priority has too will fail to resolve.",
        ]
        card = Card("Extensions with no catalog selector will see this catalog", effects, "warning")
        return await _propose_new(host, v1.CLUSTER_CATALOGS.ref(values["name"]), spec, card)

    await ask(host, "New ClusterCatalog", _NAME | CLUSTER_CATALOG_FIELDS, {}, create)


async def _propose_new(host: Host, ref: Ref, spec: Json, card: Card) -> bool:
    body = new(ref.resource, ref.name, ref.namespace, spec=spec)
    plan = Plan(host.session.writer(), f"Add {ref}", (Create(ref.resource, body),))
    summary = [card, Card("Its spec", to_yaml(spec).splitlines())]
    return await host.propose(plan, summary, prod_word=host.session.name)


async def edit(host: Host, row: CatalogRow) -> None:
    values = values_of(row.obj)
    types = list(dict.fromkeys([IMAGE, ADDRESS, values.get("type", IMAGE)]))
    fields: Fields = CLUSTER_CATALOG_FIELDS if row.is_v1 else partial(source_fields, types=types)

    async def attempt(typed: Values) -> bool:
        return await _propose(host, row, spec_patch(row.obj, typed))

    await ask(host, f"Edit {resource_of(row.obj).ref_to(row.obj)}", fields, values, attempt)


async def edit_yaml(host: Host, row: CatalogRow) -> None:
    opened = dig(row.obj, "spec", default={})

    async def attempt(text: str) -> bool:
        documents = parse(text, "the spec")
        if not (len(documents) == 1 and isinstance(documents[0], dict) and documents[0]):
            raise BadInput("The spec must be one mapping.")
        return await _propose(host, row, patches.merge_patch(opened, documents[0]))

    title = f"The spec of {resource_of(row.obj).ref_to(row.obj)}"
    heading = Card(title, ["Only the fields that you change are written."])
    await edit_text(host, heading, to_yaml(opened), attempt)


async def _propose(host: Host, row: CatalogRow, patch: Json) -> bool:
    """Reads the catalog for each attempt, so that a concurrent change loses nothing typed."""
    client, ref = host.session.writer(), resource_of(row.obj).ref_to(row.obj)
    now = await waiting_for(host, partial(client.find, ref))
    if now is None or uid_of(now) != uid_of(row.obj):
        raise Changed(f"{ref} was deleted while you were editing it.")
    opened, spec = (dig(obj, "spec", default={}) for obj in (row.obj, now))
    if not (changed := patches.describe(patch, spec)):
        raise BadInput("Nothing is changed.")
    summary: list[Block] = [Card(*each) for each in cautions.on_overwriting(patch, opened, spec)]
    summary.append(Facts("Changes", changed))
    preconditions = []
    if not row.is_v1 and patch.keys() & _CONTENT:
        summary.append(reach_card(namespace_of(now)))
    if patch.keys() - _COSMETIC:
        users = await waiting_for(host, partial(Users.read, client, now))
        summary += users.cards([_V1 if row.is_v1 else _V0])
        preconditions.append(users.no_others(client))
    if keeper := keeper_of(now):
        summary.append(Card("The change may be undone", [keeper], "warning"))
    step = Patch(Seen.of(ref.resource, now), {"spec": patch})
    plan = Plan(client, f"Edit {ref}", (step,), tuple(preconditions))
    return await host.propose(plan, summary, prod_word=name_of(now))
