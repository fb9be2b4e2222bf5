"""The checks that read managedFields, which lists and dumps leave out unless they are asked."""

import asyncio
import json
import shlex

import pytest

from kubyl_kube.client import Client
from kubyl_kube.dump_files import read_dump
from kubyl_kube.errors import ApiError
from kubyl_kube.kinds import CONFIG_MAPS, CRDS
from kubyl_kube.managed_fields import without_managed_fields
from kubyl_kube.objects import Resource
from kubyl_tui.features.dumps.collecting import take_dump
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from kubyl_tui.olm.rendering.placement import Placement
from kubyl_tui.olm.rendering.plan import writes_of
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from tests.rehearsal.staging import as_bundle
from tests.review.invented import NUMBER, bundle, crd, instance, record, version, waiting
from tests.support.builders import config_map
from tests.support.cluster import eventually, kubectl

HOME, STATUS = "works", {"subresources": {"status": {}}}
SCHEMA = {"schema": {"openAPIV3Schema": record(spec=record(size=NUMBER), status=record(at=NUMBER))}}
V1, BETA, ALPHA = (
    version(name, storage=name == "v1") | STATUS | SCHEMA for name in ("v1", "v1beta1", "v1alpha1")
)
UNSERVED = ALPHA | {"served": False}
NEW = bundle("2.0.0", crd(V1, BETA | {"deprecated": True}), config_map("settings", size="2"))


def kilns(api):
    return Resource("example.com", api, "kilns", "Kiln")


async def apply(client, name, api, manager):
    body = instance(name, api=api, size=1)
    await client.patch(kilns(api).ref(name, HOME), body, "apply-patch+yaml", manager=manager)


@pytest.fixture(scope="module")
def dumps(plane, tmp_path_factory):
    """v1alpha1 was written in, was never stored, and is no longer served. The plan drops it."""
    folder = tmp_path_factory.mktemp("dumps")

    async def stage():
        client = Client.connect(plane.target)
        old = bundle("1.0.0", crd(V1, ALPHA, BETA))
        shipped = (each.body for each in writes_of(as_bundle(NEW), Placement(HOME, {}, {})))
        (settings,) = (each for each in shipped if each["kind"] == "ConfigMap")
        owner = {"name": "kiln.v1.0.0", "uid": "1"}
        settings["metadata"]["ownerReferences"][0] |= owner
        await load_objects(client, [*olm_crds(), *waiting((old, NEW)), settings])
        edit = {"data": {"size": "9"}}
        await client.patch(CONFIG_MAPS.ref("settings", HOME), edit, manager="kubectl-edit")
        for name, api in (("alpha", "v1alpha1"), ("beta", "v1beta1"), ("stable", "v1")):
            await apply(client, name, api, "git")
        await apply(client, "watched", "v1", "git")
        status = {"status": {"at": 1}}
        await client.patch(kilns("v1alpha1").ref("watched", HOME), status, status=True)
        await client.patch(CRDS.ref_to(old[1]), {"spec": {"versions": [V1, UNSERVED, BETA]}})
        ours = (await take_dump(client, "", lambda *progress: None)).document
        await client.close()
        items = ours["items"][1:]
        saved = {"ours": ours["items"], "foreign": items}
        saved["bare"] = list(map(without_managed_fields, items))
        saved["partial"] = [each for each in items if each["kind"] != "Kiln"]
        for name, objects in saved.items():
            (folder / f"{name}.json").write_text(json.dumps(ours | {"items": objects}))

    asyncio.run(stage())
    return folder


async def told(source):
    review = await review_plan(source, await waiting_plan(source, "kiln", HOME))
    return {finding.check: finding for finding in review.findings}


@pytest.mark.parametrize("name", ["cluster", "ours", "foreign"])
async def test_the_review_knows_who_wrote_what(dumps, client, name):
    found = await told(client if name == "cluster" else read_dump(dumps / f"{name}.json"))
    assert found["version-deprecated"].message.endswith("v1beta1 is in use by Kiln works/beta.")
    assert found["apply-fails"].message.endswith("Kiln works/alpha, works/watched.")
    assert found["apply-fails"].level == found["edits-overwritten"].level == "warning"


async def test_a_dump_without_managed_fields_cannot_tell(dumps):
    found = await told(read_dump(dumps / "bare.json"))
    assert found["apply-fails"].level == found["edits-overwritten"].level == "unchecked"


async def test_a_dump_without_the_instances_cannot_tell(dumps):
    found = await told(read_dump(dumps / "partial.json"))
    assert found["instances"].level == "unchecked" and "instances-unread" not in found


async def test_an_object_whose_managed_fields_were_cleared_may_have_edits(dumps, client, tmp_path):
    ref = CONFIG_MAPS.ref("settings", HOME)
    writers = (await client.get(ref))["metadata"]["managedFields"]
    await client.patch(ref, {"metadata": {"managedFields": [{}]}})
    try:
        taken = await take_dump(client, "", lambda *progress: None)
        (file := tmp_path / "cleared.json").write_text(json.dumps(taken.document))
        live, saved = [(await told(s))["edits-overwritten"] for s in (client, read_dump(file))]
    finally:
        await client.patch(ref, {"metadata": {"managedFields": writers}})
    assert live.level == saved.level == "unchecked" and "dump" not in live.message


async def test_other_lists_and_dumps_stay_small(dumps, client):
    assert "managedFields" not in json.dumps(await client.list_all(kilns("v1")))
    assert "fieldsV1" not in (dumps / "ours.json").read_text()


async def test_the_server_fails_as_foretold_and_the_fix_works(dumps, plane, client):
    fix = (await told(client))["apply-fails"].fix.partition("kubectl ")[2]
    await kubectl(plane, *shlex.split(fix.replace("NAME", "alpha")), "-n", HOME)
    assert (await told(client))["apply-fails"].message.endswith("concerns Kiln works/watched.")
    await client.patch(CRDS.ref_to(NEW[1]), {"spec": NEW[1]["spec"]})

    async def is_refused():
        try:
            await apply(client, "watched", "v1", "git")
        except ApiError as error:
            return "v1alpha1" in error.message

    await eventually(is_refused)
    for name in ("alpha", "beta", "stable"):
        await apply(client, name, "v1", "git")
