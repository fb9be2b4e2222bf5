"""Upstream's own CRDs for the older shapes, on a real API server."""

from kubyl_kube.documents import read_file
from kubyl_kube.kinds import CONFIG_MAPS, SECRETS
from kubyl_tui.sandbox.loader import load_objects
from tests.revisions import samples
from tests.revisions.samples import condition, config_map, extension_revision, manifest, saved
from tests.support.screens import app_on_cluster, select, shows
from tests.support.shared import corpus


async def load_crd(client, path):
    await load_objects(client, read_file(corpus(f"crds/olm-v1/{path}.yaml")))


async def test_cluster_extension_revisions(plane, client):
    await load_crd(client, "v1.6.0/olm.operatorframework.io_clusterextensionrevisions")
    up = condition("Available", True, "Available")
    first = extension_revision(1, [config_map("ledger")], state="Archived")
    second = extension_revision(2, [config_map("ledger", "B")], up)
    await load_objects(client, [first, second, saved(config_map("ledger", "B"), owner=second)])
    async with app_on_cluster(plane, tab="revisions").run_test(size=(120, 40)) as pilot:
        await select(pilot, "ledger-2")
        await shows(pilot, "ledger-2: Ready", "Previous    ledger-1", "ClusterExtension ledger")
        await pilot.press("d")
        await shows(pilot, "revision 1 → revision 2", "-   message: A", "+   message: B")
        await pilot.press("escape", "enter")
        await shows(pilot, "1 of 1 ready", "ConfigMap default/ledger")
        # Nothing writes to the revision here, so only a watch of the object can bring this news.
        ledger = CONFIG_MAPS.ref("ledger", "default")
        await client.patch(ledger, {"data": {"message": "by hand"}})
        await shows(pilot, "Differs", "0 of 1 ready", "ledger-2: reported as Ready, but")
        await client.patch(ledger, {"data": {"message": "B"}})
        await shows(pilot, "1 of 1 ready", "ledger-2: Ready")
        resource = await client.resolve(samples.API_VERSION, "ClusterExtensionRevision")
        await client.patch(resource.ref("ledger-2"), {"spec": {"lifecycleState": "Paused"}})
        await shows(pilot, "ledger-2: Paused")
        await client.patch(resource.ref("ledger-2"), {"spec": {"lifecycleState": "Active"}})
        await shows(pilot, "ledger-2: Stale")


async def test_object_sets_with_references(plane, client):
    await load_crd(client, "experimental/olm.operatorframework.io_clusterobjectsets")
    holder, reference = samples.stored("holder", config_map("mail"))
    await client.create(SECRETS, holder)
    spec = {
        "revision": 1,
        "lifecycleState": "Active",
        "collisionProtection": "Prevent",
        "progressDeadlineMinutes": 30,
        "phases": [{"name": "deploy", "objects": [{"ref": reference}]}],
    }
    status = {"conditions": [condition("Available", False, "RollingOut")]}
    labels = {"olm.operatorframework.io/owner-name": "mail"}
    obj = manifest("ClusterObjectSet", "mail-1", "", samples.API_VERSION, spec=spec)
    await load_objects(client, [saved(obj, status=status, labels=labels)])
    async with app_on_cluster(plane, tab="revisions").run_test(size=(120, 40)) as pilot:
        await select(pilot, "mail-1")
        await pilot.press("enter")
        await shows(pilot, "mail-1: Rolling out", "to the deadline", "ConfigMap default/mail")
