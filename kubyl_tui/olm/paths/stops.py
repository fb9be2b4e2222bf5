"""Why OLM v0's path ends where it does, and what to do about it."""

from collections.abc import Sequence
from contextlib import suppress

from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.versions import order
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage
from kubyl_tui.olm.fbc.ranges import is_skip_range
from kubyl_tui.olm.paths.channels import Unresolvable, chain_of, edge_to, entries_of
from kubyl_tui.olm.paths.namespace import OperatorNamespace, Subscription, VisibleCatalog
from kubyl_tui.olm.paths.path import Hop, Stop, StopCause, UpgradePath
from kubyl_tui.olm.paths.resolver import PassedOver, channels_for
from widgets.words import several

TOO_TANGLED = Stop(
    StopCause.UNKNOWN,
    "The dependencies in this namespace have too many combinations to work out what OLM picks.",
    "Set the Subscription to Manual, and review each InstallPlan when OLM has made it.",
)


def unread(catalog: VisibleCatalog, why: Unread) -> Stop:
    return Stop(StopCause.UNKNOWN, f"The content of {catalog} is unknown: {why.why}.", why.fix)


def unresolvable(namespace: OperatorNamespace, why: str) -> Stop:
    where = f"the namespace {namespace.name}" if namespace.name else "the namespace"
    message = f"OLM cannot resolve {where}, so no operator there is installed or upgraded: {why}."
    return Stop(StopCause.UNRESOLVABLE, message, "Correct that Subscription, CSV or catalog.")


def circle(hops: Sequence[Hop]) -> Stop:
    """The last hop leads back to a version that was installed, or that its own start replaces."""
    end, starts = hops[-1].bundle, [hop.start for hop in hops if hop.start]
    names = [start.name for start in starts]
    others = starts[names.index(end.name) + 1 :] if end.name in names else starts[-1:]
    versions = " → ".join(each.version for each in [end, *others, end])
    message = (
        f"The path goes in a circle, {versions}. OLM will upgrade for ever, or get stuck with two "
        "CSVs that replace each other."
    )
    fix = (
        f"Do not approve the hop from {starts[-1].version} to {end.version}, and ask the catalog's"
        " author to correct the edges."
    )
    return Stop(StopCause.CIRCLE, message, fix)


def passed(hop: Hop, target: CatalogBundle) -> Stop:
    here, there = hop.start.version if hop.start else "", hop.bundle.version
    if hop.start and order(target.version) < order(here):
        return _behind(hop.start, target)
    why = next((f", because {p.why}" for p in hop.passed_over if p.candidate.bundle == target), "")
    step = (
        f"goes from {here} straight to {there}, by its {hop.edge}," if here else f"installs {there}"
    )
    message = f"OLM {step} and never installs {target.version}{why}."
    fix = f"Review {there} instead. A Subscription cannot ask for a version that OLM passes over."
    return Stop(StopCause.OFF_PATH, message, fix)


def _behind(here: CatalogBundle, target: CatalogBundle) -> Stop:
    message = f"{target.version} is older than {here.version}, and no edge leads back to it."
    fix = f"To go back, uninstall the operator and subscribe with startingCSV {target.name}."
    return Stop(StopCause.OFF_PATH, message, fix)


def short(
    package: CatalogPackage,
    subscription: Subscription,
    path: UpgradePath,
    held: Sequence[PassedOver],
    to_head: bool,
) -> Stop | None:
    """OLM has come to rest, with no error, at a version that is not the target."""
    here, target, channels = path.end, path.target, channels_for(subscription, package)
    assert here and target
    stays = f"OLM stays at {here.version} and reports no error"
    if held:
        reasons = dict.fromkeys(each.why for each in held)
        versions = several(list(dict.fromkeys(each.candidate.bundle.version for each in held)), 4)
        message = f"{stays}. It withholds {versions}: {'; '.join(list(reasons)[:3])}."
        fix = "Upgrade or remove the operator in the way, or add a catalog with what is required."
        return Stop(StopCause.HELD, message, fix)
    if order(target.version) < order(here.version):
        if not to_head:
            return _behind(here, target)
        if any(chain_of(package, channel)[0].name == here.name for channel in channels):
            return None  # A Subscription with no channel has reached another channel's head.
    where = f"channel {subscription.channel}" if subscription.channel else "any channel"
    if target not in package.versions(*channels):
        homes = [name for name in package.channels if target in package.versions(name)]
        message = f"{target.version} is not in {where}. {stays}."
        fix = (
            f"Review that version with --channel {homes[0]}."
            if homes
            else "Choose another version."
        )
        return Stop(StopCause.OFF_PATH, message, fix)
    message = f"{stays}: {_no_edge(package, channels, here, where)}."
    return Stop(StopCause.NO_EDGE, message, _way_on(package, channels, here))


def _no_edge(package: CatalogPackage, channels: list[str], here: CatalogBundle, where: str) -> str:
    entries = [entry for channel in channels for entry in entries_of(package, channel)]
    if any(chain_of(package, channel)[0].name == here.name for channel in channels):
        return f"{here.name} is the head of its channel"
    for entry in entries:
        if entry.name != here.name and edge_to(entry, here):
            skipper = next((each.name for each in entries if entry.name in each.skips), "")
            why = f"{skipper} skips it" if skipper else "no `replaces` from the head leads to it"
            return f"{entry.name} could follow, but OLM v0 never picks that entry, because {why}"
    said = f"nothing in {where} replaces or skips {here.name}, or has a skipRange that includes it"
    for entry in entries:
        if entry.skip_range and not is_skip_range(entry.skip_range):
            return f"{said}. OLM ignores the invalid skipRange {entry.skip_range!r} of {entry.name}"
    return said


def _way_on(package: CatalogPackage, channels: list[str], here: CatalogBundle) -> str:
    for channel in (name for name in package.channels if name not in channels):
        with suppress(Unresolvable):
            for entry in chain_of(package, channel):
                if entry.name != here.name and edge_to(entry, here):
                    version = package.bundles[entry.name].version
                    return f"Channel {channel} leads on to {version}: review that channel first."
    return "Ask the catalog's author for an edge, or uninstall the operator and install it again."


def assumed(requirement: str) -> str:
    return f"{requirement}. Only OLM evaluates CEL, so this path takes the rule as met."


def stale_plan(subscription: Subscription) -> str:
    return (
        f"An InstallPlan for {subscription.planned} waits, and that bundle was not found in the"
        " catalog. OLM takes this path only if that plan is deleted."
    )


def race(ours: str, rival: str, lost: PassedOver) -> str:
    return (
        f"Subscriptions {ours} and {rival} cannot both get their best upgrade ({lost.why}), and OLM"
        f" picks between them at random. This is the path if {ours} wins."
    )
