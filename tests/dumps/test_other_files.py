"""Must-gathers and support bundles hold much that is not ours. Only what could be is damage."""

import json

import pytest

from kubyl_kube.documents import to_yaml
from kubyl_kube.dump_files import read_dump
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Resource
from kubyl_kube.source import PartlyRead
from kubyl_tui.cli import main
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from tests.dumps.gathers import ROOT, gather, packed
from tests.review.invented import bundle, crd, instance, thing, waiting
from tests.support.shared import corpus

RESOURCES = "support/cluster-resources"
CUSTOM = f"{RESOURCES}/custom-resources"
KILNS = Resource("example.com", "v1", "kilns", "Kiln")


def untyped(*objects):
    items = [{k: v for k, v in o.items() if k not in ("apiVersion", "kind")} for o in objects]
    return json.dumps({"metadata": {"resourceVersion": "7"}, "items": items}).encode()


def support_bundle():
    """The objects of `gather`, laid out as troubleshoot.sh does it."""
    files = {}
    for obj in [*waiting((bundle("1.0.0", crd()), bundle("2.0.0", crd()))), instance("a", size=1)]:
        plural, group = obj["kind"].lower() + "s", obj["apiVersion"].rpartition("/")[0]
        if obj["kind"] == CRDS.kind:
            files[f"{RESOURCES}/custom-resource-definitions.json"] = untyped(obj)
        elif group:
            files[f"{CUSTOM}/{plural}.{group}/works.json"] = json.dumps([obj]).encode()
        else:
            place = "" if plural == "namespaces" else "/works"
            files[f"{RESOURCES}/{plural}{place}.json"] = untyped(obj)
    return files


NOT_OURS = {
    "aggregated-discovery-apis.yaml": b"apiVersion: apidiscovery.k8s.io/v2\nitems:\n- metadata: {",
    "discovery.yaml": b"apiVersion: apidiscovery.k8s.io/v2\nitems:\n- metadata: {}\n"
    b"kind: APIGroupDiscoveryList\n",
    "run/run-events.json": untyped(thing("v1", "Event", "a", involvedObject={"apiVersion": "v1"})),
    "version.yaml": b"apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nmetadata: {}\n",
    "refusal.json": b'{"kind": "Status", "apiVersion": "v1", "metadata": {}, "code": 403}',
    "kubelet.yaml": b"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
    b"metadata:\n  creationTimestamp: null\nport: 1\n",
    "chart/Chart.yaml": b"apiVersion: v2\nname: kiln\n",
    "etcd_info/member_list.json": b"Error: context deadline exceeded\n",
    "cluster-resources/pods-errors.json": b'["pods is forbidden"]',
    "cluster-resources/custom-resources/disks.example.org/works.yaml": b"- apiVersion: a/v1\n"
    b"  ip: ***HIDDEN***\n",
    "cluster-resources/pvs.json": b'{"apiVersion": "v1", "items": [',
}


@pytest.mark.parametrize("form", ["folder", "tar.gz"])
@pytest.mark.parametrize("files", [gather, support_bundle])
def test_files_that_are_not_ours_change_no_answer(tmp_path, capsys, files, form):
    noise = {f"{ROOT}/{name}": content for name, content in NOT_OURS.items()}
    path = packed(files() | noise, form, tmp_path)
    for command in ["get", "operators"], ["review", "kiln"], ["doctor"]:
        status = main([*command, "--from", str(path), "-o", "json"])
        out, said = capsys.readouterr()
        assert (status, said, "kiln" in out) == (0, "", True)


def test_the_discovery_that_oc_writes_is_passed_over(tmp_path):
    content = corpus("reports/aggregated-discovery-api.yaml").read_bytes()
    dump = read_dump(packed(gather() | {"renamed.yaml": content}, "zip", tmp_path))
    assert dump.objects() == read_dump(packed(gather(), "tar", tmp_path)).objects()
    assert dump.skipped == []


SUBSCRIBED = f"{CUSTOM}/subscriptions.operators.coreos.com"
OVEN = to_yaml(thing(SUBSCRIPTIONS.api_version, SUBSCRIPTIONS.kind, "oven", "yard", spec={}))
OURS = {
    "cut short": (f"{SUBSCRIBED}/yard.json", '[{"apiVersion": "operators', SUBSCRIPTIONS),
    "empty": (f"{SUBSCRIBED}/yard.json", "", SUBSCRIPTIONS),
    "redacted": (f"{CUSTOM}/kilns.example.com/yard.yaml", "- ip: ***HIDDEN***\n", KILNS),
    "untyped and cut": (f"{RESOURCES}/custom-resource-definitions.json", '{"items": [', CRDS),
    "nameless": ("more.yaml", OVEN.replace("  name: oven\n", ""), SUBSCRIPTIONS),
    "cut in another kind": ("more.yaml", "apiVersion: v1\nkind: Pod\nmetadata:\n", SUBSCRIPTIONS),
    "cut in the first line": ("more.yaml", "apiVersion: operators.c", SUBSCRIPTIONS),
    "two documents run together": ("more.yaml", OVEN + OVEN, SUBSCRIPTIONS),
}


@pytest.mark.parametrize(("name", "text", "resource"), OURS.values(), ids=OURS)
async def test_a_damaged_file_that_could_hold_ours_counts(tmp_path, name, text, resource):
    dump = read_dump(packed(support_bundle() | {name: text.encode()}, "zip", tmp_path))
    with pytest.raises(PartlyRead, match=name):
        await dump.list_all(resource)
    assert len(dump.skipped) == 1


async def test_the_yaml_beside_a_support_bundles_json_is_not_read(tmp_path):
    files = support_bundle() | {f"{SUBSCRIBED}/works.yaml": b"- apiVersion: ***HIDDEN***\n"}
    assert len(await read_dump(packed(files, "zip", tmp_path)).list_all(SUBSCRIPTIONS)) == 1


async def test_a_key_repeated_within_an_object_is_read_as_kubectl_reads_it(tmp_path):
    text = OVEN.replace("spec: {}", "spec:\n  channel: a\n  channel: b")
    [found] = await read_dump(packed({"a.yaml": text.encode()}, "zip", tmp_path)).list_all(
        SUBSCRIPTIONS
    )
    assert found["spec"] == {"channel": "b"}
