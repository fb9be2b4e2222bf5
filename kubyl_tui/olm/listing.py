"""One kind across the cluster, or as much of it as the user may see."""

from dataclasses import dataclass, field

from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, Resource, namespace_of
from kubyl_kube.source import Source, list_widest
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import permission_to
from kubyl_tui.olm.csvs import COPIED_FROM, is_copy
from kubyl_tui.olm.kinds import CSVS


@dataclass(frozen=True)
class Listing:
    objects: list[Json] = field(repr=False)
    unread: Unread | None = None
    """Why `objects` are not those of the whole cluster."""
    only: str = ""
    """The one namespace that was read all the same."""

    def within(self, namespace: str) -> list[Json] | Unread:
        if self.unread and namespace != self.only:
            return self.unread
        return [obj for obj in self.objects if namespace_of(obj) == namespace]


async def list_visible(source: Source, resource: Resource, namespace: str = "") -> Listing:
    """Falls back to `namespace` after a 403. It leaves out copied CSVs, and of CRDs and
    namespaces all but the metadata.
    """

    everywhere = f"list {resource}" + (" in all namespaces" if resource.namespaced else "")
    permission = everywhere

    async def listed(scope: str) -> list[Json]:
        nonlocal permission
        if scope:
            permission = permission_to("list", resource, scope)
        if resource in (CRDS, NAMESPACES):
            return (await source.list_cached(resource, metadata_only=True))[0]
        if resource != CSVS:
            return await source.list_all(resource, scope)
        found = await source.list_all(CSVS, scope, labels=f"!{COPIED_FROM}")
        return [csv for csv in found if not is_copy(csv)]

    try:
        found, refusal = await list_widest(listed, resource, "", namespace)
    except KubeError as error:
        return Listing([], Unread.of(error, permission))
    return Listing(found, Unread.of(refusal, everywhere), namespace) if refusal else Listing(found)
