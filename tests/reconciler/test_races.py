"""An object changes between the look at it and the write to it."""

import pytest

from kubyl_kube.managed_fields import without_managed_fields
from kubyl_kube.objects import owners_of
from reconciler.applier import Applier
from reconciler.content import DeclaredObject
from reconciler.journal import Journal
from reconciler.ownership import Claim
from tests.reconciler import steps as s
from tests.reconciler.builders import config_map, revision

PATH = "configmap/settings"
THEIRS = config_map("settings", "theirs")
PREDECESSORS = s.create(THEIRS, controller="revision/app-1")
RACES = {
    "someone creates it": ([], [s.create(THEIRS)], Claim.COLLISION, []),
    "the predecessor deletes it": ([PREDECESSORS], [s.delete(PATH)], Claim.OURS, ["app-2"]),
    "a stranger takes it": (
        [PREDECESSORS],
        [s.delete(PATH), s.create(THEIRS, controller="namespace/default")],
        Claim.COLLISION,
        ["default"],
    ),
}


@pytest.mark.parametrize(("before", "meanwhile", "claim", "owners"), RACES.values(), ids=RACES)
async def test_the_write_follows_what_is_true_now(world, before, meanwhile, claim, owners):
    await world.create(revision(1))
    applier = Applier(world.client, Journal(world.clock), await world.create(revision(2)))
    for step in before:
        await step(world)
    found = await applier.examine(
        DeclaredObject(config_map("settings"), "Prevent"), world.ref(PATH)
    )
    assert found.needs_write
    for step in meanwhile:
        await step(world)

    assert (await applier.write(found)).claim is claim
    live = await world.get(PATH)
    assert [owner["name"] for owner in owners_of(live)] == owners
    assert (live["data"] == THEIRS["data"]) == (claim is Claim.COLLISION)


@pytest.mark.parametrize("race", ["the predecessor deletes it", "a stranger takes it"])
async def test_a_take_over_never_rests_on_what_the_watch_heard_earlier(world, race):
    _, meanwhile, claim, owners = RACES[race]
    await world.create(revision(1))
    applier = Applier(world.client, Journal(world.clock), await world.create(revision(2)))
    await PREDECESSORS(world)
    declared, ref = DeclaredObject(config_map("settings"), "Prevent"), world.ref(PATH)
    heard = without_managed_fields(await world.client.get_metadata(ref))
    found = await applier.shortcut(declared, ref, heard)
    for step in meanwhile:
        await step(world)

    assert await applier.shortcut(declared, ref, heard) is None
    assert (await applier.write(found)).claim is claim
    assert [owner["name"] for owner in owners_of(await world.get(PATH))] == owners
