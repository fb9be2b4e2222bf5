"""What an uninstall does to the operator's neighbours, and what may undo it."""

from collections.abc import Iterator

from kubyl_kube.objects import (
    dig,
    key_of,
    name_of,
    namespace_of,
    owners_of,
    qualified,
    text_at,
    uid_of,
)
from kubyl_tui.lifecycle import claims
from kubyl_tui.lifecycle.footprint import Footprint
from kubyl_tui.lifecycle.removal import Reach
from kubyl_tui.operators import csvs, plans
from widgets.counts import counted


def warnings(footprint: Footprint, reach: Reach) -> Iterator[str]:
    yield from _dependents(footprint)
    yield from _comebacks(footprint)
    guarded = sum(bool(dig(obj, "metadata", "finalizers")) for _, obj in footprint.instances)
    have = f"{counted(guarded, 'instance')} {'has' if guarded == 1 else 'have'} finalizers"
    running = any(map(csvs.is_running, footprint.csvs))
    if guarded and reach == Reach.OPERATOR:
        yield f"{have}. Without the operator, deleting one, or its namespace, will hang."
    elif guarded and not running:
        yield f"{have}, and the operator is not running to finish them."


def _dependents(footprint: Footprint) -> Iterator[str]:
    owned, package = claims.owned_crds(footprint.csvs), footprint.package
    for csv in footprint.other_csvs.objects if footprint.csvs else ():
        needs = claims.requires_package(csv, package) or claims.needed_by(csv, package, owned)
        if needs and not claims.is_leaving(csv):
            who = qualified(*key_of(csv))
            if namespace_of(csv) == footprint.namespace:
                yield f"{who} requires this operator, so OLM will try to install it again."
            elif footprint.may_watch(namespace_of(csv)):
                yield f"{who} requires this operator's APIs, and may stop working."
    if footprint.csvs and (unread := footprint.other_csvs.unread):
        yield f"Whether operators in other namespaces require it is unknown: {unread.why}."


def _comebacks(footprint: Footprint) -> Iterator[str]:
    namespace, package = footprint.namespace, footprint.package
    for other in footprint.other_subscriptions.objects:
        if (namespace_of(other), text_at(other, "spec", "name")) == (namespace, package):
            yield f"Subscription {name_of(other)} stays, so OLM will keep {package} installed."
    ours = {uid_of(footprint.subscription)}
    for plan in footprint.plans.objects:
        lasts = {text_at(owner, "uid") for owner in owners_of(plan)} != ours
        if lasts and namespace_of(plan) == namespace and not plans.is_finished(plan):
            for move in (move for move in plans.moves(plan) if move.package == package):
                yield (
                    f"Plan {name_of(plan)} stays, and lists {package} {move.version}. If it runs,"
                    " the operator comes back without a Subscription."
                )
