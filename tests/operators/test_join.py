from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubyl_kube.objects import name_of
from kubyl_tui.olm import plans
from kubyl_tui.olm.join import Inventory, join
from kubyl_tui.olm.status import Status
from kubyl_tui.sandbox.samples import sample_objects
from tests.support.screens import NOW

SAMPLES = sample_objects(NOW)
KINDS = ("Subscription", "ClusterServiceVersion", "InstallPlan")


def inventory(objects):
    return Inventory(*([obj for obj in objects if obj["kind"] == kind] for kind in KINDS))


def sample(kind, name):
    return deepcopy(next(o for o in SAMPLES if o["kind"] == kind and name_of(o) == name))


@settings(max_examples=50)
@given(st.randoms(use_true_random=False), st.data())
def test_each_subscription_has_one_row_whatever_the_order_and_whatever_is_missing(random, data):
    kept = [obj for obj in SAMPLES if obj["kind"] in KINDS and data.draw(st.booleans())]
    rows = join(inventory(kept))
    assert sorted(name_of(row.subscription) for row in rows if row.subscription) == sorted(
        map(name_of, inventory(kept).subscriptions)
    )
    assert len({row.key for row in rows}) == len(rows)
    assert all(row.csv for row in rows if row.status is Status.SUCCEEDED)
    assert join(inventory(random.sample(kept, len(kept)))) == rows


@settings(max_examples=50)
@given(st.data())
def test_joining_again_from_earlier_rows_equals_joining_afresh(data):
    def some():
        return [obj for obj in SAMPLES if obj["kind"] in KINDS and data.draw(st.integers(0, 9))]

    earlier, now = join(inventory(some())), inventory(some())
    assert join(now, earlier) == join(now)


def test_an_operator_whose_objects_are_the_same_is_not_made_again():
    earlier = join(everything := inventory(SAMPLES))
    touched, *others = everything.subscriptions
    touched = deepcopy(touched) | {"touched": True}
    rows = join(Inventory([touched, *others], everything.csvs, everything.plans), earlier)
    made = [row for row in rows if not any(row is old for old in earlier)]
    remade = [row.subscription for row in made if row.subscription and row.basis]
    assert remade == [touched]


COPY_MARKS = {
    "label": lambda csv: csv["metadata"].update(labels={"olm.copiedFrom": "operators"}),
    "reason": lambda csv: csv["status"].update(reason="Copied"),
    "annotation": lambda csv: csv["metadata"].update(namespace="elsewhere"),
}


@pytest.mark.parametrize("mark", COPY_MARKS.values(), ids=COPY_MARKS)
def test_a_copy_gets_no_row(mark):
    csv = sample("ClusterServiceVersion", "almanac.v0.9.0")
    assert join(inventory([csv]))
    mark(csv)
    assert not join(inventory([csv]))


def test_a_csv_on_its_way_out_is_deleting():
    csv = sample("ClusterServiceVersion", "almanac.v0.9.0")
    csv["metadata"]["deletionTimestamp"] = "2027-03-01T12:00:00Z"
    assert [row.status for row in join(inventory([csv]))] == [Status.DELETING]


def test_csvs_that_replace_each_other_make_one_row():
    old, new = (sample("ClusterServiceVersion", f"drawbridge.v1.{n}.0") for n in (0, 1))
    old["spec"]["replaces"] = name_of(new)
    assert len(join(inventory([old, new]))) == 1


def test_a_waiting_upgrade_shows_even_when_plans_cannot_be_read():
    objects = [sample("Subscription", "pantry"), sample("ClusterServiceVersion", "pantry.v1.2.0")]
    (row,) = join(inventory(objects))
    assert (row.status, row.version, row.target) == (Status.UPGRADE_AVAILABLE, "1.2.0", "1.3.0")


def test_only_a_later_plan_of_the_same_namespace_supersedes():
    def plan(namespace, generation):
        return {
            "metadata": {"namespace": namespace},
            "spec": {"generation": generation},
            "status": {"phase": "RequiresApproval"},
        }

    old, new, elsewhere = everything = plan("a", 1), plan("a", 2), plan("b", 9)
    assert plans.superseded_by(old, everything) is new
    assert (
        plans.superseded_by(new, everything) is plans.superseded_by(elsewhere, everything) is None
    )
