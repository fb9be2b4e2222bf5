import gzip
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconciler import content
from reconciler.hashing import go_float, phase_digest, template_bytes, template_hash
from tests.reconciler import vectors
from tests.reconciler.builders import config_map, deployment, secret, stored

NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=10,
)
KEY = stored("a")["secretRef"]


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return list(map(reversed_keys, value)) if isinstance(value, list) else value


def template_holding(value):
    return deployment(config_map("a") | {"spec": value})["spec"]["template"]


@pytest.mark.parametrize("vector", vectors.HASHES, ids=["config map", "empty", "every field"])
def test_vectors(vector):
    template = reversed_keys(json.loads(vector))
    assert template_bytes(template) == vector.encode() + b"\n"
    assert template_hash(template) == vectors.HASHES[vector]
    assert phase_digest(*vectors.first_phase(vector)) == vectors.FIRST_PHASE_DIGESTS[vector]


def test_numbers_from_a_secret_are_rounded_as_in_go():
    name, [manifest] = vectors.first_phase(vectors.EVERY_FIELD)
    read = content.manifest_in(secret(a=manifest), KEY)
    assert phase_digest(name, [read]) == vectors.EVERY_FIELD_DIGEST_FROM_A_SECRET


def test_an_empty_label_selector_keeps_its_braces():
    probes = [{"selector": {"type": "Label", "label": {"matchLabels": {}}}}]
    assert b'"label":{}' in template_bytes({"spec": {"progressionProbes": probes}})


FLOATS = {
    0.0: "0",
    2.0: "2",
    1e-6: "0.000001",
    -9.5e-7: "-9.5e-7",
    1e16: "10000000000000000",
    1.2345678901234568e20: "123456789012345680000",
    1e21: "1e+21",
    1.5e300: "1.5e+300",
}


@pytest.mark.parametrize(("number", "text"), FLOATS.items())
def test_floats_are_written_as_in_go(number, text):
    assert go_float(number) == text


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_survives_being_written(number):
    assert float(go_float(number)) == number


@given(VALUES)
def test_the_bytes_keep_the_content_and_ignore_key_order(value):
    template = template_holding(value)
    written = template_bytes(template)
    assert json.loads(written, parse_int=float) == json.loads(json.dumps(template), parse_int=float)
    assert not re.search("[<>&\u2028\u2029]", written.decode())
    assert written == template_bytes(reversed_keys(template))


BAD_CONTENT = {
    "YAML": (b"password: hunter2", "not a JSON object"),
    "a list": (b'["hunter2"]', "not a JSON object"),
    "nothing": (b"", "not a JSON object"),
    "deep nesting": (b"[" * 100_000, "not a JSON object"),
    "gzip cut short": (gzip.compress(b'{"a": "hunter2"}')[:-9], "bad gzip"),
    "gzip with a tail": (gzip.compress(b"{}") + b"hunter2", "bad gzip"),
    "a gzip bomb": (gzip.compress(b"{}" + b" " * content.MAX_MANIFEST_BYTES), "over 10 MiB"),
}


@pytest.mark.parametrize(("data", "message"), BAD_CONTENT.values(), ids=BAD_CONTENT)
def test_bad_content_is_named_but_not_quoted(data, message):
    with pytest.raises(content.BadContent, match=message) as error:
        content.manifest_in(secret(a=data), KEY)
    assert "key a of Secret default/content" in str(error.value)
    assert "hu" not in str(error.value)
