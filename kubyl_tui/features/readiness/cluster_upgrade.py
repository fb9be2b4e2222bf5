"""Which operators stand in the way of a Kubernetes or OpenShift release."""

from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, dig, name_of, text_at
from kubyl_tui.domain.findings import Finding, Level, Unread, Verdict
from kubyl_tui.features.readiness.assessment import (
    Assessment,
    Basis,
    by_gravity,
    cleared,
    gravest_first,
    package_behind,
    reason,
    status_of,
    without_csv,
)
from kubyl_tui.features.readiness.limits import AUTHORED, DeclaredLimits, reasons_for
from kubyl_tui.features.readiness.releases import Platform, PlatformRelease
from kubyl_tui.features.readiness.ways_out import Blockage, extension_ways, operator_ways
from kubyl_tui.olm import queries
from kubyl_tui.olm.csvs import Lineages
from kubyl_tui.olm.join import Operator, operators
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.extension import Extension, extensions_in
from kubyl_tui.olm.v1.outlook import known_catalogs
from kubyl_tui.olm.v1.resolution import offers

_SILENT = cleared(Basis.NO_LIMIT, "limit", "Declares no limit. That does not show it will work.")
_NO_HEAD = (
    "No channel of its catalog has a newer head that fits. Only heads can be seen, and the"
    " catalog may differ after the upgrade."
)


def assess(cache: Cache, target: PlatformRelease, platform: Platform) -> list[Assessment]:
    by_namespace = queries.by_namespace(cache.objects(queries.CSVS))
    lineages = {namespace: Lineages(csvs) for namespace, csvs in by_namespace.items()}
    deployments: dict[str, list[Json]] = {}
    for obj in cache.objects(kinds.EXTENSION_DEPLOYMENTS):
        owner = text_at(obj, "metadata", "labels", kinds.OWNER_NAME_LABEL)
        deployments.setdefault(owner, []).append(obj)
    rows = [
        _operator(cache, op, lineages[op.namespace], target, platform)
        if op.csv
        else without_csv(op)
        for op in operators(cache)
    ]
    rows += [
        _extension(cache, each, deployments.get(each.name, []), target, platform)
        for each in extensions_in(cache)
    ]
    return gravest_first(rows)


def _judged(name: str, place: str, version: str, reasons: list[Finding]) -> Assessment:
    reasons = [*reasons, _SILENT] if status_of(reasons) is Basis.NO_LIMIT else reasons
    return Assessment(name, place, version, by_gravity(reasons))


def _operator(
    cache: Cache, op: Operator, lineages: Lineages, target: PlatformRelease, platform: Platform
) -> Assessment:
    reasons = reasons_for(DeclaredLimits.of_csv(op.csv), target, platform)
    lineage = lineages.through(name_of(op.csv))
    # OLM counts every CSV, whether it runs, is being replaced or is still pending.
    reasons += [
        replace(each, message=f"{name_of(other)}: {each.message}")
        for other in lineage
        if other is not op.csv
        for each in reasons_for(DeclaredLimits.of_csv(other), target, platform)
        if each.level != Level.INFO
    ]
    row = _judged(op.package, op.namespace, op.version, reasons)
    row = replace(row, documents=[op.subscription, *lineage], key=op.key)
    if row.verdict is not Verdict.BLOCKED:
        return row
    package, unknown = package_behind(cache, op)
    ways = operator_ways(op, package, Blockage(reasons, target, platform))
    return replace(row, ways=ways, dead_end="" if ways else unknown or _NO_HEAD)


def _extension(
    cache: Cache,
    extension: Extension,
    deployments: list[Json],
    target: PlatformRelease,
    platform: Platform,
) -> Assessment:
    """OLM v1 keeps no CSV, but copies its annotations into each Deployment's pod template."""
    reasons = []
    for deployment in deployments:
        annotations = dig(deployment, "spec", "template", "metadata", "annotations")
        reasons += reasons_for(DeclaredLimits(annotations, AUTHORED), target, platform)
    if not deployments and not extension.installed:
        reasons = [cleared(Basis.NOT_INSTALLED, "extension", "Nothing is installed yet.")]
    elif not deployments:
        why = cache[kinds.EXTENSION_DEPLOYMENTS].error or "none was found"
        message = f"A ClusterExtension shows its limits only in its Deployments: {why}."
        reasons = [reason(Level.UNCHECKED, "extension", message)]
    row = _judged(extension.package, extension.namespace, extension.version, reasons)
    row = replace(row, documents=[extension.obj], extension=True, key=extension.name)
    if row.verdict is not Verdict.BLOCKED:
        return row
    offered = offers(extension, known_catalogs(cache))
    if isinstance(offered, Unread):
        return replace(row, dead_end=offered)
    block = Blockage(reasons, target, platform)
    ways = [way for _, package in offered for way in extension_ways(extension, package, block)]
    return replace(
        row, ways=ways, dead_end="" if ways else "No upgrade leads to a version that fits."
    )
