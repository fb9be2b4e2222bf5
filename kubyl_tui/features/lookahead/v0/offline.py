"""A path from a version that the user names, with a catalog and no cluster."""

import asyncio
from dataclasses import replace

from kubyl_kube.errors import BadInput
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.versions import parse
from kubyl_tui.features.lookahead.report import HopReview
from kubyl_tui.features.lookahead.v0.hops import bundles_of, finished
from kubyl_tui.features.review.folders import review_without_cluster
from kubyl_tui.features.review.upgrade import Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.csvs import split_name
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage
from kubyl_tui.olm.paths.namespace import OperatorNamespace, Subscription
from kubyl_tui.olm.paths.path import Hop, UpgradePath, bundles_at
from kubyl_tui.olm.paths.requirements import Candidate
from kubyl_tui.olm.paths.resolver import resolve

NO_SOURCE = "", ""


def alone_in(catalog: Catalog, name: str, version: str, channel: str) -> OperatorNamespace:
    """A namespace with that version, and with the dependencies that it would have brought."""
    package = catalog.packages[name]
    bundle = next(iter(bundles_at(package, version)), None) or _pruned(package, version)
    empty = OperatorNamespace("").with_catalog(NO_SOURCE, catalog.packages)
    first = resolve(
        empty.with_subscription(Subscription(name, name, NO_SOURCE, "", "", bundle.name))
    )
    if first.failure:
        bundle = bundle._replace(properties="[]")  # It runs, so what it needs must be there.
    brought = empty.after([each for each in first.plan if each.package != name])
    own = Subscription(name, name, NO_SOURCE, channel or package.default_channel, bundle.name)
    installed = (Candidate(name, bundle), *brought.installed)
    return replace(brought.with_subscription(own), installed=installed)


def _pruned(package: CatalogPackage, version: str) -> CatalogBundle:
    """Catalogs drop old bundles, but their entries may still name them."""
    number = version.removeprefix("v")
    entries = (entry for channel in package.channels.values() for entry in channel.entries)
    for name in (name for entry in entries for name in (entry.replaces, *entry.skips)):
        if name and version in (name, f"v{split_name(name)[1]}", split_name(name)[1]):
            return CatalogBundle(name, split_name(name)[1])
    if not parse(number):
        raise BadInput(f"--installed takes a version, such as 1.2.3; not {version!r}")
    return CatalogBundle(f"{package.name}.v{number}", number)


async def review_offline(
    reader: CatalogReader, catalog: Catalog, path: UpgradePath
) -> list[HopReview]:
    """The stored versions are those of the installed bundle, and of each hop after it."""
    hops = [hop for plan in path.plans for hop in plan]
    bundles = await bundles_of(reader, {NO_SOURCE: catalog}, hops)
    last: dict[str, Bundle | Unread | None] = {}
    crds: dict[str, Crd] = {}
    reviews: list[HopReview] = []
    unread: list[Hop] = []
    for hop, new in zip(hops, bundles, strict=True):
        name = hop.package.name
        if name not in last:
            last[name] = await reader.bundle(catalog, name, hop.start.name) if hop.start else None
        old = last[name]
        crds = (old.crds if isinstance(old, Bundle) else {}) | crds
        files = old.others if isinstance(old, Bundle) else None
        properties = hop.bundle.all_properties(name)
        upgrade = Upgrade(hop.move, old, new, properties, _pairs(old, new, crds), files)
        review = await asyncio.to_thread(review_without_cluster, upgrade)
        reviews.append(finished(hop, new, review, unread))
        if isinstance(new, Bundle):
            last[name] = new
            crds |= {n: crds[n].after(crd) if n in crds else crd for n, crd in new.crds.items()}
        else:
            unread.append(hop)
        if isinstance(old, Unread) and hop.start:
            unread.append(hop._replace(bundle=hop.start))
    return reviews


def _pairs(
    old: Bundle | Unread | None, new: Bundle | Unread, crds: dict[str, Crd]
) -> list[CrdPair]:
    owned = list(old.crds) if isinstance(old, Bundle) else []
    if isinstance(new, Unread):
        return [CrdPair(name, crds[name], new) for name in owned]
    unknown = old if isinstance(old, Unread) else None
    names = dict.fromkeys([*owned, *new.crds])
    return [CrdPair(name, crds.get(name, unknown), new.crds.get(name)) for name in names]
