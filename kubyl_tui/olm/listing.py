"""One kind across the cluster, or as much of it as the user may see."""

from dataclasses import dataclass, field

from kubyl_kube.client import Client
from kubyl_kube.errors import Forbidden, KubeError
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, Resource, namespace_of
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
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

    async def listed(scope: str) -> list[Json]:
        if resource in (CRDS, NAMESPACES) and isinstance(source, Client):
            return (await source.list_cached(resource, metadata_only=True))[0]
        if resource != CSVS:
            return await source.list_all(resource, scope)
        found = await source.list_all(CSVS, scope, labels=f"!{COPIED_FROM}")
        return [csv for csv in found if not is_copy(csv)]

    try:
        return Listing(await listed(""))
    except KubeError as error:
        everywhere = " in all namespaces" if resource.namespaced else ""
        unread = Unread.of(error, f"list {resource}{everywhere}")
        if not (isinstance(error, Forbidden) and namespace and resource.namespaced):
            return Listing([], unread)
    try:
        return Listing(await listed(namespace), unread, namespace)
    except KubeError as error:
        return Listing([], Unread.of(error, f"list {resource} in the namespace {namespace}"))
