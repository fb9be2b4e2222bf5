"""A refused read may hide a fault, but never behind a clean verdict."""

import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.errors import Forbidden
from kubyl_tui.features.review.plan_review import review_plan
from tests.rehearsal import cases
from tests.rehearsal.staging import staged
from tests.review import rule_cases
from tests.review.invented import thing, waiting


class Refusing(Dump):
    """Stands for a whole cluster, notes each read, and refuses one of them."""

    is_foreign_dump = False

    def __init__(self, objects, refused=None):
        offered = thing("packages.operators.coreos.com/v1", "PackageManifest", "another", "works")
        super().__init__([*objects, offered], version="v1.34.3")
        self.refused, self.reads = refused, set()

    def _held(self, group, kind):
        return self._kinds.get((group, kind), {})

    def _note(self, *read):
        self.reads.add(read)
        if read == self.refused:
            raise Forbidden(403, "Forbidden", "not for you")

    async def get(self, ref):
        self._note("get", ref.resource.kind, ref.namespace, ref.name)
        return await super().get(ref)

    def pages(self, resource, namespace="", **selectors):
        self._note("list", resource.kind, namespace)
        return super().pages(resource, namespace, **selectors)


def by_olms_rules(case):
    objects = waiting((case.old, case.new))
    for part, fields in case.group.items():
        objects[1][part] |= fields
    return objects + case.around


UPGRADES = {name: by_olms_rules(case) for name, case in rule_cases.CASES.items()}
UPGRADES |= {name: staged(name, case) for name, case in cases.CASES.items()}


@pytest.mark.parametrize("name", UPGRADES)
async def test_no_refusal_makes_a_verdict_clean(name):
    objects = UPGRADES[name]
    plan = next(each for each in objects if each["kind"] == "InstallPlan")
    if (await review_plan(whole := Refusing(objects), plan)).verdict == "clean":
        return
    reviews = {read: await review_plan(Refusing(objects, read), plan) for read in whole.reads}
    assert [read for read, review in reviews.items() if review.verdict == "clean"] == []


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("quota-is-full-of-its-own", "ResourceQuota", "ResourceQuotas"),
        ("limit-range", "LimitRange", "LimitRanges"),
        ("host-port", "Namespace", "Pod Security"),
    ],
)
async def test_a_verdict_says_which_limits_the_dump_lacks(name, kind, words):
    objects = UPGRADES[name]
    plan = next(each for each in objects if each["kind"] == "InstallPlan")
    whole = await review_plan(Dump(objects), plan)
    partial = await review_plan(Dump(each for each in objects if each["kind"] != kind), plan)
    assert whole.verdict == "blocked" and words not in whole.rehearsal.coverage
    assert words in partial.rehearsal.coverage
