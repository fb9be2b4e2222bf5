import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.dump import Dump
from kubyl_kube.errors import BadInput
from kubyl_tui.domain.manifests import Pair
from kubyl_tui.domain.masking import LAST_APPLIED, masked
from kubyl_tui.features.revisions.comparison import SETTINGS, compare_revisions, compare_with_live
from kubyl_tui.features.revisions.revision import Revision
from kubyl_tui.features.revisions.templates import TemplateDraft
from tests.revisions import samples
from tests.revisions.samples import PASSWORD, config_map, content, manifest, secret
from tests.support.builders import encoded

PARENT = samples.saved(samples.deployment("web", {}))


def revision(number, spec):
    return Revision(samples.revision(PARENT, number, spec, "AllObjectsReady"))


def verdicts(pairs):
    return {pair.title: pair.verdict for pair in pairs}


def changed_lines(diff):
    return [diff.new[at].strip() for change in diff.changes for at in change.new]


async def test_moving_a_manifest_into_a_secret_changes_nothing_in_it():
    holder, reference = samples.stored("holder", config_map("same"))
    old = revision(1, content(one=[config_map("same"), config_map("a"), config_map("gone")]))
    new = revision(2, content(one=[reference, config_map("a", "B"), config_map("new")]))
    assert verdicts(await compare_revisions(Dump([holder]), old, new)) == {
        "ConfigMap default/same": "unchanged",
        "ConfigMap default/a": "changed",
        "ConfigMap default/new": "added",
        "ConfigMap default/gone": "removed",
        SETTINGS: "changed",
    }


async def test_revisions_that_differ_only_in_order_differ():
    objects = [config_map("a"), config_map("b")]
    old, new = revision(1, content(one=objects)), revision(2, content(one=objects[::-1]))
    assert verdicts(await compare_revisions(Dump(), old, new))[SETTINGS] == "changed"


async def test_an_unreadable_manifest_is_unknown_and_casts_doubt_on_removals():
    _, reference = samples.stored("holder", config_map("a"))
    old, new = revision(1, content(one=[config_map("a")])), revision(2, content(one=[reference]))
    unknown, removed, _ = await compare_revisions(Dump(), old, new)
    assert (unknown.verdict, unknown.title) == ("unknown", "object in Secret default/holder")
    assert "unreadable" in removed.note


async def test_against_live_objects_only_declared_fields_count():
    web = samples.workload("web", "web:1")
    running = samples.saved(json.loads(json.dumps(web)), status={"replicas": 2})
    running["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"] = "Always"
    emptied = manifest("ConfigMap", "emptied")
    declared = [web, config_map("edited"), config_map("emptied"), config_map("gone"), secret("s")]
    live = Dump([running, config_map("edited", "B"), emptied])
    pairs = await compare_with_live(live, revision(1, content(one=declared)))
    assert [pair.verdict for pair in pairs] == [
        "unchanged",
        "changed",
        "changed",
        "removed",
        "unknown",
    ]


def test_a_masked_diff_shows_which_value_changed():
    pair = Pair("", secret("s"), secret("s", "other"))
    assert changed_lines(pair.diff(reveal=False)) == ["password: (hidden, changed)"]
    assert changed_lines(pair.diff(reveal=True)) == ["password: other"]


def test_malformed_annotations_do_not_stop_a_diff():
    old, new = secret("s"), secret("s")
    old["metadata"]["annotations"] = 5
    new["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(old)}
    assert f"{LAST_APPLIED}: (hidden)" in changed_lines(Pair("", old, new).diff(reveal=False))


def nested(inner):
    holder = samples.deployment("web", content(one=[inner]))
    holder["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(holder)}
    return holder


PLACES = [
    lambda word: secret("s", word),
    lambda word: manifest("Secret", "s", stringData={"key": word}),
    lambda word: nested(secret("s", word)),
    lambda word: nested(nested(manifest("Secret", "s", stringData={"key": word}))),
]
WORDS = st.text("QXZ", min_size=8, max_size=10)


@given(st.sampled_from(PLACES), WORDS, WORDS)
def test_no_value_leaks_and_no_change_is_lost(place, old, new):
    diff = Pair("", place(old), place(new)).diff(reveal=False)
    shown = "\n".join([*diff.old, *diff.new, str(masked(place(old)))])
    assert not any(form in shown for word in (old, new) for form in (word, encoded(word)))
    assert bool(diff.changes) == (old != new)


@given(st.sampled_from(PLACES), WORDS)
def test_a_draft_hides_values_and_gives_them_back(place, word):
    template = {"spec": content(one=[place(word), secret("other")])}
    draft = TemplateDraft.of(template)
    assert word not in draft.text and encoded(word) not in draft.text
    assert draft.template(draft.text) == template


EDITS = {
    "a Secret turned into a ConfigMap": ("kind: Secret", "kind: ConfigMap", "outside any Secret"),
    "a damaged placeholder": ("(hidden #1)", "(hidden #1)x", "keep the placeholder"),
    "a mask pasted from the YAML view": ("(hidden #1)", "(hidden)", "keep the placeholder"),
    "an encoded value taken for text": (" data:", " stringData:", "cannot move to stringData"),
    "a manifest with no name": ("name: s\n", "nome: s\n", "metadata.name"),
    "broken YAML": ("phases:", "phases: [", "line"),
}


@pytest.mark.parametrize(("old", "new", "message"), EDITS.values(), ids=EDITS)
def test_bad_edits_are_explained(old, new, message):
    draft = TemplateDraft.of({"spec": content(one=[secret("s")])})
    with pytest.raises(BadInput, match=message):
        draft.template(draft.text.replace(old, new))


def test_a_refusal_that_quotes_a_value_is_cleaned():
    draft = TemplateDraft.of({"spec": content(one=[secret("s")])})
    assert draft.without_values(f"bad: {encoded(PASSWORD)}") == "bad: (hidden #2)"
