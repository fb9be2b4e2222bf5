"""The hub's rows: a package in one catalog, with where it is installed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, Key, name_of
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.fbc.packages import CatalogBundle
from kubyl_tui.olm.fbc.packages import CatalogPackage as ClusterPackage
from kubyl_tui.olm.join import operators
from kubyl_tui.olm.packages.abridging import abridged
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.packages.package import Channel, Package, channels_of, summarized
from kubyl_tui.olm.status import TONES, Status
from kubyl_tui.olm.v1 import kinds as v1
from kubyl_tui.olm.v1.contents import CatalogContents
from kubyl_tui.olm.v1.eligibility import Eligibility, judge
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.support import Support
from widgets.tones import Tone

QUERIES = (
    queries.SUBSCRIPTIONS,
    queries.CSVS,
    queries.INSTALL_PLANS,
    queries.OPERATOR_GROUPS,
    v1.EXTENSIONS,
)
_SUMMARIES: WeakKeyDictionary[ClusterPackage, Package] = WeakKeyDictionary()
_URGENCY: tuple[Tone, ...] = ("error", "warning", "busy", "unknown", "muted", "good", "")


class InstalledAt(NamedTuple):
    olm: str
    namespace: str
    version: str
    status: str
    tone: Tone
    catalog: Key | None = None
    """None where nothing records it: a CSV with no Subscription, and every extension."""


def installs_by_package(cache: Cache) -> dict[str, list[InstalledAt]]:
    found = defaultdict(list)
    for op in operators(cache):
        status = "Installed" if op.status == Status.SUCCEEDED else op.status.value
        catalog = catalog_of(op.subscription) if op.subscription else None
        install = InstalledAt("v0", op.namespace, op.version, status, TONES[op.status], catalog)
        found[op.package].append(install)
    for each in map(Extension, sorted(cache.objects(v1.EXTENSIONS), key=name_of)):
        install = InstalledAt(
            "v1", each.namespace, each.version, each.status.word, each.status.tone
        )
        found[each.package].append(install)
    return dict(found)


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


@dataclass(slots=True)
class HubRow:
    package: Package
    catalog_label: str
    """As short as tells it from the other catalogs."""
    installs: Sequence[InstalledAt]
    """Of this package's name, from whichever catalog."""
    why_unsure: str
    """Why the package may be installed where `installs` does not say."""
    origin: ClusterPackage | None = field(default=None, repr=False)
    """Set for a ClusterCatalog's package, as is `eligibility`."""
    eligibility: Eligibility | None = None

    def __hash__(self) -> int:
        return hash(self.package.name)

    @property
    def olm(self) -> str:
        return "v1" if self.origin else "v0"

    def is_source_of(self, install: InstalledAt) -> bool:
        return install.olm == self.olm and install.catalog in (None, self.package.catalog_key)

    @property
    def status(self) -> tuple[str, Tone]:
        if not self.installs:
            if self.package.deprecation:
                return "Deprecated", "warning"
            return ("Unknown", "unknown") if self.why_unsure else ("", "")
        if own := [each for each in self.installs if self.is_source_of(each)]:
            worst = min(own, key=lambda each: _URGENCY.index(each.tone))
            # The Version column is the catalog's, and must not pass for the one that runs.
            differs = worst.tone == "good" and worst.version != self.package.version
            return f"{worst.status} {worst.version * differs}".strip(), worst.tone
        return "From another catalog", "muted"

    @property
    def urgency(self) -> int:
        """What is installed comes first, the worst of it on top."""
        return _URGENCY.index(self.status[1]) + (0 if self.installs else len(_URGENCY))

    @property
    def marks(self) -> tuple[str, ...]:
        """What `status:` finds it by."""
        there = "Installed" if self.installs else "Unknown" if self.why_unsure else "Not installed"
        return (there, "Deprecated") if self.package.deprecation else (there,)

    def manifest(self) -> Json:
        if self.origin:
            return abridged(as_manifest(self.origin, self.package.catalog))
        return self.package.manifest()

    def channels(self) -> dict[str, Channel]:
        return channels_of(self.manifest())


def offers(cache: Cache) -> list[HubRow]:
    installs, known = installs_by_package(cache), Packages.of(cache)
    namesakes = Counter(name for _, name in known.by_catalog)
    unsure = queries.why_unsure(cache, queries.SUBSCRIPTIONS, queries.CSVS)
    rows = [
        HubRow(each, label, installs.get(each.name, ()), unsure)
        for each in (known.listing.packages if known.listing else ())
        for label in [each.catalog if namesakes[each.catalog] == 1 else each.catalog_name]
    ]
    support, unsure = Support.of(cache), queries.why_unsure(cache, v1.EXTENSIONS)
    for catalog, each in CatalogContents.of(cache).packages():
        package, found = summary_of(each, catalog.name), installs.get(each.name, ())
        rows.append(HubRow(package, catalog.name, found, unsure, each, judge(each.traits, support)))
    return sorted(rows, key=lambda offer: offer.package.name)
