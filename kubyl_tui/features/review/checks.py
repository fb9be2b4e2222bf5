"""Runs every check on what is known about one operator's upgrade."""

from collections.abc import Iterable

from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.crd_findings import crd_findings
from kubyl_tui.domain.findings import RANK, Finding, Section, gravest, gravest_first
from kubyl_tui.features.review.compatibility import compatibility_findings, hold_findings
from kubyl_tui.features.review.rbac import rbac_findings
from kubyl_tui.features.review.report import OperatorReview
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.features.review.workload import workload_findings
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.crd_consequences import OLM_V0


def judge(upgrade: Upgrade, around: Surroundings, gathered: Iterable[Finding]) -> OperatorReview:
    """`gathered` holds the findings that were made while reading, such as those on instances."""
    named = {pair: list(crd_findings(pair, OLM_V0)) for pair in upgrade.crds}
    crds = sorted(named, key=lambda pair: _rank(pair, named[pair]))
    findings = [
        *(finding for pair in crds for finding in named[pair]),
        *gathered,
        *rbac_findings(upgrade, around),
        *compatibility_findings(upgrade, around),
        *hold_findings(upgrade, around),
        *workload_findings(upgrade),
        *(upgrade.new.notes if isinstance(upgrade.new, Bundle) else ()),
    ]
    channel = around.channel_of(upgrade.move.package)
    return OperatorReview(upgrade.move, crds, gravest_first(findings), channel=channel)


def _rank(pair: CrdPair, findings: list[Finding]) -> tuple[int, bool, bool, str]:
    """Among equally grave CRDs, those that have instances come first."""
    level = gravest(finding for finding in findings if finding.section == Section.CRDS)
    in_use = bool(pair.instances and pair.instances.seen)
    return RANK[level], pair.state == "unchanged", not in_use, pair.name
