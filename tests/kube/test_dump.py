import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.documents import parse, to_yaml
from kubyl_kube.dump import Dump
from kubyl_kube.dump_files import read_dump
from kubyl_kube.errors import BadInput, NotInDump
from kubyl_kube.kinds import CONFIG_MAPS, SECRETS
from kubyl_kube.source import PartlyRead

ONE = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "é", "namespace": "n"}}
YAML, JSON = to_yaml(ONE), json.dumps(ONE)

TRICKY = st.sampled_from(["y", "no", "1e3", "0o7", "12:30", "=", "<<", "2027-01-02", "~", "4.10"])
TEXT = TRICKY | st.text(st.characters(codec="utf-8"))
NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=10,
)


@given(VALUES)
def test_what_is_written_is_read_back(value):
    assert parse(to_yaml({"it": value}), "test") == [{"it": value}]


def test_scalars_are_read_as_kubernetes_reads_them():
    text = "at: 2027-01-02T09:00:00Z\nop: =\nclock: 12:30\n80: on\nbig: 1e3\n"
    expected = {"at": "2027-01-02T09:00:00Z", "op": "=", "clock": "12:30", "80": True, "big": 1000}
    assert parse(text, "test") == [expected]


def test_anchors_and_merges_are_expanded():
    assert parse("a: &a {x: 1, z: 1}\nb: {<<: *a, z: 2}", "test")[0]["b"] == {"x": 1, "z": 2}


SAME_OBJECT = {
    "plain.yaml": YAML.encode(),
    "windows.yaml": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell.yaml": YAML.encode("utf-16"),
    "padded.yml": f"# saved\n---\n{YAML}---\n".encode(),
    "zipped.yaml.gz": gzip.compress(YAML.encode()),
    "unzipped-by-a-browser.yaml.gz": YAML.encode(),
    "not-a-tar.yaml": f"{'m':#>257}ustard\n{YAML}".encode(),
    "no-suffix": JSON.encode(),
    "powershell.json": JSON.encode("utf-16"),
    "array.json": f"[{JSON}]".encode("utf-8-sig"),
    "lines.jsonl": f"{JSON}\n\n".encode(),
    "list.yaml": to_yaml({"apiVersion": "v1", "kind": "List", "items": [ONE]}).encode(),
    "raw.json": json.dumps(
        {"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": ONE["metadata"]}]}
    ).encode(),
}


@pytest.mark.parametrize("name", SAME_OBJECT)
def test_files_as_users_save_them(tmp_path, name):
    (tmp_path / name).write_bytes(SAME_OBJECT[name])
    assert read_dump(tmp_path / name).objects() == [ONE]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
REFUSED = {
    "empty.yaml": ("", "holds no Kubernetes objects"),
    "broken.yaml": ("a: [1\nb: 2", "line 2"),
    "broken.json": ('{"a": ', "line 1"),
    "appended.yaml": (YAML + YAML, "there twice"),
    "cut.yaml": (to_yaml({"apiVersion": "v1", "items": [ONE]}), "cut short"),
    "headless.yaml": (to_yaml({"items": [ONE]}), "cut short"),
    "deep.yaml": ("[" * 500, "nested more than"),
    "deep.json": ("[" * 100_000, "nested more than"),
    "bomb.yaml": (BOMB, "aliases expand"),
    "labels.yaml": (to_yaml(ONE | {"metadata": {"name": "a", "labels": ["x"]}}), "labels must be"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_are_refused_by_name(tmp_path, name):
    content, message = REFUSED[name]
    (tmp_path / name).write_text(content)
    with pytest.raises(BadInput, match=f"{name}.*{message}"):
        read_dump(tmp_path / name)


def test_a_summary_beside_the_objects_is_passed_over(tmp_path):
    (tmp_path / "summary.json").write_text('{"items": [{"count": 1}]}')
    (tmp_path / "one.yaml").write_text(YAML)
    assert read_dump(tmp_path).objects() == [ONE]


def saved(folder, file, **metadata):
    (folder / file).write_text(to_yaml(ONE | {"metadata": ONE["metadata"] | metadata}))


def test_of_two_copies_the_later_version_counts(tmp_path):
    saved(tmp_path, "a.yaml", uid="1", resourceVersion="10")
    saved(tmp_path, "b.yaml", uid="1", resourceVersion="9")
    assert [obj["metadata"]["resourceVersion"] for obj in read_dump(tmp_path).objects()] == ["10"]


async def test_objects_of_two_clusters_are_not_passed_off_as_one(tmp_path):
    saved(tmp_path, "a.yaml", uid="1", creationTimestamp="2027-01-02T00:00:00Z")
    saved(tmp_path, "b.yaml", uid="2", creationTimestamp="2027-01-01T00:00:00Z")
    with pytest.raises(PartlyRead, match=r"a\.yaml.*b\.yaml") as raised:
        await read_dump(tmp_path).list_all(CONFIG_MAPS)
    assert [obj["metadata"]["uid"] for obj in raised.value.objects] == ["1"]


async def test_a_kind_that_was_not_saved_is_unknown_rather_than_empty():
    dump = Dump([ONE])
    assert await dump.list_all(CONFIG_MAPS, "other") == []
    assert await dump.list_all(CONFIG_MAPS, labels="!copy", fields="metadata.name=é") == [ONE]
    with pytest.raises(NotInDump):
        await dump.find(SECRETS.ref("a", "n"))
