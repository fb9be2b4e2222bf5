"""Sixty waiting plans of real bundles: `review --all`, over a fleet too, and verdicts on screen."""

import json
import sys
import time
from itertools import cycle, islice

from benchmarks.clusters import KUBYL, cluster
from benchmarks.fleet import together
from benchmarks.keys import FRAME, OTHER, ROWS, beside, events, many_operators, timed
from benchmarks.measures import command, heading, in_turn, row
from benchmarks.review import BUNDLES
from kubyl_tui.domain.crd import V1BETA1
from kubyl_tui.domain.versions import order
from tests.fleet.worlds import access, write_contexts
from tests.review import invented
from tests.support.terminal import OnTerminal

PLANS, CONTEXTS = 60, 30
VERDICT = r"(clean|risky|blocked|unchecked)\*"


def upgrades(count=PLANS):
    """Each is a copy of a real one under names of its own, so that no two share any work."""
    if not BUNDLES.is_dir():
        sys.exit(f"this benchmark reads real bundles from {BUNDLES}, which is absent")
    real = [
        [invented.csv_and_crds(each) for each in sorted(f.iterdir(), key=lambda v: order(v.name))]
        for f in sorted(BUNDLES.iterdir())
        if f.is_dir()
    ]
    # No API server of today takes a v1beta1 CRD.
    moves = [
        versions[-2:]
        for versions in real
        if all(crd["apiVersion"] != V1BETA1 for files in versions[-2:] for crd in files[1:])
    ]
    for number, move in enumerate(islice(cycle(moves), count)):
        text, mark = json.dumps(move), f"c{number:02}"
        for group in {crd["spec"]["group"] for files in move for crd in files[1:]}:
            text = text.replace(f'"{group}"', f'"{mark}.{group}"')
        for name in {crd["metadata"]["name"] for files in move for crd in files[1:]}:
            text = text.replace(f'"{name}"', '"{}"'.format(name.replace(".", f".{mark}.", 1)))
        copy = json.loads(text)
        for files in copy:
            files[0]["metadata"]["name"] = f"{mark}-{files[0]['metadata']['name']}"
        yield mark, copy


def stage(place, count=PLANS):
    """Returns, for each plan, a file of its new CRDs."""
    files = []
    for namespace, move in upgrades(count):
        place.fill(invented.waiting(move, namespace=namespace, targets=[]))
        files.append(place.home / f"{namespace}.json")
        files[-1].write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": move[1][1:]}))
    return files


def launch(place):
    def measure():
        started = time.perf_counter()
        with OnTerminal([KUBYL], place.env, 160, 80) as app:
            app.expect("Upgrade available")
            rows = time.perf_counter() - started
            app.expect(VERDICT)
            return rows, time.perf_counter() - started

    return measure


def keys_while_filling(place):
    place.fill(many_operators())
    with OnTerminal([KUBYL], place.env, 160, 50) as app, beside(place, events):
        app.expect(f"1 of {ROWS + PLANS:,}")
        moves = timed(app, [("j", f" {at + 2} of") for at in range(60)])
        app.type("R")  # Every verdict is made again.
        tabs = timed(app, [("3", "OPERATORS"), ("1", "TARGET")] * 15)
    row(f"Move in {ROWS + PLANS:,} rows while verdicts are filled", moves, most=FRAME)
    row("Switch tab while verdicts are filled", tabs, most=OTHER)


def main():
    heading(f"Patch day, {PLANS} waiting plans")
    with cluster() as place:
        diff = place.kubectl, "diff", "--server-side", "--force-conflicts", "-f"
        # It exits 2 where the server refuses a CRD, as for a dropped stored version.
        diffs = [command(place.env, *diff, file, allowed=(0, 1, 2)) for file in stage(place)]
        contexts = {f"c{number:02}": access(place.plane) for number in range(CONTEXTS)}
        fleet = place.env | {"KUBECONFIG": str(write_contexts(place.home / "fleet", contexts))}
        review = KUBYL, "review", "--all"
        found = in_turn(
            3,
            ours=command(place.env, *review, expect=f"{PLANS} plans", allowed=(1,)),
            kubectl=together(diffs, 1),
            launch=launch(place),
        )
        row("`review --all`", found["ours"], found["kubectl"], "kubectl diff", ratio=0.25)
        rows, verdict = found["launch"]
        row("Launch to the first verdict", verdict, rows, "launch to rows", ratio=2)
        every = f"{PLANS * CONTEXTS:,} plans"
        taken = command(fleet, *review, "--contexts", "*", expect=every, allowed=(1,))()
        row(f"`review --all`, {CONTEXTS} contexts", taken, found["ours"], "one context", ratio=3)
        keys_while_filling(place)


if __name__ == "__main__":
    main()
