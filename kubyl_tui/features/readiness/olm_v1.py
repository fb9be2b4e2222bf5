"""Which installed operators and hub packages could run on OLM v1."""

from collections.abc import Iterator
from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, key_of
from kubyl_tui.domain.findings import Level, Verdict
from kubyl_tui.domain.versions import order
from kubyl_tui.features.readiness.assessment import (
    Assessment,
    Basis,
    Way,
    by_gravity,
    cleared,
    gravest_first,
    package_behind,
    without_csv,
)
from kubyl_tui.olm.groups import watched_by
from kubyl_tui.olm.join import Operator, operators
from kubyl_tui.olm.kinds import OPERATOR_CONDITIONS
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.packages.package import Channel, Package
from kubyl_tui.olm.queries import why_unsure
from kubyl_tui.olm.v1 import eligibility
from kubyl_tui.olm.v1.contents import CatalogContents
from kubyl_tui.olm.v1.eligibility import Eligibility, judge
from kubyl_tui.olm.v1.extension import Extension, extensions_in
from kubyl_tui.olm.v1.support import Support

CONDITIONS = Query(OPERATOR_CONDITIONS)
_SHOWN_BY_HEADS = {"install-mode", "required-api", "api-service"}
_PASSES = cleared(Basis.NO_KNOWN_BLOCKER, "rules", "It passes every rule that can be checked.")


def _assessment(name: str, place: str, version: str, judged: Eligibility) -> Assessment:
    passes = [_PASSES] if judged.verdict is Verdict.CLEAN else []
    return Assessment(name, place, version, by_gravity([*passes, *judged.reasons]))


def assess_installed(cache: Cache) -> list[Assessment]:
    support = Support.of(cache)
    rows = [_operator(cache, op, support) if op.csv else without_csv(op) for op in operators(cache)]
    return gravest_first([*rows, *map(_extension, extensions_in(cache))])


def _extension(extension: Extension) -> Assessment:
    basis = Basis.ON_V1 if extension.installed else Basis.NOT_INSTALLED
    reasons = [cleared(basis, "extension", f"Is a ClusterExtension: {extension.status.word}.")]
    row = Assessment(extension.package, extension.namespace, extension.version, reasons)
    return replace(row, documents=[extension.obj], extension=True, key=extension.name)


def _operator(cache: Cache, op: Operator, support: Support) -> Assessment:
    feed = cache[CONDITIONS]
    condition = feed.objects.get(key_of(op.csv), {})
    judged = eligibility.of_csv(op.csv, support, condition, list(watched_by(op.csv) or ()))
    if not condition and (why := _why_unseen(cache, op.namespace)):
        message = f"Whether it relies on OperatorConditions, which OLM v1 lacks, is unknown: {why}."
        doubt = eligibility.reason(Level.UNCHECKED, "operator-condition", message)
        judged = replace(judged, findings=(*judged.findings, doubt))
    row = _assessment(op.package, op.namespace, op.version, judged)
    row = replace(row, documents=[op.subscription, op.csv, condition], key=op.key)
    if row.verdict is not Verdict.BLOCKED:
        return row
    package, unknown = package_behind(cache, op)
    heads = list(package.channels().values()) if package else []
    newer = [each for each in heads if order(each.version) > order(op.version)]
    ways = list(_ways(row, newer, support))
    nothing = "No newer channel head is known to be free of this blocker."
    return replace(row, ways=ways, dead_end="" if ways else unknown or nothing)


def _why_unseen(cache: Cache, namespace: str) -> str:
    """Why an OperatorCondition that was not found may exist all the same."""
    feed = cache[CONDITIONS]
    if not cache.source.is_complete(OPERATOR_CONDITIONS, namespace):
        return str(feed.error or "the dump may be partial")
    return "" if feed.covers(namespace) and not feed.error else why_unsure(cache, CONDITIONS)


def _ways(row: Assessment, channels: list[Channel], support: Support) -> Iterator[Way]:
    """A head counts as a way out only if it is known to pass the rules that block today."""
    if {each.check for each in row.reasons if each.level is Level.BLOCKER} <= _SHOWN_BY_HEADS:
        for channel in channels:
            if not eligibility.of_head(channel.head, support).blockers:
                message = "This head shows no blocker, but hides dependencies and webhooks."
                yield Way(channel.version, channel.name, False, message)


def assess_packages(cache: Cache) -> list[Assessment]:
    """Each by the head of its default channel."""
    support, listing = Support.of(cache), Packages.of(cache).listing
    rows = [_package(package, support) for package in (listing.packages if listing else ())]
    rows += [
        _assessment(
            each.name,
            catalog.name,
            each.head.version if each.head else "",
            judge(each.traits, support),
        )
        for catalog, each in CatalogContents.of(cache).packages()
    ]
    return gravest_first(rows)


def _package(package: Package, support: Support) -> Assessment:
    channels = list(package.channels().values())
    default: Json = next((c.head for c in channels if c.name == package.default_channel), {})
    judged = eligibility.of_head(default, support)
    row = _assessment(package.name, package.catalog_name, package.version, judged)
    return replace(row, ways=list(_ways(row, channels, support))) if judged.blockers else row
