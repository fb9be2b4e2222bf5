"""`review --bundles`, on folders as authors save them."""

import json

import pytest

from kubyl_kube.documents import to_yaml
from kubyl_tui.cli import main
from tests.review.invented import bundle, crd, rule, thing, version, write_bundle
from tests.support.shared import corpus

NEW = bundle("2.0.0", crd(version("v2")))
TEXTS = [to_yaml(file) for file in NEW]


@pytest.fixture
def compare(tmp_path, capsys):
    old = write_bundle(tmp_path / "old", bundle("1.0.0", crd(stored=["v0"])))

    def run(new, *flags):
        return main(["review", "--bundles", str(old), str(new), *flags]), *capsys.readouterr()

    return run


def folder_of(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_json_has_the_promised_shape(compare, tmp_path):
    status, out, _ = compare(write_bundle(tmp_path / "new", NEW), "-o", "json")
    result = json.loads(out)
    assert (status, result["verdict"]) == (1, "blocked")
    assert result["operators"] == [{"name": "kiln", "from": "1.0.0", "to": "2.0.0"}]
    raised = [
        (f["level"], f["check"], f["subject"]) for f in result["findings"] if f["level"] != "info"
    ]
    assert raised == [("blocker", "stored-version", "kilns.example.com v1")]
    skipped = {f["check"] for f in result["findings"] if f["message"].startswith("Not applicable")}
    assert skipped == {"instances", "install-mode", "deprecated", "upgradeable"}


@pytest.mark.parametrize(
    ("accept", "status"),
    [("", 1), ("unchecked", 1), ("warning", 0), ("unchecked,warning", 0), ("all", 2)],
)
def test_accept(compare, tmp_path, accept, status):
    new = write_bundle(tmp_path / "new", bundle("2.0.0", crd(), cluster=[rule("*", "pods")]))
    assert compare(new, "--accept", accept)[0] == status


SAME = {
    "markers around each": {f"manifests/{n}.yml": f"---\n{t}---\n" for n, t in enumerate(TEXTS)},
    "OLM never parses a second document": {"a.yaml": TEXTS[0] + "---\n[", "b.yaml": TEXTS[1]},
    "no manifests folder": {"a.yaml": TEXTS[0], "b.json": json.dumps(NEW[1])},
    "BOM and CRLF": {f"{n}.yaml": "\ufeff" + t.replace("\n", "\r\n") for n, t in enumerate(TEXTS)},
    "UTF-16": {f"{n}.yaml": text.encode("utf-16") for n, text in enumerate(TEXTS)},
    "stray files": {
        "manifests/a.yaml": TEXTS[0],
        "manifests/b.yaml": TEXTS[1],
        "manifests/b copy.yaml": TEXTS[1],
        "manifests/._b.yaml": b"\0\5",
        "manifests/b.yaml.orig": "<<<<<<<",
        "manifests/empty.yaml": "",
        "manifests/kustomization.yaml": "kind: Kustomization\nresources: [a.yaml]\n",
        "tests/scorecard/config.yaml": "{",
    },
}


@pytest.mark.parametrize("files", SAME.values(), ids=SAME)
def test_other_ways_to_save_a_bundle_read_the_same(compare, tmp_path, files):
    assert compare(folder_of(tmp_path / "odd", files)) == compare(
        write_bundle(tmp_path / "new", NEW)
    )


HUGE = rule(*[" ".join(f"w{n}" for n in range(100))] * 3)
REFUSED = {
    "no such folder": {},
    "holds 0 ClusterServiceVersions": {"b.yaml": TEXTS[1]},
    "which no file holds": {"a.yaml": TEXTS[0]},
    "all.yaml: OLM v0 will not install CustomResourceDefinition": {"all.yaml": "---\n".join(TEXTS)},
    "b.yaml: line": {"a.yaml": TEXTS[0], "b.yaml": TEXTS[1] + "\t- {"},
    "has no kind": {"a.yaml": TEXTS[0], "b.yaml": TEXTS[1].replace("\nkind:", "\nsort:")},
    "differs between": {"a.yaml": TEXTS[0], "b.yaml": TEXTS[1], "c.yaml": to_yaml(crd())},
    "field spec.versions[0].served": {
        "a.yaml": TEXTS[0],
        "b.yaml": TEXTS[1].replace("served: true", "served: 'true'"),
    },
    "limit of 200,000 permissions": {"a.yaml": to_yaml(bundle("2.0.0", cluster=[HUGE])[0])},
    "limit of 2,000 files": {f"{n}.yaml": "" for n in range(2001)},
}


@pytest.mark.parametrize(("message", "files"), REFUSED.items(), ids=REFUSED)
def test_what_cannot_be_read_gets_one_plain_message(compare, tmp_path, message, files):
    status, out, error = compare(folder_of(tmp_path / "bad", files))
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error


def test_an_oversized_bundle_is_refused_unread(compare, tmp_path):
    folder = write_bundle(tmp_path / "new", NEW)
    with (folder / "manifests" / "big.yaml").open("wb") as file:
        file.truncate(65 * 2**20)
    assert "larger than the limit of 64 MiB" in compare(folder)[2]


def noted(compare, tmp_path, files):
    base = {
        "manifests/a.yaml": to_yaml(bundle("2.0.0", crd())[0]),
        "manifests/b.yaml": to_yaml(crd()),
    }
    status, out, _ = compare(folder_of(tmp_path / "new", base | files), "-o", "json")
    return status, {f["check"]: f for f in json.loads(out)["findings"]}, out


PROBE = to_yaml(thing("v1", "ConfigMap", "first"))
REPEATS = {
    "manifests/c.yaml": (PROBE + "  name: last\n", '"name" on line 5'),
    "manifests/c.json": (
        '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "first", "name": "last"}}',
        '"name"',
    ),
    "metadata/annotations.yaml": ("annotations:\n  a: first\n  a: last\n", '"a" on line 3'),
}


@pytest.mark.parametrize("file", REPEATS)
def test_a_repeated_key_takes_its_last_value_with_a_note(compare, tmp_path, file):
    status, found, out = noted(compare, tmp_path, {file: REPEATS[file][0]})
    note = found["repeated-key"]
    assert (status, note["level"], note["subject"]) == (0, "info", file)
    assert REPEATS[file][1] in note["message"]
    assert ("ConfigMap last" in out, "first" in out) == (file.startswith("manifests"), False)


def test_a_csv_with_a_repeated_key_is_reviewed(compare, tmp_path):
    csv = corpus("reports/repeated-key.clusterserviceversion.yaml").read_text()
    loom = to_yaml(crd(kind="Loom")).replace("example.com", "loom.example.com")
    _, found, _ = noted(compare, tmp_path, {"manifests/a.yaml": csv, "manifests/b.yaml": loom})
    assert '"minKubeVersion" on line 13' in found["repeated-key"]["message"]


UNSEEN = {
    "a second document": to_yaml(thing("v1", "Service", "seen")) + "---\n" + PROBE,
    "a comment above the marker": "# A licence.\n---\n" + PROBE,
    "a blank line above the marker": "\r\n---\r\n" + PROBE,
    "a list": to_yaml(
        {"apiVersion": "v1", "kind": "List", "items": [thing("v1", "ConfigMap", "first")]}
    ),
}


@pytest.mark.parametrize("text", UNSEEN.values(), ids=UNSEEN)
def test_an_object_that_olm_never_sees_is_a_warning(compare, tmp_path, text):
    status, found, out = noted(compare, tmp_path, {"manifests/c.yaml": text})
    assert (status, found["ignored-document"]["level"]) == (1, "warning")
    assert "will not install ConfigMap first." in found["ignored-document"]["message"]
    assert out.count("ConfigMap first") == 1
