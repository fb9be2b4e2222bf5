"""The upgrade review's CRD checks, for the CRDs that a chart brings."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.crd_findings import CrdPolicy, crd_findings
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.domain.inspection import examined
from kubyl_tui.features.helm.charts import Chart
from kubyl_tui.features.helm.payload import Payload


class _Helm(CrdPolicy):
    """Helm checks nothing, so only the API server refuses."""

    def invalid_instance(self, new: Crd) -> tuple[Level, str]:
        return Level.BLOCKER, "Helm goes on, and writes to this field will fail."


async def crd_pairs(source: Source, crds: Mapping[str, Json]) -> list[CrdPair]:
    """Each of the chart's CRDs against the live one."""

    async def pair(name: str) -> CrdPair:
        try:
            live = await source.find(CRDS.ref(name))
        except KubeError as error:
            return CrdPair(name, Unread.of(error, f"get {CRDS}"), None)
        return await asyncio.to_thread(_pair, name, live, crds[name])

    return await several_at_once(crds, pair)


async def shipped_by(source: Source, chart: Chart, rendered: Payload) -> list[CrdPair]:
    found = await asyncio.to_thread(chart.crds, rendered)
    unread = [CrdPair("crds/", None, Unread(fault)) for fault in found.unreadable]
    return [*unread, *await crd_pairs(source, found.crds)]


def _pair(name: str, live: Json | None, shipped: Json) -> CrdPair:
    try:
        pair = CrdPair(name, Crd.of(live) if live else None, Crd.of(shipped))
        _ = pair.changes
    except (KeyError, TypeError, AttributeError):
        return CrdPair(name, None, Unread("the chart's CRD is malformed"))
    return pair


async def if_applied(source: Source, pairs: list[CrdPair]) -> list[Finding]:
    async def check(pair: CrdPair) -> list[Finding]:
        if pair.state == "unchanged":
            return []
        if pair.state == "changed":
            pair = await examined(source, pair)
        return await asyncio.to_thread(lambda: list(crd_findings(pair, _Helm())))

    return [each for findings in await several_at_once(pairs, check) for each in findings]


async def if_left_alone(source: Source, pairs: list[CrdPair]) -> list[Finding]:
    """For the CRDs under `crds/` that Helm will not touch, though the chart may rely on them."""
    faults = {"changed": "differs from the cluster's", "new": "is not in the cluster"}
    findings = [
        Finding(
            Section.CRDS,
            Level.WARNING,
            "crd-not-applied",
            pair.name,
            f"The chart's CRD {faults[pair.state]}, and Helm will not apply it from crds/.",
            fix="Apply the CRD yourself before the release needs it.",
        )
        for pair in pairs
        if pair.state in faults
    ]
    for each in await if_applied(source, pairs):
        if each.level == Level.UNCHECKED:
            findings.append(each)
        elif each.level != Level.INFO:
            message = f"If you apply it yourself: {each.message}"
            findings.append(replace(each, level=Level.WARNING, message=message))
    return findings
