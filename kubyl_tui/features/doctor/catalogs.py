"""A catalog that is down stops every namespace that can see it, even if nobody uses it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kubyl_kube.client import Client
from kubyl_kube.objects import (
    Json,
    Key,
    condition,
    dig,
    is_true,
    key_of,
    mappings_at,
    name_of,
    namespace_of,
    qualified,
    text_at,
)
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import list_in
from kubyl_tui.features.doctor import evidence as reading
from kubyl_tui.features.doctor.edits import Doubt, Edit, Repair
from kubyl_tui.features.doctor.evidence import (
    PATIENCE_SECONDS,
    SETTLING_SECONDS,
    Answer,
    ClusterState,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, identity
from kubyl_tui.features.doctor.pods import pod_troubles
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import catalog_of, connection_state, keeper_of, source_health
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import CATALOG_SOURCES, SUBSCRIPTIONS
from widgets.words import several

_ACCUSED = re.compile(r"(?:error using|targeted) catalogsource ([^\s/]+)/([^\s:]+)(?::| unhealthy)")
_ACCUSED_BY_OLDER_OLM = re.compile(r"populate resolver cache from source ([^\s/]+)/([^\s:]+)")


def accused_catalogs(message: str) -> list[Key]:
    older = [(home, name) for name, home in _ACCUSED_BY_OLDER_OLM.findall(message)]
    return _ACCUSED.findall(message) + older


def is_down(catalog: Json) -> bool:
    return source_health(catalog).tone == "error" or connection_state(catalog) == "CONNECTING"


def _catalogs_in(cluster: ClusterState, namespace: str) -> Answer:
    held = cluster.within(queries.CATALOG_SOURCES, namespace)
    if held.complete or held.objects or not namespace:
        return held
    return cluster.ask(replace(queries.CATALOG_SOURCES, namespace=namespace))


def catalog_at(cluster: ClusterState, key: Key) -> Answer:
    held = _catalogs_in(cluster, key[0])
    return replace(held, objects=held.by(name_of).get(key[1], []))


def catalog_findings(cluster: ClusterState) -> Iterator[Diagnosis]:
    accusations: dict[Key, str] = {}
    audiences: dict[str, list[Operator]] = {}
    users: dict[Key, list[Operator]] = {}
    for ns in cluster.namespaces:
        homes = {ns.namespace}
        for op in ns.subscribed.values():
            users.setdefault(catalog_of(op.subscription), []).append(op)
            homes.add(catalog_of(op.subscription)[0])
            for health in mappings_at(op.subscription, "status", "catalogHealth"):
                homes.add(text_at(health, "catalogSourceRef", "namespace"))
            for kind in ("CatalogSourcesUnhealthy", "ResolutionFailed"):
                said = text_at(condition(op.subscription, kind), "message")
                for key in accused_catalogs(said) if is_true(op.subscription, kind) else ():
                    accusations[key] = said
                    homes.add(key[0])
        for home in homes:
            audiences.setdefault(home, []).extend(ns.subscribed.values())
    known = {key_of(each): each for each in cluster.listed[queries.CATALOG_SOURCES].objects}
    known |= {key_of(c): c for home in audiences for c in _catalogs_in(cluster, home).objects}
    for key in sorted(known.keys() | accusations.keys()):
        catalog, said = known.get(key, {}), accusations.get(key, "")
        if catalog:
            ailing = is_down(catalog) or said.endswith("unhealthy")
        else:
            ailing = not catalog_at(cluster, key).complete
        if ailing and (said or _has_had_time(cluster, catalog) or _pod_troubles(cluster, key)):
            yield _finding(
                cluster, key, catalog, said, audiences.get(key[0], []), users.get(key, [])
            )
        elif ailing:
            cause = f"The catalog {qualified(*key)} is starting or reconnecting."
            evidence = [f"Its connection state is {connection_state(catalog)}"]
            culprit = identity(catalog)
            yield Diagnosis(
                Level.INFO, "in-progress", culprit, cause, evidence, "Wait.", objects=[catalog]
            )


def _pod_troubles(cluster: ClusterState, key: Key) -> list[str]:
    home, name = key
    pods = replace(reading.CATALOG_PODS, namespace=home, labels=f"{reading.CATALOG_LABEL}={name}")
    return [each.text for each in pod_troubles(cluster, cluster.ask(pods).objects)]


def _has_had_time(cluster: ClusterState, catalog: Json) -> bool:
    """A new catalog is unreachable until its pod is up, and each poll makes it reconnect."""
    if connection_state(catalog) == "CONNECTING":
        since = dig(catalog, "status", "connectionState", "lastConnect")
        return cluster.older_than(since, PATIENCE_SECONDS)
    made = dig(catalog, "metadata", "creationTimestamp")
    # Another tool's dump does not say when it was taken.
    timed = cluster.live or cluster.is_complete(queries.CATALOG_SOURCES, namespace_of(catalog))
    return not timed or not made or cluster.older_than(made, SETTLING_SECONDS)


def _finding(
    cluster: ClusterState,
    key: Key,
    catalog: Json,
    said: str,
    audience: list[Operator],
    users: list[Operator],
) -> Diagnosis:
    address = text_at(catalog, "spec", "address")
    state = connection_state(catalog) or text_at(catalog, "status", "reason")
    unused = "No Subscription uses this catalog, but " if audience and not users else ""
    stops = "OLM installs and upgrades nothing in the namespaces that can see it"
    keeper = keeper_of(catalog)
    removable = bool(catalog) and not users and not keeper
    fix = f"Bring back the server at {address}" if address else "Make the catalog's pod start"
    refusal = text_at(catalog, "status", "message")
    why = ""
    if "violates PodSecurity" in refusal:
        why = ": Pod Security refuses its pod"
        fix = (
            "Set spec.grpcPodConfig.securityContextConfig to restricted, or relax the namespace's"
            " pod-security.kubernetes.io/enforce label"
        )
    elif " quota" in refusal:
        why, fix = ": a ResourceQuota refuses its pod", "Raise the quota that the message names"
    fix += f"{'' if users or keeper else ', or delete the CatalogSource'}. {keeper}".rstrip()
    return Diagnosis(
        Level.BLOCKER if said else Level.WARNING,
        "catalog-down",
        (CATALOG_SOURCES.kind, *key),
        f"The catalog {qualified(*key)} is unreachable{why}. {unused}{stops}.",
        [
            state
            and f"Its connection state is {state} {text_at(catalog, 'status', 'message')}".strip(),
            *([] if address else _pod_troubles(cluster, key)),
            said and f"OLM says: {said}",
        ],
        fix,
        blocks=audience,
        objects=[catalog],
        repairs=[_removal(catalog)] if removable else [],
        halts=True,
    )


def _removal(catalog: Json) -> Repair:
    return Repair(
        f"Delete the CatalogSource {qualified(*key_of(catalog))}",
        [Edit("delete", CATALOG_SOURCES, catalog)],
        [
            "The catalog's packages will no longer be offered. Installs and upgrades that were "
            "waiting go ahead."
        ],
        guards=[partial(_unused, key_of(catalog))],
    )


async def _unused(key: Key, client: Client) -> list[Doubt]:
    found = await list_in(client, SUBSCRIPTIONS, "")
    if isinstance(found, Unread):
        return [
            Doubt(f"Whether other namespaces subscribe to this catalog is unknown: {found.why}.")
        ]
    users = [qualified(*key_of(each)) for each in found if catalog_of(each) == key]
    return [Doubt(f"This is the catalog of {several(users)}.", refuses=True)] if users else []
