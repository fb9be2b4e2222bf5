import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubyl_kube.client import Client
from kubyl_tui.sandbox.loader import load_objects
from reconciler import crds
from tests.reconciler.world import World

pytest.register_assert_rewrite("tests.reconciler.steps")


@pytest.fixture(scope="module")
def installed(plane):
    """The cluster, with the CRDs and garbage collection."""

    async def install():
        client = Client.connect(plane.target)
        await load_objects(client, crds.manifests())
        await client.close()

    with ThreadPoolExecutor(1) as thread:  # The tests' own event loop is left alone.
        thread.submit(asyncio.run, install()).result()
    plane.start_controllers()
    return plane


@pytest.fixture
async def world(installed, client):
    made = World(installed, client)
    yield made
    await made.clear()
