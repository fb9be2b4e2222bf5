"""The Fleet grid: a row for each package and a column for each cluster."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json
from kubyl_tui.features.fleet.grid import (
    Cluster,
    ClusterReach,
    FleetInstall,
    FleetPackage,
    packages,
)
from kubyl_tui.features.fleet.member import NO_OLM
from kubyl_tui.features.fleet.members import Fleet
from kubyl_tui.olm.status import Status
from kubyl_tui.shell.subjects import Column, Subject, Tone

LONGEST_TITLE = 18
STATE_TONES: dict[ClusterReach, Tone] = {
    ClusterReach.LOADING: "busy",
    ClusterReach.PARTLY_READ: "unknown",
}
_DRIFT: dict[bool | None, tuple[str, Tone]] = {
    True: ("drift", "warning"),
    None: ("unknown", "unknown"),
    False: ("same", "good"),
}
_TONES: tuple[Tone, ...] = ("error", "warning", "unknown", "busy", "good")


def _status_text(package: FleetPackage) -> str:
    """It tells of a failure too, since that cluster's column may be out of sight."""
    drift = _DRIFT[package.drift][0]
    return ("failed, drift" if package.drift else "failed") if package.failed else drift


def _status_tone(package: FleetPackage) -> Tone:
    return "error" if package.failed else _DRIFT[package.drift][1]


def _install_tone(package: FleetPackage, install: FleetInstall) -> Tone:
    if install.status is Status.FAILED or install.verdict.tone == "error":
        return "error"
    if install.status is Status.UNKNOWN:
        return "unknown"
    if install.trouble or package.is_behind(install):
        return "warning"
    return "good" if install.status is Status.SUCCEEDED else "busy"


def cell_text(cluster: Cluster, package: FleetPackage) -> str:
    if package.name in cluster.cells:
        return cluster.cells[package.name]
    if cluster.state is ClusterReach.READ:
        return "no OLM" if cluster.why == NO_OLM else "absent"
    return "unknown" if cluster.state is ClusterReach.PARTLY_READ else cluster.state


def _cell_tone(cluster: Cluster, package: FleetPackage) -> Tone:
    if installs := package.on(cluster):
        return min((_install_tone(package, each) for each in installs), key=_TONES.index)
    return (
        "muted" if cluster.state is ClusterReach.READ else STATE_TONES.get(cluster.state, "error")
    )


def titles(names: Sequence[str]) -> list[str]:
    """Long names, such as ARNs and those of `oc login`, lose the parts that all of them share."""
    if len(names) < 2 or max(map(len, names)) <= LONGEST_TITLE:
        return list(names)
    parts = [re.split(r"(?=[/:@._-])", name) for name in names]
    spare = min(map(len, parts)) - 1
    start = min(_shared(parts), spare)
    end = min(_shared([each[::-1] for each in parts]), spare - start)
    short = ["".join(each[start : len(each) - end]) for each in parts]
    return [f"…{text[1:]}" if start else text for text in short]


def _shared(lists: list[list[str]]) -> int:
    """How many leading items all have in common."""
    return sum(takewhile(bool, (len(set(items)) == 1 for items in zip(*lists, strict=False))))


def _cluster_columns(cache: Cache) -> list[Column[FleetPackage]]:
    fleet = Fleet.of(cache)
    clusters = fleet.clusters()
    names = [cluster.name for cluster in clusters]
    titled = list(zip(titles(names) if fleet.spawn else names, clusters, strict=True))
    return [
        Column(title, partial(cell_text, each), partial(_cell_tone, each), optional=index > 0)
        for index, (title, each) in enumerate(titled[fleet.first_column :])
    ]


def _to_json(package: FleetPackage) -> Json:
    def operator(install: FleetInstall) -> Json:
        return {
            "namespace": install.namespace,
            "version": install.version or None,
            "target": install.target or None,
            "status": install.status,
            "reason": install.reason,
            "inbox": install.trouble or None,
        }

    def cell(cluster: Cluster) -> Json:
        known = package.on(cluster) or cluster.state is ClusterReach.READ
        return {
            "context": cluster.name,
            "state": cluster.state,
            "error": cluster.why if cluster.state.is_fault else None,
            "operators": list(map(operator, package.on(cluster))) if known else None,
        }

    return {
        "name": package.name,
        "drift": package.drift,
        "versions": package.versions,
        "clusters": list(map(cell, package.clusters)),
    }


SUBJECT: Subject[FleetPackage] = Subject(
    lookups=(Fleet,),
    rows=lambda cache: packages(Fleet.of(cache).clusters()),
    key=lambda package: package.name,
    columns=(
        Column("Name", lambda package: package.name),
        Column(
            "Status",
            _status_text,
            _status_tone,
            order=lambda package: _TONES.index(_status_tone(package)),
        ),
    ),
    more_columns=_cluster_columns,
    to_json=_to_json,
    empty="No operator is installed on any of these clusters.",
)
