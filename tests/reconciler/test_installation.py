"""From an empty cluster: installing the CRDs, running as in a pod, and removing it all."""

import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager
from copy import deepcopy
from pathlib import Path

import pytest

from kubyl_kube import changes
from kubyl_kube.documents import read_file
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import dig
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.sample_extensions import extension_crds
from reconciler import api, crds
from reconciler.controller import Mode
from reconciler.lease import LEASE, running_controller
from tests.reconciler import steps as s
from tests.reconciler.builders import config_map, deployment, manifest
from tests.reconciler.world import World
from tests.support.cluster import eventually, kubectl, kubyl
from tests.support.screens import app_on_cluster, checked, shows
from tests.support.shared import corpus, objects_at

MANIFESTS = Path(__file__).parents[2] / "docs" / "examples" / "controller.yaml"
CRD_NAMES = str(api.DEPLOYMENTS), str(api.OBJECT_SETS)
AS_IN_A_POD = """
import pathlib, sys
from kubyl_kube import kubeconfig
from kubyl_tui.cli import main
kubeconfig.SERVICE_ACCOUNT = pathlib.Path(sys.argv[1])
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
async def world(plane, client):
    """Starts with no CRDs. Removing them takes a controller, to let go of the revisions."""
    made = World(plane, client)
    yield made
    made.launch()
    await kubectl(plane, "delete", "crd", "--ignore-not-found", *CRD_NAMES)
    for running in made.started:
        await running.stop()


async def install(client):
    await changes.execute(changes.Plan(client, "Install", await crds.install_steps(client)))


async def test_it_starts_when_the_crds_appear(world):
    running = world.launch()
    await running.reaches(Mode.STANDING_BY, "CRDs are not installed")
    await install(world.client)
    await running.reaches(Mode.LEADING)
    assert await crds.install_steps(world.client) == ()

    await s.play(world, [s.apply(deployment(config_map("first"))), s.rolled_out("app-1")])
    header, row = (await kubectl(world.plane, "get", "cod")).splitlines()
    assert header.split() == ["NAME", "AVAILABLE", "PROGRESSING", "AGE"]
    assert row.split()[:3] == ["app", "True", "False"]
    table = await kubectl(
        world.plane, "get", "clusterobjectsets", "--field-selector=spec.group=app"
    )
    assert [" ".join(line.split()[:-1]) for line in table.splitlines()] == [
        "NAME GROUP REVISION READY REASON #TOTAL #PRESENT #SYNCED #READY",
        "app-1 app 1 True AllObjectsReady 1 1 1 1",
    ]
    assert dig(await world.get("cod/app"), "spec", "revisionHistoryLimit") == 5

    await kubectl(world.plane, "delete", "crd", *CRD_NAMES)
    await running.reaches(Mode.STANDING_BY, "CRDs are not installed")


async def test_a_crd_of_another_shape_is_left_alone(world):
    name = "crds/olm-v1/experimental/olm.operatorframework.io_clusterobjectsets.yaml"
    await load_objects(world.client, objects_at(corpus(name)))
    await world.launch().reaches(Mode.FAILED, "this reconciler's: it has no spec.group")
    done = await kubyl("controller", "--install-crds", "--kubeconfig", world.plane.kubeconfig)
    assert (done.returncode, "does not match this reconciler's" in done.stderr) == (2, True)
    assert dig(await world.client.get(CRDS.ref(CRD_NAMES[1])), "metadata", "generation") == 1
    assert await world.client.find(CRDS.ref(CRD_NAMES[0])) is None


async def test_the_crds_go_beside_olm_v1_only_when_asked(world):
    plane, client, olm_v1 = world.plane, world.client, extension_crds()
    await load_objects(client, olm_v1)
    try:
        command = "controller", "--install-crds", "--kubeconfig", plane.kubeconfig
        done = await kubyl(*command)
        assert (done.returncode, "this cluster has OLM v1" in done.stderr) == (2, True)
        async with app_on_cluster(plane).run_test() as pilot:
            await eventually(lambda: pilot.app.host and pilot.app.host.reconciler.mode == "off")
            await pilot.press("ctrl+r")
            told = await eventually(lambda: list(pilot.app._notifications))
            assert "this cluster has OLM v1" in told[0].message
            assert pilot.app.host.reconciler.controller is None
        assert [await client.find(CRDS.ref(name)) for name in CRD_NAMES] == [None, None]

        argv = map(str, ["-m", "kubyl_tui", *command, "--despite-olm-v1"])
        running = await asyncio.create_subprocess_exec(
            sys.executable, *argv, stderr=asyncio.subprocess.PIPE
        )
        try:
            created = f"{CRD_NAMES[1]} on sandbox".encode()
            await asyncio.wait_for(running.stderr.readuntil(created), 60)
        finally:
            running.terminate()
            await running.communicate()
        assert await crds.install_steps(client) == ()
    finally:
        await kubectl(plane, "delete", "crd", *(crd["metadata"]["name"] for crd in olm_v1))


async def test_the_key_installs_the_crds_that_a_started_reconciler_waits_for(world):
    app = app_on_cluster(world.plane, tab="revisions", reconcile=True)
    async with app.run_test(size=(140, 36)) as pilot:
        await shows(pilot, "the CRDs are not installed", "ctrl+r")
        await pilot.press("ctrl+r")
        await checked(pilot)
        await pilot.press("y")
        await shows(pilot, "reconciler leading")
        await pilot.press("ctrl+r")
        await eventually(lambda: pilot.app.host and pilot.app.host.reconciler.mode == "off")


def test_a_crd_with_a_field_we_do_not_know_is_of_another_shape():
    crd = deepcopy(crds.manifests()[2])
    crds.check_shape(crd)
    fields = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    fields["status"]["properties"]["note"] = {"type": "string"}
    crds.check_shape(crd)
    fields["spec"]["properties"]["paused"] = {"type": "boolean"}
    with pytest.raises(crds.OtherShape, match=r"has the unknown field spec\.paused"):
        crds.check_shape(crd)


REFUSALS = {
    "read-only": (["--read-only"], "read-only"),
    "one namespace": (["-n", "default"], "takes no namespace"),
}


@pytest.mark.parametrize(("flags", "message"), REFUSALS.values(), ids=REFUSALS)
async def test_the_command_refuses(plane, client, flags, message):
    done = await kubyl("controller", "--install-crds", "--kubeconfig", plane.kubeconfig, *flags)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert await client.find(CRDS.ref(CRD_NAMES[0])) is None


async def test_the_command_refuses_a_dump():
    done = await kubyl("controller", "--from", MANIFESTS)
    assert (done.returncode, "a dump is read-only" in done.stderr) == (2, True)


@asynccontextmanager
async def replica(plane, account, log):
    [container] = dig(read_file(MANIFESTS)[-1], "spec", "template", "spec", "containers")
    address = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port)}
    with log.open("w") as stderr:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", AS_IN_A_POD, account, *container["args"]),
            env=os.environ | address,
            stderr=stderr,
        )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def test_two_replicas_on_the_manuals_service_account(world, tmp_path):
    plane, client = world.plane, world.client
    await s.apply(read_file(MANIFESTS)[0])(world)
    await kubectl(plane, "apply", "--dry-run=server", "--validate=strict", "-f", MANIFESTS)
    await kubectl(plane, "apply", "-f", MANIFESTS)
    token = await kubectl(plane, "create", "token", "kubyl-tui-controller", "-n", LEASE.namespace)
    (tmp_path / "token").write_text(token.strip())
    (tmp_path / "ca.crt").write_bytes(plane.authority.read_bytes())
    logs = tmp_path / "first.log", tmp_path / "second.log"

    async with replica(plane, tmp_path, logs[0]) as one, replica(plane, tmp_path, logs[1]) as two:
        [standing_by] = await eventually(lambda: [f for f in logs if " leads" in f.read_text()])
        leader, standby = (two, one) if standing_by == logs[0] else (one, two)
        for step in (s.apply(deployment(config_map("pod", "A"))), s.rolled_out("app-1")):
            await step(world)
        assert "[app]" not in standing_by.read_text()

        leader.send_signal(signal.SIGTERM)
        assert await leader.wait() == 0
        for step in (
            s.apply(deployment(config_map("pod", "B"), spec={"revisionHistoryLimit": 0})),
            s.revisions(active=[2]),
            s.apply(deployment(manifest("Service", "\x1b[31mweb"))),
            s.phases("app-3", "PreconditionsNotMet"),
        ):
            await step(world)
        await eventually(lambda: "cannot watch services" in standing_by.read_text())

        standby.send_signal(signal.SIGINT)
        assert await standby.wait() == 0
    assert await running_controller(client) is None
    assert "[app] app-2: took over ConfigMap default/pod" in standing_by.read_text()
    assert "\x1b" not in standing_by.read_text()
