import asyncio
from datetime import UTC, datetime

from kubyl_kube.client import Client
from kubyl_tui.extensions import kinds
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.extensions.subject import SUBJECT
from kubyl_tui.sandbox import extension_stand_in
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.sample_extensions import extension_crds, extension_objects
from kubyl_tui.session import Session
from reconciler import api, crds
from tests.support.cluster import eventually


async def test_the_samples_load_and_the_stand_in_follows_a_pin(plane, client):
    objects = [*extension_crds(), *crds.manifests(), *extension_objects(datetime.now(UTC))]
    await load_objects(client, objects, apply=True)
    async with Session.connect(plane.target) as session:

        async def listed():
            await SUBJECT.load(cache := session.new_cache())
            rows = [(e.extension.status.word, len(e.outlook.path)) for e in SUBJECT.rows(cache)]
            return rows == [
                ("Installed", 2),
                ("Installed", 0),
                ("Retrying", 0),
                ("Upgrade failing", 2),
            ]

        await eventually(listed)
    ref, own = kinds.CLUSTER_EXTENSIONS.ref("beacon"), Client.connect(plane.target)
    playing = asyncio.create_task(extension_stand_in.run(own))
    await client.patch(ref, {"spec": {"source": {"catalog": {"version": "1.1.1"}}}})

    async def upgraded():
        return Extension(await client.get(ref)).version == "1.1.1"

    await eventually(upgraded)
    playing.cancel()
    await asyncio.wait([playing])
    await own.close()
    assert "samples/beacon:1.1.1" in str(await client.get(api.DEPLOYMENTS.ref("beacon")))
