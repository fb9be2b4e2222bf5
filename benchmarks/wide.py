"""Every other command, tab and dialog, at the usual size and at ten times it."""

import asyncio
import time
from contextlib import contextmanager
from copy import deepcopy
from datetime import UTC, datetime

from benchmarks import rollout
from benchmarks.clusters import KUBYL, Size, cluster, population, prose, team
from benchmarks.measures import command, growth, in_turn
from kubyl_kube.kinds import SERVICE_ACCOUNTS
from kubyl_kube.objects import new
from kubyl_tui.olm import kinds
from kubyl_tui.sandbox.sample_extensions import extension_crds, extension_objects
from kubyl_tui.sandbox.samples import sample_objects
from reconciler import api
from reconciler.hashing import template_hash
from tests.support.terminal import OnTerminal

OPERATORS, RELEASES, PACKAGES, EXTENSIONS, DEPLOYMENTS, OBJECTS = 60, 50, 333, 20, 20, 100
PACKAGE_BYTES = 20_000
REHEARSED = 3
ROWS = r"1 of \d"
# What is typed to get there, the key that is timed, and what it draws.
DIALOGS = {
    "Review": ("operators", "d", "RISKY|UNCHECKED|CLEAN|BLOCKED"),
    "Approve": ("operators", "a", "patch InstallPlan"),
    "Why": ("operators", "w", "Doctor|Why|Nothing"),
    "Channel and approval": ("operators", "e", "Approval"),
    "APIs": ("operators", "o", "INSTANCES"),
    "Events": ("operators", "T", "[Ee]vents"),
    "Uninstall": ("operators", "\x04", "Uninstall"),
    "Readiness": ("operators", "U", "Kubernetes"),
    "Waves": ("operators", "   a", "[Ww]ave"),
    "Inbox": ("fleet", "I", "VERDICT"),
    "Install": ("hub", "i", "Channel"),
    "Helm history": ("helm", "h", "DESCRIPTION"),
}


def copies(model, count):
    for number in range(count):
        obj = deepcopy(model)
        obj["metadata"] |= {"name": f"{model['metadata']['name']}-{number:04}", "uid": ""}
        yield obj


def content(scale):
    now = datetime.now(UTC)
    samples = {obj["kind"]: obj for obj in sample_objects(now)[::-1] + extension_objects(now)}
    yield from extension_crds()
    yield from population(Size(OPERATORS * scale, RELEASES * scale, revisions=3))
    # Without this account, admission retries each rehearsed pod for over a second.
    yield from (new(SERVICE_ACCOUNTS, "default", team(number)) for number in range(REHEARSED))
    for obj in sample_objects(now):
        in_catalog = "olm" in (obj["metadata"].get("namespace"), obj["metadata"]["name"])
        if in_catalog or obj["kind"] == "CustomResourceDefinition":
            yield obj
    for obj in copies(samples[kinds.PACKAGE_MANIFESTS.kind], PACKAGES * scale):
        obj["status"]["packageName"] = obj["metadata"]["name"]
        obj["status"]["channels"][0]["currentCSVDesc"]["description"] = prose(PACKAGE_BYTES)
        yield obj
    yield from copies(samples["ClusterExtension"], EXTENSIONS * scale)
    yield from (rollout.deployment(f"app-{n}", 1, 2, "A") for n in range(DEPLOYMENTS * scale))


def commands(place):
    file, env = place.home / "saved.json.gz", place.env

    def run(*argv, expect=""):
        return command(env, KUBYL, *argv, expect=expect, allowed=(0, 1))

    subjects = "operators subscriptions installplans catalogs revisions hub extensions helm"
    yield from ((f"`get {name}`", run("get", name, expect="NAME")) for name in subjects.split())
    yield "`doctor`", run("doctor", "-o", "json", expect="findings")
    yield "`readiness --kubernetes`", run("readiness", "--kubernetes", "1.36", expect=team(0))
    yield "`readiness --olm-v1`", run("readiness", "--olm-v1", expect=team(0))
    yield "`review`", run("review", "pantry", "-n", team(0), expect="pantry")
    yield "`review --all`", run("review", "--all", expect="plans")
    yield "`review --all -o markdown`", run("review", "--all", "-o", "markdown", expect="pantry")
    yield "`dump`", run("dump", file, "--force")
    yield "`doctor --from`", run("doctor", "--from", file, "-o", "json", expect="findings")


@contextmanager
def app_on(place, tab):
    with OnTerminal([KUBYL, "--tab", tab], place.env, 160, 50) as app:
        app.expect(ROWS if tab != "doctor" else f"{ROWS}|No |Nothing")
        yield app


def screens(place):
    def launch(tab):
        started = time.perf_counter()
        with app_on(place, tab):
            return time.perf_counter() - started

    def dialog(tab, key, drawn):
        with app_on(place, tab) as app:
            app.rest(0.5)
            started = time.perf_counter()
            app.type(key)
            app.expect(drawn, seconds=30)
            return time.perf_counter() - started

    for tab in ("subscriptions", "installplans", "catalogs", "revisions", "hub", "extensions"):
        yield f"Launch to {tab}", lambda tab=tab: launch(tab)
    yield "Launch to doctor", lambda: launch("doctor")
    for name, how in DIALOGS.items():
        yield f"Key to dialog: {name}", lambda how=how: dialog(*how)


def reconciling(place, scale):
    phases, objects = 2 * scale, OBJECTS // 2
    template = rollout.deployment("hashed", phases, objects, prose(5000))["spec"]["template"]

    def hashing():
        started = time.perf_counter()
        template_hash(template)
        return time.perf_counter() - started

    def life():
        name = f"torn-{next(rollout.SERIAL)}"
        up = rollout.roll_out(place, name, phases, objects, 1)

        async def tear_down(client):
            started = time.perf_counter()
            await client.patch(ref := api.OBJECT_SETS.ref(f"{name}-1"), _ARCHIVE)
            while not api.is_torn_down(await client.get(ref)):
                await asyncio.sleep(0.02)
            return time.perf_counter() - started

        place.run(lambda client: client.delete(api.DEPLOYMENTS.ref(name), propagation="Orphan"))
        return up, place.run(tear_down)

    found = in_turn(3, hashing=hashing)
    with rollout.controller(place):
        up, down = in_turn(1, life=life)["life"]
    return {"Hashing a template": found["hashing"], "Rollout": up, "Teardown": down}


_ARCHIVE = {"spec": {"lifecycleState": "Archived"}}


def measured(scale):
    with cluster(content(scale)) as place:
        found = in_turn(3, **dict(commands(place)), **dict(screens(place)))
        return found | reconciling(place, scale)


def main():
    growth("Ten times the size", measured(1), measured(10))


if __name__ == "__main__":
    main()
