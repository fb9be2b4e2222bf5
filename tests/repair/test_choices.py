"""What the repairs decide without a cluster."""

import pytest

from kubyl_kube.documents import to_yaml
from kubyl_tui.domain.crd import Crd
from kubyl_tui.features.doctor.stored_versions import Migration, common_version, loss_text
from kubyl_tui.features.repair.corrections import INVALID, LOSSY, Problem, span_of
from tests.review.invented import NUMBER, TEXT, crd, instance, record, version


def versions(text):
    """`*` marks storage, and `-` a version that is not served."""
    listed = (
        version(word.strip("*-"), storage="*" in word, served="-" not in word)
        for word in text.split()
    )
    return Crd.of(crd(*listed))


TARGETS = {
    "storage stays if it can": ("v1alpha1 v1beta1* v1", "v1beta1 v1*", "v1beta1"),
    "else the new storage": ("v1alpha1* v1beta1 v1", "v1beta1* v1", "v1beta1"),
    "else the most mature": ("v1alpha1* v1beta1 v1", "v1beta1 v1 v2*", "v1"),
    "a served one first": ("v1alpha1* v1beta1 v1-", "v1beta1 v1*", "v1beta1"),
    "none in common": ("v1alpha1*", "v1*", ""),
}


@pytest.mark.parametrize(("old", "new", "target"), TARGETS.values(), ids=TARGETS)
def test_the_version_to_store_in(old, new, target):
    assert common_version(versions(old), versions(new)) == target


def test_a_status_value_counts_as_lost_unless_a_webhook_converts_it():
    old = version("v1beta1", record(size=NUMBER, glaze=TEXT))
    held = instance("a", api="v1beta1", size=1, glaze="ash") | {"status": {"heat": 9}}

    def lost(**spec):
        migration = Migration(crd(old, version("v1", storage=False), **spec), "v1")
        return list(map(loss_text, migration.losses(migration.views[0], [held])))

    assert lost() == [
        "v1 has no field spec.glaze, so Kiln works/a would lose its value.",
        "v1 has no field status, so Kiln works/a would lose its value.",
    ]
    assert lost(conversion={"strategy": "Webhook"}) == []


SELECTED = {
    (INVALID, "spec.size"): "  size: «1»",
    (INVALID, "spec.sizes[1].max"): "    max: «4»",
    (INVALID, "spec.sizes[1].missing"): "  - «»kind: b",
    (INVALID, "spec.labels.a.b/c"): "    a.b/c: «d»",
    (INVALID, "spec.missing"): "«»spec:",
    (INVALID, "(root)"): "«»kind: Kiln",
    (LOSSY, "spec.size"): "  «size: 1»\n",
    (LOSSY, "spec.labels"): "  «labels:\n    a.b/c: d»\n  size",
}


@pytest.mark.parametrize(("problem", "shown"), SELECTED.items())
def test_the_editor_opens_at_the_field(problem, shown):
    sizes = [{"kind": "a", "max": 3}, {"kind": "b", "max": 4}]
    text = to_yaml({"kind": "Kiln", "spec": {"labels": {"a.b/c": "d"}, "size": 1, "sizes": sizes}})
    lines, (start, end) = text.splitlines(), span_of(text, Problem(*problem, "", None))
    for (line, column), mark in ((end, "»"), (start, "«")):
        lines[line] = lines[line][:column] + mark + lines[line][column:]
    assert shown in "\n".join(lines)
