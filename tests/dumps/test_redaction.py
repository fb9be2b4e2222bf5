"""What a dump hides, and that hiding it changes no result."""

import gzip
import json
from itertools import product

import pytest

from kubyl_kube.cache import Cache
from kubyl_kube.documents import to_yaml
from kubyl_kube.dump import Dump
from kubyl_tui.doctor import reading
from kubyl_tui.doctor.examination import examine
from kubyl_tui.doctor.findings import to_json
from kubyl_tui.dumping.redaction import UNREADABLE, redacted
from kubyl_tui.operators import plans
from kubyl_tui.review.output import as_json
from kubyl_tui.review.plan_review import review_plan
from kubyl_tui.review.unpacked import files_in
from tests.dumps.planted import CANARY, PLACES, SECRET, encoded, traces_in
from tests.review.invented import crd, record, thing, version
from tests.support.shared import corpus, objects_at

WRAPPERS = [lambda inner: [inner], lambda inner: {"a": inner}, lambda inner: json.dumps([inner])]


@pytest.mark.parametrize("place", PLACES)
def test_a_credential_is_hidden_at_any_depth(place):
    for wrappers in [(), *product(WRAPPERS, repeat=2)]:
        value = PLACES[place]
        for wrap in wrappers:
            value = wrap(value)
        obj = thing("example.com/v1", "X", "a", spec=value)
        assert traces_in(json.dumps(obj))
        assert not traces_in(json.dumps(redacted(obj)))


def test_what_only_looks_like_a_credential_is_kept():
    schema = crd(version(spec=record(password={"type": "string", "pattern": "token=.*"})))
    spec = {
        "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}],
        "image": "registry.example.com:5000/a@sha256:00",
        "properties": '[{"type": "olm.maxOpenShiftVersion", "value": 4.10}]',
        "stage": {"env": "production"},
        "volumes": [{"secret": {"secretName": "a", "items": [{"key": "b", "path": "c"}]}}],
        "imagePullSecrets": [{"name": "a"}],
        "password": {"valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}},
        "bypass": "all",
        "tags": ["env:dev"],
        "maxTokens": 5,
        "pull": "docker://registry.example.com:5000/a@sha256:00",
        "message": 'failed to fetch oauth token: 401; secret "a" not found; metadata:{a}',
        "description": "Set this:\n\n    password: yours\n",
        "caBundle": encoded("-----BEGIN CERTIFICATE-----\nMIIB"),
    }
    for obj in schema, thing("example.com/v1", "X", "a", spec=spec):
        assert redacted(obj) == obj


def test_hidden_values_still_show_whether_they_differ():
    data = redacted(SECRET | {"data": {"a": "x", "b": "x", "c": "y"}})["data"]
    assert data["a"] == data["b"] != data["c"]


def test_a_bundle_file_that_cannot_be_searched_is_left_out_and_stays_unreadable():
    files = {
        "broken": f"a: {CANARY}\na: [",
        "second": f"{to_yaml(crd())}# {CANARY}\n---\na: {CANARY}",
    }
    zipped = {k: encoded(encoded(gzip.compress(v.encode()))) for k, v in files.items()}
    metadata = {"annotations": {"olm.contentEncoding": "gzip+base64"}}
    saved = redacted(thing("v1", "ConfigMap", "a", metadata=metadata, binaryData=zipped))
    found, faults = files_in(saved)
    assert (saved["data"]["broken"], len(faults)) == (UNREADABLE, 1)
    assert [obj for _, obj in found.values()] == [crd()]
    assert CANARY not in json.dumps(saved)


async def results(objects):
    dump = Dump(objects, version="v1.34.0")
    cache = Cache(dump)
    await cache.load(reading.ALWAYS)
    waiting = [o for o in objects if o["kind"] == "InstallPlan" and plans.awaits_approval(o)]
    reviews = [as_json(await review_plan(dump, plan)) for plan in waiting]
    return [*reviews, *map(to_json, (await examine(cache)).findings)]


@pytest.mark.parametrize("pattern", ["stuck-*", "*-failed.*", "*-awaiting-approval.*"])
async def test_what_a_real_olm_wrote_means_the_same_once_redacted(pattern):
    compared = []
    for file in sorted(corpus("recordings").glob(pattern)):
        objects = objects_at(file)
        compared += (expected := await results(objects))
        assert await results(list(map(redacted, objects))) == expected, file.name
    assert compared
