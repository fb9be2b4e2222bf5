"""One package of one catalog, read afresh, and the namespaces that can subscribe to it."""

from collections.abc import Iterable
from dataclasses import dataclass

from kubyl_kube.errors import Forbidden, KubeError
from kubyl_kube.objects import Json, name_of, resource_version_of
from kubyl_kube.source import Source
from kubyl_tui.hub.package import Channel, Package, package_from
from kubyl_tui.operators.kinds import PACKAGE_MANIFESTS
from kubyl_tui.operators.package_manifests import find_package
from kubyl_tui.operators.queries import GLOBAL_CATALOG_NAMESPACES
from kubyl_tui.review.findings import Unread
from kubyl_tui.review.reading import attempt


@dataclass(frozen=True)
class Offer:
    package: Package
    channels: dict[str, Channel]
    stored: bool = False
    """A CRD serves it, as in the sandbox, and so shows it in its own namespace only."""

    @classmethod
    def of(cls, manifest: Json) -> "Offer":
        package = package_from(manifest)
        channels = package.channels() if package else {}
        usable = {name: each for name, each in channels.items() if name and name_of(each.head)}
        if not (package and usable):
            raise KubeError(f"The package {name_of(manifest)} has no channel to install from.")
        return cls(package, usable, stored=bool(resource_version_of(manifest)))


async def read_offer(
    source: Source, catalog_namespace: str, catalog: str, name: str, elsewhere: Iterable[str] = ()
) -> Offer:
    """After a 403 it asks `elsewhere`: every namespace shows the global catalogs."""
    refusal: KubeError | None = None
    for namespace in dict.fromkeys(filter(None, [catalog_namespace, *elsewhere])):
        try:
            if found := await find_package(source, namespace, (catalog_namespace, catalog), name):
                return Offer.of(found)
        except Forbidden as error:
            refusal = refusal or error
        if not refusal:
            break
    raise refusal or KubeError(
        f"The catalog {catalog_namespace}/{catalog} does not offer {name} now. It may be down,"
        " or the package was withdrawn. R reloads the list."
    )


async def is_global(source: Source, offer: Offer, namespace: str) -> bool | Unread:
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
