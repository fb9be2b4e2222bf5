"""Rolling out ConfigMaps with `kubyl-tui controller`, beside kubectl and helm."""

import asyncio
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from itertools import count

from benchmarks.clusters import KUBYL, cluster
from benchmarks.measures import command, heading, in_turn, row
from kubyl_kube.documents import to_yaml
from kubyl_kube.feed import Feed, Query
from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.objects import condition
from reconciler import api
from reconciler.concurrency import each
from reconciler.ownership import managed_fields_as_applied
from reconciler.writes import patch_metadata

SERIAL = count()


def config_map(name, message):
    metadata = {"name": name, "namespace": "default"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"m": message}}


def deployment(name, phases, objects, message):
    def entry(phase, number):
        manifest = config_map(f"{name}-{phase}-{number}", message)
        return {"type": "InlineManifest", "inlineManifest": manifest}

    listed = [
        {"name": f"phase-{phase}", "objects": [entry(phase, number) for number in range(objects)]}
        for phase in range(phases)
    ]
    return {
        "apiVersion": api.DEPLOYMENTS.api_version,
        "kind": api.DEPLOYMENTS.kind,
        "metadata": {"name": name},
        "spec": {"template": {"spec": {"phases": listed, "collisionProtection": "Prevent"}}},
    }


async def settle(place, names, revision, write=None):
    """Seconds from `write` until each reports that revision as rolled out, or is gone if None."""
    client, changed = place.client(), asyncio.Event()
    feed = Feed(client, Query(api.DEPLOYMENTS), lambda *_: changed.set())
    following = asyncio.create_task(feed.run())
    await feed.settled.wait()

    def done(name):
        found = feed.objects.get(("", name))
        if revision is None:
            return not found
        said = condition(found or {}, "Progressing").get("message")
        return said == f"{name}-{revision} has rolled out"

    started = time.perf_counter()
    if write:
        await write(client)
    async with asyncio.timeout(600):
        while not all(map(done, names)):
            changed.clear()
            await changed.wait()
    taken = time.perf_counter() - started
    following.cancel()
    await asyncio.wait([following])
    await client.close()
    return taken


def roll_out(place, name, phases, objects, revision):
    body = deployment(name, phases, objects, f"revision {revision}")

    async def write(client):
        await client.patch(api.DEPLOYMENTS.ref(name), body, "apply-patch+yaml")

    return asyncio.run(settle(place, [name], revision, write))


def ours(place, phases, objects):
    def measure():
        name, times = f"ours-{next(SERIAL)}", []
        for revision in (1, 2):
            times.append(roll_out(place, name, phases, objects, revision))
            time.sleep(1)  # Archiving goes on after the rollout, and must not slow the next runner.
        return tuple(times)

    return measure


def peer(place, objects, argv_for):
    def measure():
        name, times = f"peer-{next(SERIAL)}", []
        chart = place.home / name
        (chart / "templates").mkdir(parents=True)
        (chart / "Chart.yaml").write_text(f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
        for revision in (1, 2):
            maps = [config_map(f"{name}-{n}", f"revision {revision}") for n in range(objects)]
            (chart / "templates/all.yaml").write_text("---\n".join(map(to_yaml, maps)))
            times.append(command(place.env, *argv_for(name, chart))())
        return tuple(times)

    return measure


def floor(place, objects):
    """Only what the protocol demands of any controller: a dry run, and the writes."""

    async def create(client, body):
        made = await client.create(CONFIG_MAPS, body)
        entries = managed_fields_as_applied(made, "kubyl-tui")
        await patch_metadata(client, CONFIG_MAPS, made, managedFields=entries)

    async def apply(client, body, **options):
        await client.patch(CONFIG_MAPS.ref_to(body), body, "apply-patch+yaml", **options)

    async def rounds(client):
        name, times = f"bare-{next(SERIAL)}", []
        await client.server_version()
        for revision, write in enumerate((create, apply), 1):
            maps = [config_map(f"{name}-{n}", f"revision {revision}") for n in range(objects)]
            started = time.perf_counter()
            await each(partial(apply, client, dry_run=True), maps)
            await each(partial(write, client), maps)
            times.append(time.perf_counter() - started)
        return tuple(times)

    return lambda: place.run(rounds)


@contextmanager
def controller(place):
    running = subprocess.Popen([KUBYL, "controller"], env=place.env, stderr=subprocess.DEVNULL)
    try:
        roll_out(place, "warm-up", 1, 1, 1)
        time.sleep(3)  # The server holds back creates under a CRD that is only seconds old.
        yield running
    finally:
        running.terminate()
        running.wait()


def main():
    heading("Rollouts")
    with cluster() as place, controller(place):
        apply = place.kubectl, "apply", "--server-side", "-f"
        found = in_turn(
            ours=ours(place, 4, 50),
            floor=floor(place, 200),
            kubectl=peer(place, 200, lambda name, chart: (*apply, chart / "templates")),
            helm=peer(place, 200, lambda name, chart: (place.helm, "upgrade", "-i", name, chart)),
        )
    for at, work in enumerate(("created", "all updated")):
        faster = min(("kubectl", "helm"), key=lambda name: found[name][at])
        work = f"A COD of 200 ConfigMaps in 4 phases, {work}"
        row(work, found["ours"][at], found[faster][at], faster, ratio=1.0)
        row("Its dry runs and writes alone", found["floor"][at], found[faster][at], faster)


if __name__ == "__main__":
    main()
