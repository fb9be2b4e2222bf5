"""Reads the cluster around an upgrade."""

import asyncio

from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.kinds import SERVICES
from kubyl_kube.objects import Json, dig, text_at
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
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.catalogs import offering_catalog
from kubyl_tui.olm.kinds import (
    OPERATOR_CONDITIONS,
    OPERATOR_GROUPS,
    PACKAGE_MANIFESTS,
    SUBSCRIPTIONS,
)
from kubyl_tui.olm.platform import MAX_OPENSHIFT, openshift_version, values_of

_ON_EVERY_CLUSTER = {
    *("v1", "apps/v1", "rbac.authorization.k8s.io/v1"),
    *("scheduling.k8s.io/v1", "networking.k8s.io/v1", "operators.coreos.com/v1alpha1"),
}


async def surroundings(
    source: Source, namespace: str, upgrade: Upgrade, steps: list[Json], provided: set[str]
) -> Surroundings:
    """`provided` names the API groups whose CRDs the plan itself brings."""
    running = upgrade.move.from_csv
    kubernetes, groups, subscriptions, package, apis = await asyncio.gather(
        attempt(source.server_version(), "get /version"),
        list_in(source, OPERATOR_GROUPS, namespace),
        list_in(source, SUBSCRIPTIONS, namespace),
        _package(source, namespace, upgrade.move.package, steps),
        _apis(source, upgrade, steps, provided),
    )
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
        namespace, kubernetes, openshift, groups, subscriptions, condition, package, services, apis
    )


async def _package(
    source: Source, namespace: str, name: str, steps: list[Json]
) -> Json | Unread | None:
    resource: Json = dig(next(iter(steps), {}), "resource", default={})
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
    source: Source, upgrade: Upgrade, steps: list[Json], provided: set[str]
) -> dict[str, bool | Unread]:
    needed = [
        step["resource"] for step in steps if step.get("resource") and not step.get("optional")
    ]
    if isinstance(upgrade.new, Bundle):
        needed += upgrade.new.spec.get("nativeAPIs", ())
    kinds = {
        (f"{text_at(api, 'group')}/{text_at(api, 'version')}".lstrip("/"), text_at(api, "kind"))
        for api in needed
        if text_at(api, "group") not in {"apiextensions.k8s.io", *provided}
    }
    return {
        f"{kind} {api_version}": await is_served(source, api_version, kind)
        for api_version, kind in sorted(kinds)
        if api_version not in _ON_EVERY_CLUSTER
    }
