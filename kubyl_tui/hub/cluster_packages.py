"""A ClusterCatalog's packages, in the shape that the hub has for a CatalogSource's."""

from weakref import WeakKeyDictionary

from kubyl_kube.objects import Json
from kubyl_tui.extensions.packages import CatalogBundle
from kubyl_tui.extensions.packages import Package as ClusterPackage
from kubyl_tui.hub.package import Package, summarized

_SUMMARIES: WeakKeyDictionary[ClusterPackage, Package] = WeakKeyDictionary()


def summary_of(package: ClusterPackage, catalog: str) -> Package:
    """Enough for a row. It has no `manifest`."""
    known = _SUMMARIES.get(package)
    if not known or known.catalog != catalog:
        head, where = _described(package, package.head), ("", catalog)
        known = summarized(package.name, where, package.default_channel, head, package.deprecation)
        _SUMMARIES[package] = known
    return known


def as_manifest(package: ClusterPackage, catalog: str) -> Json:
    """Each channel's head is the bundle that OLM v1 would install from it."""
    channels = [
        {
            "name": name,
            "currentCSV": best.name if best else "",
            "currentCSVDesc": _described(package, best),
            "entries": [
                {"name": bundle.name, "version": bundle.version} | _deprecated(bundle.deprecation)
                for bundle in package.versions(name)
            ],
        }
        | _deprecated(channel.deprecation)
        for name, channel in package.channels.items()
        for best in [package.best(name)]
    ]
    status = {"catalogSource": catalog, "defaultChannel": package.default_channel}
    return {
        "metadata": {"name": package.name},
        "status": status | {"channels": channels} | _deprecated(package.deprecation),
    }


def _described(package: ClusterPackage, bundle: CatalogBundle | None) -> Json:
    """The prose is the highest version's, but what decides an install is the bundle's own."""
    modes = (bundle and bundle.traits.modes) or ()
    return package.about | {
        "version": bundle.version if bundle else "",
        "minKubeVersion": bundle.min_kubernetes if bundle else "",
        "installModes": [{"type": mode, "supported": True} for mode in modes],
    }


def _deprecated(message: str) -> Json:
    return {"deprecation": {"message": message}} if message else {}
