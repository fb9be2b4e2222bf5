"""What a catalog's entry alone says about moving an extension to its bundle."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kubyl_tui.extensions.eligibility import Support, Weight, watch_problem
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.extensions.packages import CatalogBundle
from kubyl_tui.extensions.resolution import Choice
from kubyl_tui.extensions.traits import api_parts
from kubyl_tui.extensions.versions import order
from kubyl_tui.operators.plans import Move
from kubyl_tui.review import platform
from kubyl_tui.review.crd import Crd
from kubyl_tui.review.findings import Finding, Level, Section, Unread
from kubyl_tui.review.upgrade import Surroundings, Upgrade

INELIGIBLE = "ineligible"
_LEVELS = {Weight.DOUBT: Level.UNCHECKED, Weight.ADVICE: Level.INFO}


def move_to(extension: Extension, bundle: CatalogBundle) -> Move:
    name, version = extension.installed or ("", "")
    return Move(extension.package, bundle.name, bundle.version, name, version)


def obstacles(extension: Extension, bundle: CatalogBundle, support: Support) -> list[str]:
    """Why OLM v1 will not install the bundle for this extension."""
    if blockers := bundle.eligibility(support).blockers:
        return blockers
    problem = watch_problem(bundle.traits.modes, extension.namespace, extension.watch_namespace)
    return [problem] if problem else []


def entry_findings(
    extension: Extension, choice: Choice, support: Support, around: Surroundings
) -> Iterator[Finding]:
    bundle, package = choice.bundle, choice.package

    def finding(level: Level, check: str, message: str, subject: str = bundle.name) -> Finding:
        return Finding(Section.COMPATIBILITY, level, check, subject, message)

    for message in obstacles(extension, bundle, support):
        yield finding(Level.BLOCKER, INELIGIBLE, message)
    for reason in bundle.eligibility(support).reasons:
        if reason.weight in _LEVELS:
            yield finding(_LEVELS[reason.weight], reason.rule, reason.message)
    if extension.installed and order(bundle.version) < order(extension.version):
        yield finding(Level.WARNING, "downgrade", f"This is a downgrade from {extension.version}.")
    notices = {f"package {package.name}": package.deprecation, bundle.name: bundle.deprecation}
    for name in extension.channels:
        if name in package.channels:
            notices[f"channel {name}"] = package.channels[name].deprecation
    for subject, notice in notices.items():
        if notice:
            yield finding(Level.WARNING, "deprecated", f"Deprecated: {notice}", subject)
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
        yield from platform.platform_findings(upgrade, None, around)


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
            if name in versions:
                said = Level.INFO, "version-added", f"{bundle.version} adds this version."
            elif name in crd.stored_versions:
                message = (
                    f"{bundle.version} drops this stored version, so the upgrade will be refused."
                    " Rewrite the instances in a version that stays, then take it out of"
                    " status.storedVersions."
                )
                said = Level.BLOCKER, "stored-version", message
            else:
                level = Level.WARNING if name in crd.served else Level.INFO
                said = level, "version-dropped", f"{bundle.version} drops this version."
            yield Finding(Section.CRDS, said[0], said[1], f"{crd.name} {name}", said[2])
