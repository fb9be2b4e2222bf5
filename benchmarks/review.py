"""The upgrade review, on screen and as a command, on real bundles."""

import sys
import time

from benchmarks.clusters import KUBYL, cluster
from benchmarks.measures import command, heading, in_turn, row
from kubyl_kube.documents import to_yaml
from kubyl_kube.kinds import SERVICE_ACCOUNTS
from kubyl_kube.objects import new
from kubyl_tui.domain.patches import merged
from kubyl_tui.domain.rehearsal.outcomes import State
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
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
    # No controller runs here to make it, and the server would wait over a second for it.
    place.fill([new(SERVICE_ACCOUNTS, "default", namespace)])
    return move[1][1:]


def rehearsed(place, package):
    """What the review sends as dry runs, less the pods, which the peer is spared."""

    async def review(client):
        return await review_plan(client, await waiting_plan(client, package))

    outcomes = place.run(review).rehearsal.outcomes
    assert all(outcome.state in (State.ACCEPTED, State.CURED) for outcome in outcomes), outcomes
    writes = [outcome.write for outcome in outcomes if not outcome.write.workload]
    # kubectl cannot apply an object that has only a `generateName`.
    return [merged(write.body, {"metadata": {"name": write.identity.name}}) for write in writes]


def saved(file, objects):
    file.write_text("---\n".join(map(to_yaml, objects)))
    return file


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
            package, old, target = upgrade
            crds = saved(place.home / "crds.yaml", stage_upgrade(place, package, upgrade))
            writes = saved(place.home / "writes.yaml", rehearsed(place, package))
            # A client-side apply cannot take a large CRD, whose copy outgrows an annotation.
            flags = "--server-side", "--force-conflicts", "-f"
            apply = place.kubectl, "apply", "--dry-run=server", *flags, writes
            diff = place.kubectl, "diff", *flags, crds
            found = in_turn(
                key=key_to_verdict(place, package),
                apply=command(place.env, *apply, expect="server dry run"),
                ours=command(place.env, KUBYL, "review", package, expect=target, allowed=(0, 1)),
                diff=command(place.env, *diff, expect="@@", allowed=(1,)),
            )
            work, peer = f"{package} {old} → {target}", "kubectl's dry run"
            ratio = 0.5 if upgrade == ARGOCD else None
            row(f"`d` to the verdict, {work}", found["key"], found["apply"], peer, ratio=ratio)
            row(f"`review`, {work}", found["ours"], found["diff"], "kubectl diff")


if __name__ == "__main__":
    main()
