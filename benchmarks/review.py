"""How fast the upgrade review is, as a command and on screen: `python -m benchmarks.review`."""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from kubyl_kube.client import Client
from kubyl_kube.documents import to_yaml
from kubyl_kube.objects import Resource
from kubyl_tui.cli import collect_garbage_rarely
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.programs import ensure_programs
from tests.review import invented
from tests.support.screens import app_on_cluster, select
from tests.support.shared import SHARED

BUNDLES = SHARED / "corpus" / "bundles"
PAIRS = {
    "small": ("hawtio-operator", "0.3.0", "0.4.0"),
    "large": ("argocd-operator", "0.17.0", "0.18.0"),
}
KUBYL = [sys.executable, "-m", "kubyl_tui"]
RUNS, INSTANCES, FRAMES = 5, 10_000, 200


def report(name, seconds):
    print(f"{name:<68}{seconds * 1000:>9,.1f} ms", flush=True)


def command(name, *argv):
    """The median of whole runs, start-up included. Status 1 is a finding or a difference."""
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        done = subprocess.run(list(map(str, argv)), capture_output=True, text=True)
        times.append(time.perf_counter() - started)
        if done.returncode not in (0, 1) or not done.stdout:
            sys.exit(f"{name}: {done.stderr}")
    report(name, statistics.median(times))


def narrowing(kind):
    """An upgrade that four instances in ten fail."""
    bounded = invented.version(spec=invented.record(size=invented.NUMBER | {"maximum": 5}))
    old, new = invented.crd(kind=kind), invented.crd(bounded, kind=kind)
    return invented.bundle("1.0.0", old), invented.bundle("2.0.0", new)


async def stage(plane, moves):
    client = Client.connect(plane.target)
    await load_objects(client, olm_crds())
    for namespace, move in moves.items():
        await load_objects(client, invented.waiting(move, namespace=namespace, targets=[]))
    kilns, numbers = Resource("example.com", "v1", "kilns", "Kiln"), iter(range(INSTANCES))

    async def create():
        for n in numbers:
            await client.create(kilns, invented.instance(f"k{n}", "Kiln", "instances", size=n % 10))

    await asyncio.gather(*(create() for _ in range(8)))
    await client.close()


@asynccontextmanager
async def timed(name):
    """Reports how long the block took, and the longest that a key would have had to wait."""
    stalls = [0.0]

    async def tick():
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.001)
            stalls.append(time.perf_counter() - before)

    ticking, started = asyncio.create_task(tick()), time.perf_counter()
    yield
    report(name, time.perf_counter() - started)
    await asyncio.sleep(0.05)
    ticking.cancel()
    report("    longest event-loop stall", max(stalls))


async def until(ready):
    async with asyncio.timeout(120):
        while not ready():
            await asyncio.sleep(0.005)


def frames(name, screen, turn_page):
    """Each frame moves a whole page, so no line is drawn from a cache."""
    times = []
    for frame in range(FRAMES):
        started = time.perf_counter()
        turn_page(-1 if frame // 50 % 2 else 1)
        screen._compositor.render_update(full=True).render_segments(screen.app.console)
        times.append(time.perf_counter() - started)
    report(f"{name}, median frame", statistics.median(times))
    report("    95th percentile", statistics.quantiles(times, n=20)[-1])


async def on_screen(plane, namespace, version):
    app = app_on_cluster(plane, namespace=namespace)
    async with app.run_test(size=(160, 50)) as pilot:
        await select(pilot, version)
        async with timed(f"screen, {namespace}: key to verdict"):
            app.simulate_key("d")
            await until(lambda: getattr(app.screen, "review", None))
        screen = app.screen
        await pilot.pause()
        if namespace == "instances":
            await pilot.press("4")
            frames("screen, instances: paging the failures", screen, app.focused.action_page)
            return
        async with timed(f"screen, {namespace}: key to CRD diff"):
            app.simulate_key("d")
            await until(lambda: any(file.changes for file in getattr(app.focused, "files", ())))
        await pilot.pause()
        frames(f"screen, {namespace}: paging the diff", screen, app.focused.action_pages)


def main():
    if not BUNDLES.is_dir():
        sys.exit(f"this benchmark reads real bundles from {BUNDLES}, which is absent")
    collect_garbage_rarely()
    for size, (package, *versions) in PAIRS.items():
        folders = (BUNDLES / package / version for version in versions)
        command(f"review --bundles, {size} ({package})", *KUBYL, "review", "--bundles", *folders)
    package, *versions = PAIRS["large"]
    moves = {
        "small": narrowing("Pot"),
        "large": [invented.csv_and_crds(BUNDLES / package / version) for version in versions],
        "instances": narrowing("Kiln"),
    }
    with ControlPlane(ensure_programs()) as plane, tempfile.TemporaryDirectory() as scratch:
        asyncio.run(stage(plane, moves))
        for namespace, (_, (csv, *crds)) in moves.items():
            flags = "--kubeconfig", plane.kubeconfig, "-n", namespace
            name = csv["metadata"]["name"].partition(".")[0]
            command(f"review on a cluster, {namespace}", *KUBYL, "review", name, *flags)
            file = Path(scratch, "crds.yaml")
            file.write_text("---\n".join(map(to_yaml, crds)))
            peer = "diff", "--server-side", "--force-conflicts", "--cache-dir", scratch, "-f", file
            command("    kubectl diff of its CRDs alone", plane.programs / "kubectl", *flags, *peer)
            asyncio.run(on_screen(plane, namespace, csv["spec"]["version"]))


if __name__ == "__main__":
    main()
