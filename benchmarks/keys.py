"""From a key to its paint, on a pseudo-terminal, with the cluster quiet and busy."""

import asyncio
import multiprocessing
import time
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import count

from benchmarks.clusters import KUBYL, cluster, operator_objects, team
from benchmarks.measures import heading, p95, row
from benchmarks.review import ARGOCD, VERDICTS, stage_upgrade
from benchmarks.rollout import deployment
from kubyl_kube.client import Client
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import new
from kubyl_tui.olm import kinds
from reconciler import api
from tests.support.terminal import OnTerminal

ROWS, NAMESPACES_USED, EVENTS_A_SECOND = 2_000, 100, 50
EXTREME_ROWS, EXTREME_RATE = 10_000, 200
PRESSES, PAUSE_SECONDS = 100, 0.05
FRAME, OTHER = 0.016, 0.05


def many_operators(rows=ROWS):
    """Subscriptions with their CSVs, spread over the namespaces."""
    yield from (new(NAMESPACES, team(number)) for number in range(NAMESPACES_USED))
    model = {obj["kind"]: obj for obj in operator_objects(1, 0)}
    for number in range(rows):
        name, home = f"op-{number:05}", team(number % NAMESPACES_USED)
        csv, spec = f"{name}.v1.0.0", model[kinds.SUBSCRIPTIONS.kind]["spec"] | {"name": name}
        state = {"installedCSV": csv, "currentCSV": csv, "state": "AtLatestKnown"}
        yield new(kinds.SUBSCRIPTIONS, name, home, spec=spec, status=state)
        spec = model[kinds.CSVS.kind]["spec"] | {"displayName": name}
        yield new(kinds.CSVS, csv, home, spec=spec, status={"phase": "Succeeded"})


async def events(client, rows=ROWS, rate=EVENTS_A_SECOND):
    started, writes = time.monotonic(), set()
    for number in count():
        await asyncio.sleep(started + number / rate - time.monotonic())
        at = number * 7 % rows
        ref = kinds.SUBSCRIPTIONS.ref(f"op-{at:05}", team(at % NAMESPACES_USED))
        patch = {"metadata": {"annotations": {"touched": str(time.time())}}}
        writes.add(write := asyncio.create_task(client.patch(ref, patch)))
        write.add_done_callback(writes.discard)


async def rollouts(client):
    """Keeps the app's own reconciler rolling out 1,000 objects."""
    ref = api.DEPLOYMENTS.ref("busy")
    while True:
        body = deployment(ref.name, 20, 50, str(time.time()))
        generation = (await client.patch(ref, body, "apply-patch+yaml"))["metadata"]["generation"]
        while f"busy-{generation} has rolled out" not in str((await client.get(ref)).get("status")):
            await asyncio.sleep(0.5)


def _run(load, target):
    asyncio.run(load(Client.connect(target)))


@contextmanager
def beside(place, load):
    process = multiprocessing.get_context("spawn").Process(
        target=_run, args=(load, place.plane.target)
    )
    process.start()
    try:
        yield
        assert process.is_alive(), "the load ended early"
    finally:
        process.kill()
        process.join()


def timed(app, presses):
    """Each press is a key, and what must be drawn in answer."""
    times = []
    for key, answer in presses:
        app.rest(PAUSE_SECONDS)
        started = time.perf_counter()
        app.type(key)
        app.expect(answer)
        times.append(time.perf_counter() - started)
    return p95(times)


def table_keys(app, rows=ROWS):
    timed(app, [("G", f"{rows:,} of"), ("g", " 1 of")])
    moves = timed(app, [("j", f" {at + 2} of") for at in range(PRESSES)])
    timed(app, [("g", " 1 of"), ("/", "filter"), ("op-0", r"op-0\b")])
    # Typing 1, 2, 3 leaves 1,000, 100 and 10 rows; then it is all rubbed out again.
    narrowing = [("1", "of 1,000 "), ("2", "of 100 "), ("3", "of 10 ")]
    widening = [("\x7f", "of 100 "), ("\x7f", "of 1,000 "), ("\x7f", f"of {rows:,}")]
    filters = timed(app, (narrowing + widening) * (PRESSES // 6))
    app.type("\x1b")
    app.rest(0.5)
    tabs = timed(app, [("2", "APPROVAL"), ("1", "TARGET")] * (PRESSES // 4))
    return moves, filters, tabs


def open_diff(app):
    app.type("d")
    app.expect(VERDICTS)
    app.rest(0.5)
    app.type("d")
    app.rest(5)
    app.type("z")
    app.rest(2)


def diff_keys(app):
    """The last line of the view is drawn last."""
    return timed(app, [("j", r"\d changes")] * PRESSES)


def extreme():
    """Beyond any real cluster, so it has no target."""
    with (
        cluster(many_operators(EXTREME_ROWS)) as place,
        OnTerminal([KUBYL], place.env, 160, 50) as app,
    ):
        app.expect(f"1 of {EXTREME_ROWS:,}")
        timed(app, [("2", f"1 of {EXTREME_ROWS:,}"), ("1", "TARGET")])
        with beside(place, partial(events, rows=EXTREME_ROWS, rate=EXTREME_RATE)):
            app.rest(3)
            moves, filters, tabs = table_keys(app, EXTREME_ROWS)
    row(f"Move in {EXTREME_ROWS:,} rows, {EXTREME_RATE} events a second", moves)
    row("Filter them", filters)
    row("Switch tab", tabs)


def usual():
    with cluster(many_operators()) as place:
        with OnTerminal([KUBYL, "--reconcile"], place.env, 160, 50) as app:
            app.expect(f"1 of {ROWS:,}")
            timed(app, [("2", f"1 of {ROWS:,}"), ("1", "TARGET")])
            for label, load in LOADS.items():
                with beside(place, load) if load else nullcontext():
                    app.rest(3)
                    moves, filters, tabs = table_keys(app)
                row(f"Move in {ROWS:,} rows, {label}", moves, most=FRAME)
                row(f"Filter them, {label}", filters, most=OTHER)
                row(f"Switch tab, {label}", tabs, most=OTHER)
        stage_upgrade(place, "upgrade", ARGOCD)
        with OnTerminal([KUBYL, "--reconcile"], place.env, 160, 50) as app:
            app.expect("1 of")
            timed(app, [("/", "filter"), ("argocd\r", "1 of 1 ")])
            open_diff(app)
            for label, load in LOADS.items():
                with beside(place, load) if load else nullcontext():
                    app.rest(3)
                    row(f"Scroll a diff, {label}", diff_keys(app), most=FRAME)


def main():
    heading("Key to paint, 95th percentile")
    usual()
    extreme()


LOADS = {"quiet": None, f"{EVENTS_A_SECOND} events a second": events, "during a rollout": rollouts}

if __name__ == "__main__":
    main()
