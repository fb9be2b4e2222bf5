"""One kind across the cluster, or as much of it as the user may see."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, Resource
from kubyl_kube.source import Source, list_widest
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.foresight import Foreseen
from kubyl_tui.domain.reading import permission_to
from kubyl_tui.olm.csvs import COPIED_FROM, is_copy
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.olm.queries import by_namespace

T = TypeVar("T")


@dataclass(frozen=True)
class Listing:
    objects: list[Json] = field(repr=False)
    unread: Unread | None = None
    """Why `objects` are not those of the whole cluster."""
    only: str = ""
    """The one namespace that was read all the same."""
    _derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def within(self, namespace: str) -> list[Json] | Unread:
        if self.unread and namespace != self.only:
            return self.unread
        return list(self.derived(by_namespace).get(namespace, ()))

    def derived(self, make: Callable[[list[Json]], T]) -> T:
        """Made from `objects` once, since each of hundreds of reviews may ask for the same."""
        if make not in self._derived:
            self._derived[make] = make(self.objects)
        made: T = self._derived[make]
        return made


async def list_visible(source: Source, resource: Resource, namespace: str = "") -> Listing:
    """Falls back to `namespace` after a 403. It leaves out copied CSVs, and of CRDs and
    namespaces all but the metadata.
    """

    if isinstance(source, Foreseen) and source.leaves(resource):
        source = source.today  # Which may have the list, and all that is derived from it.
    everywhere = f"list {resource}" + (" in all namespaces" if resource.namespaced else "")
    permission = everywhere

    async def listed(scope: str) -> Listing:
        nonlocal permission
        if scope:
            permission = permission_to("list", resource, scope)
        return await source.once((Listing, resource, scope), lambda: _list(source, resource, scope))

    try:
        found, refusal = await list_widest(listed, resource, "", namespace)
    except KubeError as error:
        return Listing([], Unread.of(error, permission))
    return Listing(found.objects, Unread.of(refusal, everywhere), namespace) if refusal else found


async def _list(source: Source, resource: Resource, namespace: str) -> Listing:
    if resource in (CRDS, NAMESPACES):
        return Listing((await source.list_cached(resource, metadata_only=True))[0])
    if resource != CSVS:
        return Listing(await source.list_all(resource, namespace))
    found = await source.list_all(CSVS, namespace, labels=f"!{COPIED_FROM}")
    return Listing([csv for csv in found if not is_copy(csv)])
