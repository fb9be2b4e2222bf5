"""In `review -f` and under OLM v1 too, a refused read never hides a fault behind `clean`."""

import copy

import pytest

from kubyl_kube.kinds import CLUSTER_ROLES, NAMESPACES, RESOURCE_QUOTAS, SERVICE_ACCOUNTS
from kubyl_tui.features.lookahead.gate import output
from kubyl_tui.features.lookahead.gate.manifests import read_manifests
from kubyl_tui.features.lookahead.gate.reviewing import review_manifests
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.sandbox.sample_extensions import extension_crds
from tests.lookahead.staging import installed, records
from tests.lookahead.test_gate import ENV, KILN, alarms, catalog, stated, written
from tests.lookahead.test_gate import push as push
from tests.rehearsal.staging import granted
from tests.review.invented import bundle, rule, thing
from tests.review.test_refused_reads import Refusing
from tests.support import builders

NO_PODS = builders.object_of(
    RESOURCE_QUOTAS,
    "limits",
    "works",
    spec={"hard": {"pods": "0"}},
    status={"hard": {"pods": "0"}, "used": {"pods": "0"}},
)
ACCOUNT = builders.object_of(SERVICE_ACCOUNTS, "default", "works")
ZONED = {"nodeSelector": {"zone": "a"}}


class Cluster(Refusing):
    def is_complete(self, resource, namespace=""):
        return True


@pytest.fixture
def review(tmp_path):
    async def run(objects, manifest, refused=None):
        source = Cluster(copy.deepcopy(objects), refused)
        read = read_manifests([written(tmp_path, manifest)])
        found = await review_manifests(source, CatalogReader(source), read)
        return output.as_json(found), source.reads

    return run


def configured(push, config, *around, installer=""):
    objects = installed(KILN[0])
    objects[1]["spec"] |= {"serviceAccountName": installer} if installer else {}
    cluster = [catalog(push(records(KILN[0]))), *objects, ACCOUNT, *around]
    return cluster, stated(objects[2], config=config)


def retagged(push, *around):
    old = catalog(push(records(KILN[0])))
    cluster = [old, *installed(KILN[0]), ACCOUNT, *around]
    return cluster, stated(old, image=push(records(*KILN[:2])))


def extended(push, *around, ships=(), rights=None):
    """With `rights`, the release of OLM v1 is one that installs as a ServiceAccount."""
    new = bundle("2.0.0", *ships, pod={"nodeSelector": {"zone": "a"}})
    offered = builders.cluster_catalog("main", push(records(KILN[0], new)))
    extension, crds = builders.extension("kiln", "1.0.0", "works", version="1.0.0"), []
    if rights:
        crds = copy.deepcopy(extension_crds()[:1])
        schema = crds[0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        schema["properties"]["spec"]["required"].append("serviceAccount")
        extension["spec"]["serviceAccount"] = {"name": "installer"}
        who = {"kind": "ServiceAccount", "name": "installer", "namespace": "works"}
        around += tuple(granted(CLUSTER_ROLES, "installer", "", rights, who))
    cluster = [offered, extension, builders.object_of(NAMESPACES, "works"), ACCOUNT, *crds, *around]
    return cluster, stated(extension, source={"catalog": {"version": "2.0.0"}})


def colliding(push, kind):
    return extended(push, thing("v1", kind, "theirs", "works"), ships=[thing("v1", kind, "theirs")])


FAULTS = {
    "a config with no room": (lambda push: configured(push, ZONED, NO_PODS), "quota"),
    "a config that the group's account may not apply": (
        lambda push: configured(push, ZONED, installer="default"),
        "account-rights",
    ),
    "a new tag with no room": (lambda push: retagged(push, NO_PODS), "quota"),
    "an extension with no room": (lambda push: extended(push, NO_PODS), "quota"),
    "an extension meets a ConfigMap": (lambda push: colliding(push, "ConfigMap"), "collision"),
    "an extension meets a Secret": (lambda push: colliding(push, "Secret"), "collision"),
    "an extension's account only reads": (
        lambda push: extended(push, rights=[rule("get", "*", "*")]),
        "account-rights",
    ),
}


@pytest.mark.parametrize(("staged", "check"), FAULTS.values(), ids=FAULTS)
async def test_no_refusal_makes_a_verdict_clean(review, push, staged, check):
    objects, manifest = staged(push)
    whole, reads = await review(objects, manifest)
    assert alarms(whole) == {check}
    verdicts = {read: (await review(objects, manifest, read))[0]["verdict"] for read in reads}
    assert [read for read, verdict in verdicts.items() if verdict == "clean"] == []


async def test_a_secret_that_a_pod_needs_and_nobody_may_read_is_a_note(review, push):
    found, _ = await review(*configured(push, ENV), ("get", "Secret", "works", "absent"))
    (note,) = (each for each in found["findings"] if each["check"] == "missing-object")
    assert found["verdict"] == "clean"
    assert "Could not check that it exists" in note["message"]
