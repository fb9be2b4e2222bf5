"""Listing operators, as a command and on screen, beside kubectl and k9s (if it is on PATH)."""

import asyncio
import shutil
import subprocess
import sys
import tempfile
import time
from copy import deepcopy
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from statistics import median

from kubyl_kube.client import Client
from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.operators import kinds
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.crds import new, olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.programs import ensure_programs
from kubyl_tui.sandbox.samples import sample_objects
from tests.support.terminal import OnTerminal

RUNS = 7
SIZES = {"10 operators": (10, 0), "500 operators, 6,000 copies": (500, 6000)}
KINDS = ",".join(map(str, (kinds.SUBSCRIPTIONS, kinds.CSVS, kinds.INSTALL_PLANS)))
KUBYL = str(Path(sys.executable).with_name("kubyl-tui"))
SERIAL = count()


def population(operators, copies):
    """Each operator has a namespace, a Subscription, two plans and a CSV of about 20 kB."""
    samples = sample_objects(datetime.now(UTC))
    model = [
        obj
        for obj in samples
        if obj["metadata"].get("namespace") == "caching"
        and obj["apiVersion"].startswith(kinds.GROUP)
    ]
    csv = next(obj for obj in model if obj["kind"] == kinds.CSVS.kind)
    csv["spec"]["description"] = "An operator. " * 1500
    for number in range(operators):
        yield new(NAMESPACES, namespace := f"team-{number:04}")
        for obj in deepcopy(model):
            obj["metadata"] |= {"namespace": namespace, "uid": "", "ownerReferences": []}
            yield obj
    for number in range(copies):
        copy = new(kinds.CSVS, f"copy-{number}", f"team-{number % operators:04}", spec=csv["spec"])
        copy["metadata"]["labels"] = {"olm.copiedFrom": "operators"}
        yield copy


async def fill(plane, objects):
    client = Client.connect(plane.target)
    for start in range(0, len(objects), 50):
        await load_objects(client, objects[start : start + 50], apply=True)
    await client.close()


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def time_commands(plane, env):
    commands = {
        "kubyl-tui": [KUBYL, "get", "operators"],
        "kubectl": [plane.programs / "kubectl", "get", KINDS, "-A", "-l", "!olm.copiedFrom"],
    }
    times = {name: [] for name in commands}
    for _ in range(RUNS + 1):
        for name, argv in commands.items():
            started = time.perf_counter()
            subprocess.run(argv, env=env, check=True, stdout=subprocess.DEVNULL)
            times[name].append(time.perf_counter() - started)
    return {name: median(taken[1:]) for name, taken in times.items()}


def time_screen(plane, argv, env):
    """Seconds until the first row is drawn, and from a new Subscription to its row."""
    starts, updates = [], []
    for run in range(RUNS):
        started = time.perf_counter()
        with OnTerminal(argv, env) as app:
            app.expect("team-0000")
            starts.append(time.perf_counter() - started)
            time.sleep(1 + run * 0.3)  # Spread over the period of a screen that polls.
            name = f"aa{999 - next(SERIAL)}"
            obj = new(kinds.SUBSCRIPTIONS, name, "team-0000", spec={"name": name})
            asyncio.run(fill(plane, [obj]))
            updates.append(seconds(lambda app=app, name=name: app.expect(name)))
    return median(starts), median(updates)


def main():
    programs, k9s = ensure_programs(), shutil.which("k9s")
    for label, size in SIZES.items():
        with ControlPlane(programs) as plane, tempfile.TemporaryDirectory() as home:
            asyncio.run(fill(plane, [*olm_crds(), *population(*size)]))
            Path(home, "config.yaml").write_text("k9s:\n  skipLatestRevCheck: true\n")
            env = {"HOME": home, "XDG_CONFIG_HOME": home, "K9S_CONFIG_DIR": home}
            env["KUBECONFIG"] = str(plane.kubeconfig)
            for name, taken in time_commands(plane, env).items():
                print(f"{label} | command | {name} | {taken * 1000:.0f} ms", flush=True)
            screens = {"kubyl-tui": [KUBYL]}
            if k9s:
                screens["k9s"] = [k9s, "--splashless", "-A", "-c", "subscriptions"]
            for name, argv in screens.items():
                start, update = time_screen(plane, argv, env)
                print(f"{label} | start to first row | {name} | {start * 1000:.0f} ms")
                print(f"{label} | change to screen | {name} | {update * 1000:.0f} ms", flush=True)


if __name__ == "__main__":
    main()
