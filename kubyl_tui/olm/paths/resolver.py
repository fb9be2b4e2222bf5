"""One resolution of a namespace by OLM v0: the bundles of its next InstallPlan.

OLM hands the namespace to a SAT solver and then takes the first solution in order of preference:
each Subscription's best candidate, then each requirement's. This search visits solutions in the
same order. On a dead end it goes straight back to a choice that had a part in it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kubyl_kube.objects import Key
from kubyl_tui.domain.findings import Unread
from kubyl_tui.olm.content.catalog import StoredPackages
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.paths.channels import (
    Unresolvable,
    chain_of,
    channel_order,
    edge_to,
    entries_of,
)
from kubyl_tui.olm.paths.namespace import (
    OperatorNamespace,
    PackagesByName,
    Subscription,
    VisibleCatalog,
)
from kubyl_tui.olm.paths.requirements import Candidate, Requirement

MOST_TRIES = 200_000
MOST_OPERATORS = 400


class TooTangled(Exception):
    """The search passed its limits."""


class PassedOver(NamedTuple):
    """An upgrade that OLM would prefer, and withholds with no error."""

    candidate: Candidate
    why: str


@dataclass
class Resolution:
    plan: list[Candidate] = field(default_factory=list)
    passed_over: dict[str, list[PassedOver]] = field(default_factory=dict)
    """By Subscription, the most preferred first."""
    failure: str = ""
    """Why no operator in the namespace can move."""
    unread: set[Key] = field(default_factory=set)
    """Catalogs whose content might have changed the answer."""
    assumed: set[str] = field(default_factory=set)
    """Requirements that were taken as met."""


class _Choice(NamedTuple):
    """One of `options` must be installed. A requirement's options are looked up when needed."""

    options: Sequence[Candidate] = ()
    subscription: str = ""
    needer: Candidate | None = None
    requirement: Requirement | None = None


class _DeadEnd(NamedTuple):
    culprits: frozenset[Candidate]
    why: str


def resolve(namespace: OperatorNamespace, first: str = "") -> Resolution:
    """The Subscription named `first` chooses first. In OLM that order is random."""
    search = _Search(namespace)
    ordered = sorted(namespace.subscriptions, key=lambda each: each.name != first)
    subscribed = {each.installed for each in ordered}
    try:
        choices = [
            *(_Choice([c]) for c in namespace.installed if c.bundle.name not in subscribed),
            *(_Choice(search.options(each), each.name) for each in ordered),
        ]
        found = search.solve(choices, [])
    except Unresolvable as error:
        found = _DeadEnd(frozenset(), str(error))
    if isinstance(found, _DeadEnd):
        search.result.failure = found.why
    else:
        # An entry whose skipRange holds its own version is chosen again, and nothing is planned.
        search.result.plan = [c for c in found if c.catalog and c.bundle.name not in subscribed]
    return search.result


def channels_for(subscription: Subscription, package: CatalogPackage) -> list[str]:
    return [name for name in channel_order(package) if subscription.channel in ("", name)]


