"""Clocks, a process's memory and CPU, and the table that results are printed in."""

import os
import subprocess
import time
from pathlib import Path
from statistics import median, quantiles

RUNS = int(os.environ.get("BENCH_RUNS", "5"))


def in_turn(runs=RUNS, /, **measures):
    """Runs each once unrecorded, then all in turn. Each gives a number or a tuple of them."""
    rounds = [[measure() for measure in measures.values()] for _ in range(min(runs, RUNS) + 1)][1:]
    return dict(zip(measures, map(_middle, zip(*rounds, strict=True)), strict=True))


def _middle(results):
    several = isinstance(results[0], tuple)
    return tuple(map(median, zip(*results, strict=True))) if several else median(results)


def command(env, *argv, expect="", allowed=(0,)):
    """A measure of a whole run, which must print `expect`."""

    def measure():
        started = time.perf_counter()
        done = subprocess.run(list(map(str, argv)), env=env, capture_output=True, text=True)
        taken = time.perf_counter() - started
        assert done.returncode in allowed and expect in done.stdout, (argv, done.stderr)
        return taken

    return measure


def p95(seconds):
    return quantiles(seconds, n=20, method="inclusive")[-1]


def megabytes(pid, field="VmHWM"):
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return int(status[field].split()[0]) / 1024


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def _shown(value, unit):
    if unit == "ms":
        value *= 1000
    return f"{value:,.{0 if value >= 20 else 1}f} {unit}".strip()


def heading(title):
    print(f"\n### {title}\n\n| Work | kubyl-tui | Peer | Ratio | Target |\n|---|---|---|---|---|")


def row(work, ours, peer=None, peer_name="", *, ratio=None, most=None, unit="ms"):
    """`ratio` is a target against the peer, and `most` one of its own."""
    beside = [f"{peer_name} {_shown(peer, unit)}", f"{ours / peer:.2f}"] if peer else ["", ""]
    target = ""
    if ratio or most is not None:
        met = ours <= (ratio * peer if ratio else most)
        target = f"≤ {ratio or _shown(most, unit)}" + ("" if met else ", **missed**")
    print("|", " | ".join([work, _shown(ours, unit), *beside, target]), "|", flush=True)


def growth(title, usual, tenfold):
    print(f"\n### {title}\n\n| Work | Usual | Ten times | Growth |\n|---|---|---|---|")
    for work, small in usual.items():
        large = tenfold[work]
        print(f"| {work} | {small * 1000:,.0f} ms | {large * 1000:,.0f} ms | {large / small:.1f} |")
