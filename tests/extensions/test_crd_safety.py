"""OLM v1's CRD safety check, by kind of change and against what the controller did."""

import pytest

from kubyl_kube.documents import read_file
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.crd_findings import crd_findings
from kubyl_tui.features.review.folders import read_bundle
from kubyl_tui.olm.v1.crd_safety import OlmV1
from tests.review.invented import NUMBER, TEXT, crd, record, version
from tests.support.shared import corpus


def blockers(old, new, *, checks=True):
    found = crd_findings(CrdPair(new.name, old, new), OlmV1(checks))
    return [finding for finding in found if finding.level == "blocker"]


def refused(old, new, **options):
    return [
        each.subject.partition(" ")[2] for each in blockers(Crd.of(old), Crd.of(new), **options)
    ]


def map_of(value):
    return {"type": "object", "additionalProperties": value}


def list_of(item):
    return {"type": "array", "items": item}


SAID = {"description": "Said."}
CHANGES = {
    "a description": (TEXT, TEXT | SAID, False),
    "a description of an item": (list_of(TEXT), list_of(TEXT | SAID), False),
    "a description of a map's value": (map_of(TEXT | SAID), map_of(TEXT), True),
    "a new field in a map's value": (map_of(record(a=TEXT)), map_of(record(a=TEXT, b=TEXT)), True),
    "a new field with a default": (record(), record(a=TEXT | {"default": "a"}), False),
    "a title": (TEXT, TEXT | {"title": "T"}, True),
    "a wider type": (NUMBER, {"type": "number"}, True),
    "a wider enum": (TEXT | {"enum": ["a"]}, TEXT | {"enum": ["b", "a"]}, False),
    "no enum any more": (TEXT | {"enum": ["a"]}, TEXT, True),
    "a lower minimum": (NUMBER | {"minimum": 1}, NUMBER | {"minimum": 0}, False),
    "a minimum that limits nothing": (TEXT, TEXT | {"minLength": 0}, True),
    "a higher maximum": (TEXT | {"maxLength": 1}, TEXT | {"maxLength": 2}, False),
    "a lower maximum": (TEXT | {"maxLength": 2}, TEXT | {"maxLength": 1}, True),
    "no maximum any more": (NUMBER | {"maximum": 1}, NUMBER, False),
    "a format": (NUMBER, NUMBER | {"format": "int64"}, True),
    "now optional": (record("a", a=TEXT), record(a=TEXT), False),
}


@pytest.mark.parametrize(("old", "new", "is_refused"), CHANGES.values(), ids=CHANGES)
def test_kinds_of_change(old, new, is_refused):
    old, new = (crd(version(spec=record(x=field))) for field in (old, new))
    assert refused(old, new) == (["v1 spec.x"] if is_refused else [])
    assert refused(old, new, checks=False) == []


def test_served_versions_must_agree_unless_converted_or_they_never_did():
    both = version(), version("v2", record(other=TEXT), storage=False)
    assert refused(crd(), crd(*both)) == ["v2 spec.size"]
    assert refused(crd(), crd(*both, conversion={"strategy": "Webhook"})) == []
    assert refused(crd(*both), crd(*both)) == []


def test_what_the_controller_did():
    (cases,) = read_file(corpus("olm-v1/crd-safety.yaml.gz"))
    judged = {case["name"]: bool(refused(case["old"], case["new"])) for case in cases}
    assert judged == {case["name"]: case["refused"] for case in cases}
    assert len(judged) == 36


def test_opentelemetry_is_refused_for_descriptions_alone():
    folder = corpus("bundles/opentelemetry-operator")
    old, new = (read_bundle(folder / number).crds for number in ("0.98.0", "0.99.0"))
    said = {each.message for name in old for each in blockers(old[name], new[name])}
    assert [each.partition(". ")[0] for each in said] == [
        "A description under additionalProperties changes"
    ]
