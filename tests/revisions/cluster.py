"""A real cluster with the CRDs, and steps on it."""

import asyncio
from contextlib import asynccontextmanager, suppress

from kubyl_kube import changes
from kubyl_kube.documents import to_yaml
from kubyl_tui.features.revisions import proposals
from kubyl_tui.features.revisions.contents import read_contents, read_live
from kubyl_tui.features.revisions.rollout import rollout_of
from kubyl_tui.features.revisions.standing import family_standing
from kubyl_tui.sandbox.loader import load_objects
from reconciler import api, crds
from reconciler.controller import Controller
from tests.revisions.samples import deployment
from tests.support.cluster import eventually


async def install(client):
    await load_objects(client, crds.manifests())


@asynccontextmanager
async def reconciling(client):
    await install(client)
    task = asyncio.create_task(Controller(client).run())
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def standing_at(client, name, number, word="Available"):
    """The family, once revision `number` is its head and stands so."""

    async def check():
        family = await proposals.read_family(client, name)
        standing = family_standing(family)
        assert family.head and (family.head.number, standing.word) == (number, word), standing
        assert word != "Available" or all(r.torn_down for r in family.revisions[1:])
        return family

    # Megabytes of CRDs take a busy API server a long time.
    return await eventually(check, 180)


async def deployed(client, name, spec, word="Available", **limits):
    await client.create(api.DEPLOYMENTS, deployment(name, spec, **limits))
    return await standing_at(client, name, 1, word)


async def read_rollout(source, family, revision):
    contents = await read_contents(source, revision.entries)
    return rollout_of(family, revision, contents, await read_live(source, contents.items))


async def carry_out(proposal):
    assert [r.error for r in await changes.dry_run(proposal.plan) if r.error] == []
    await changes.execute(proposal.plan)


def write_manifests(folder, *manifests):
    file = folder / "manifests.yaml"
    file.write_text("---\n".join(map(to_yaml, manifests)))
    return file
