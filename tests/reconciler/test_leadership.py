"""When the controller leads, and when it must not."""

import asyncio
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import timedelta

import pytest

from kubyl_kube import kinds, transport
from kubyl_kube.client import Client
from kubyl_kube.errors import Forbidden
from kubyl_kube.objects import dig
from reconciler import api, election, lease, revision_pass
from reconciler.controller import Mode
from reconciler.lease import LEASE, UPSTREAM_DEPLOYMENT, holder_of, running_controller
from tests.reconciler import steps as s
from tests.reconciler.builders import config_map, deployment, manifest, workload
from tests.support.cluster import eventually, kubectl

A = config_map("settings")


def renewed(world, seconds_ago=0):
    moment = world.clock.now() - timedelta(seconds=seconds_ago)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def their_lease(world, namespace=api.SYSTEM_NAMESPACE, seconds_ago=0):
    spec = {
        "holderIdentity": "upstream",
        "leaseDurationSeconds": 137,
        "renewTime": renewed(world, seconds_ago),
    }
    return manifest("Lease", api.LEASE_NAME, kinds.LEASES.api_version, namespace, spec=spec)


async def holder(world):
    return holder_of(await world.client.get(LEASE))


async def test_it_takes_the_lease_and_hands_it_on(world):
    assert await running_controller(world.client) is None
    first = await world.start()
    second = world.launch()
    await second.reaches(Mode.STANDING_BY, first.controller.identity)
    assert await running_controller(world.client) == first.controller.identity

    await first.stop()
    assert str(first.controller.state) == "off"
    assert str(await second.reaches(Mode.LEADING)) == "leading"
    assert dig(await world.client.get(LEASE), "spec", "leaseTransitions") == 1
    await second.stop()
    assert await running_controller(world.client) is None


async def test_it_renews_the_lease_without_a_break(world, monkeypatch):
    monkeypatch.setattr(election, "RENEW_SECONDS", 0.05)
    running, renewals = await world.start(), set()

    async def renewed_thrice():
        renewals.add(dig(await world.client.get(LEASE), "spec", "renewTime"))
        return len(renewals) > 3

    await eventually(renewed_thrice)
    assert [str(state) for state in running.states] == ["standing by: starting", "leading"]


@pytest.mark.parametrize("namespace", [api.SYSTEM_NAMESPACE, "default"])
async def test_it_yields_to_a_lease_in_any_namespace(world, namespace):
    running = await world.start()
    await s.apply(their_lease(world, namespace))(world)
    await running.reaches(Mode.STANDING_BY, "upstream leads")
    assert await holder(world) == ("upstream" if namespace == api.SYSTEM_NAMESPACE else "")
    await s.play(world, [s.apply(deployment(A)), s.quiet(), s.revisions()])

    ref = kinds.LEASES.ref(api.LEASE_NAME, namespace)
    await world.client.patch(ref, {"spec": {"holderIdentity": ""}})
    await s.rolled_out("app-1")(world)


async def test_it_yields_to_an_upstream_that_holds_no_election(world):
    path = f"workload/{UPSTREAM_DEPLOYMENT}"
    await world.create(workload(UPSTREAM_DEPLOYMENT))
    running = await world.start()
    await s.patch(path, status={"replicas": 1, "readyReplicas": 1})(world)
    await running.reaches(Mode.STANDING_BY, f"default/{UPSTREAM_DEPLOYMENT}")
    assert await holder(world) == ""
    assert UPSTREAM_DEPLOYMENT in await running_controller(world.client)
    await s.delete(path)(world)
    await running.reaches(Mode.LEADING)


async def test_it_takes_a_lease_when_that_runs_out(world):
    await world.create(their_lease(world, seconds_ago=135))
    running = await world.start()
    assert await holder(world) == running.controller.identity


async def test_a_lease_seen_to_advance_is_held_whatever_the_clocks_say(world):
    await world.create(their_lease(world))
    running = world.launch()
    await running.reaches(Mode.STANDING_BY, "upstream leads")
    behind = {"holderIdentity": "slow clock", "renewTime": renewed(world, seconds_ago=3600)}
    await world.client.patch(LEASE, {"spec": behind})
    await running.reaches(Mode.STANDING_BY, "slow clock leads")

    world.clock.slept += 137
    await world.client.patch(LEASE, {"metadata": {"labels": {"poked": "yes"}}})
    await running.reaches(Mode.LEADING)


