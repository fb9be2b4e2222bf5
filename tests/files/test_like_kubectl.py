"""The real kubectl reads each text, and we must make the same of it."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubyl_kube.documents import parse, to_yaml
from kubyl_kube.errors import BadInput

HEAD = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n"
WORDS = """y Y n N yes Yes YES yEs no on On ON off True TRUE tRUE ~ null Null NULL nULL
0o7 0O17 +0o7 -0o7 017 -017 0777 08 09 00 0x1F 0X1f -0x1f 0x_1 0x 0x1p3 0b11 -0b11 +0b1 0B1 0b2
1_000 1__0 _1 1_ 0_ 1,000 +1 -0 + . 1. 1.0 4.10 0.0 .5 -.5 +.5 1_0.5 .5_0 ._5 1.2.3
1e3 1E3 1e+3 1.e3 0e1 12e03 1e 1e-7 1e21 1e400 12:30 1:2.5 190:20:30 = << 100m 1Gi
2027-01-02 2027-01-02T09:00:00Z 9223372036854775807 9223372036854775808 -9223372036854775809
18446744073709551616 123456789012345678901234567890 inf nan .Nan""".split()  # noqa: SIM905
TAGGED = ["!!str 1", "!!int '1'", "!!float 1", "!!binary aGk=", "!x 1", "! 1", "!!bool yes"]
TEXTS = {
    "keys": "v: {y: 1, no: 2, 017: 3, 1.0: 4, 1e3: 5, 0x10: 6, 2027-01-02: 7, 4.10: 8, '<<': 9}",
    "a merge, then a key": "a: &a {x: 1, z: 1}\nv: {<<: *a, x: 2}",
    "a key, then a merge": "a: &a {x: 1}\nv: {x: 2, <<: *a}",
    "a list of merges": "a: &a {x: 1}\nb: &b {x: 2, z: 2}\nv: {<<: [*a, *b]}",
    "two merges": "a: &a {x: 1}\nb: &b {x: 2}\nv: {<<: *a, <<: *b}",
    "an anchor used again": "a: &a 1\nb: &a 2\nv: *a",
    "blocks": "v:\n- |\n  a\n  b\n- >-\n  a\n  b\n- |+\n  1\n\n- # nothing\n- 'y'",
    "blocks from Windows": 'v:\r\n- |\r\n  a\r\n  b\r\n- "a\r\n  b"\r',
}
REFUSED = [
    ".inf",
    "-.INF",
    ".nan",
    "{~: 1}",
    "{[a]: 1}",
    "{<<: 1}",
    "!!int x",
    "a\x1b",
    "*a",
    "&a [*a]",
]


@pytest.fixture(scope="module")
def kubectl(programs, tmp_path_factory):
    file = tmp_path_factory.mktemp("kubectl") / "sample"

    def read(content):
        """The value of `v`, or None if kubectl refuses the file."""
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        argv = ["--kubeconfig=/dev/null", "label", "--local", "-f", file, "a=b", "-o", "json"]
        done = subprocess.run([programs / "kubectl", *argv], capture_output=True, timeout=60)
        return typed(json.loads(done.stdout, parse_int=whole)["v"]) if done.stdout else None

    return read


def whole(digits):
    return int(digits) if abs(int(digits)) < 2**63 else float(digits)


def typed(value):
    """Python holds that 1, 1.0 and True are equal."""
    if isinstance(value, list):
        return list(map(typed, value))
    large = isinstance(value, int | float) and abs(value) > 2**53
    return float(value) if large else json.dumps(value, sort_keys=True)


def ours(content):
    return typed(parse(content, "sample")[0]["v"])


def listing(words):
    return HEAD + "v:\n" + "".join(f"- {word}\n" for word in words)


def test_scalars(kubectl):
    words = WORDS + TAGGED
    assert list(zip(words, ours(listing(words)), strict=True)) == list(
        zip(words, kubectl(listing(words)), strict=True)
    )


NUMBERLIKE = st.from_regex(r"[-+]?[0-9.][0189_.eExXbBoOf+-]{0,6}", fullmatch=True)


@settings(max_examples=8)
@given(st.lists(NUMBERLIKE, min_size=100, max_size=100))
def test_words_that_look_like_numbers(kubectl, words):
    assert ours(listing(words)) == kubectl(listing(words))


def test_text_that_we_write_stays_text(kubectl):
    assert kubectl(HEAD + to_yaml({"v": WORDS})) == typed(WORDS)


@pytest.mark.parametrize("name", TEXTS)
def test_structures(kubectl, name):
    assert ours(f"{HEAD}{TEXTS[name]}\n") == kubectl(f"{HEAD}{TEXTS[name]}\n")


@pytest.mark.parametrize("value", REFUSED)
def test_what_kubectl_refuses_is_refused_by_line(kubectl, value):
    assert kubectl(f"{HEAD}v: {value}\n") is None
    with pytest.raises(BadInput, match=r"^sample: line 4: "):
        ours(f"{HEAD}v: {value}\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json(kubectl, encoding):
    head = json.dumps(parse(HEAD, "")[0])[:-1]
    content = (head + r', "v": [1.0, 1e3, 0.5, "é\/\ud83d\ude00 \ud800", null]}').encode(encoding)
    assert ours(content) == kubectl(content)
