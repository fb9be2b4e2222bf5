"""Reviews each hop of an OLM v1 path on the cluster as the hops before it leave it."""

from collections.abc import Callable, Mapping, Sequence

from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Identity, Key
from kubyl_kube.objects import new as new_object
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import Finding, Unread, gravest_first
from kubyl_tui.domain.foresight import Foreseen, crd_after, sharing_todays_reads
from kubyl_tui.domain.patches import merged
from kubyl_tui.domain.reading import attempt
from kubyl_tui.features.lookahead.report import HopReview, after_unread, hop_findings
from kubyl_tui.features.lookahead.v1 import entry_checks
from kubyl_tui.features.lookahead.v1.holdings import holdings, loss_finding, owned_crds
from kubyl_tui.features.lookahead.v1.manifest_checks import manifest_findings
from kubyl_tui.features.review.arrivals import Progress
from kubyl_tui.features.review.report import OperatorReview
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.fbc import traits
from kubyl_tui.olm.fbc.packages import CatalogBundle
from kubyl_tui.olm.paths.path import Hop
from kubyl_tui.olm.platform import openshift_version
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.extension import Extension, Installed
from kubyl_tui.olm.v1.rendering import objects_of
from kubyl_tui.olm.v1.support import Support


async def review_hops(
    source: Source,
    reader: CatalogReader,
    contents: Mapping[Key, Catalog],
    extension: Extension,
    hops: Sequence[Hop],
    support: Support,
    progress: Progress,
    grown: Callable[[list[HopReview]], None] = lambda so_far: None,
) -> list[HopReview]:
    """A hop that is refused counts as repaired and made, so that the next ones can be judged."""
    if not hops:
        return []
    source = sharing_todays_reads(source)
    limited = any(hop.bundle.max_openshift for hop in hops)
    kubernetes = await attempt(source.server_version(), "get /version")
    around = Surroundings("", kubernetes, await openshift_version(source) if limited else None)

    async def read(hop: Hop, bundle: CatalogBundle) -> Bundle | Unread:
        return await reader.bundle(
            contents[hop.catalog], hop.package.name, bundle.name, olm_v1=True
        )

    reviews: list[HopReview] = []
    unread: list[Hop] = []
    old: Bundle | Unread | None = None
    for hop in hops:
        new, live = await read(hop, hop.bundle), await owned_crds(source, extension)
        if old is None and hop.start and isinstance(new, Bundle):
            old = await read(hop, hop.start)
        entry, known = _as_shipped(hop, new), [] if isinstance(live, Unread) else live
        dropped = _dropped(hop, new, known)
        upgrade = Upgrade(hop.move, old, new, [], _pairs(new, live))
        findings: list[Finding] = [
            *map(loss_finding, await holdings(source, dropped)),
            *entry_checks.entry_findings(extension, entry, support, around),
            *hop_findings(hop, extension.channels),
            *await manifest_findings(source, extension, upgrade, progress),
        ]
        if isinstance(live, Unread):
            findings.append(entry_checks.crds_unread(live, extension))
        else:
            findings += await entry_checks.collisions(source, hop, live)
        if isinstance(new, Unread):
            findings += entry_checks.version_findings(known, hop.bundle)
            unread.append(hop)
        else:
            findings += after_unread(hop, unread)
            old = new
        review = OperatorReview(
            hop.move, upgrade.crds, gravest_first(findings), channel=hop.channel, olm_v1=True
        )
        reviews.append(HopReview(hop, review, new))
        grown(list(reviews))
        source = _after(source, extension, new, known, dropped)
        extension = extension.once_at(Installed(hop.bundle.name, hop.bundle.version))
    return reviews


def _as_shipped(hop: Hop, new: Bundle | Unread) -> CatalogBundle:
    """A catalog's entry leaves out webhooks, which the bundle itself shows."""
    if isinstance(new, Unread):
        return hop.bundle
    return hop.bundle._replace(traits=traits.of_spec(new.spec, new.properties, whole=True))


def _dropped(hop: Hop, new: Bundle | Unread, live: list[Crd]) -> list[Crd]:
    if isinstance(new, Bundle):
        return [crd for crd in live if crd.name not in new.crds]
    listed = entry_checks.provided(hop.start) if hop.start else {}
    lost = listed.keys() - entry_checks.provided(hop.bundle).keys()
    return [crd for crd in live if entry_checks.kind_of(crd) in lost]


def _pairs(new: Bundle | Unread, live: list[Crd] | Unread) -> list[CrdPair]:
    now = {} if isinstance(live, Unread) else {crd.name: crd for crd in live}
    return [
        CrdPair(name, live if isinstance(live, Unread) else now.get(name), crd)
        for name, crd in sorted(new.crds.items() if isinstance(new, Bundle) else ())
    ]


def _after(
    source: Source,
    extension: Extension,
    bundle: Bundle | Unread,
    live: list[Crd],
    dropped: list[Crd],
) -> Source:
    now = {crd.name: crd for crd in live}
    owner = {
        kinds.OWNER_KIND_LABEL: kinds.CLUSTER_EXTENSIONS.kind,
        kinds.OWNER_NAME_LABEL: extension.name,
    }
    written = [
        crd_after(
            now.get(name),
            new_object(CRDS, name, spec=crd.spec) | {"metadata": {"name": name, "labels": owner}},
        )
        for name, crd in (bundle.crds.items() if isinstance(bundle, Bundle) else ())
    ]
    if isinstance(bundle, Bundle) and extension.namespace:
        others = (obj for obj in objects_of(bundle, extension) if obj["kind"] != CRDS.kind)
        written += (merged(obj, {"metadata": {"labels": owner}}) for obj in others)
    deleted = (Identity(CRDS.group, CRDS.kind, "", crd.name) for crd in dropped)
    return Foreseen.after(source, written, deleted)
