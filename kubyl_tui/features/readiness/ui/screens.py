"""Asks for a target, then shows what stands in its way."""

from collections.abc import Sequence
from dataclasses import replace

from kubyl_tui.domain.findings import Verdict
from kubyl_tui.features.readiness import subjects
from kubyl_tui.features.readiness.assessment import (
    Assessment,
    Basis,
    tally,
    word_of,
)
from kubyl_tui.features.readiness.releases import PlatformRelease, Product
from kubyl_tui.features.readiness.subjects import TONES, overall
from kubyl_tui.features.readiness.survey import Survey
from kubyl_tui.features.readiness.ui.plan import PLAN
from kubyl_tui.olm.v1.eligibility import OUTCOMES
from kubyl_tui.shell.forms import Field, Values, ask, waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from widgets.details import Block, Card


def details(host: Host, row: Assessment) -> list[Block]:
    decisive = [each.message for each in row.reasons if word_of(each) == row.status]
    others = [each.message for each in row.reasons if word_of(each) != row.status]
    kind = " (ClusterExtension)" if row.extension else ""
    title = " ".join(filter(None, [row.name, row.version]))
    said = [*decisive, *(f"→ {fix}" for fix in row.fixes)]
    blocks: list[Block] = [Card(f"{title}{kind}: {row.status}", said, TONES[row.status])]
    blocks += [
        Card(f"Way out: {way}", [way.message], "good" if way.confirmed else "unknown")
        for way in row.ways
    ]
    blocks += [Card(f"Way out: {row.way_out}", [row.no_way_out], "warning")] if row.dead_end else []
    blocks += [Card("Also", others, "muted")] if others else []
    return blocks


def _verdict(host: Host, rows: Sequence[Assessment]) -> list[Block]:
    if not rows:
        return []
    verdict = overall(host.cache, rows)
    word = OUTCOMES[verdict]
    silent = any(row.status is Basis.NO_LIMIT for row in rows)
    tone = "muted" if silent and verdict is Verdict.CLEAN else TONES[word]
    return [Card(word.capitalize(), [tally(rows)], tone)]


CLUSTER_UPGRADE = Pane(subjects.CLUSTER_UPGRADE, details, lambda r: r.documents, banner=_verdict)
OPENSHIFT_UPGRADE = replace(CLUSTER_UPGRADE, tab_actions=(PLAN,))
OLM_V1 = Pane(subjects.OLM_V1, details, lambda row: row.documents, banner=_verdict)
HUB_PACKAGES = Pane(subjects.HUB_PACKAGES, details, None)

_OLM_V1 = {
    "OLM v1, installed operators": OLM_V1,
    "OLM v1, hub packages": HUB_PACKAGES,
}


async def open_readiness(host: Host) -> None:
    survey = Survey.of(host.cache)
    await waiting_for(host, survey.read_platform, "Reading the cluster's version…")
    platform, running = survey.platform, survey.platform.release

    def fields(values: Values) -> dict[str, Field]:
        to_v1 = values["target"] in _OLM_V1
        product = Product.OPENSHIFT if values["target"] == Product.OPENSHIFT else Product.KUBERNETES
        hint = f"This cluster runs {running}." if running else "Major and minor, such as 1.35."
        default = running.product if running else Product.KUBERNETES
        return {
            "target": Field("Target", options=[*Product, *_OLM_V1], default=default),
            "version": Field("Version", hint, hidden=to_v1, default=platform.next_version(product)),
        }

    async def show(values: Values) -> None:
        name = values["target"]
        survey.aim_at(
            None if name in _OLM_V1 else PlatformRelease.parse(Product(name), values["version"])
        )
        origin = f", from {running}" if running and survey.target else ""
        title = f"Readiness for {survey.target or name}{origin}"
        upgrade = OPENSHIFT_UPGRADE if name == Product.OPENSHIFT else CLUSTER_UPGRADE
        await open_pane(host, title, _OLM_V1.get(name, upgrade))

    await ask(host, "Upgrade readiness", fields, {}, show, submit="check")
