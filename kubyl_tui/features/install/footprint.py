"""What belongs to an installed operator, and what it shares with others."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS, address_of
from kubyl_kube.objects import Json, Resource, key_of, name_of, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.instances import instances_of
from kubyl_tui.domain.reading import find
from kubyl_tui.olm import csvs, groups
from kubyl_tui.olm.claims import Claims, claims_on
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.listing import Listing, list_visible
from kubyl_tui.olm.v1.kinds import extension_of
from widgets.words import counted


@dataclass(frozen=True)
class OwnedCrd:
    """One CRD that the operator owns."""

    name: str
    crd: Json | Unread = field(repr=False)
    resource: Resource | None = None
    claims: Claims = field(default_factory=Claims)
    ours: list[Json] = field(default_factory=list, repr=False)
    """Instances that this operator watches and no other does."""
    others: list[Json] = field(default_factory=list, repr=False)
    ours_unread: Unread | None = None
    others_unread: Unread | None = None

    @property
    def kept_because(self) -> str:
        """Empty when the CRD can go."""
        if self.claims.reasons:
            return "; ".join(self.claims.reasons)
        if unread := self.ours_unread or self.others_unread or self.claims.unread:
            return f"who else uses it is unknown: {unread.why}"
        if self.others:
            return (
                f"it has {counted(len(self.others), 'instance')} that this operator does not watch"
            )
        return ""


@dataclass(frozen=True)
class Footprint:
    package: str
    namespace: str
    subscription: Json = field(repr=False)
    """Empty when there is none."""
    csvs: list[Json] = field(repr=False)
    """Oldest first."""
    described: list[Json] = field(repr=False)
    """The CSVs that say what it owns: `csvs`, after those that were its own and have gone."""
    apis: list[OwnedCrd]
    other_csvs: Listing
    other_subscriptions: Listing
    plans: Listing

    @property
    def instances(self) -> list[tuple[Resource, Json]]:
        return [(api.resource, obj) for api in self.apis for obj in api.ours if api.resource]

    @property
    def instances_unread(self) -> Unread | None:
        return next((api.ours_unread for api in self.apis if api.ours_unread), None)

    def may_watch(self, namespace: str) -> bool:
        targets = _watched(self.described)
        return isinstance(targets, Unread) or groups.covers(targets, namespace)

    @property
    def removable(self) -> list[OwnedCrd]:
        return [api for api in self.apis if not api.kept_because]


async def read_footprint(
    source: Source, package: str, namespace: str, subscription_name: str, known: Iterable[Json]
) -> Footprint:
    """`known` are the operator's CSVs as last seen: they tell what it owned once they are gone."""
    subscriptions, every_csv, plans = await asyncio.gather(
        *(
            list_visible(source, resource, namespace)
            for resource in (SUBSCRIPTIONS, CSVS, INSTALL_PLANS)
        )
    )
    neighbours, local = subscriptions.within(namespace), every_csv.within(namespace)
    if isinstance(neighbours, Unread) or isinstance(local, Unread):
        unread = neighbours if isinstance(neighbours, Unread) else local
        assert isinstance(unread, Unread)
        raise KubeError(f"What belongs to {package} could not be read: {unread.why}")
    subscription = next((s for s in neighbours if name_of(s) == subscription_name), {})
    known = list({name_of(csv): csv for csv in known if csv}.values())
    own = _own_csvs(subscription, neighbours, local, known)
    gone = [csv for csv in known if name_of(csv) not in map(name_of, local)]
    described = [*gone, *own]
    others = _without(every_csv, own), _without(subscriptions, [subscription])
    claims = claims_on(package, described, *others, plans)
    targets = _watched(described)
    found = await asyncio.gather(*(_api(source, n, claims[n], targets) for n in sorted(claims)))
    apis = [api for api in found if api]
    return Footprint(package, namespace, subscription, own, described, apis, *others, plans)


def _named_by(subscription: Json) -> list[str]:
    return [text_at(subscription, "status", field) for field in ("installedCSV", "currentCSV")]


def _claimed(found: list[Json], subscription: Json, neighbours: list[Json]) -> bool:
    theirs = {
        name for other in neighbours if other is not subscription for name in _named_by(other)
    }
    return any(name_of(csv) in theirs for csv in found)


def _own_csvs(
    subscription: Json, neighbours: list[Json], local: list[Json], known: list[Json]
) -> list[Json]:
    """Includes the CSVs that they replace or are replaced by, unless another Subscription's."""
    lineages = csvs.Lineages(local)
    chains = map(lineages.through, [*_named_by(subscription), *map(name_of, known)])
    mine = (chain for chain in chains if not _claimed(chain, subscription, neighbours))
    return list({name_of(csv): csv for chain in mine for csv in chain}.values())


def _without(listing: Listing, own: list[Json]) -> Listing:
    keys = set(map(key_of, own))
    return Listing(
        [obj for obj in listing.objects if key_of(obj) not in keys], listing.unread, listing.only
    )


def _watched(own: list[Json]) -> groups.Targets | Unread:
    watched = (groups.watched_by(csv) for csv in reversed(own))
    return next(filter(None, watched), Unread("OLM has not said which namespaces it watches"))


async def _api(
    source: Source, name: str, claims: Claims, targets: groups.Targets | Unread
) -> OwnedCrd | None:
    crd = await find(source, CRDS.ref(name))
    if not isinstance(crd, dict):
        return OwnedCrd(name, crd, claims=claims, ours_unread=crd) if crd else None
    if extension := extension_of(crd):
        claims.reasons.append(f"ClusterExtension {extension} owns it too")
        claims.watched.update(groups.EVERYWHERE)
    if not (resource := address_of(crd)):
        return OwnedCrd(name, crd, claims=claims, ours_unread=Unread(f"{name} serves no version"))
    found, ours_unread, others_unread = await _instances(source, crd, targets)
    ours, others = list[Json](), list[Json]()
    if isinstance(targets, Unread) or claims.owners_unread:
        whose = targets if isinstance(targets, Unread) else claims.owners_unread
        if found or ours_unread:
            return OwnedCrd(
                name, crd, resource, claims, [], found, ours_unread or whose, others_unread
            )
    for obj in found:
        home = namespace_of(obj)
        watched = isinstance(targets, tuple) and (not home or groups.covers(targets, home))
        (ours if watched and not claims.watches(home) else others).append(obj)
    return OwnedCrd(name, crd, resource, claims, ours, others, ours_unread, others_unread)


async def _instances(
    source: Source, crd: Json, targets: groups.Targets | Unread
) -> tuple[list[Json], Unread | None, Unread | None]:
    """The instances that could be read, then why some in `targets`, or some beyond, could not."""
    everywhere = await instances_of(source, crd)
    if not isinstance(everywhere, Unread):
        return everywhere, None, None
    cluster_scoped = text_at(crd, "spec", "scope") == "Cluster"
    if isinstance(targets, Unread) or targets == groups.EVERYWHERE or cluster_scoped:
        return [], everywhere, everywhere
    parts = await asyncio.gather(*(instances_of(source, crd, target) for target in targets))
    unread = next((part for part in parts if isinstance(part, Unread)), None)
    return [obj for part in parts if isinstance(part, list) for obj in part], unread, everywhere
