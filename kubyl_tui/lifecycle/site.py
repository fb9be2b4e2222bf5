"""What is on the cluster that bears on an install."""

import asyncio
from dataclasses import dataclass, field

from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, name_of
from kubyl_kube.source import Source
from kubyl_tui.lifecycle.offer import Offer, is_global
from kubyl_tui.lifecycle.sight import Sight, look
from kubyl_tui.operators.kinds import CSVS, OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.review.findings import Unread
from kubyl_tui.review.reading import attempt, find


@dataclass(frozen=True)
class Site:
    groups: Sight
    subscriptions: Sight
    csvs: Sight
    crds: Sight
    namespaces: dict[str, Json] = field(repr=False)
    other_namespaces: Unread | None
    """Why there may be more than `namespaces`."""
    kubernetes: str | Unread
    catalog_is_global: bool | Unread
    surveyed: str
    """The namespace that was read on its own, where the whole cluster could not be."""

    def namespace(self, name: str) -> Json | Unread | None:
        return self.namespaces.get(name) or self.other_namespaces


async def survey(source: Source, offer: Offer, namespace: str) -> Site:
    """The whole cluster where that is allowed, and otherwise `namespace`."""
    kinds = (OPERATOR_GROUPS, SUBSCRIPTIONS, CSVS, CRDS, NAMESPACES)
    (groups, subscriptions, csvs, crds, namespaces), kubernetes, shared = await asyncio.gather(
        asyncio.gather(*(look(source, kind, namespace) for kind in kinds)),
        attempt(source.server_version(), "get /version"),
        is_global(source, offer, namespace),
    )
    by_name = {name_of(obj): obj for obj in namespaces.objects}
    if namespaces.unread and isinstance(one := await find(source, NAMESPACES.ref(namespace)), dict):
        by_name = {namespace: one}
    unread = namespaces.unread
    return Site(groups, subscriptions, csvs, crds, by_name, unread, kubernetes, shared, namespace)
