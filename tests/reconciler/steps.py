"""The words that scenarios are written in. An action happens once; an expectation is waited for."""

from datetime import timedelta
from functools import wraps

import pytest

from kubyl_kube.errors import ApiError
from kubyl_kube.objects import condition, controller_of, dig, name_of, uid_of
from reconciler import api
from reconciler.schema import COUNTS
from tests.support.cluster import eventually


def action(function):
    @wraps(function)
    def step(*args, **options):
        async def run(world):
            await function(world, *args, **options)
            return True

        run.words = f"{function.__name__}{args!r:.200}"
        return run

    return step


def expectation(function):
    @wraps(function)
    async def waited_for(world, *args, **options):
        await eventually(lambda: action(function)(*args, **options)(world))

    return action(waited_for)


async def play(world, steps):
    if not world.started:
        await world.start()
    for number, step in enumerate(steps, 1):
        try:
            await step(world)
        except Exception as failure:
            failure.add_note("\n".join([f"at step {number}: {step.words}", *world.log()]))
            raise


@action
async def create(world, *objects, controller=None):
    for obj in objects:
        if controller:
            owner = api.controller_reference(
                world.ref(controller).resource, await world.get(controller)
            )
            obj = obj | {"metadata": obj["metadata"] | {"ownerReferences": [owner]}}
        await world.create(obj)


@action
async def apply(world, obj, manager="tester"):
    resource = await world.client.resolve(obj["apiVersion"], obj["kind"])
    ref = resource.ref_to(obj)
    await world.client.patch(ref, obj, "apply-patch+yaml", manager=manager, force=True)


@action
async def patch(world, path, **fields):
    await world.client.patch(world.ref(path), fields, status="status" in fields)


@action
async def delete(world, path, propagation="Background"):
    await world.client.delete(world.ref(path), propagation=propagation)


def archive(name):
    return patch(f"revision/{name}", spec={"lifecycleState": "Archived"})


def open_gate(name, answer="yes"):
    return patch(f"configmap/{name}", data={"open": answer})


def set_deadline(minutes):
    return patch("cod/app", spec={"progressDeadlineMinutes": minutes})


@action
async def minutes_pass(world, minutes):
    world.clock.ahead += timedelta(minutes=minutes)


@action
async def stop_controller(world):
    await world.started[-1].stop()


@action
async def start_controller(world):
    await world.start()


@expectation
async def quiet(world, **options):
    """Lets the controller finish, before a check that something did not happen."""
    # Twice over, since a pass that ended during the first look may have written.
    for running in 2 * world.started:
        assert await running.is_at_rest(world.client, **options)


@action
async def refused(world, step, because):
    with pytest.raises(ApiError, match=because) as refusal:
        await step(world)
    assert refusal.value.status == 422


@action
async def note(world, path, *field):
    world.notes[path, field] = value = dig(await world.get(path), *field)
    assert value


@action
async def unchanged(world, path, *field):
    assert dig(await world.get(path), *field) == world.notes[path, field]


@expectation
async def has(world, path, *field, value):
    assert dig(await world.get(path), *field) == value


def says(name, message):
    return has(f"configmap/{name}", "data", "message", value=message)


@expectation
async def exists(world, *paths):
    for path in paths:
        await world.get(path)


@expectation
async def absent(world, *paths):
    assert [path for path in paths if await world.client.find(world.ref(path))] == []


@expectation
async def reports(world, path, kind, status, reason, mentioning=""):
    obj = await world.get(path)
    found = condition(obj, kind)
    assert (found.get("status"), found.get("reason")) == (str(status), reason), found
    assert found["observedGeneration"] == obj["metadata"]["generation"]
    assert mentioning in found["message"]


def ready(name, reason="AllObjectsReady", mentioning=""):
    status = {"AllObjectsReady": True, "Pending": "Unknown"}.get(reason, False)
    return reports(f"revision/{name}", "Ready", status, reason, mentioning)


def available(status, reason):
    return reports("cod/app", "Available", status, reason)


def progressing(status, reason, mentioning=""):
    return reports("cod/app", "Progressing", status, reason, mentioning)


def rolling_out():
    return progressing(True, "NewClusterObjectSetProgressing")


def rolled_out(name):
    path = f"cod/{name.rpartition('-')[0]}"
    return reports(path, "Progressing", False, "NewClusterObjectSetProgressed", f"{name} ")


@expectation
async def revisions(world, active=(), archived=(), group="app"):
    members = await world.client.list_all(api.OBJECT_SETS, fields=f"spec.group={group}")
    found = {api.revision_number(member): api.is_archived(member) for member in members}
    assert found == dict.fromkeys(active, False) | dict.fromkeys(archived, True)


@expectation
async def controlled_by(world, path, owner_path):
    owner = await world.get(owner_path)
    assert controller_of(await world.get(path)) == {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": name_of(owner),
        "uid": uid_of(owner),
        "controller": True,
        "blockOwnerDeletion": True,
    }


def counts(name, *numbers):
    wanted = dict(zip(COUNTS, numbers, strict=True))
    return has(f"revision/{name}", "status", "objectCounts", value=wanted)


@expectation
async def phases(world, name, *statuses, field="status"):
    observed = dig(await world.get(f"revision/{name}"), "status", "observedPhases", default=[])
    assert tuple(phase.get(field) for phase in observed) == statuses


@expectation
async def written_by(world, path, *managers):
    entries = (await world.get(path))["metadata"]["managedFields"]
    assert {(entry["manager"], entry["operation"]) for entry in entries} == set(managers)


@expectation
async def logs(world, text, times=1):
    assert sum(text in message for message in world.log()) >= times
