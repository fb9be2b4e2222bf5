"""The OperatorGroup and Namespace that an install made, and whether anything else needs them."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import (
    Json,
    annotations_of,
    group_kind,
    is_deleting,
    name_of,
    namespace_of,
    owners_of,
    text_at,
    uid_of,
)
from kubyl_kube.source import Source
from kubyl_tui.domain import gitops
from kubyl_tui.domain.census import some_of
from kubyl_tui.domain.deletion import Loss, account_for, holds_data
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import find
from kubyl_tui.olm import groups
from kubyl_tui.olm.csvs import is_copy
from kubyl_tui.olm.kinds import CSVS, OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.olm.listing import list_visible

CREATED_FOR = "kubyl-tui/created-for"
"""An install puts this annotation, with the package's name, on what it makes besides."""
_OPENSHIFT_BINDINGS = ("system:deployers", "system:image-builders", "system:image-pullers")
_IN_EVERY_NAMESPACE = {
    *(("ServiceAccount", name) for name in ("default", "builder", "deployer")),
    *(("RoleBinding", name) for name in _OPENSHIFT_BINDINGS),
}


@dataclass(frozen=True)
class Unused:
    objects: list[Json] = field(default_factory=list, repr=False)
    """What can go: nothing, the OperatorGroup, or that and then the Namespace."""
    kept: str = ""
    """Why something that an install made must stay."""


def _made_by_install(obj: object) -> bool:
    if not isinstance(obj, dict) or CREATED_FOR not in annotations_of(obj):
        return False
    return not (is_deleting(obj) or owners_of(obj) or gitops.manager_of(obj["metadata"]))


async def read_unused(source: Source, namespace: str, going: Iterable[Json]) -> Unused:
    """What nothing needs once `going`, the uninstall's objects and their dependents, have gone."""
    going = list(going)
    every_group, home = await asyncio.gather(
        list_visible(source, OPERATOR_GROUPS, namespace), find(source, NAMESPACES.ref(namespace))
    )
    local = every_group.within(namespace)
    if isinstance(local, Unread) or local[1:] or not all(map(_made_by_install, local)):
        return Unused()
    if not (local or _made_by_install(home)):
        return Unused()
    if why := await _other_operators(source, namespace, set(map(uid_of, going))):
        return Unused(kept=f"The OperatorGroup and the Namespace must stay: {why}")
    if not (isinstance(home, dict) and _made_by_install(home)):
        return Unused(local)
    watchers = [
        f"OperatorGroup {namespace_of(group)}/{name_of(group)} watches it"
        for group in every_group.objects
        if group not in local and namespace in groups.targets_of(group)
    ]
    if every_group.unread:
        watchers.append(f"which OperatorGroups watch it is unknown: {every_group.unread.why}")
    if why := "; ".join(watchers) or await _contents(source, home, [*going, *local]):
        return Unused(local, f"Namespace {namespace} must stay: {why}")
    return Unused([*local, home])


async def _other_operators(source: Source, namespace: str, going: set[str]) -> str:
    for resource in (SUBSCRIPTIONS, CSVS):
        found = (await list_visible(source, resource, namespace)).within(namespace)
        if isinstance(found, Unread):
            return f"the other operators there are unknown: {found.why}"
        if others := [name_of(obj) for obj in found if uid_of(obj) not in going]:
            return f"{resource.kind} {some_of(others, 3)} is there too"
    return ""


async def _contents(source: Source, home: Json, going: list[Json]) -> str:
    account = await account_for(source, [home])
    if account.unknown:
        return account.unknown[0].rstrip(".")
    known = set(map(uid_of, going))
    present = known | {uid_of(loss.obj) for loss in account.losses}
    services = {name_of(obj) for obj in going if group_kind(obj) == ("", "Service")}

    def is_accounted_for(loss: Loss) -> bool:
        _, kind, _, name = loss.identity
        if uid_of(loss.obj) in known or _is_ambient(loss.obj):
            return True
        # Such as a pod that was replaced meanwhile. Its owners are judged in their turn.
        owners = {text_at(owner, "uid") for owner in owners_of(loss.obj)}
        dependent = bool(owners) and owners <= present and not loss.data
        return dependent or (kind == "Endpoints" and name in services)

    others = [str(loss.identity) for loss in account.losses if not is_accounted_for(loss)]
    return f"it holds {some_of(others, 3)}" if others else ""


def _is_ambient(obj: Json) -> bool:
    """What the cluster puts in any namespace, or an operator's leader election leaves there."""
    group, kind = group_kind(obj)
    if not group and kind in ("ConfigMap", "Secret"):
        return not holds_data(obj)
    if (group, kind) == (CSVS.group, CSVS.kind):
        return is_copy(obj)
    is_lease = (group, kind) == ("coordination.k8s.io", "Lease")
    return is_lease or ((kind, name_of(obj)) in _IN_EVERY_NAMESPACE and not holds_data(obj))
