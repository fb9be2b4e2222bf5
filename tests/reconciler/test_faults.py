"""Controllers die at random requests, and the API server restarts, while templates keep changing.

`RECONCILER_FAULT_ROUNDS` and `RECONCILER_FAULT_SEED` make the run longer or different.
"""

import asyncio
import os
import random
from collections import Counter
from contextlib import asynccontextmanager
from datetime import timedelta

from kubyl_kube.client import Client
from kubyl_kube.errors import Unreachable
from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.objects import dig, name_of, owners_of, uid_of
from kubyl_kube.transport import Transport
from reconciler import api
from reconciler.lease import LEASE, LEASE_SECONDS
from tests.reconciler import steps as s
from tests.reconciler.audit import Audit, resource_of, took_effect, who
from tests.reconciler.builders import config_map, deployment, phase
from tests.support.cluster import eventually

# Read on import, since the tests run with a scrubbed environment.
ROUNDS = int(os.environ.get("RECONCILER_FAULT_ROUNDS", "6"))
SEED = int(os.environ.get("RECONCILER_FAULT_SEED", "1"))
NAMES = [f"object-{number}" for number in range(9)]
HISTORY = 2


class Mortal(Transport):
    """A real connection. Once cut it sends nothing more, as if its process had been killed."""

    def __init__(self, target, chaos):
        super().__init__(target)
        self.chaos = chaos
        self.cut = False

    @asynccontextmanager
    async def open(self, method, path, *args, **options):
        if not self.cut and method != "GET":
            self.chaos.strike(self)
        if self.cut:
            raise Unreachable("killed")
        async with super().open(method, path, *args, **options) as response:
            if not self.cut and method != "GET":
                self.chaos.strike(self)  # The write has landed, but its answer may be lost.
            if self.cut:
                raise Unreachable("killed")
            yield response


class Chaos:
    """Keeps two controllers going, and deals the planned faults."""

    def __init__(self, world, audit):
        self.world, self.audit = world, audit
        self.planned = []
        """Each fault, after so many chances have gone by."""
        self.dealt = Counter()
        self.server_down = False
        self.alive = [self.launch(), self.launch()]

    def launch(self):
        transport = Mortal(self.audit.target(str(len(self.world.started))), self)
        return self.world.launch(Client(transport))

    def strike(self, transport):
        if not self.planned or self.server_down:
            return
        fault, chances = self.planned[0]
        self.planned[0] = fault, chances - 1
        if not chances:
            del self.planned[0]
            self.dealt[fault] += 1
            if fault == "kill":
                transport.cut = True
            else:
                self.server_down = True
                self.world.plane.stop_api_server()

    async def mend(self):
        if self.server_down:
            await asyncio.to_thread(self.audit.restart_server)
            self.server_down = False
        for dead in [running for running in self.alive if running.client.transport.cut]:
            await dead.stop()
            self.alive.remove(dead)
            self.world.clock.ahead += timedelta(seconds=LEASE_SECONDS)
            self.world.clock.slept += LEASE_SECONDS
            self.alive.append(self.launch())
            # The survivor's timer runs on real time; an event makes it race the newcomer now.
            poke = {"metadata": {"annotations": {"poke": str(len(self.world.started))}}}
            await self.until(lambda poke=poke: self.world.client.patch(LEASE, poke))

    async def until(self, check):
        async def mended_and_checked():
            await self.mend()
            try:
                return await check()
            except Unreachable as error:
                raise AssertionError(error) from None

        return await eventually(mended_and_checked, 180)


def data_of(number):
    return {"shared": str(number), f"only-in-{number}": ""}


def template_of(names, number):
    objects = [config_map(name) | {"data": data_of(number)} for name in names]
    phases = (phase(f"phase-{start}", *objects[start::3]) for start in range(3))
    return deployment(*phases, spec={"revisionHistoryLimit": HISTORY})


async def converged(client, names, number):
    """The UIDs of the objects, once all is as revision `number` wants it."""
    revisions = {api.revision_number(r): r for r in await client.list_all(api.OBJECT_SETS)}
    assert sorted(revisions) == list(range(max(number - HISTORY, 1), number + 1))
    head = revisions.pop(number)
    assert api.ready_reason(head) == "AllObjectsReady"
    assert all(api.is_torn_down(r) and not api.finalizers_of(r) for r in revisions.values())
    conditions = dig(await client.get(api.DEPLOYMENTS.ref("app")), "status", "conditions")
    assert [c["message"] for c in conditions] == [
        f"app-{number} is ready",
        f"app-{number} has rolled out",
    ]
    objects = await client.list_all(CONFIG_MAPS, "default")
    assert {name_of(obj): obj["data"] for obj in objects} == dict.fromkeys(names, data_of(number))
    for obj in objects:
        assert [owner["name"] for owner in owners_of(obj)] == [name_of(head)], obj
    return {name_of(obj): uid_of(obj) for obj in objects}


async def test_it_converges_whatever_dies(world):
    dice, client, audit = random.Random(SEED), world.client, Audit(world.plane)
    await asyncio.to_thread(audit.restart_server)
    chaos, number, uids = Chaos(world, audit), 0, {}

    for round_number in range(ROUNDS):
        chaos.planned = [("kill", dice.randrange(40)) for _ in range(dice.randint(1, 3))]
        if round_number % 5 == 2:
            chaos.planned.insert(0, ("outage", dice.randrange(30)))
        held_throughout = set(uids)
        for _ in range(dice.choice([1, 1, 2])):  # A second edit cuts into the first one's rollout.
            number, names = number + 1, dice.sample(NAMES, dice.randint(4, 8))
            held_throughout &= set(names)
            edit, made = s.apply(template_of(names, number)), api.OBJECT_SETS.ref(f"app-{number}")
            await chaos.until(lambda edit=edit: edit(world))
            await chaos.until(lambda made=made: client.find(made))
        before = uids
        uids = await chaos.until(lambda names=names, n=number: converged(client, names, n))
        assert {name: uids[name] for name in held_throughout} == {
            name: before[name] for name in held_throughout
        }

    chaos.planned = []
    await chaos.mend()
    assert chaos.dealt["kill"] >= ROUNDS // 2
    assert chaos.dealt["outage"] == (ROUNDS + 2) // 5
    leader, writers, created = None, set(), Counter()
    for write in audit.writes():
        if resource_of(write) != "leases":
            assert who(write) == leader, write
            writers.add(leader)
            if (write["verb"], resource_of(write)) == ("create", api.OBJECT_SETS.plural):
                created[write["objectRef"].get("name")] += took_effect(write)
        elif took_effect(write):
            leader = None if write["verb"] == "patch" else who(write)
    assert len(writers) > 1
    assert max(created.values()) == 1
    assert not [message for message in world.log() if "crashed" in message]
    print(f"{ROUNDS} rounds, {number} revisions, {dict(chaos.dealt)}, {len(writers)} leaders")
