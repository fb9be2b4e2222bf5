import pytest

from kubyl_kube.kinds import CRDS
from kubyl_tui.sandbox.loader import load_objects
from tests.support.shared import corpus, objects_at


@pytest.fixture
async def olm(client):
    """A client of a real cluster that has upstream's OLM CRDs."""
    if not await client.find(CRDS.ref("installplans.operators.coreos.com")):
        await load_objects(client, objects_at(corpus("crds/olm-v0")))
    return client
