from kubyl_kube.kinds import CRDS
from kubyl_kube.shared_reads import sharing_reads
from kubyl_tui.sandbox.loader import load_objects
from tests.kube.test_client import open_crd
from tests.support.cluster import eventually


async def test_a_later_pass_downloads_a_crd_only_if_it_has_changed(client):
    resource, crd = open_crd("Remembered")
    ref, held = CRDS.ref(str(resource)), {}
    await load_objects(client, [crd])

    async def next_pass():
        return await sharing_reads(client, held).find(ref)

    async def is_kept():
        return await next_pass() is await next_pass()

    await eventually(is_kept)  # The server writes a new CRD's status a few times.
    await client.patch(ref, {"spec": {"names": {"shortNames": ["rem"]}}})
    assert (await next_pass())["spec"]["names"]["shortNames"] == ["rem"]
    await client.delete(ref)

    async def is_gone():
        return await next_pass() is None

    await eventually(is_gone)
    assert held == {}
