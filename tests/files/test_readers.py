"""Every reader takes a file as people save it, or names the file, the line and the cause."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.documents import parse, to_yaml
from kubyl_kube.dump_files import read_dump
from kubyl_kube.errors import BadInput
from kubyl_kube.kubeconfig import Kubeconfig
from kubyl_tui.features.review.folders import read_bundle
from kubyl_tui.features.revisions.manifests import read_manifests
from kubyl_tui.shell.settings import Settings, settings_path
from tests.review.invented import bundle, thing

MANIFEST = thing("v1", "ConfigMap", "a", "b", data={"note": "café\nbar\n"})
KUBECONFIG = {
    "current-context": "café",
    "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:1"}}],
    "contexts": [{"name": "café", "context": {"cluster": "a"}}],
}
READERS = {
    "kubeconfig": (KUBECONFIG, lambda file: Kubeconfig(file).context()),
    "manifests": (MANIFEST, lambda file: [obj for _, obj in read_manifests(file).found]),
    "bundle": (bundle("1.0.0", description="café\n")[0], lambda file: read_bundle(file.parent)),
    "dump": (MANIFEST, lambda file: read_dump(file).objects()),
}


def merged(obj):
    return "<<: &all\n" + "".join(f"  {line}\n" for line in to_yaml(obj).splitlines())


SAVED = {
    "CRLF": lambda obj: to_yaml(obj).replace("\n", "\r\n").encode(),
    "byte-order mark": lambda obj: to_yaml(obj).encode("utf-8-sig"),
    "PowerShell": lambda obj: to_yaml(obj).replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, unmarked": lambda obj: to_yaml(obj).encode("utf-16-be"),
    "comments": lambda obj: f"# a\n\n--- # b\n{to_yaml(obj)}# c".encode(),
    "empty documents": lambda obj: f"---\n---\n{to_yaml(obj)}...\n---\n".encode(),
    "merge key": lambda obj: merged(obj).encode(),
    "JSON": lambda obj: json.dumps(obj, indent="\t").encode(),
    "JSON from PowerShell": lambda obj: json.dumps(obj, ensure_ascii=False).encode("utf-16"),
    "JSON with a last comma": lambda obj: f"{json.dumps(obj)[:-1]},}}".encode(),
}


# OLM finds no object in such a bundle file, and lets a repeated key pass, as kubectl does.
OTHERWISE = {
    "bundle": ["comments", "empty documents", "repeated key", "repeated JSON key"],
    "dump": ["repeated key", "repeated JSON key"],
}


def with_each_reader(cases):
    return [(r, case) for r in READERS for case in cases if case not in OTHERWISE.get(r, ())]


@pytest.mark.parametrize(("reader", "way"), with_each_reader(SAVED))
def test_the_way_of_saving_makes_no_difference(tmp_path, reader, way):
    (obj, read), file = READERS[reader], tmp_path / "file.yaml"
    file.write_text(to_yaml(obj))
    expected = read(file)
    file.write_bytes(SAVED[way](obj))
    assert read(file) == expected


@pytest.mark.parametrize("reader", ["manifests", "dump"])
def test_lists_are_opened(tmp_path, reader):
    (obj, read), file = READERS[reader], tmp_path / "file.json"
    file.write_text(json.dumps(obj))
    expected = read(file)
    bare = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}
    typed = {"apiVersion": obj["apiVersion"], "kind": f"{obj['kind']}List", "items": [bare]}
    for document in [obj], {"apiVersion": "v1", "kind": "List", "items": [obj]}, typed:
        file.write_text(json.dumps(document))
        assert read(file) == expected


FAULTS = {
    "repeated key": (b"a: 1\nb: hunter2\nb: 3\n", "line 3: the key 'b' is there twice"),
    "repeated JSON key": (b'{"a": 1,\n"a": "hunter2"}', "line 2: the key 'a' is there twice"),
    "tab": (b"a:\n\tb: hunter2\n", "line 2: indented with a tab"),
    "open quote": (b'a: 1\nb: "hunter2\n', "line 3: .* from line 2"),
    "Windows-1252": (b"a: 1\nb: hunter2\xe9\n", "line 2: is not UTF-8"),
    "colours": (b"a: 1\n\x1b[1mb: hunter2\n", "line 2: holds a control character"),
    "template": (b"a: 1\nb: {{ hunter2 }}\n", "line 2: .*template"),
    "Markdown": (b"```yaml\na: hunter2\n```\n", "line 1: a Markdown fence"),
    "no-break space": ("a:\xa0hunter2\nb: 1\n".encode(), "line 1: a no-break space"),
    "comment in JSON": (b'// hunter2\n{\n "a": 1\n}', "line 1: a comment starts with #"),
    "wrong tag": (b"a: !!int hunter2\n", "line 1: the value is not a valid !!int"),
}


@pytest.mark.parametrize(("reader", "fault"), with_each_reader(FAULTS))
def test_a_fault_is_named_by_file_line_and_cause(tmp_path, reader, fault):
    content, message = FAULTS[fault]
    (tmp_path / "file.yaml").write_bytes(content)
    with pytest.raises(BadInput, match=rf"file\.yaml: {message}") as raised:
        READERS[reader][1](tmp_path / "file.yaml")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them(encoding):
    text = '# mine\r\n[[context]]\r\nname = "café"\r\nread_only = true\r\n'
    settings_path().parent.mkdir(parents=True)
    settings_path().write_bytes(text.encode(encoding))
    assert Settings.load().mark("read_only", "café", "")


JSON_FAULTS = {
    '{"a": "NaN",\n"b": NaN}': "line 2, .*NaN is not allowed",
    '{"a": 1,\n}': "line [12], .*comma",
    '{"a": 1,\n// b\n"c": 2}': "line 2, .*no comments",
    '{"a":\n"b': "line 2, .*cut short",
}


@pytest.mark.parametrize("text", JSON_FAULTS)
def test_a_fault_in_json(text):
    with pytest.raises(BadInput, match=rf"a\.json: {JSON_FAULTS[text]}"):
        parse(text, "a.json")


def test_json_values_may_follow_each_other():
    assert parse('{\n"a": 1\n}\n{"a": 2}{"a": 3}', "a.json") == [{"a": 1}, {"a": 2}, {"a": 3}]


@pytest.mark.parametrize("text", ["a: 1\na: 2", '{"a": 1, "a": 2}'])
def test_a_repeated_key_can_be_allowed(text):
    assert parse(text, "a", last_key_wins=True) == [{"a": 2}]


PIECES = [
    *"{}[],:-?&*!|>'\"#%\n\t \\",
    "a",
    "<<",
    "1e999",
    "---",
    "!!int",
    "\ufeff",
    "\ud800",
    "9" * 5000,
]


@given(
    st.binary() | st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["a", "a.json"])
)
def test_any_input_gives_json_values_or_a_refusal(content, name):
    try:
        documents = parse(content, name)
    except BadInput as error:
        assert str(error).startswith(f"{name}: ")
    else:
        assert json.loads(json.dumps(documents, allow_nan=False)) == documents
