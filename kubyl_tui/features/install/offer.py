"""The package to install, and what on the cluster bears on installing it."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from kubyl_kube.errors import Forbidden, KubeError
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Json, name_of, namespace_of, resource_version_of
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import attempt, find
from kubyl_tui.olm.catalogs import find_package
from kubyl_tui.olm.groups import apis_of, provided_by
from kubyl_tui.olm.kinds import CSVS, OPERATOR_GROUPS, PACKAGE_MANIFESTS, SUBSCRIPTIONS
from kubyl_tui.olm.listing import Listing, list_visible
from kubyl_tui.olm.packages.package import Channel, Package, package_from
from kubyl_tui.olm.queries import GLOBAL_CATALOG_NAMESPACES, by_namespace


@dataclass(frozen=True)
class OfferedPackage:
    package: Package
    channels: dict[str, Channel]
    stored: bool = False
    """A CRD serves it, as in the sandbox, and so shows it in its own namespace only."""

    @classmethod
    def of(cls, manifest: Json) -> "OfferedPackage":
        package = package_from(manifest)
        channels = package.channels() if package else {}
        usable = {name: each for name, each in channels.items() if name and name_of(each.head)}
        if not (package and usable):
            raise KubeError(f"The package {name_of(manifest)} has no channel to install from.")
        return cls(package, usable, stored=bool(resource_version_of(manifest)))


async def read_offer(
    source: Source, catalog_namespace: str, catalog: str, name: str, elsewhere: Iterable[str] = ()
) -> OfferedPackage:
    """After a 403 it asks `elsewhere`: every namespace shows the global catalogs."""
    refusal: KubeError | None = None
    for namespace in dict.fromkeys(filter(None, [catalog_namespace, *elsewhere])):
        try:
            if found := await find_package(source, namespace, (catalog_namespace, catalog), name):
                return OfferedPackage.of(found)
        except Forbidden as error:
            refusal = refusal or error
        if not refusal:
            break
    raise refusal or KubeError(
        f"The catalog {catalog_namespace}/{catalog} does not offer {name} now. The catalog may be "
        "down, or the package was withdrawn. R reloads the list."
    )


async def is_global(source: Source, offer: OfferedPackage, namespace: str) -> bool | Unread:
    """Whether the catalog shows in another namespace: no API names the global one."""
    package = offer.package
    if offer.stored:
        return package.catalog_namespace in GLOBAL_CATALOG_NAMESPACES
    other = next(n for n in (namespace, "default", "kube-public") if n != package.catalog_namespace)
    found = await attempt(
        find_package(source, other, package.catalog_key, package.name),
        f"list {PACKAGE_MANIFESTS} in the namespace {other}",
    )
    return found if isinstance(found, Unread) else found is not None


@dataclass(frozen=True)
class InstallContext:
    groups: Listing
    subscriptions: Listing
    csvs: Listing
    crds: Listing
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


async def survey(source: Source, offer: OfferedPackage, namespace: str) -> InstallContext:
    """The whole cluster where that is allowed, and otherwise `namespace`."""
    kinds = (OPERATOR_GROUPS, SUBSCRIPTIONS, CSVS, CRDS, NAMESPACES)
    (groups, subscriptions, csvs, crds, namespaces), kubernetes, shared = await asyncio.gather(
        asyncio.gather(*(list_visible(source, kind, namespace) for kind in kinds)),
        attempt(source.server_version(), "get /version"),
        is_global(source, offer, namespace),
    )
    by_name = {name_of(obj): obj for obj in namespaces.objects}
    if namespaces.unread and isinstance(one := await find(source, NAMESPACES.ref(namespace)), dict):
        by_name = {namespace: one}
    unread = namespaces.unread
    return InstallContext(
        groups, subscriptions, csvs, crds, by_name, unread, kubernetes, shared, namespace
    )
