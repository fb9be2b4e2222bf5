"""Runs every check, and tells the culprits from the neighbours that they block."""

from collections.abc import Sequence
from dataclasses import replace

from kubyl_tui.doctor.catalogs import catalog_findings
from kubyl_tui.doctor.failed_plans import plan_findings
from kubyl_tui.doctor.findings import Finding
from kubyl_tui.doctor.gaps import gap_findings
from kubyl_tui.doctor.groups import group_findings
from kubyl_tui.doctor.installs import install_findings
from kubyl_tui.doctor.interrupted import interrupted_findings
from kubyl_tui.doctor.journal import Entry
from kubyl_tui.doctor.leftovers import leftover_findings
from kubyl_tui.doctor.notes import deprecation, unexplained
from kubyl_tui.doctor.olm_v1 import v1_findings
from kubyl_tui.doctor.resolution import resolution_findings
from kubyl_tui.doctor.scene import Scene, Site
from kubyl_tui.doctor.unpacking import unpack_findings
from kubyl_tui.review.findings import RANK

_OF_GROUPS = ("no-group", "too-many-groups")
"""These fail every CSV of the namespace, with or without a Subscription."""


def diagnose(scene: Scene, interrupted: Sequence[Entry] = ()) -> list[Finding]:
    """Gravest first. It is final once it leaves nothing in `scene.unanswered`."""
    findings = list(catalog_findings(scene))
    # A namespace sees a catalog with all its operators or with none.
    cut_off = {op.namespace for finding in findings for op in finding.blocks}
    for site in scene.sites:
        findings += _site_findings(site, cut_off=site.namespace in cut_off)
    findings += leftover_findings(scene)
    findings += interrupted_findings(scene, interrupted)
    findings += v1_findings(scene)
    findings += gap_findings(scene)
    return _ordered(findings)


def _ordered(findings: list[Finding]) -> list[Finding]:
    unique = {finding.key: finding for finding in reversed(findings)}
    return sorted(unique.values(), key=lambda f: (RANK[f.level], f.namespace, f.culprit, f.check))


def _site_findings(site: Site, *, cut_off: bool) -> list[Finding]:
    findings = list(plan_findings(site))
    # A failed plan leaves its CSVs in states that are only its symptoms.
    planned = {id(op) for each in findings for op in (*each.operators, *each.blocks)}
    findings += [*group_findings(site), *resolution_findings(site), *unpack_findings(site)]
    for op in site.operators:
        if id(op) not in planned:
            findings += install_findings(site, op)
    blamed = planned | {id(op) for each in findings for op in each.operators}
    # What remains of an upgrade whose new CSV was deleted has been told with its Subscription.
    told = {op.package for op in site.subscribed.values() if id(op) in blamed}
    halting = {id(op) for each in findings if each.halts for op in each.operators}
    bystanders = [op for op in site.subscribed.values() if id(op) not in halting]
    blocked = cut_off or any(each.halts or each.check == "stale-resolution" for each in findings)
    findings = [
        replace(each, blocks=bystanders) if each.halts and each.check not in _OF_GROUPS else each
        for each in findings
    ]
    for op in site.operators:
        if id(op) not in blamed and op.package not in told:
            findings += unexplained(site, op, blocked=blocked)
        findings += deprecation(op)
    return findings
