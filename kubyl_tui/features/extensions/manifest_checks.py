"""The upgrade review's checks, for the catalogs that embed their bundles' manifests."""

import asyncio
from collections.abc import Callable, Sequence

from kubyl_kube.client import client_of
from kubyl_kube.documents import parse
from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.limits import check_size
from kubyl_kube.objects import Json
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.crd_findings import crd_findings
from kubyl_tui.domain.findings import Finding, Section, Unread
from kubyl_tui.domain.inspection import examined
from kubyl_tui.features.extensions.entry_checks import move_to
from kubyl_tui.features.review.rbac import rbac_findings
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.features.review.workload import workload_findings
from kubyl_tui.olm.bundles.bundle import MAX_BUNDLE_BYTES, Bundle
from kubyl_tui.olm.fbc.indexing import embedded_manifests
from kubyl_tui.olm.v1 import catalogd
from kubyl_tui.olm.v1.crd_safety import OlmV1
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.resolution import ResolvedBundle

NO_MANIFESTS = Unread("the catalog does not hold this bundle's manifests")


async def read_upgrade(
    source: Source,
    extension: Extension,
    choice: ResolvedBundle,
    live: Sequence[Crd] | Unread,
    progress: Callable[[str], None],
) -> Upgrade:
    move, bundles = move_to(extension, choice.bundle), choice.package.bundles
    names = {n for n in (move.from_csv, move.csv) if n in bundles and bundles[n].embeds_objects}
    absent: Unread = NO_MANIFESTS
    records: dict[str, Json] = {}

    def report(size: int) -> None:
        progress(f"Reading the manifests of {move.csv} ({size >> 20:,} MiB)")

    if move.csv in names and (client := client_of(source)):
        try:
            records = await catalogd.read_bundles(
                client, choice.catalog.obj, choice.package.name, names, report
            )
        except KubeError as error:
            absent = Unread(f"ClusterCatalog {choice.catalog.name} cannot be read: {error}")

    def compared() -> Upgrade:
        new = _bundle(records[move.csv]) if move.csv in records else absent
        old: Bundle | Unread | None = None
        if move.from_csv:
            gone = Unread("the catalog does not hold the installed bundle's manifests")
            old = _bundle(records[move.from_csv]) if move.from_csv in records else gone
        now = {} if isinstance(live, Unread) else {crd.name: crd for crd in live}
        pairs = [
            CrdPair(name, live if isinstance(live, Unread) else now.get(name), crd)
            for name, crd in sorted(new.crds.items() if isinstance(new, Bundle) else ())
        ]
        return Upgrade(move, old, new, [], pairs)

    return await asyncio.to_thread(compared)


def _bundle(record: Json) -> Bundle | Unread:
    name, manifests = record["name"], list(embedded_manifests(record))
    try:
        check_size(sum(map(len, manifests)), MAX_BUNDLE_BYTES, name)
        if not all(manifests):
            raise BadInput(f"{name}: a manifest is not base64")
        documents = [(name, obj) for manifest in manifests for obj in parse(manifest, name)]
        return Bundle.of(name, documents, record["properties"])
    except BadInput as error:
        return Unread(str(error))


async def manifest_findings(
    source: Source, extension: Extension, upgrade: Upgrade, progress: Callable[[str], None]
) -> list[Finding]:
    if isinstance(upgrade.new, Unread):
        instances = " existing instances," if extension.installed else ""
        what = f"its CRD schemas,{instances} permissions, images and webhooks"
        return [upgrade.new.finding(Section.PLAN, "manifests", extension.package, what)]
    watched = [extension.watch_namespace]
    around = Surroundings(extension.namespace, groups=[{"spec": {"targetNamespaces": watched}}])

    installer = OlmV1(extension.checks_crds)
    pairs = [await examined(source, pair, progress) for pair in upgrade.crds]

    def judged() -> list[Finding]:
        return [
            *(found for pair in pairs for found in crd_findings(pair, installer)),
            *rbac_findings(upgrade, around),
            *(f for f in workload_findings(upgrade) if f.check != "webhook-rules"),
        ]

    return await asyncio.to_thread(judged)
