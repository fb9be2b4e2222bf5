"""Reads the cluster around an upgrade."""

import asyncio

from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.kinds import SERVICES
from kubyl_kube.objects import Json, dig, is_true, mapping_at, split_api_version, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import (
    attempt,
    find,
    is_served,
    list_in,
    permission_to,
)
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm.bundles.kinds import UNTYPED
from kubyl_tui.olm.catalogs import offering_catalog
from kubyl_tui.olm.kinds import (
    OPERATOR_CONDITIONS,
    OPERATOR_GROUPS,
    PACKAGE_MANIFESTS,
    SUBSCRIPTIONS,
)
from kubyl_tui.olm.platform import MAX_OPENSHIFT, openshift_version, removed_in, values_of
from kubyl_tui.olm.rules.endpoints import api_services
from kubyl_tui.olm.rules.neighbours import Company, Neighbours, read_neighbours

_ON_EVERY_CLUSTER = {"v1", "apps/v1", "scheduling.k8s.io/v1", "networking.k8s.io/v1"}
_ON_EVERY_CLUSTER |= {"rbac.authorization.k8s.io/v1", "operators.coreos.com/v1alpha1"}
_ON_EVERY_CLUSTER |= {"apiextensions.k8s.io/v1"}


async def surroundings(
    source: Source, namespace: str, upgrade: Upgrade, steps: list[Json], company: Company | None
) -> Surroundings:
    """With no InstallPlan, there are no `steps` and no `company`."""
    running = upgrade.move.from_csv
    kubernetes, groups, subscriptions, package, neighbours = await asyncio.gather(
        attempt(source.server_version(), "get /version"),
        list_in(source, OPERATOR_GROUPS, namespace),
        list_in(source, SUBSCRIPTIONS, namespace),
        _package(source, namespace, upgrade.move.package, steps),
        _neighbours(source, namespace, upgrade, company),
    )
    apis = await _apis(source, upgrade, steps, neighbours)
    limited = values_of(upgrade.properties, MAX_OPENSHIFT)
    openshift = await openshift_version(source) if limited else None
    condition = await find(source, OPERATOR_CONDITIONS.ref(running, namespace)) if running else None
    if running and upgrade.old and condition is None and source.is_foreign_dump:
        condition = Unread("the dump does not hold that OperatorCondition")
    services = {
        pair.name: await find(
            source, SERVICES.ref(text_at(address, "name"), text_at(address, "namespace"))
        )
        for pair in upgrade.crds
        if isinstance(pair.old, Crd) and (address := pair.old.webhook_service)
    }
    return Surroundings(
        namespace,
        kubernetes,
        openshift,
        groups,
        subscriptions,
        condition,
        package,
        services,
        apis,
        neighbours,
    )


async def _neighbours(
    source: Source, namespace: str, upgrade: Upgrade, company: Company | None
) -> Neighbours:
    if isinstance(upgrade.new, Unread):
        return Neighbours(namespace, company)
    return await read_neighbours(source, namespace, upgrade.new, upgrade.crds, company)


async def _package(
    source: Source, namespace: str, name: str, steps: list[Json]
) -> Json | Unread | None:
    if not steps:
        return None
    resource: Json = dig(steps[0], "resource", default={})
    catalog, home = text_at(resource, "sourceName"), text_at(resource, "sourceNamespace")
    # A cluster shows global catalogs in every namespace; a dump has them in their own.
    saved = source.is_foreign_dump
    try:
        offered = await source.list_all(
            PACKAGE_MANIFESTS, "" if saved else namespace, fields=f"metadata.name={name}"
        )
    except KubeError as error:
        absent = saved or isinstance(error, NotServed)
        return (
            None
            if absent
            else Unread.of(error, permission_to("list", PACKAGE_MANIFESTS, namespace))
        )
    return next((each for each in offered if offering_catalog(each) == (home, catalog)), None)


async def _apis(
    source: Source, upgrade: Upgrade, steps: list[Json], near: Neighbours
) -> dict[str, bool | Unread]:
    """Whether each kind is served that OLM will look up, and that the upgrade does not bring."""
    new = upgrade.new
    if isinstance(new, Unread):
        shipped = (mapping_at(step, "resource") for step in steps)
        needed = {_api_of(each) for each in shipped if text_at(each, "kind") in UNTYPED}
    else:
        apis = [_entry_of(obj) for obj in new.others if obj["kind"] in UNTYPED]
        # The Kubernetes version decides on those that a release has removed.
        apis = [api for api in apis if not removed_in(api)] + new.spec.get("nativeAPIs", [])
        # An APIService may be available, and yet lack the kind that the CSV requires.
        required = api_services(new.csv, "required").items()
        owned = api_services(new.csv, "owned")
        apis += [api for name, api in required if name not in owned and _is_available(name, near)]
        needed = set(map(_api_of, apis))
        needed -= {
            (crd.resource(version).api_version, crd.kind)
            for crd in new.crds.values()
            for version in crd.served
        }
    arriving = {name.partition(".")[2] for name in (near.company or Company()).crds}
    return {
        f"{kind} {api_version}": await is_served(source, api_version, kind)
        for api_version, kind in sorted(needed)
        if api_version not in _ON_EVERY_CLUSTER and api_version.partition("/")[0] not in arriving
    }


def _is_available(api_service: str, near: Neighbours) -> bool:
    live = near.api_services.get(api_service)
    return isinstance(live, dict) and is_true(live, "Available")


def _entry_of(obj: Json) -> Json:
    group, version = split_api_version(obj["apiVersion"])
    return {"group": group, "version": version, "kind": obj["kind"]}


def _api_of(entry: Json) -> tuple[str, str]:
    api_version = f"{text_at(entry, 'group')}/{text_at(entry, 'version')}".lstrip("/")
    return api_version, text_at(entry, "kind")
