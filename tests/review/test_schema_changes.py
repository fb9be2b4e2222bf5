from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.crd_diff import diff_of, line_of
from kubyl_tui.domain.crd_findings import CrdPolicy, crd_findings
from kubyl_tui.domain.schema_changes import Effect, schema_changes
from kubyl_tui.domain.schemas import INT_OR_STRING, PRESERVES
from kubyl_tui.domain.validation import Validator
from tests.review.invented import NUMBER, TEXT, crd, record, version

OPEN = {"type": "object", PRESERVES: True}
CEL = "x-kubernetes-validations"


def findings(old, new):
    pair = CrdPair("kilns", Crd.of(old), Crd.of(new))
    found = crd_findings(pair, CrdPolicy())
    return [(f.level, f.check, f.subject.removeprefix("kilns").strip()) for f in found]


def list_of(item):
    return {"type": "array", "items": item}


def map_of(value):
    return {"type": "object", "additionalProperties": value}


# Narrow, wide, the warning from wide to narrow, and the note the other way.
NARROWINGS = {
    "type": (NUMBER, {"type": "number"}, "type-changed", "type-changed"),
    "int or string": (TEXT, {INT_OR_STRING: True}, "type-changed", "type-changed"),
    "new enum": (TEXT | {"enum": ["a"]}, TEXT, "enum-narrowed", "enum-widened"),
    "enum": (TEXT | {"enum": ["a"]}, TEXT | {"enum": ["b", "a"]}, "enum-narrowed", "enum-widened"),
    "minimum of zero": (NUMBER | {"minimum": 0}, NUMBER, "bound-narrowed", "bound-widened"),
    "maximum": (
        NUMBER | {"maximum": 1},
        NUMBER | {"maximum": 2},
        "bound-narrowed",
        "bound-widened",
    ),
    "length": (TEXT | {"minLength": 2}, TEXT | {"minLength": 1}, "bound-narrowed", "bound-widened"),
    "pattern": (TEXT | {"pattern": "a"}, TEXT, "pattern-changed", "pattern-changed"),
    "format": (NUMBER | {"format": "int32"}, NUMBER | {"format": "int64"}, *["format-changed"] * 2),
    "nullable": (TEXT, TEXT | {"nullable": True}, "nullable-changed", "nullable-changed"),
    "rule": (TEXT | {CEL: [{"rule": "self != ''"}]}, TEXT, "rule-added", "rule-removed"),
    "pruning": ({"type": "object"}, OPEN, "unknown-fields-pruned", "unknown-fields-kept"),
    "set": (
        list_of(TEXT) | {"x-kubernetes-list-type": "set"},
        list_of(TEXT) | {"x-kubernetes-list-type": "atomic"},
        *["list-type-changed"] * 2,
    ),
    "oneOf": (OPEN | {"oneOf": [{"required": ["a"]}]}, OPEN, *["alternatives-changed"] * 2),
}


@pytest.mark.parametrize(("narrow", "wide", "warning", "note"), NARROWINGS.values(), ids=NARROWINGS)
def test_narrowing_warns_and_widening_does_not(narrow, wide, warning, note):
    narrow, wide = (crd(version(spec=record(x=field))) for field in (narrow, wide))
    assert findings(wide, narrow) == [("warning", warning, "v1 spec.x")]
    assert findings(narrow, wide) == [("info", note, "v1 spec.x")]


FIELDS = {
    "removed subtree counts once": (record(a=record(b=TEXT)), record(), "field-removed", "a"),
    "in a list": (
        record(a=list_of(record(b=TEXT))),
        record(a=list_of(record())),
        "field-removed",
        "a[*].b",
    ),
    "in a map": (record(a=map_of(TEXT)), record(a=map_of(NUMBER)), "type-changed", "a.*"),
    "named like a keyword": (record(description=TEXT), record(), "field-removed", "description"),
    "required": (record(a=TEXT), record("a", a=TEXT), "required-added", "a"),
    "default": (record(a=NUMBER), record(a=NUMBER | {"default": 0}), "default-changed", "a"),
    "any key no longer kept": (
        record(a=map_of(True)),
        record(a={"type": "object"}),
        "unknown-fields-pruned",
        "a",
    ),
    "no longer a resource": (
        record(a=record(b=TEXT) | {"x-kubernetes-embedded-resource": True}),
        record(a=record(b=TEXT)),
        "unknown-fields-pruned",
        "a",
    ),
    "declared where all was kept": (OPEN, OPEN | record(a=TEXT), "field-declared", "a"),
}


