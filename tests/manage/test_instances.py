"""APIs, examples, edits and what is said about instances."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.errors import BadInput
from kubyl_tui.domain import patches
from kubyl_tui.domain.masking import LAST_APPLIED
from kubyl_tui.features.manage import cautions
from kubyl_tui.features.manage.apis import INTERNAL, apis_of, home_for_instances
from kubyl_tui.features.manage.examples import LONGEST_TEXT, examples_of, parse_instance
from kubyl_tui.features.manage.instances import instance
from tests.manage import invented as kiln
from tests.support.shared import corpus

OP = kiln.operator(kiln.installed("ns"))
APIS = apis_of(OP.csv)
OVEN = kiln.oven("big", "ns")


def test_every_example_of_the_real_bundles_is_offered_and_reads_back():
    found = [read_file(p)[0] for p in corpus("bundles").rglob("*clusterserviceversion.yaml")]
    assert len(found) > 15
    for csv in found:
        apis, examples = apis_of(csv), examples_of(csv)
        owned = {api["kind"] for api in csv["spec"]["customresourcedefinitions"]["owned"]}
        assert sorted(api.kind for api in apis) == sorted(owned)
        assert {example.api.kind for example in examples} == owned
        for example in examples:
            body = parse_instance(example.text("team"), apis)
            assert body["metadata"]["namespace"] == "team"
            assert body.get("spec") == example.body.get("spec")


@pytest.mark.parametrize(
    "text",
    ["[{", "7", "[" * 100_000, json.dumps([{"apiVersion": "v1", "kind": "Secret"}])],
    ids=["cut short", "a number", "deep", "another kind"],
)
def test_unusable_examples_leave_an_empty_start_for_each_kind(text):
    csv = kiln.csv("ns")
    csv["metadata"]["annotations"] |= {"alm-examples": text, INTERNAL: f'["{kiln.GLAZES}"]'}
    assert list(map(str, examples_of(csv))) == ["Oven · no example", "Glaze · no example"]


def test_half_a_character_in_an_example_does_not_stop_it():
    csv = kiln.csv("ns")
    csv["metadata"]["annotations"]["alm-examples"] = json.dumps([OVEN | {"spec": {"a": "\ud800"}}])
    assert parse_instance(examples_of(csv)[0].text("ns"), APIS)["spec"] == {"a": "\ufffd"}


UNREADABLE = {
    "not YAML": ("a: [", "line 2"),
    "empty": ("", "holds 0"),
    "two objects": (f"{to_yaml(OVEN)}---\n{to_yaml(OVEN)}", "holds 2"),
    "a list": ("- 1", "needs apiVersion"),
    "no name": (to_yaml(OVEN | {"metadata": {}}), "needs metadata.name"),
    "a copied CSV": (to_yaml(kiln.copy_of(OP.csv, "team")), "is not one of Glaze"),
    "too long": ("#" * (LONGEST_TEXT + 1), "limit of 3 MiB"),
}


@pytest.mark.parametrize(("text", "message"), UNREADABLE.values(), ids=UNREADABLE)
def test_text_that_is_not_one_of_its_objects_is_refused(text, message):
    with pytest.raises(BadInput, match=message):
        parse_instance(text, APIS)


REFUSED_EDITS = {
    "unchanged": (OVEN, "Nothing is changed"),
    "moved": (kiln.oven("big", "other"), "metadata.namespace cannot"),
    "another version": (OVEN | {"apiVersion": f"{kiln.GROUP}/v2"}, "apiVersion cannot"),
    "status": (OVEN | {"status": {"phase": "Done"}}, "Only the operator writes"),
    "owners": (kiln.oven("big", "ns", ownerReferences=[]), "ownerReferences cannot"),
}


@pytest.mark.parametrize(("after", "message"), REFUSED_EDITS.values(), ids=REFUSED_EDITS)
def test_refused_edits(after, message):
    with pytest.raises(BadInput, match=message):
        patches.edit_patch(OVEN, after)


def test_removing_the_annotations_shown_leaves_those_not_shown():
    live = kiln.oven(
        "big", "ns", {"phase": "Hot"}, uid="1", annotations={LAST_APPLIED: "{}", "a": "b"}
    )
    patch = patches.edit_patch(patches.editable(live), OVEN)
    assert patch == {"metadata": {"annotations": {"a": None}}}


def test_a_secret_inside_an_instance_is_not_in_the_summary():
    before, after = (
        OVEN | {"spec": {"extra": {"kind": "Secret", "stringData": {"pin": pin}}}}
        for pin in ("1234", "9876")
    )
    described = patches.describe(patches.edit_patch(before, after), before)
    assert described == [("spec.extra.stringData.pin", '"(hidden)" → "(hidden)"')]


def test_a_change_far_into_a_long_value_is_in_the_summary():
    hosts = [{"name": f"host-{number}", "port": 80} for number in range(50)]
    before = {"hosts": hosts, "more": hosts, "script": "x" * 900 + "keep"}
    after = {"hosts": [*hosts[:-1], hosts[-1] | {"port": 22}], "more": [*hosts, "extra"]}
    after["script"] = "x" * 900 + "drop"
    described = dict(patches.describe(patches.merge_patch(before, after), before))
    assert described["hosts[49].port"] == "80 → 22"
    assert described["more"].endswith('"extra"]')
    assert described["script"] == f'…{"x" * 40}keep" → …{"x" * 40}drop"'


keys = st.sampled_from("abc")
values = st.recursive(
    st.booleans() | st.integers(0, 1) | st.just("1"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner),
    max_leaves=6,
)


@given(st.dictionaries(keys, values), st.dictionaries(keys, values))
def test_the_patch_turns_before_into_after(before, after):
    result = patches.merged(before, patch := patches.merge_patch(before, after))
    assert bool(patches.describe(patch, before)) == bool(patch)
    assert json.dumps(result, sort_keys=True) == json.dumps(after, sort_keys=True)
    assert patches.merge_patch(before, before) == {}


def said(kind, status, **more):
    return {"type": kind, "status": status, **more}


STATUSES = {
    "nothing said": ({}, ("No status", "muted")),
    "ready": ({"conditions": [said("Ready", "True")]}, ("Ready", "good")),
    "not ready": ({"conditions": [said("Ready", "False")]}, ("Not ready", "warning")),
    "a fault beats readiness": (
        {"conditions": [said("Available", "True"), said("Degraded", "True")]},
        ("Degraded", "error"),
    ),
    "ready before the last edit": (
        {"conditions": [said("Ready", "True", observedGeneration=1)]},
        ("Changed", "busy"),
    ),
    "a phase gets no verdict": ({"phase": "Running"}, ("Running", "muted")),
}


@pytest.mark.parametrize(("status", "expected"), STATUSES.values(), ids=STATUSES)
def test_status(status, expected):
    row = instance(OP, kiln.oven("big", "ns", status, generation=2))
    assert (row.status, row.tone) == expected


@pytest.mark.parametrize(
    ("watches", "preferred", "home"),
    [("", ("", "team"), "team"), ("ns", ("team",), "ns"), ("b,a", ("c",), "a"), ("a,b", "cb", "b")],
)
def test_an_example_starts_in_a_watched_namespace(watches, preferred, home):
    op = kiln.operator(kiln.installed("ns", watches=watches))
    assert home_for_instances(op, *preferred) == home


def test_an_instance_that_the_operator_will_not_see_is_warned_of():
    far = kiln.oven("big", "far", finalizers=["example.com/cool"])
    assert instance(OP, far).status == "Not watched"
    assert cautions.on_writing(OP, far)[0].lines == ("kiln watches ns, and not far.",)
    assert cautions.on_deleting(OP, far)[1].title == "The deletion may never finish"
    assert cautions.on_writing(OP, OVEN) == []
