"""What the controller asks of the server, by the server's own record."""

from urllib.parse import parse_qs, urlsplit

import pytest

from kubyl_kube.client import Client
from kubyl_kube.objects import dig
from reconciler import api
from tests.reconciler import steps as s
from tests.reconciler.audit import WRITES, Audit, resource_of, took_effect
from tests.reconciler.builders import config_map, deployment, gate, manifest, phase, workload

MANY = [config_map(f"object-{number}") for number in range(20)]


@pytest.fixture(scope="module")
def audit(installed):
    made = Audit(installed)
    made.restart_server()
    return made


async def requests_during(world, audit, steps):
    """Less those for the election."""
    before = len(audit.requests())
    await s.play(world, [*steps, s.quiet()])
    return [
        event
        for event in audit.requests()[before:]
        if resource_of(event) != "leases" and "metadata.name" not in event["requestURI"]
    ]


async def test_a_settled_cluster_sees_no_writes_but_the_leases(audit, world):
    login = manifest("Secret", "login", stringData={"password": "x"})
    parts = phase("a", login, *MANY[:3]), phase("b", workload("web"))
    first = world.launch(Client.connect(audit.target("first")))
    rollout = await requests_during(
        world,
        audit,
        [
            s.apply(deployment(config_map("old"), probes=())),
            s.rolled_out("app-1"),
            s.apply(deployment(*parts, probes=())),
            s.rolled_out("app-2"),
            s.has("revision/app-1", "metadata", "finalizers", value=None),
        ],
    )
    assert any(event["verb"] in WRITES for event in rollout)
    watches = [event for event in rollout if event["verb"] in ("list", "watch")]
    selectors = {
        resource_of(event): parse_qs(urlsplit(event["requestURI"]).query).get("labelSelector")
        for event in watches
        if dig(event, "objectRef", "apiGroup") != api.GROUP
    }
    assert selectors == {
        k: [api.MANAGED_SELECTOR] for k in ("configmaps", "secrets", "deployments")
    }

    # With no retry left in the queue, only an event can bring another request.
    assert await requests_during(world, audit, [s.quiet(with_no_retries=True)]) == []

    @s.action
    async def change_of_leader(world):
        await first.stop()
        world.launch(Client.connect(audit.target("second")))

    @s.expectation
    async def it_has_read_the_last_phase(world):
        theirs = [event for event in audit.requests() if "controller-second" in str(event)]
        assert "web" in [dig(event, "objectRef", "name") for event in theirs]

    restart = await requests_during(
        world, audit, [change_of_leader(), it_has_read_the_last_phase()]
    )
    assert [event for event in restart if event["verb"] in WRITES] == []


async def test_one_change_costs_no_requests_for_the_other_objects(audit, world):
    world.launch(Client.connect(audit.target("thrifty")))
    await s.play(
        world, [s.apply(deployment(gate("gate"), *MANY)), s.counts("app-1", 21, 21, 21, 20)]
    )
    await s.quiet()(world)
    asked = await requests_during(world, audit, [s.open_gate("gate"), s.rolled_out("app-1")])
    about_objects = [event for event in asked if resource_of(event) == "configmaps"]
    assert {event["objectRef"]["name"] for event in about_objects} == {"gate"}
    assert not [e for e in about_objects if e["verb"] in WRITES and took_effect(e)]


async def test_a_new_revision_takes_objects_over_without_reading_them(audit, world):
    world.launch(Client.connect(audit.target("heir")))
    first, second = (deployment(*MANY, last, probes=()) for last in map(config_map, "ab"))
    await s.play(world, [s.apply(first), s.rolled_out("app-1"), s.quiet()])
    asked = await requests_during(world, audit, [s.apply(second), s.rolled_out("app-2")])
    own = [event for event in asked if dig(event, "objectRef", "name") == "object-0"]
    dry_run, write = own[:2]
    assert (dry_run["verb"], took_effect(dry_run)) == ("patch", False)
    assert (write["verb"], took_effect(write)) == ("patch", True)
