"""What else is on the cluster that OLM's rules look at, and how it is read."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CRDS, SERVICE_ACCOUNTS, SERVICES
from kubyl_kube.objects import Json, Key, Ref, Resource, name_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import NO_CLUSTER, Unread
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.olm import plans
from kubyl_tui.olm.bundles.bundle import Bundle, installs
from kubyl_tui.olm.bundles.shapes import well_formed
from kubyl_tui.olm.bundles.unpacked import step_identity
from kubyl_tui.olm.csvs import described_crds, is_copy
from kubyl_tui.olm.kinds import CSVS, OPERATOR_GROUPS
from kubyl_tui.olm.listing import Listing, list_visible
from kubyl_tui.olm.rules.endpoints import api_services

API_SERVICES = Resource("apiregistration.k8s.io", "v1", "apiservices", "APIService", False)
Found = Json | Unread | None
_NOT_LISTED = Listing([], NO_CLUSTER)


@dataclass(frozen=True)
class Company:
    """The other operators that are installed or upgraded in the same InstallPlan."""

    crds: frozenset[str] = frozenset()
    replaced: frozenset[str] = frozenset()
    """The CSVs that they replace."""
    count: int = 0

    @classmethod
    def of(cls, plan: Json, csv: str) -> "Company":
        moves = [move for move in plans.moves(plan) if move.csv != csv]
        steps = (step for step in plans.steps_of(plan) if text_at(step, "resolving") != csv)
        crds = (name for kind, name in map(step_identity, steps) if kind == CRDS.kind)
        return cls(frozenset(crds), frozenset(move.from_csv for move in moves), len(moves))


@dataclass(frozen=True)
class Neighbours:
    """The default stands for no cluster. A name that a map lacks was not asked for."""

    namespace: str = ""
    company: Company | None = None
    """None while there is no InstallPlan, and OLM may yet add dependencies to one."""
    groups: Listing = _NOT_LISTED
    csvs: Listing = _NOT_LISTED
    crd_metadata: Listing = _NOT_LISTED
    crds: dict[str, Crd | Unread | None] = field(default_factory=dict)
    """The CRDs that the bundle does not ship, but lists or shares an API group with."""
    api_services: dict[str, Found] = field(default_factory=dict)
    services: dict[Key, Found] = field(default_factory=dict)
    """The Services that the bundle's CRD files name for conversion."""
    default_account: Found = None

    @property
    def replaced(self) -> set[Key]:
        """The CSVs of other operators that the same InstallPlan replaces."""
        return {(self.namespace, name) for name in self.company.replaced} if self.company else set()


def needed_versions(csv: Json) -> dict[str, str]:
    """By CRD name. Of several entries for one CRD, OLM checks only the last that is owned."""
    entries = (*described_crds(csv, "required"), *described_crds(csv, "owned"))
    return {text_at(entry, "name"): text_at(entry, "version") for entry in entries}


def accounts_of(csv: Json) -> set[str]:
    entries = (*installs(csv, "permissions"), *installs(csv, "clusterPermissions"))
    return {text_at(entry, "serviceAccountName") for entry in entries}


def conversion_service(crd: Crd) -> Key:
    return text_at(crd.webhook_service, "namespace"), text_at(crd.webhook_service, "name")


def with_new_names(pairs: Iterable[CrdPair]) -> list[Crd]:
    return [
        pair.new
        for pair in pairs
        if isinstance(pair.new, Crd)
        and not (isinstance(pair.old, Crd) and pair.old.spec["names"] == pair.new.spec["names"])
    ]


async def read_neighbours(
    source: Source, namespace: str, new: Bundle, pairs: list[CrdPair], company: Company | None
) -> Neighbours:
    groups, csvs, crd_metadata = await asyncio.gather(
        _widest(source, OPERATOR_GROUPS, namespace),
        _widest(source, CSVS, namespace),
        list_visible(source, CRDS),
    )
    named = {crd.spec["group"] for crd in with_new_names(pairs)}
    present = map(name_of, crd_metadata.objects)
    siblings = {name for name in present if name.partition(".")[2] in named}
    crds = sorted((siblings | needed_versions(new.csv).keys()) - new.crds.keys())
    addresses = {conversion_service(crd) for crd in new.crds.values() if len(crd.versions) > 1}
    account = SERVICE_ACCOUNTS.ref("default", namespace)
    owned, required = (api_services(new.csv, relation) for relation in ("owned", "required"))
    return Neighbours(
        namespace,
        company,
        groups,
        csvs,
        crd_metadata,
        {name: _as_crd(await _needed(source, CRDS.ref(name))) for name in crds if "." in name},
        {
            name: await (find if name in owned else _needed)(source, API_SERVICES.ref(name))
            for name in owned | required
        },
        {key: await find(source, SERVICES.ref(key[1], key[0])) for key in addresses if all(key)},
        await find(source, account) if "default" in accounts_of(new.csv) else None,
    )


async def _widest(source: Source, resource: Resource, namespace: str) -> Listing:
    """A dump of one namespace cannot list the cluster, and still decides the rules within it."""
    listing = await list_visible(source, resource, namespace)
    if isinstance(listing.within(namespace), Unread):
        at_home = await list_in(source, resource, namespace)
        if not isinstance(at_home, Unread):
            return Listing([obj for obj in at_home if not is_copy(obj)], listing.unread, namespace)
    return listing


async def _needed(source: Source, ref: Ref) -> Found:
    """For an object whose absence is a blocker, which a partial dump cannot prove."""
    found = await find(source, ref)
    if found is None and source.is_foreign_dump:
        return Unread(f"the dump does not hold {ref}")
    return found


def _as_crd(found: Found) -> Crd | Unread | None:
    try:
        return Crd.of(well_formed(found, name_of(found))) if isinstance(found, dict) else found
    except BadInput as error:
        return Unread(str(error))
