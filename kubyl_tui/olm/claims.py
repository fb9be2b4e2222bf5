"""Who else owns, requires or is about to install an operator's CRDs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import (
    Json,
    is_deleting,
    key_of,
    namespace_of,
    qualified,
    text_at,
)
from kubyl_tui.domain.findings import Unread
from kubyl_tui.olm import csvs, groups, plans
from kubyl_tui.olm.listing import Listing


@dataclass
class Claims:
    """Other operators' claims on one CRD."""

    reasons: list[str] = field(default_factory=list)
    """Why the CRD must be kept. Any one reason is enough."""
    watched: set[str] = field(default_factory=set)
    """The namespaces where another operator answers for its instances."""
    owners_unread: Unread | None = None
    unread: Unread | None = None

    def watches(self, namespace: str) -> bool:
        """Whether another owner watches the namespace.

        Every owner watches cluster-scoped objects.
        """
        return groups.covers(self.watched, namespace) if namespace else bool(self.watched)


def owned_crds(found: list[Json]) -> dict[str, str]:
    """Kinds by CRD name."""
    listed = (entry for csv in found for entry in csvs.described_crds(csv, "owned"))
    return {text_at(each, "name"): text_at(each, "kind") for each in listed if each.get("name")}


def _properties(csv: Json, sort: str) -> Iterator[Json]:
    declared = csvs.parse_properties(text_at(csv, "metadata", "annotations", csvs.PROPERTIES))
    return (entry for entry in declared if entry.get("type") == sort)


def needed_by(csv: Json, package: str, owned: dict[str, str]) -> set[str]:
    """The `owned` CRDs of a package that `csv` requires, by its spec or its properties."""
    if requires_package(csv, package):
        return set(owned)
    kinds = {
        (text_at(entry, "value", "kind"), text_at(entry, "value", "group"))
        for entry in _properties(csv, "olm.gvk.required")
    }
    named = {text_at(entry, "name") for entry in csvs.described_crds(csv, "required")}
    return {n for n, kind in owned.items() if n in named or (kind, n.partition(".")[2]) in kinds}


def requires_package(csv: Json, package: str) -> bool:
    wanted = _properties(csv, "olm.package.required")
    return any(text_at(entry, "value", "packageName") == package for entry in wanted)


def is_leaving(csv: Json) -> bool:
    return is_deleting(csv) or csvs.phase_of(csv) in ("Replacing", "Deleting")


def claims_on(
    package: str, own: list[Json], others: Listing, subscriptions: Listing, every_plan: Listing
) -> dict[str, Claims]:
    """By CRD name. `others` are CSVs; they and `subscriptions` leave out the operator's own."""
    owned = owned_crds(own)
    unread = others.unread or subscriptions.unread or every_plan.unread
    claims = {name: Claims(owners_unread=others.unread, unread=unread) for name in owned}
    for csv in others.objects:
        who = qualified(*key_of(csv))
        for name in owned_crds([csv]).keys() & owned.keys():
            # A CSV that is being replaced still runs, and so still has its instances.
            if not is_deleting(csv):
                claims[name].watched.update(groups.watched_by(csv) or groups.EVERYWHERE)
            if not is_leaving(csv):
                claims[name].reasons.append(f"{who} owns it too")
        for name in () if is_leaving(csv) else needed_by(csv, package, owned):
            claims[name].reasons.append(f"{who} requires it")
    for name, reason in _arrivals(package, own, subscriptions, every_plan):
        if name in claims and not claims[name].reasons:
            claims[name].reasons.append(reason)
    return claims


def _arrivals(
    package: str, own: list[Json], subscriptions: Listing, every_plan: Listing
) -> Iterator[tuple[str, str]]:
    """Installs that have no CSV yet, as a CRD's name and a reason to keep it."""
    for each in subscriptions.objects:
        if text_at(each, "spec", "name") == package:
            reason = f"Subscription {qualified(*key_of(each))} wants the same package"
            yield from ((name, reason) for name in owned_crds(own))
    homes = set(map(namespace_of, own))
    for plan in (plan for plan in every_plan.objects if not plans.is_finished(plan)):
        moves = plans.moves(plan) if namespace_of(plan) in homes else []
        own_upgrades = {move.csv for move in moves if move.package == package}
        reason = f"plan {qualified(*key_of(plan))} is to install it"
        for step in plans.steps_of(plan):
            kind, name = (text_at(step, "resource", part) for part in ("kind", "name"))
            if kind == CRDS.kind and text_at(step, "resolving") not in own_upgrades:
                yield name, reason
