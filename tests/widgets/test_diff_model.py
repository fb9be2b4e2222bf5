import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.documents import read_file, to_yaml
from tests.support.shared import corpus
from widgets import diff_align
from widgets.diff_model import changed_words, diff_texts, headings_above
from widgets.diff_rows import Layout, lay_out

LINES = st.sampled_from(["a:", "b:", "  a:", "  - x", "  - y", "    z: 1", "", "  宽宽宽宽宽 wide"])
TEXTS = st.lists(LINES, max_size=30).map(lambda lines: "".join(f"{line}\n" for line in lines))


def patched(diff):
    lines = list(diff.old)
    for change in reversed(diff.changes):
        lines[change.old.start : change.old.stop] = diff.new[change.new.start : change.new.stop]
    return lines


def hunks(old, new):
    diff = diff_texts("", old, new)
    return [([diff.old[i] for i in c.old], [diff.new[j] for j in c.new]) for c in diff.changes]


@given(TEXTS, TEXTS)
def test_the_changes_turn_old_into_new(old, new):
    diff = diff_texts("", old, new)
    assert patched(diff) == new.splitlines()
    assert bool(diff.changes) == (old != new)


@given(TEXTS, TEXTS)
def test_the_methods_for_huge_texts_keep_that_law(old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diff_align, "EXACT_CELLS", 4)
        patch.setattr(diff_align, "LINEAR_MEMORY_CELLS", 40)
        assert patched(diff_texts("", old, new)) == new.splitlines()


@given(TEXTS, TEXTS, st.booleans(), st.booleans())
def test_rows_show_every_changed_character_in_order(old, new, side_by_side, folded):
    diff = diff_texts("", old, new)
    rows = lay_out([diff], Layout(6, side_by_side, folded, ()))
    cells = [cell for row in rows for cell in row.cells if cell]
    for sign, side in (("-", "old"), ("+", "new")):
        shown = "".join(c.line(diff)[c.start : c.end] for c in cells if c.sign == sign)
        lines = getattr(diff, side)
        assert shown == "".join(lines[at] for c in diff.changes for at in getattr(c, side))
    assert [row.position for row in rows] == sorted(row.position for row in rows)
    assert all(diff.old[c.old] == diff.new[c.new] for c in cells if c.sign == " ")


CASES = {
    "a new field stays in one piece": (
        "a:\n  type: string\nc:\n  type: string\n",
        "a:\n  type: string\nb:\n  type: string\nc:\n  type: string\n",
        [([], ["b:", "  type: string"])],
    ),
    "a renamed key keeps its children": (
        "a:\n  x: 1\n  y: 2\n",
        "b:\n  x: 1\n  y: 2\n",
        [(["a:"], ["b:"])],
    ),
    "a new list item starts at its dash": (
        "- kind: A\n  name: x\n",
        "- kind: A\n  name: w\n- kind: A\n  name: x\n",
        [([], ["- kind: A", "  name: w"])],
    ),
    "an absent file": ("", "a\n", [([], ["a"])]),
    "the last line break": ("a", "a\n", [([], [""])]),
    "control codes count but are not shown": ("a\x1b\n", "a\n", [(["a"], ["a"])]),
}


@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_hunks(old, new, expected):
    assert hunks(old, new) == expected


def test_words_are_marked_only_in_lines_that_are_alike():
    assert changed_words("image: web:v1", "image: web:v22") == ([(11, 13)], [(11, 14)])
    assert changed_words("replicas: three", "something else entirely") == ([], [])


def test_headings_skip_list_items():
    lines = ["spec:", "  other: 1", "  versions:", "  - name: v1", "    schema:", "      x: 1"]
    assert headings_above(lines, 5) == ["spec", "versions", "schema"]


def test_texts_with_nothing_in_common_are_one_change():
    old, new = ("".join(f"{side}{n}\n" for n in range(100_000)) for side in "ab")
    assert [(len(c.old), len(c.new)) for c in diff_texts("", old, new).changes] == [(10**5, 10**5)]


def test_a_field_added_to_a_real_schema_is_one_hunk_per_version():
    path = corpus("bundles/argocd-operator/0.18.0/manifests/argoproj.io_argocds.yaml")
    [crd] = read_file(path)
    new = to_yaml(crd)
    for version in crd["spec"]["versions"]:
        del version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["redis"]
    found = hunks(to_yaml(crd), new)
    assert [(old, new[0].strip()) for old, new in found] == [([], "redis:")] * 2


def test_the_model_loads_no_textual():
    code = "import sys, widgets.diff_model; sys.exit('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
