import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubyl_kube.documents import to_yaml
from kubyl_kube.dump import Dump
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import name_of
from kubyl_tui.domain.masking import LAST_APPLIED
from kubyl_tui.features.revisions import storage
from kubyl_tui.features.revisions.contents import read_contents
from kubyl_tui.features.revisions.manifests import placed, read_manifests
from kubyl_tui.features.revisions.phasing import into_phases
from kubyl_tui.features.revisions.revision import entries_in
from tests.revisions import samples
from tests.revisions.samples import config_map, manifest, secret
from tests.support.builders import encoded

PLAIN = to_yaml(config_map("a"))
EXPORT = samples.saved(
    config_map("a"),
    owner=samples.saved(config_map("owner")),
    status={"phase": "x"},
    resourceVersion="7",
    finalizers=["x"],
    managedFields=[{}],
    annotations={LAST_APPLIED: "{}"},
)
SAME = {
    "BOM and CRLF": {"a.yaml": "\ufeff" + PLAIN.replace("\n", "\r\n")},
    "a List": {"a.yaml": to_yaml({"apiVersion": "v1", "kind": "List", "items": [config_map("a")]})},
    "an export": {"a.json": json.dumps(EXPORT)},
    "no namespace": {"a.yml": to_yaml(config_map("a", namespace=""))},
    "twice alike": {"a.yaml": PLAIN, "old/a.yaml": to_yaml(EXPORT)},
    "stray files": {"a.yaml": PLAIN, "values.yaml": "x: 1", "README.md": "#", ".a.yaml": "{"},
}
BAD = {
    "twice, differently": (
        {"a.yaml": PLAIN, "b.yaml": to_yaml(config_map("a", "B"))},
        "differs between",
    ),
    "no kind": ({"a.yaml": PLAIN.replace("kind", "Kind")}, "a.yaml: document 1 has no kind"),
    "an unquoted number": ({"a.yaml": PLAIN.replace(": A", ": 80")}, "data.message must be text"),
    "misplaced data": ({"a.yaml": PLAIN + "  data: {}\n"}, "metadata.data is not"),
    "an unserved kind": ({"a.yaml": PLAIN.replace("ConfigMap", "Gadget")}, "Gadget"),
    "a Kustomization": ({"k.yaml": "kind: Kustomization"}, "kubectl kustomize"),
    "a deployment": ({"a.yaml": to_yaml(samples.deployment("a", {}))}, "kubectl apply"),
    "nothing": ({"values.yaml": "x: 1"}, "holds no Kubernetes manifests"),
}


async def read(client, folder, files, namespace="default"):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    manifests = read_manifests(folder)
    return await placed(client, manifests, namespace), manifests.notes


@pytest.mark.parametrize("files", SAME.values(), ids=SAME)
async def test_files_as_people_save_them(client, tmp_path, files):
    assert (await read(client, tmp_path, files))[0] == [config_map("a")]


@pytest.mark.parametrize(("files", "message"), BAD.values(), ids=BAD)
async def test_files_that_cannot_be_used(client, tmp_path, files, message):
    with pytest.raises(BadInput, match=message):
        await read(client, tmp_path, files)


async def test_what_was_passed_over_is_said(client, tmp_path):
    _, notes = await read(client, tmp_path, SAME["stray files"])
    assert ["values.yaml" in notes[0], "README.md" in notes[1]] == [True, True]


async def test_namespaces_follow_the_kinds_scope(client, tmp_path):
    role = manifest("ClusterRole", "r", "stray", "rbac.authorization.k8s.io/v1")
    [found], _ = await read(client, tmp_path, {"a.yaml": to_yaml(role)})
    assert found["metadata"] == {"name": "r"}
    with pytest.raises(BadInput, match="names no namespace"):
        await read(client, tmp_path, SAME["no namespace"], namespace="")


@pytest.mark.parametrize(("address", "kept"), [("10.0.0.9", False), ("None", True)])
async def test_an_exported_service_loses_its_address_unless_headless(
    client, tmp_path, address, kept
):
    service = samples.saved(manifest("Service", "s", spec={"clusterIP": address}))
    [found], _ = await read(client, tmp_path, {"a.yaml": to_yaml(service)})
    assert ("clusterIP" in found["spec"]) == kept


@settings(max_examples=15)
@given(st.integers(0, 400), st.integers(0, 60), st.sampled_from([1, 5_000, 20_000]), st.randoms())
async def test_packing_keeps_every_manifest_within_the_limits(maps, secrets, size, chance):
    manifests = [config_map(f"m{n}", "x" * size) for n in range(maps)]
    manifests += [secret(f"s{n}") for n in range(secrets)]
    phases, holders = storage.pack("web", into_phases(manifests))
    shuffled = random.Random(chance.random()).sample(manifests, len(manifests))
    assert storage.pack("web", into_phases(shuffled)) == (phases, holders)
    assert all(len(phase["objects"]) <= 50 for phase in phases)
    assert len(json.dumps(phases)) < 512 * 1024
    assert encoded(samples.PASSWORD) not in str(phases)
    contents = await read_contents(Dump(holders), entries_in({"phases": phases}))
    unpacked = [item.manifest for item in contents.items]
    assert sorted(unpacked, key=name_of) == sorted(manifests, key=name_of)


def test_too_many_or_too_large_objects_are_refused():
    assert len(into_phases([config_map(f"m{n}") for n in range(1000)])) == 20
    with pytest.raises(BadInput, match="need 21 phases"):
        into_phases([config_map(f"m{n}") for n in range(1001)])
    with pytest.raises(BadInput, match="too large for etcd"):
        storage.pack("web", {"one": [config_map("big", "x" * 2**21)]})
