"""What is on the cluster that bears on an install."""

import asyncio
from dataclasses import dataclass, field
from functools import cached_property

from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, name_of, namespace_of
from kubyl_kube.source import Source
from kubyl_tui.lifecycle.offer import Offer, is_global
from kubyl_tui.lifecycle.sight import Sight, look
from kubyl_tui.operators.groups import apis_of, provided_by
from kubyl_tui.operators.kinds import CSVS, OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.operators.queries import by_namespace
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

    @cached_property
    def provided(self) -> list[tuple[Json, set[str]]]:
        """Each group with its `api_kinds`. Its annotation can lag behind its CSVs."""
        members = by_namespace(self.csvs.objects)
        return [
            (
                group,
                api_kinds(provided_by(group).union(*map(apis_of, members[namespace_of(group)]))),
            )
            for group in self.groups.objects
        ]


def api_kinds(apis: set[str]) -> set[str]:
    """Kind.group, whatever the version: both operators would act on the same objects."""
    return {
        f"{kind}.{rest.partition('.')[2]}" for kind, _, rest in (a.partition(".") for a in apis)
    }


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
