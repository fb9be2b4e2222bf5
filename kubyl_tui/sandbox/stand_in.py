"""The stand-in for OLM and the kubelet, neither of which can run in the sandbox.

It handles channels, OperatorGroups, `Upgradeable=False`, and OLM's two CRD checks: a dropped stored
version and an invalid instance. It installs no dependencies and copies no CSVs.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.feed import Query
from kubyl_kube.kinds import CONFIG_MAPS, CRDS, DEPLOYMENTS
from kubyl_kube.objects import Json, namespace_of, resource_version_of, uid_of
from kubyl_tui.olm import csvs, kinds, queries
from kubyl_tui.sandbox import catalog, installing, planning
from kubyl_tui.sandbox.loader import without_server_fields
from kubyl_tui.sandbox.world import World

STEP_SECONDS = 0.5
"""Slow enough for each state to be seen."""
_QUERIES = (
    queries.SUBSCRIPTIONS,
    queries.INSTALL_PLANS,
    queries.CSVS,
    queries.OPERATOR_GROUPS,
    Query(kinds.OPERATOR_CONDITIONS),
    Query(kinds.PACKAGE_MANIFESTS),
    Query(DEPLOYMENTS),
    Query(CONFIG_MAPS, catalog.NAMESPACE),
)


def step(world: World) -> None:
    """Advances each object by at most one state."""
    for deployment in world.all(DEPLOYMENTS.kind):
        installing.run_pods(world, deployment)
    for holder in world.all(kinds.OPERATOR_CONDITIONS.kind):
        installing.copy_conditions(world, holder)
    for csv in world.all(kinds.CSVS.kind):
        installing.install(world, csv)
    for group in world.all(kinds.OPERATOR_GROUPS.kind):
        installing.describe_group(world, group)
    for plan in world.all(kinds.INSTALL_PLANS.kind):
        planning.run_plan(world, plan)
    for namespace in sorted(set(map(namespace_of, world.all(kinds.SUBSCRIPTIONS.kind)))):
        planning.resolve(world, namespace)


def settle(objects: Iterable[Json], now: datetime) -> list[Json]:
    """The objects once nothing more would happen to them. No cluster is involved."""
    world = World(objects, now)
    while True:
        world.changes.clear()
        step(world)
        if not world.changes:
            return world.objects()


async def run(client: Client) -> None:
    changed = asyncio.Event()
    cache = Cache(client)
    cache.listener = lambda before, after: changed.set()
    async with asyncio.TaskGroup() as feeds:
        for query in _QUERIES:
            feeds.create_task(cache[query].run())
        while True:
            await changed.wait()
            await asyncio.sleep(STEP_SECONDS)
            changed.clear()
            if all(cache[query].loaded or cache[query].absent for query in _QUERIES):
                try:
                    await _act(client, [obj for query in _QUERIES for obj in cache.objects(query)])
                except (KubeError, LookupError, TypeError, AttributeError, ValueError):
                    # A conflict, or a malformed object that the open schemas let in.
                    changed.set()


async def _act(client: Client, objects: list[Json]) -> None:
    plans = (obj for obj in objects if obj["kind"] == kinds.INSTALL_PLANS.kind)
    if "Installing" in map(csvs.phase_of, plans):
        objects += await _sample_apis(client)
    world = World(objects, datetime.now(UTC))
    step(world)
    # A namespace that refuses writes, as one that is being deleted does, holds up no other.
    refusals: dict[str, KubeError] = {}
    for before, after in world.changes:
        namespace = namespace_of(after or before or {})
        if refusals.keys().isdisjoint(("", namespace)):
            try:
                await _write(client, before, after)
            except KubeError as error:
                refusals[namespace] = error
    if refusals:
        raise next(iter(refusals.values()))


async def _sample_apis(client: Client) -> list[Json]:
    found = []
    for crd in await client.list_all(CRDS):
        spec = crd["spec"]
        if spec["group"].endswith(".example.com"):
            found.append(crd)
            with suppress(KubeError):
                version = f"{spec['group']}/{spec['versions'][-1]['name']}"
                found += await client.list_all(await client.resolve(version, spec["names"]["kind"]))
    return found


async def _write(client: Client, before: Json | None, after: Json | None) -> None:
    obj = after or before or {}
    resource = await client.resolve(obj["apiVersion"], obj["kind"])
    ref = resource.ref_to(obj)
    if after is None:
        await client.delete(ref)
        return
    body = without_server_fields(after)
    status = body.pop("status", None)
    if before is None:
        await client.create(resource, body)
    elif parts := [part for part in ("spec", "metadata") if before.get(part) != after.get(part)]:
        # Only what changed, and only to the same object: the user may have written meanwhile.
        await client.patch(ref, _for_same(before, {part: body[part] for part in parts}))
    if status and resource != CRDS and status != (before or {}).get("status"):
        await client.patch(ref, _for_same(before or {}, {"status": status}), status=True)


def _for_same(seen: Json, patch: Json) -> Json:
    """`patch`, made to fail if `seen` has been replaced by a new object of the same name."""
    stored = {"uid": uid_of(seen)} if resource_version_of(seen) else {}
    return patch | {"metadata": patch.get("metadata", {}) | stored}
