"""The hub's rows: a package in one catalog, with where it is installed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json
from kubyl_tui.extensions import kinds as v1
from kubyl_tui.extensions.contents import CatalogContents
from kubyl_tui.extensions.eligibility import Eligibility
from kubyl_tui.extensions.packages import Package as ClusterPackage
from kubyl_tui.extensions.support import Support
from kubyl_tui.hub.abridging import abridged
from kubyl_tui.hub.cluster_packages import as_manifest, summary_of
from kubyl_tui.hub.installs import Install, installs_by_package
from kubyl_tui.hub.package import Channel, Package, channels_of
from kubyl_tui.hub.packages import Packages
from kubyl_tui.operators import queries
from widgets.tones import Tone

_URGENCY: tuple[Tone, ...] = ("error", "warning", "busy", "unknown", "muted", "good", "")


@dataclass(eq=False, slots=True)
class Offer:
    package: Package
    catalog_label: str
    """As short as tells it from the other catalogs."""
    installs: Sequence[Install]
    """Of this package's name, from whichever catalog."""
    why_unsure: str
    """Why it may be installed where `installs` does not say."""
    origin: ClusterPackage | None = field(default=None, repr=False)
    """Set for a ClusterCatalog's package, as is `eligibility`."""
    eligibility: Eligibility | None = None

    @property
    def olm(self) -> str:
        return "v1" if self.origin else "v0"

    def is_source_of(self, install: Install) -> bool:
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


def offers(cache: Cache) -> list[Offer]:
    installs, known = installs_by_package(cache), Packages.of(cache)
    namesakes = Counter(name for _, name in known.by_catalog)
    unsure = queries.why_unsure(cache, queries.SUBSCRIPTIONS, queries.CSVS)
    rows = [
        Offer(each, label, installs.get(each.name, ()), unsure)
        for each in (known.listing.packages if known.listing else ())
        for label in [each.catalog if namesakes[each.catalog] == 1 else each.catalog_name]
    ]
    support, unsure = Support.of(cache), queries.why_unsure(cache, v1.EXTENSIONS)
    for catalog, each in CatalogContents.of(cache).packages():
        package, found = summary_of(each, catalog.name), installs.get(each.name, ())
        rows.append(Offer(package, catalog.name, found, unsure, each, each.eligibility(support)))
    return sorted(rows, key=lambda offer: offer.package.name)
