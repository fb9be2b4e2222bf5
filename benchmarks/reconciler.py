"""Rollout times on a real local API server: `python -m benchmarks.reconciler`."""

import asyncio
import statistics
import time

from kubyl_kube.client import Client
from kubyl_kube.feed import Feed, Query
from kubyl_kube.objects import Json, condition
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.programs import ensure_programs
from reconciler import api, crds
from reconciler.controller import Controller

RUNS = 3
SHAPES = {  # Deployments, phases in each, and ConfigMaps in each phase.
    "1 object": (1, 1, 1),
    "50 objects in 1 phase": (1, 1, 50),
    "1,000 objects in 20 phases": (1, 20, 50),
    "50 deployments of 2 objects": (50, 1, 2),
}


def deployment(name: str, phases: int, objects: int, message: str) -> Json:
    def entry(phase: int, number: int) -> Json:
        metadata = {"name": f"{name}-{phase}-{number}", "namespace": "default"}
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
        return {"type": "InlineManifest", "inlineManifest": manifest | {"data": {"m": message}}}

    listed = [
        {"name": f"phase-{phase}", "objects": [entry(phase, number) for number in range(objects)]}
        for phase in range(phases)
    ]
    return {
        "apiVersion": api.DEPLOYMENTS.api_version,
        "kind": api.DEPLOYMENTS.kind,
        "metadata": {"name": name},
        "spec": {"template": {"spec": {"phases": listed, "collisionProtection": "Prevent"}}},
    }


async def until_rolled_out(feed: Feed, names: list[str], revision: int) -> None:
    for name in names:
        done = f"{name}-{revision} has rolled out"
        while condition(feed.objects.get(("", name), {}), "Progressing").get("message") != done:
            await asyncio.sleep(0.002)


async def time_rollouts(plane: ControlPlane, shape: tuple[int, int, int]) -> list[float]:
    """Seconds from the first write until all report completion: on install, then on upgrade."""
    client, (count, phases, objects) = Client.connect(plane.target), shape
    await load_objects(client, crds.manifests())
    feed = Feed(client, Query(api.DEPLOYMENTS))
    tasks = [asyncio.create_task(Controller(client).run()), asyncio.create_task(feed.run())]
    # The server holds back writes to a CRD that has only just been established.
    await client.create(api.DEPLOYMENTS, deployment("warm-up", 1, 1, "A"))
    await until_rolled_out(feed, ["warm-up"], 1)
    await asyncio.sleep(3)
    names, seconds = [f"app-{number}" for number in range(count)], []
    for revision, message in enumerate("AB", 1):
        started = time.perf_counter()
        for name in names:
            body = deployment(name, phases, objects, message)
            await client.patch(api.DEPLOYMENTS.ref(name), body, "apply-patch+yaml")
        await until_rolled_out(feed, names, revision)
        seconds.append(time.perf_counter() - started)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    await client.close()
    return seconds


def main() -> None:
    programs = ensure_programs()
    print(f"Reconciler: seconds to install and to upgrade, median of {RUNS}")
    for label, shape in SHAPES.items():
        runs = []
        for _ in range(RUNS):
            with ControlPlane(programs) as plane:
                runs.append(asyncio.run(time_rollouts(plane, shape)))
        install, upgrade = map(statistics.median, zip(*runs, strict=True))
        print(f"  {label:30} {install:6.2f} {upgrade:6.2f}", flush=True)


if __name__ == "__main__":
    main()
