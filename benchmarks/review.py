"""The upgrade review, on screen and as a command, on real bundles."""

import sys
import time

import yaml

from benchmarks.clusters import KUBYL, cluster
from benchmarks.measures import command, heading, in_turn, row
from kubyl_kube.documents import to_yaml
from kubyl_tui.sandbox.loader import load_objects
from tests.review import invented
from tests.support.shared import SHARED
from tests.support.terminal import OnTerminal

BUNDLES = SHARED / "corpus" / "bundles"
ARGOCD = "argocd-operator", "0.17.0", "0.18.0"
KEPLER = "kepler-operator", "0.18.0", "0.20.0"
VERDICTS = "RISKY|UNCHECKED|CLEAN|BLOCKED"


def stage_upgrade(place, namespace, upgrade):
    """Installs the old bundle, with a plan for the new one. Returns the new CRDs."""
    if not BUNDLES.is_dir():
        sys.exit(f"this benchmark reads real bundles from {BUNDLES}, which is absent")
    package, *versions = upgrade
    move = [invented.csv_and_crds(BUNDLES / package / version) for version in versions]
    place.run(
        lambda client: load_objects(client, invented.waiting(move, namespace=namespace, targets=[]))
    )
    return move[1][1:]


def parse_once(folder):
    def measure():
        started = time.perf_counter()
        for file in (folder / "manifests").iterdir():
            list(yaml.load_all(file.read_bytes(), yaml.CSafeLoader))
        return time.perf_counter() - started

    return measure


def key_to_verdict(place, namespace):
    """In a new process each time, so that nothing has been imported or cached."""

    def measure():
        with OnTerminal([KUBYL, "-n", namespace], place.env) as app:
            app.expect("Upgrade available")
            app.rest(1)
            started = time.perf_counter()
            app.type("d")
            app.expect(VERDICTS)
            return time.perf_counter() - started

    return measure


def main():
    heading("Upgrade review")
    with cluster() as place:
        for upgrade in (ARGOCD, KEPLER):
            package, old, new = upgrade
            file = place.home / "crds.yaml"
            file.write_text("---\n".join(map(to_yaml, stage_upgrade(place, package, upgrade))))
            diff = place.kubectl, "diff", "--server-side", "--force-conflicts", "-f", file
            found = in_turn(
                key=key_to_verdict(place, package),
                parse=parse_once(BUNDLES / package / new),
                ours=command(place.env, KUBYL, "review", package, expect=new, allowed=(0, 1)),
                kubectl=command(place.env, *diff, expect="@@", allowed=(1,)),
            )
            work, ratio = f"{package} {old} → {new}", 2 if upgrade == ARGOCD else None
            row(
                f"`d` to the verdict, {work}",
                found["key"],
                found["parse"],
                "one parse",
                ratio=ratio,
            )
            row(f"`review`, {work}", found["ours"], found["kubectl"], "kubectl diff")


if __name__ == "__main__":
    main()