@pytest.mark.parametrize(("old", "new", "check", "path"), FIELDS.values(), ids=FIELDS)
def test_a_change_is_named_with_its_path(old, new, check, path):
    found = findings(crd(version(spec=old)), crd(version(spec=new)))
    assert found == [("warning", check, f"v1 spec.{path}")]


def test_a_required_field_inside_a_new_optional_one_is_no_alarm():
    new = crd(version(spec=record(size=NUMBER, glaze=record("colour", colour=TEXT))))
    assert findings(crd(), new) == [("info", "field-added", "v1 spec.glaze")]


V1, V2 = version(), version("v2")
OLD_V1 = version(storage=False)
WEBHOOK = {"strategy": "Webhook"}
VERSIONS = {
    "stored and dropped": (
        crd(OLD_V1, V2, stored=["v1", "v2"]),
        crd(V2),
        [("blocker", "stored-version", "v1")],
    ),
    "migrated and dropped": (
        crd(OLD_V1, V2, stored=["v2"]),
        crd(V2),
        [("warning", "version-dropped", "v1")],
    ),
    "stored but only unserved": (
        crd(OLD_V1, V2, stored=["v1", "v2"]),
        crd(OLD_V1 | {"served": False}, V2),
        [("warning", "version-unserved", "v1")],
    ),
    "added": (
        crd(V1),
        crd(V2, OLD_V1),
        [("info", "version-added", "v2"), ("info", "storage-moved", "v2")],
    ),
    "two storage versions": (
        crd(V1, version("v2", storage=False)),
        crd(V1, V2),
        [("blocker", "storage-version", "")],
    ),
    "scope": (crd(), crd(scope="Cluster"), [("blocker", "scope-changed", "")]),
    "plural": (
        crd(),
        crd(names={"kind": "Kiln", "plural": "kilnen"}),
        [("blocker", "plural-changed", "")],
    ),
    "stored, unserved and stripped": (
        crd(OLD_V1 | {"served": False}, V2, stored=["v1", "v2"]),
        crd(version(spec=record(), served=False, storage=False), V2),
        [("warning", "field-removed", "v1 spec.size")],
    ),
    "status": (
        crd(V1 | {"subresources": {"status": {}}}),
        crd(V1),
        [("warning", "subresource-removed", "v1")],
    ),
    "webhook goes": (
        crd(OLD_V1, V2, conversion=WEBHOOK),
        crd(OLD_V1, V2),
        [("warning", "conversion-removed", "")],
    ),
}


@pytest.mark.parametrize(("old", "new", "expected"), VERSIONS.values(), ids=VERSIONS)
def test_versions(old, new, expected):
    assert findings(old, new) == expected


def test_served_versions_must_agree_unless_a_webhook_converts_or_they_never_did():
    both = V1, version("v2", record(volume=NUMBER), storage=False)
    disagreement = ("warning", "versions-disagree", "v2 spec.size")
    assert disagreement in findings(crd(), crd(*both))
    assert disagreement not in findings(crd(), crd(*both, conversion=WEBHOOK))
    assert disagreement not in findings(
        crd(*both), crd(*both, version("v3", served=False, storage=False))
    )


BARE_V2 = version("v2", record())
STORAGE_MOVES = {
    "to a new version": (crd(), BARE_V2),
    "to an unserved one": (crd(), BARE_V2 | {"served": False}),
    "to a less mature one": (crd(), BARE_V2 | {"name": "v1beta1"}),
    "to one that always lacked it": (crd(V1, BARE_V2 | {"storage": False}), BARE_V2),
}


