"""Thirty contexts over three API servers, as a command and on screen, beside a kubectl loop."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

from benchmarks.clusters import KUBYL, Size, cluster, population, team
from benchmarks.measures import command, heading, in_turn, row
from kubyl_tui.olm import kinds
from tests.fleet.worlds import access, hung, operator, write_contexts
from tests.support.terminal import OnTerminal

SERVERS, CONTEXTS = 3, 30
OPERATORS = (10, 100)
KINDS = ",".join(map(str, (kinds.SUBSCRIPTIONS, kinds.CSVS, kinds.INSTALL_PLANS)))
GET = [KUBYL, "get", "fleet", "--contexts", "*"]
SCREEN = [KUBYL, "--contexts", "*", "--tab", "fleet"]
SERIAL = count()


def packages(operators):
    """Each operator has a package of its own, and so a row."""
    for obj in population(Size(operators=operators, releases=0)):
        if obj["kind"] == kinds.SUBSCRIPTIONS.kind:
            obj["spec"]["name"] = obj["metadata"]["namespace"]
        yield obj


def together(measures, at_once):
    def measure():
        started = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda each: each(), measures))
        return time.perf_counter() - started

    return measure


def launch(env, awaited):
    def measure():
        started = time.perf_counter()
        with OnTerminal(SCREEN, env) as app:
            app.expect(awaited)
            return time.perf_counter() - started

    return measure


def change(place, app):
    def measure():
        app.rest(0.5)
        name = f"aa{999 - next(SERIAL)}"
        place.fill(operator(name, "1.0.0", "default")[1:])
        started = time.perf_counter()
        app.expect(name)
        return time.perf_counter() - started

    return measure


def compare(places, label):
    contexts = {f"c{n:02}": access(places[n % SERVERS].plane) for n in range(CONTEXTS)}
    config = write_contexts(places[0].home / "fleet", contexts)
    env = places[0].env | {"KUBECONFIG": str(config)}
    listing = [places[0].kubectl, "get", KINDS, "-A", "-l", "!olm.copiedFrom", "--context"]
    kubectl = [command(env, *listing, name, expect=team(0)) for name in contexts]
    found = in_turn(
        get=command(env, *GET, expect=team(0)),
        loop=together(kubectl, 1),
        parallel=together(kubectl, CONTEXTS),
        grid=launch(env, "same"),
    )
    row(f"`get fleet`, {label}", found["get"], found["loop"], "kubectl loop", ratio=0.5)
    row(f"`get fleet`, {label}", found["get"], found["parallel"], "kubectl, all at once", ratio=0.5)
    row("Launch to the whole grid", found["grid"])
    with hung(places[-1].plane):
        stuck = CONTEXTS // SERVERS
        others = in_turn(it=launch(env, f"Waiting for {stuck} clusters"))["it"]
        row(f"Launch to the rest of the grid, {stuck} contexts hung", others)
        row(f"`get fleet`, {stuck} contexts hung", command(env, *GET, allowed=(2,))())
    with OnTerminal(SCREEN, env) as app:
        app.expect("same")
        row("A change to its row", in_turn(it=change(places[0], app))["it"])


def main():
    heading(f"A fleet of {CONTEXTS} contexts")
    for operators in OPERATORS:
        with ExitStack() as stack:
            places = [stack.enter_context(cluster(packages(operators))) for _ in range(SERVERS)]
            compare(places, f"{operators} operators in each")


if __name__ == "__main__":
    main()
