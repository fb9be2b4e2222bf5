"""The upgrade review's checks on a bundle's manifests, with OLM v1's consequences."""

import asyncio
from collections.abc import Callable

from kubyl_kube.source import Source
from kubyl_tui.domain.crd_findings import crd_findings
from kubyl_tui.domain.findings import Finding, Section, Unread
from kubyl_tui.domain.inspection import examined
from kubyl_tui.features.review.rbac import rbac_findings
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.features.review.workload import workload_findings
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.v1.crd_safety import OlmV1
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.rehearsing import rehearsal_findings, rehearse_bundle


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
            *workload_findings(upgrade),
        ]

    findings = await asyncio.to_thread(judged)
    old = upgrade.old if isinstance(upgrade.old, Bundle) else None
    rehearsal = await rehearse_bundle(source, extension, upgrade.new, old)
    return [*findings, *rehearsal_findings(rehearsal, extension, upgrade.new, findings)]