async def test_it_stands_by_when_it_cannot_tell(world):
    running = world.launch(Client.connect(replace(world.plane.target, as_user="nobody")))
    state = await running.reaches(Mode.STANDING_BY, "cannot tell")
    assert "403" in state.detail
    with pytest.raises(Forbidden):
        await running_controller(running.client)


async def test_it_leaves_the_lease_to_others_when_it_may_not_see_the_work(world):
    rights = "--verb=*", "--resource=leases,deployments,customresourcedefinitions"
    await kubectl(world.plane, "create", "clusterrole", "elector", *rights)
    binding = "--clusterrole=elector", "--user=elector"
    await kubectl(world.plane, "create", "clusterrolebinding", "elector", *binding)
    running = world.launch(Client.connect(replace(world.plane.target, as_user="elector")))
    await running.reaches(Mode.FAILED, "clusterobjectdeployments")
    assert await world.client.find(LEASE) is None


async def test_a_read_only_connection_never_leads(world):
    running = world.launch(Client.connect(world.plane.target, read_only=True))
    await running.reaches(Mode.FAILED, "read-only")
    assert await world.client.find(LEASE) is None


async def test_after_a_sleep_it_writes_nothing_until_it_has_the_lease_again(world, monkeypatch):
    running = await world.start()
    claim, may_claim = lease.Lease.claim, asyncio.Event()

    async def slow_claim(self, current):
        await may_claim.wait()
        await claim(self, current)

    monkeypatch.setattr(lease.Lease, "claim", slow_claim)
    world.clock.slept += lease.TRUST_SECONDS
    await s.apply(deployment(A))(world)
    await running.reaches(Mode.STANDING_BY, "checking the Lease")
    await s.play(world, [s.quiet(), s.revisions(), s.has("cod/app", "status", value=None)])
    may_claim.set()
    await s.rolled_out("app-1")(world)


async def test_a_crash_is_shown_and_it_starts_again(world, monkeypatch):
    async def broken(source):
        monkeypatch.undo()
        raise ValueError("hunter2")

    running = await world.start()
    monkeypatch.setattr(election, "read_controller_objects", broken)
    await world.create(workload(UPSTREAM_DEPLOYMENT))
    [failed] = await eventually(lambda: [s for s in running.states if s.mode is Mode.FAILED])
    assert "ValueError" in failed.detail
    assert "hunter2" not in failed.detail
    await s.play(world, [s.apply(deployment(A)), s.rolled_out("app-1")])
    await running.reaches(Mode.LEADING)


async def test_a_pass_that_crashes_holds_up_no_other(world, monkeypatch):
    def digest(name, manifests, real=revision_pass.phase_digest):
        manifests = list(manifests)
        return 1 / 0 if A in manifests else real(name, manifests)

    monkeypatch.setattr(revision_pass, "phase_digest", digest)
    running = await world.start()
    await s.apply(deployment(A))(world)
    await running.reaches(Mode.LEADING, "app-1 crashed")
    await s.play(world, [s.apply(deployment(name="other")), s.rolled_out("other-1")])
    monkeypatch.undo()
    await s.rolled_out("app-1")(world)
    await eventually(lambda: str(running.controller.state) == "leading")


@asynccontextmanager
async def relay(plane, folder):
    """A way to the API server, and an event that stops all traffic on it while it is clear."""
    flowing = asyncio.Event()
    flowing.set()

    async def pump(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                await flowing.wait()
                writer.write(data)
        writer.close()

    async def connected(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", plane.port)
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    server = await asyncio.start_server(connected, "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    kubeconfig = folder / "kubeconfig"
    kubeconfig.write_text(plane.kubeconfig.read_text().replace(f":{plane.port}", f":{port}"))
    try:
        yield replace(plane.target, kubeconfig=kubeconfig), flowing
    finally:
        flowing.set()
        server.close()


async def test_it_stops_even_when_the_server_hangs(world, tmp_path, monkeypatch):
    # With no limit on a request, one that the controller waited for would never end.
    monkeypatch.setattr(transport, "SILENCE_SECONDS", 10**6)
    async with relay(world.plane, tmp_path) as (target, flowing):
        running = world.launch(Client.connect(target))
        await running.reaches(Mode.LEADING)
        flowing.clear()
        running.task.cancel()
        await eventually(running.task.done)
        assert running.task.cancelled()
        assert await holder(world) == running.controller.identity
