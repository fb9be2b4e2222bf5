"""What a catalog's entry alone says about moving an extension to its bundle."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import name_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdChange, dropped_version
from kubyl_tui.domain.crd_findings import change_finding
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.domain.reading import find
from kubyl_tui.features.review.platform import platform_findings
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm import platform
from kubyl_tui.olm.fbc.packages import CatalogBundle
from kubyl_tui.olm.fbc.traits import api_parts
from kubyl_tui.olm.listing import list_visible
from kubyl_tui.olm.paths.path import Hop
from kubyl_tui.olm.plans import Move
from kubyl_tui.olm.v1.crd_safety import OlmV1
from kubyl_tui.olm.v1.eligibility import Support, judge, watch_problem
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.kinds import extension_of

INELIGIBLE = "ineligible"
_FIXES = {
    INELIGIBLE: "Choose another version, or install the operator with OLM v0.",
    "min-kube-version": "Upgrade Kubernetes first, or choose an older version.",
}


def move_to(extension: Extension, bundle: CatalogBundle) -> Move:
    name, version = extension.installed or ("", "")
    return Move(extension.package, bundle.name, bundle.version, name, version)


def obstacles(extension: Extension, bundle: CatalogBundle, support: Support) -> list[str]:
    """Why OLM v1 will not install the bundle for this extension."""
    if blockers := judge(bundle.traits, support).blockers:
        return blockers
    problem = watch_problem(bundle.traits.modes, extension.namespace, extension.watch_namespace)
    return [problem] if problem else []


def entry_findings(
    extension: Extension, bundle: CatalogBundle, support: Support, around: Surroundings
) -> Iterator[Finding]:
    def finding(level: Level, check: str, message: str) -> Finding:
        fix = "" if level == Level.INFO else _FIXES.get(check, "Check this by hand.")
        return Finding(Section.COMPATIBILITY, level, check, bundle.name, message, fix=fix)

    for message in obstacles(extension, bundle, support):
        yield finding(Level.BLOCKER, INELIGIBLE, message)
    for reason in judge(bundle.traits, support).findings:
        if reason.level != Level.BLOCKER:
            yield replace(reason, subject=bundle.name)
    if minimum := bundle.min_kubernetes:
        needed, running = platform.semver_of(minimum), platform.server_semver(around.kubernetes)
        if needed is None or running is None:
            message = f"Could not check its minimum Kubernetes version, {minimum}."
            yield finding(Level.UNCHECKED, "min-kube-version", message)
        elif needed > running:
            message = f"Needs Kubernetes {minimum}; this is {running}. OLM v1 installs it anyway."
            yield finding(Level.WARNING, "min-kube-version", message)
    if bundle.max_openshift:
        limit = [{"type": platform.MAX_OPENSHIFT, "value": bundle.max_openshift}]
        upgrade = Upgrade(move_to(extension, bundle), None, Unread("not needed"), limit, [])
        yield from platform_findings(upgrade, None, around)


def crds_unread(why: Unread, extension: Extension) -> Finding:
    what = "which CRDs it drops, and which exist already"
    return why.finding(Section.CRDS, "crd-deleted", extension.name, what)


def provided(bundle: CatalogBundle) -> dict[tuple[str, str], set[str]]:
    """The versions of each group and kind."""
    versions = defaultdict(set)
    for group, kind, version in map(api_parts, bundle.apis):
        versions[group, kind].add(version)
    return dict(versions)


def kind_of(crd: Crd) -> tuple[str, str]:
    return crd.spec["group"], crd.kind


def version_findings(crds: Sequence[Crd], bundle: CatalogBundle) -> Iterator[Finding]:
    """A catalog lists every version of every CRD, though none of their schemas."""
    listed = provided(bundle)
    for crd in (crd for crd in crds if kind_of(crd) in listed):
        versions = listed[kind_of(crd)]
        for name in sorted({*crd.versions, *crd.stored_versions, *versions}):
            if name in versions and name in crd.versions:
                continue
            change = dropped_version(crd, name)
            if name in versions:
                change = CrdChange(
                    Level.INFO, "version-added", (name,), f"Version {name} is added."
                )
            change = change._replace(message=f"In {bundle.version}: {change.message}")
            yield replace(change_finding(crd.name, change, OlmV1()), place=())


async def collisions(source: Source, hop: Hop, live: Sequence[Crd]) -> list[Finding]:
    """Goes by the CRDs themselves: discovery misses one that serves only other versions."""
    new = set(provided(hop.bundle)) - set(map(kind_of, live))
    if not new:
        return []

    def unchecked(unread: Unread, subject: str) -> Finding:
        return unread.finding(Section.CRDS, "collision", subject, "for another installer's CRDs")

    async def collision(name: str) -> Finding | None:
        found = await find(source, CRDS.ref(name))
        if isinstance(found, Unread):
            return unchecked(found, name)
        if not found or (_group(name), text_at(found, "spec", "names", "kind")) not in new:
            return None
        other = extension_of(found)
        whose = f"extension {other}" if other else "another installer, such as OLM v0 or Helm"
        message = f"Exists already and belongs to {whose}. OLM v1 will not take it over."
        fix = "Remove the other installation first. Deleting the CRD deletes its instances."
        return Finding(Section.CRDS, Level.BLOCKER, "collision", name, message, fix=fix)

    listed, groups = await list_visible(source, CRDS), {group for group, _ in new}
    others = set(map(name_of, listed.objects)) - {crd.name for crd in live}
    near = sorted(name for name in others if _group(name) in groups)
    findings = list(filter(None, await several_at_once(near, collision)))
    if listed.unread or not source.is_complete(CRDS):
        unread = listed.unread or Unread("the dump may not hold every CRD")
        findings.append(unchecked(unread, hop.package.name))
    return findings


def _group(crd_name: str) -> str:
    return crd_name.partition(".")[2]
