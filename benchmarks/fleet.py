"""Thirty contexts over three API servers, as a command and on screen, beside a kubectl loop."""

import asyncio
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.tabs import KINDS, KUBYL, fill, population
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.programs import ensure_programs
from tests.fleet.worlds import access, hung, operator, write_contexts
from tests.support.terminal import OnTerminal

RUNS = 5
CONTEXTS = 30
OPERATORS = (10, 100)


def packages(count):
    """The listing benchmark's operators, each under a package name of its own."""
    for obj in population(count, 0):
        if obj["kind"] == "Subscription":
            obj["spec"]["name"] = f"package-{obj['metadata']['namespace']}"
        yield obj


def report(label, name, work, runs=RUNS):
    """Medians of the wall clock and of the CPU time of the programs that `work` runs."""
    walls, cpus = [], []
    for _ in range(runs):
        started, used = time.perf_counter(), sum(os.times()[2:4])
        work()
        walls.append(time.perf_counter() - started)
        cpus.append(sum(os.times()[2:4]) - used)
    wall, cpu = median(walls) * 1000, median(cpus) * 1000
    print(f"{label} | {name} | {wall:.0f} ms | {cpu:.0f} ms of CPU", flush=True)


def measure(label, planes, names, env):
    def run(*argv, status=0):
        done = subprocess.run(argv, env=env, capture_output=True)
        assert done.returncode == status, done.stderr

    def kubectl(name):
        program = planes[0].programs / "kubectl"
        run(program, "--context", name, "get", KINDS, "-A", "-l", "!olm.copiedFrom")

    def kubectl_at_once():
        with ThreadPoolExecutor(len(names)) as pool:
            list(pool.map(kubectl, names))

    def screen(awaited):
        with OnTerminal([KUBYL, "--contexts", "*", "--tab", "fleet"], env) as app:
            app.expect(awaited)

    command = KUBYL, "get", "fleet", "--contexts", "*"
    kubectl_at_once()  # Fills its discovery cache.
    report(label, "get fleet", lambda: run(*command))
    report(label, "kubectl, one after another", lambda: list(map(kubectl, names)))
    report(label, "kubectl, all at once", kubectl_at_once)
    report(label, "start to full grid", lambda: screen("same"))
    with hung(planes[-1]):
        label += f", {len(names) // len(planes)} contexts hung"
        waiting = f"Waiting for {len(names) // len(planes)} clusters"
        report(label, "start to the others' columns", lambda: screen(waiting))
        report(label, "get fleet, exit 2", lambda: run(*command, status=2), runs=1)


def time_update(label, plane, env):
    with OnTerminal([KUBYL, "--contexts", "*", "--tab", "fleet"], env) as app:
        app.expect("same")
        taken = []
        for number in range(RUNS):
            time.sleep(1)
            name = f"aa{9 - number}"
            asyncio.run(fill(plane, operator(name, "1.0.0", "default")[1:]))
            started = time.perf_counter()
            app.expect(name)
            taken.append(time.perf_counter() - started)
    print(f"{label} | change to screen | {median(taken) * 1000:.0f} ms", flush=True)


def main():
    programs = ensure_programs()
    for count in OPERATORS:
        with ExitStack() as stack:
            planes = [stack.enter_context(ControlPlane(programs)) for _ in range(3)]
            home = stack.enter_context(tempfile.TemporaryDirectory())
            for plane in planes:
                asyncio.run(fill(plane, [*olm_crds(), *packages(count)]))
            contexts = {f"c{n:02}": access(planes[n % len(planes)]) for n in range(CONTEXTS)}
            config = write_contexts(Path(home, "config"), contexts)
            env = {"HOME": home, "XDG_CONFIG_HOME": home, "KUBECONFIG": str(config)}
            label = f"{CONTEXTS} contexts of {count} operators"
            measure(label, planes, list(contexts), env)
            time_update(label, planes[0], env)


if __name__ == "__main__":
    main()
