"""Hours of a busy cluster, played as fast as the server takes it, and the app's memory."""

import asyncio
from itertools import cycle, pairwise

from benchmarks.clusters import KUBYL, SMALL, cluster, population, release_objects, team
from benchmarks.measures import heading, megabytes, row
from benchmarks.rollout import deployment
from kubyl_kube.kinds import SECRETS
from kubyl_kube.objects import new
from kubyl_tui.olm import kinds
from reconciler import api
from tests.support.terminal import OnTerminal

EVENTS_AN_HOUR = 10 * 3600
MINUTES = (0, 15, 60, 120, 180)
"""It goes on past the hour, to tell caches that fill from a leak."""
ROUND = 30
"""Subscriptions made, changed and deleted in one round."""
KEYS = cycle(["1", "y", "\x1b", "d", "\x1b", "2", "3", "4", "5", "6", "8", "9", "?", "\x1b"])


async def play(client, app, first, last):
    """Every name is new, so whatever is kept for each name shows as growth."""
    release = next(release_objects(1, 1))

    async def life(resource, body):
        ref = resource.ref_to(await client.create(resource, body))
        await client.patch(ref, {"metadata": {"annotations": {"changed": "yes"}}})
        await asyncio.sleep(0.1)
        await client.delete(ref)

    for number in range(first, last):
        names = [f"churn-{number}-{at}" for at in range(ROUND)]
        release["metadata"]["labels"]["name"] = names[0]
        release["metadata"]["name"] = f"sh.helm.release.v1.{names[0]}.v1"
        app.type(next(KEYS))
        await asyncio.gather(
            life(SECRETS, release),
            life(api.DEPLOYMENTS, deployment(names[0], 1, 1, "A")),
            *(
                life(kinds.SUBSCRIPTIONS, new(kinds.SUBSCRIPTIONS, n, team(1), spec={"name": n}))
                for n in names
            ),
            asyncio.to_thread(app.rest, 0.1),
        )


def main():
    heading("Memory under churn")
    with cluster(population(SMALL)) as place:
        place.plane.start_controllers()
        with OnTerminal([KUBYL, "--reconcile"], place.env) as app:
            app.expect("leading")
            for minutes in pairwise(MINUTES):
                span = [EVENTS_AN_HOUR * minute // (60 * 3 * ROUND) for minute in minutes]
                place.run(lambda client, span=span: play(client, app, *span))
                app.rest(2)
                size = megabytes(app.process.pid, "VmRSS")
                row(f"After {minutes[1]} minutes' events", size, unit="MB")


if __name__ == "__main__":
    main()
