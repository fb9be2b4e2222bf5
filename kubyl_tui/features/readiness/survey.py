"""Reads what readiness needs besides feeds: the cluster's release, and catalogs for a way out."""

import asyncio

from kubyl_kube.cache import Cache
from kubyl_tui.domain.findings import Unread, Verdict
from kubyl_tui.domain.lookups import Lookup, frozen
from kubyl_tui.domain.reading import attempt
from kubyl_tui.features.readiness import cluster_upgrade, olm_v1
from kubyl_tui.features.readiness.assessment import Assessment, gravest_first
from kubyl_tui.features.readiness.releases import Platform, PlatformRelease, Product
from kubyl_tui.features.readiness.steps import UpgradePlan
from kubyl_tui.features.readiness.upgrade_plan import plan_upgrade
from kubyl_tui.olm import queries
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.platform import openshift_version
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import CatalogContents

INSTALLED = (queries.CSVS, queries.SUBSCRIPTIONS, kinds.EXTENSIONS)
_JOINED = (queries.INSTALL_PLANS, queries.OPERATOR_GROUPS)
FOR_UPGRADE = (*_JOINED, kinds.CATALOGS, kinds.EXTENSION_DEPLOYMENTS)
FOR_OLM_V1 = (*_JOINED, olm_v1.CONDITIONS, *kinds.SUPPORT)
_NOT_YET = Unread("it is still being read")


def out_of_sight(cache: Cache) -> list[str]:
    """Why there may be operators that no read would have shown."""
    gaps = []
    if cache.namespace:
        gaps.append(f"Only namespace {cache.namespace} was looked at; another may hold a blocker.")
    kinds_read = (query.resource for query in INSTALLED)
    if not all(cache.source.is_complete(kind, cache.namespace) for kind in kinds_read):
        gaps.append("This dump may be partial: an operator that it lacks may block.")
    return gaps


class Survey(Lookup):
    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.target: PlatformRelease | None = None
        """None is OLM v1."""
        self.platform = Platform(_NOT_YET, _NOT_YET)
        self.plan: UpgradePlan | None = None
        """It reads images, so it is made only when it is asked for."""

    def _is_settled(self) -> bool:
        """Verdicts on half the feeds would change under the reader's eyes."""
        needed = INSTALLED + (FOR_UPGRADE if self.target else FOR_OLM_V1)
        return all(self.cache[query].settled.is_set() for query in needed)

    def aim_at(self, target: PlatformRelease | None) -> None:
        self.target, self.notes, self.loading = target, [], "Loading…"
        self.plan = None

    async def make_plan(self, reader: CatalogReader, named: Catalog | None = None) -> UpgradePlan:
        assert self.target
        rows = cluster_upgrade.assess(self.cache, self.target, self.platform)
        self.plan = await plan_upgrade(self.cache, reader, rows, self.target, self.platform, named)
        self.changed()
        return self.plan

    def rows(self) -> list[Assessment]:
        if not self._is_settled():
            return []
        if self.target is None:
            return olm_v1.assess_installed(self.cache)
        rows = cluster_upgrade.assess(self.cache, self.target, self.platform)
        return gravest_first(list(map(self.plan.amended, rows))) if self.plan else rows

    async def read_platform(self) -> None:
        source = self.cache.source
        versions = attempt(source.server_version(), "get /version"), openshift_version(source)
        self.platform = Platform(*await asyncio.gather(*versions))

    async def reload(self) -> None:
        self.plan = None
        await self.read_platform()
        await self._look_for_ways_out(afresh=True)

    async def catch_up(self) -> None:
        if self.platform.kubernetes is _NOT_YET:
            await self.read_platform()
        await self._look_for_ways_out(afresh=False)

    async def _look_for_ways_out(self, *, afresh: bool) -> None:
        """Catalogs run to many megabytes, so they are read only for what is blocked."""
        settled = self._is_settled()
        rows = await asyncio.to_thread(Survey.of(frozen(self.cache)).rows) if settled else []
        blocked = {row.extension for row in rows if row.verdict is Verdict.BLOCKED}
        catalogs = [(CatalogContents if v1 else Packages).of(self.cache) for v1 in blocked]
        self.notes = self._notes()
        self.loading = "Looking for ways out…" if catalogs else "" if settled else "Loading…"
        self.changed()
        if catalogs:
            await asyncio.gather(*(each.refresh(afresh=afresh) for each in catalogs))
            self.loading = ""
            self.changed()

    def _notes(self) -> list[str]:
        target, running = self.target, self.platform.release
        notes = out_of_sight(self.cache)
        if target and target.product is Product.OPENSHIFT and self.platform.openshift is None:
            notes.append("This cluster is not OpenShift.")
        elif target and running and target.kubernetes <= running.kubernetes:
            notes.append(f"This is no upgrade: the cluster runs {running} already.")
        return notes
