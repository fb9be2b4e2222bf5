"""Starting, listing, following a change and idling, beside k9s, kubectl and helm."""

import asyncio
import re
import sys
import time
from functools import partial
from itertools import count

from benchmarks.clusters import KUBYL, LARGE, SMALL, cluster, installed_by_uv, population, team
from benchmarks.measures import command, cpu_seconds, heading, in_turn, megabytes, row
from benchmarks.rollout import deployment, settle
from kubyl_kube.objects import new
from kubyl_tui.olm import kinds
from kubyl_tui.sandbox.sample_charts import CHARTS
from tests.support.terminal import OnTerminal

SERIAL = count()
IDLE_SECONDS, IDLE_DEPLOYMENTS = 60, 100
CHART = next(iter(CHARTS.values())).metadata
CHART_SHOWN = f"{CHART['name']}[- ]+{re.escape(CHART['version'])}"
LIBRARIES = """import gc, os; gc.disable()
import argparse, asyncio, orjson, yaml, kubyl_kube.library
kubyl_kube.library.kubernetes(); os._exit(0)"""


def k9s(place, view):
    return place.k9s, "--splashless", "-A", "-c", view


def launch(place, argv, first_frame, rows):
    """Seconds to the first frame and to the rows, and the peak memory a second later."""

    def measure():
        started = time.perf_counter()
        with OnTerminal(argv, place.env) as app:
            app.expect(first_frame)
            framed = time.perf_counter() - started
            app.expect(rows)
            filled = time.perf_counter() - started
            app.rest(1)
            return framed, filled, megabytes(app.process.pid)

    return measure


def change(place, app):
    """From sending a new Subscription until its row is drawn."""

    async def create(name, client):
        await client.server_version()
        started = time.perf_counter()
        body = new(kinds.SUBSCRIPTIONS, name, team(0), spec={"name": name})
        await client.create(kinds.SUBSCRIPTIONS, body)
        app.expect(name)
        taken = time.perf_counter() - started
        await client.delete(kinds.SUBSCRIPTIONS.ref_to(body))
        return taken

    def measure():
        number = next(SERIAL)
        app.rest(0.5 + number * 0.618 % 1 * 2)  # Spread over the period of a screen that polls.
        app.type("")
        return place.run(partial(create, f"aa{999 - number}"))

    return measure


def launches(place, kubyl, label, targets):
    found = in_turn(
        ours=launch(place, [kubyl], "Operators", team(0)),
        k9s=launch(place, k9s(place, str(kinds.CSVS)), "Context", team(0)),
    )
    (framed, filled, memory), (_, peer, peer_memory) = found["ours"], found["k9s"]
    row(f"Launch to first frame, {label}", framed, peer, "k9s's rows", ratio=targets.get("frame"))
    row(f"Launch to operator rows, {label}", filled, peer, "k9s", ratio=targets["rows"])
    row(f"Memory then, {label}", memory, peer_memory, "k9s", ratio=targets["memory"], unit="MB")
    found = in_turn(
        ours=launch(place, [kubyl, "--tab", "helm"], "Helm", CHART_SHOWN),
        k9s=launch(place, k9s(place, "helm"), "Context", CHART_SHOWN),
    )
    ours, peer = found["ours"][1], found["k9s"][1]
    row(f"Launch to Helm rows, {label}", ours, peer, "k9s", ratio=targets.get("helm"))


def commands(place, kubyl, label, targets):
    env = place.env
    found = in_turn(
        operators=command(env, kubyl, "get", "operators", expect=team(0)),
        kubectl=command(env, place.kubectl, "get", "csv", "-A", expect=team(0)),
        libraries=command(env, sys.executable, "-c", LIBRARIES),
        releases=command(env, kubyl, "get", "helm", expect=CHART["version"]),
        helm=command(env, place.helm, "list", "-A", expect=CHART["version"]),
    )
    peer = found["kubectl"], "kubectl"
    row(f"`get operators`, {label}", found["operators"], *peer, ratio=targets["operators"])
    if label == "small":
        row("Python importing its libraries, and no more", found["libraries"], *peer)
    row(f"`get helm`, {label}", found["releases"], found["helm"], "helm", ratio=targets.get("helm"))


def changes(place):
    with (
        OnTerminal([KUBYL], place.env) as ours,
        OnTerminal(k9s(place, str(kinds.SUBSCRIPTIONS)), place.env) as theirs,
    ):
        ours.expect(team(0))
        theirs.expect(team(0))
        found = in_turn(ours=change(place, ours), k9s=change(place, theirs))
    row("A change on the server to the screen, large", *found.values(), "k9s", ratio=0.05)


def other_requests(place):
    """The server's own count, less watches, Leases and what it asks of itself while idle."""

    async def read(client):
        return b"".join([chunk async for chunk in client.stream("/metrics")]).decode()

    lines = re.findall(r"^apiserver_request_total\{(.*)\} (\S+)$", place.run(read), re.M)
    assert lines, "the server counts no requests"
    passed_over = re.compile(r'\b(verb="WATCH"|resource="(leases)?")')
    return sum(float(n) for labels, n in lines if not passed_over.search(labels))


def idle(place):
    """The Operators tab renews its verdicts, and the Revisions tab has none."""
    names = [f"settled-{number}" for number in range(IDLE_DEPLOYMENTS)]
    place.fill(deployment(name, 1, 2, "A") for name in names)
    with OnTerminal([KUBYL, "--reconcile"], place.env) as app:
        app.expect("leading")
        asyncio.run(settle(place, names, 1))
        for key, label in (("1", "showing 60 verdicts"), ("5", "showing revisions")):
            app.type(key)
            app.rest(15)
            cpu, requests = cpu_seconds(app.process.pid), other_requests(place)
            app.rest(IDLE_SECONDS)
            cpu, requests = cpu_seconds(app.process.pid) - cpu, other_requests(place) - requests
            share = 100 * cpu / IDLE_SECONDS
            row(f"Idle with the reconciler, {label}", share, most=1, unit="% of a core")
            row("Its requests in a minute, less watches and the Lease", requests, most=0, unit="")


def main():
    heading("Beside the peers")
    with cluster(population(SMALL)) as place:
        kubyl = installed_by_uv(place.home)
        launches(place, kubyl, "small", {"frame": 0.6, "rows": 0.9, "memory": 0.75})
        commands(place, kubyl, "small", {"operators": 2.5})
    with cluster(population(LARGE)) as place:
        launches(place, KUBYL, "large", {"rows": 0.2, "memory": 0.2, "helm": 0.25})
        commands(place, KUBYL, "large", {"operators": 0.5, "helm": 0.5})
        changes(place)
        idle(place)


if __name__ == "__main__":
    main()