class _Search:
    def __init__(self, namespace: OperatorNamespace) -> None:
        self.namespace, self.result, self.tries = namespace, Resolution(), 0
        self._offered: dict[tuple[Key, str], list[Candidate]] = {}

    def options(self, subscription: Subscription) -> list[Candidate]:
        """Nearest the head first, and last of all what is installed."""
        running = self.namespace.running(subscription)
        staying = [running] if running else []
        named = f"Subscription {subscription.name} names"
        catalog = self.namespace.catalogs.get(subscription.catalog)
        if not catalog:
            missing = VisibleCatalog(subscription.catalog)
            raise Unresolvable(
                f"{named} {missing}, which is missing or out of the namespace's reach"
            )
        if isinstance(catalog.packages, Unread):
            self.result.unread.add(catalog.key)
            return staying
        package = catalog.packages.get(subscription.package)
        if not package:
            raise Unresolvable(f"{named} the package {subscription.package}, which {catalog} lacks")
        if not (channels := channels_for(subscription, package)):
            has = ", ".join(package.channels) or "none"
            raise Unresolvable(
                f"{named} the channel {subscription.channel}, which {package.name} lacks"
                f" (it has {has})"
            )
        starting = "" if running else subscription.starting
        found = [
            Candidate(package.name, package.bundles[entry.name], catalog.key, channel)
            for channel in channels
            for entry in (entries_of if starting else chain_of)(package, channel)
            if (edge_to(entry, running.bundle) if running else starting in ("", entry.name))
        ]
        if not (found or running):
            raise Unresolvable(f"{named} the startingCSV {starting}, which its channel lacks")
        for each in found:
            _ = each.requirements  # One that cannot be parsed is an error, chosen or not.
        return [*found, *staying]

    def solve(self, choices: list[_Choice], chosen: list[Candidate]) -> list[Candidate] | _DeadEnd:
        waiting = iter(choices)
        choice = next((each for each in waiting if not self._is_settled(each, chosen)), None)
        if choice is None:
            return chosen
        rest = list(waiting)
        culprits = {choice.needer} if choice.needer else set()
        refused: list[PassedOver] = []
        for option in choice.options or self._providers(choice, chosen):
            self.tries += 1
            if self.tries > MOST_TRIES or len(chosen) > MOST_OPERATORS:
                raise TooTangled
            needs = [_Choice(needer=option, requirement=each) for each in option.requirements]
            found = _clash(option, chosen, choice) or self.solve(rest + needs, [*chosen, option])
            if not isinstance(found, _DeadEnd):
                if choice.subscription and refused:
                    self.result.passed_over[choice.subscription] = refused
                return found
            if option not in found.culprits:
                return found
            culprits |= found.culprits - {option}
            refused.append(PassedOver(option, found.why))
        return _DeadEnd(frozenset(culprits), _why_none(choice, refused))

    def _is_settled(self, choice: _Choice, chosen: list[Candidate]) -> bool:
        if not choice.requirement:
            # No option at all is a first install from a catalog that was not read.
            return not choice.options or any(option in chosen for option in choice.options)
        if not choice.requirement.met_by:
            self.result.assumed.add(f"{choice.needer} requires {choice.requirement.text}")
            return True
        return any(map(choice.requirement.met_by, chosen))

    def _providers(self, choice: _Choice, chosen: list[Candidate]) -> Iterator[Candidate]:
        """What is installed, then the dependent bundle's catalog, then the others by priority."""
        requirement, home = choice.requirement, self.namespace.name
        assert requirement and requirement.met_by and choice.needer
        yield from filter(requirement.met_by, self.namespace.installed)
        own = choice.needer.catalog
        taken = requirement.package and any(c.package == requirement.package for c in chosen)
        for catalog in sorted(
            self.namespace.catalogs.values(),
            key=lambda c: (c.key != own, -c.priority, c.key[0] != home, c.key[1]),
        ):
            if not isinstance(catalog.packages, Unread):
                yield from self._offers(catalog, requirement)
            elif not taken:
                self.result.unread.add(catalog.key)

    def _offers(self, catalog: VisibleCatalog, requirement: Requirement) -> list[Candidate]:
        key, packages, met_by = (
            (catalog.key, requirement.text),
            catalog.packages,
            requirement.met_by,
        )
        assert met_by and not isinstance(packages, Unread)
        if key not in self._offered:
            channels = sorted(
                (channel != packages[name].default_channel, name, channel)
                for name in _may_meet(packages, requirement)
                if any(met_by(Candidate(name, each)) for each in packages[name].bundles.values())
                for channel in packages[name].channels
            )
            offered = (
                Candidate(name, packages[name].bundles[entry.name], catalog.key, channel)
                for _, name, channel in channels
                for entry in chain_of(packages[name], channel)
            )
            self._offered[key] = list(filter(met_by, offered))
        return self._offered[key]


def _may_meet(packages: PackagesByName, requirement: Requirement) -> list[str]:
    """Parsing every package of a real catalog takes seconds."""
    if requirement.package:
        return [requirement.package] if requirement.package in packages else []
    if requirement.word and isinstance(packages, StoredPackages):
        return packages.mentioning(requirement.word)
    return list(packages)


def _clash(option: Candidate, chosen: list[Candidate], choice: _Choice) -> _DeadEnd | None:
    if option.has("olm.deprecated"):
        return _DeadEnd(frozenset([option]), f"{option} has the property olm.deprecated")
    apis = set(option.bundle.apis)
    for other in chosen:
        if option.package and other.package == option.package:
            if choice.requirement:
                why = f"{other} does not meet that"
            elif other.catalog:
                why = f"two Subscriptions ask for {option} and {other}"
            else:
                why = f"the CSV {other.bundle.name} is installed, and not by this Subscription"
        elif shared := apis.intersection(other.bundle.apis):
            why = f"{option} and {other} both provide the API {min(shared)}"
        else:
            continue
        return _DeadEnd(frozenset([option, other]), why)
    return None


def _why_none(choice: _Choice, refused: list[PassedOver]) -> str:
    if not choice.requirement:
        return refused[-1].why  # The last resort, which is to stay.
    needs = f"{choice.needer} requires {choice.requirement.text}"
    return f"{needs}, but {refused[0].why}" if refused else f"{needs}, which no catalog offers"