@pytest.mark.parametrize(("old", "storage"), STORAGE_MOVES.values(), ids=STORAGE_MOVES)
def test_a_field_that_only_the_new_storage_version_lacks(old, storage):
    def warnings(**spec):
        return [f[1:] for f in findings(old, crd(OLD_V1, storage, **spec)) if f[0] != "info"]

    assert warnings() == [("storage-loses-field", f"{storage['name']} spec.size")]
    assert warnings(conversion=WEBHOOK) == []


def test_what_the_server_and_olm_fill_in_is_no_change():
    written = crd(version(spec=record(size=NUMBER | {"nullable": False, "readOnly": True})))
    names = {"kind": "Kiln", "plural": "kilns", "singular": "kiln", "listKind": "KilnList"}
    hook = {"clientConfig": {"caBundle": "abcd", "service": {"name": "s", "namespace": "n"}}}
    live = crd(names=names, preserveUnknownFields=False, conversion=WEBHOOK | {"webhook": hook})
    assert CrdPair("kilns", Crd.of(live), Crd.of(written, converted=True)).state == "unchanged"


def test_v1beta1_reads_as_the_server_converts_it():
    old = crd(version=V1["name"], validation=V1["schema"], versions=None)
    beta = Crd.of(old | {"apiVersion": "apiextensions.k8s.io/v1beta1"})
    served = Crd.of(crd(preserveUnknownFields=True))
    assert replace(beta, api_version=served.api_version) == served


def test_the_description_switch_hides_prose_but_not_a_field_of_that_name():
    def pair(new):
        old = record(size=NUMBER | {"description": "Before."}, description=TEXT)
        return CrdPair("kilns", *(Crd.of(crd(version(spec=spec))) for spec in (old, new)))

    reworded = pair(record(size=NUMBER | {"description": "After."}, description=TEXT))
    assert diff_of(reworded, descriptions=True).added == 1
    assert not diff_of(reworded, descriptions=False).changes
    removed = diff_of(pair(record(size=NUMBER)), descriptions=False)
    line = line_of(removed.old, "v1", ["spec", "description"])
    assert [change.old.start for change in removed.changes] == [line]
    assert line_of(removed.new, "v1", ["spec", "description"]) is None


def _node(kind, **optional):
    return st.fixed_dictionaries({"type": st.just(kind)}, optional=optional)


SMALL, NAMES, YES = st.integers(0, 2), st.sampled_from("ab"), st.just(True)
SCHEMAS = st.recursive(
    _node("integer", minimum=SMALL, maximum=SMALL, exclusiveMaximum=YES, nullable=YES)
    | _node("string", minLength=SMALL, enum=st.lists(NAMES, min_size=1), pattern=NAMES),
    lambda inner: (
        _node("array", items=inner, maxItems=SMALL)
        | _node("object", properties=st.dictionaries(NAMES, inner), required=st.lists(NAMES))
    ),
    max_leaves=3,
)


def fitting(schema):
    """Values of the declared shape, as pruning leaves them. They may break the constraints."""
    match schema["type"]:
        case "array":
            return (
                st.lists(fitting(schema["items"]), max_size=2) if "items" in schema else st.just([])
            )
        case "object":
            fields = {name: fitting(field) for name, field in schema.get("properties", {}).items()}
            return st.fixed_dictionaries({}, optional=fields)
    return st.none() | (SMALL if schema["type"] == "integer" else st.text("ab", max_size=2))


@given(SCHEMAS, SCHEMAS, st.data())
def test_a_change_that_refuses_a_valid_value_is_never_called_harmless(old, other, data):
    old, new = record(x=old), record(x=old | other if old["type"] == other["type"] else other)
    value = data.draw(fitting(old))
    valid_before, valid_after = (not any(Validator(s).violations(value)) for s in (old, new))
    effects = {change.effect for change in schema_changes(old, new)}
    assert Effect.REJECTS in effects or valid_after or not valid_before
