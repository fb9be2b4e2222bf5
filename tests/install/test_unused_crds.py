"""Which CRDs an uninstall has left, and which of those may go."""

import pytest

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import name_of
from kubyl_tui.features.install.unused_crds import read_unused_crds
from kubyl_tui.olm.v1.kinds import OWNER_KIND_LABEL, OWNER_NAME_LABEL
from tests.install.worlds import Whole, installed_again, of_kind, one, recorded

BEACON, CRD = "all-namespaces-copied-csvs", "beacons.beacon.example.com"


def left(*also):
    objects = recorded(BEACON)
    return [obj for kind in ("CustomResourceDefinition", *also) for obj in of_kind(objects, kind)]


def marked(part, values):
    objects = left()
    one(objects, "CustomResourceDefinition", CRD)["metadata"][part] = values
    return objects


def required():
    csv = one(recorded(BEACON), "ClusterServiceVersion", namespace="operators")
    user = installed_again(csv, "team-b", "team-b")
    apis = user["spec"]["customresourcedefinitions"]
    apis["required"] = apis.pop("owned")
    return [*left(), user]


async def test_an_empty_crd_with_no_owner_may_go():
    (unused,) = await read_unused_crds(Whole(left()))
    assert (unused.package, list(map(name_of, unused.removable))) == ("beacon-operator", [CRD])


LABEL = {"operators.coreos.com/beacon-operator.operators": ""}
NOT_LEFT = {
    "still owned": lambda: left("ClusterServiceVersion"),
    "never OLM's": lambda: marked("labels", {}),
    "OLM v1's now": lambda: marked(
        "labels", LABEL | {OWNER_KIND_LABEL: "ClusterExtension", OWNER_NAME_LABEL: "b"}
    ),
}


@pytest.mark.parametrize("objects", NOT_LEFT.values(), ids=NOT_LEFT)
async def test_what_is_no_leftover(objects):
    assert await read_unused_crds(Whole(objects())) == []


KEPT = {
    "it has 2 instances": (lambda: left("Beacon"), []),
    "instances are unknown": (left, [("beacons", "")]),
    "wants the same package": (lambda: left("Subscription"), []),
    "requires it": (required, []),
    "Helm release b": (lambda: marked("annotations", {"meta.helm.sh/release-name": "b"}), []),
}


@pytest.mark.parametrize("why", KEPT)
async def test_what_keeps_a_leftover(why):
    objects, forbidden = KEPT[why]
    (unused,) = await read_unused_crds(Whole(objects(), forbidden))
    assert why in unused.kept[CRD] and not unused.removable


@pytest.mark.parametrize("plural", ["clusterserviceversions", "subscriptions", "installplans"])
async def test_an_owner_that_cannot_be_seen_is_not_taken_for_none(plural):
    with pytest.raises(KubeError, match="is unknown"):
        await read_unused_crds(Whole(left(), [(plural, "")]))
