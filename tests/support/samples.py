"""The sandbox's OLM samples, on a test's cluster."""

from kubyl_kube.kinds import CRDS
from kubyl_tui.olm import kinds
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.samples import sample_objects
from reconciler import api
from tests.support.screens import NOW


async def add_olm(client):
    if not await client.find(CRDS.ref(str(kinds.SUBSCRIPTIONS))):
        samples = [o for o in sample_objects(NOW) if not o["apiVersion"].startswith(api.GROUP)]
        await load_objects(client, [*olm_crds(), *samples], apply=True)
