"""The command and the screen, on a real API server and on a dump."""

import asyncio
import json

import pytest

from kubyl_kube.client import Client
from kubyl_kube.documents import to_yaml
from kubyl_kube.objects import Resource, new
from kubyl_tui.olm import kinds
from kubyl_tui.olm.platform import CLUSTER_VERSIONS
from kubyl_tui.olm.v1.kinds import CLUSTER_EXTENSIONS
from kubyl_tui.sandbox.crds import OPEN, crd, olm_crds
from kubyl_tui.sandbox.loader import load_objects
from tests.fleet.worlds import with_namespaces
from tests.readiness.samples import extension, installed, resolved, showcase
from tests.support.cluster import kubyl
from tests.support.screens import app_on_cluster, shows

ROLES = Resource("rbac.authorization.k8s.io", "v1", "clusterroles", "ClusterRole", False)
BINDINGS = Resource(ROLES.group, "v1", "clusterrolebindings", "ClusterRoleBinding", False)


@pytest.fixture(scope="module", autouse=True)
def content(plane):
    definitions = [crd(each, {"v1": OPEN}) for each in (CLUSTER_VERSIONS, CLUSTER_EXTENSIONS)]
    for definition in definitions:
        definition["spec"]["scope"] = "Cluster"
    allowed = [each.plural for each in (kinds.CSVS, kinds.SUBSCRIPTIONS)]
    rule = {"apiGroups": [kinds.GROUP], "resources": allowed, "verbs": ["list"]}
    role = {"apiGroup": ROLES.group, "kind": ROLES.kind, "name": "v0-reader"}
    rights = [
        new(ROLES, "v0-reader", rules=[rule]),
        new(BINDINGS, "v0-reader", roleRef=role, subjects=[{"kind": "User", "name": "reader"}]),
    ]

    async def fill():
        client = Client.connect(plane.target)
        objects = with_namespaces([*showcase(), *extension("sundial", "1.0.0", {})[1:]])
        await load_objects(client, [*olm_crds(), *definitions, *objects, *rights], apply=True)
        await client.close()

    asyncio.run(fill())


async def readiness(plane, *args):
    done = await kubyl("readiness", "--kubeconfig", plane.kubeconfig, *args, "-o", "json")
    return done, json.loads(done.stdout)


async def test_blockers_and_their_ways_out(plane):
    done, report = await readiness(plane, "--openshift", "4.21")
    assert done.returncode == 1, done.stderr
    assert (report["running"], report["verdict"]) == ("OpenShift 4.20", "blocked")
    assert [(row["name"], row["verdict"]) for row in report["operators"]] == [
        ("granary", "blocked"),
        ("pantry", "blocked"),
        ("telegraph", "blocked"),
        ("almanac", "declares no limit"),
        ("sundial", "declares no limit"),
        ("lighthouse", "within its limit"),
    ]
    (way,) = report["operators"][0]["waysOut"]
    assert (way["version"], way["channel"], way["confirmed"]) == ("4.0.0", "v4", True)


async def test_extensions_that_cannot_be_read_are_no_all_clear(plane):
    done, report = await readiness(plane, "--openshift", "4.20")
    assert (done.returncode, report["verdict"]) == (0, "no known blocker")
    assert report["notes"] == ["This is no upgrade: the cluster runs OpenShift 4.20 already."]
    done, report = await readiness(plane, "--openshift", "4.20", "--as", "reader")
    assert (done.returncode, report["verdict"]) == (2, "unknown")
    assert "clusterextensions" in done.stderr


async def test_one_namespace_does_not_clear_the_cluster(plane, tmp_path):
    """Nor does a dump of it, which is read without `-n`."""
    dump = tmp_path / "dump.json"
    await kubyl("dump", dump, "--kubeconfig", plane.kubeconfig, "-n", "default")
    done = await kubyl("readiness", "--from", dump, "--openshift", "4.21", "-o", "json")
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "unknown")
    done, report = await readiness(plane, "--openshift", "4.21", "-n", "mistyped")
    assert (done.returncode, report["verdict"]) == (1, "unknown")
    assert "Only namespace mistyped" in report["notes"][0]


async def test_conditions_that_cannot_be_read_clear_nobody_for_olm_v1(plane):
    done, report = await readiness(plane, "--olm-v1", "--as", "reader")
    (almanac,) = (row for row in report["operators"] if row["name"] == "almanac")
    assert almanac["verdict"] == "unknown"
    assert "403" in almanac["reasons"][0]["message"], done.stdout


async def test_olm_v1_covers_operators_and_packages(plane):
    done, report = await readiness(plane, "--olm-v1")
    verdicts = {row["name"]: row["verdict"] for row in report["operators"]}
    assert done.returncode == 1, done.stderr
    assert (verdicts["telegraph"], verdicts["almanac"]) == ("blocked", "no known blocker")
    assert verdicts["sundial"] == "on OLM v1"
    assert [(row["name"], row["catalog"], row["verdict"]) for row in report["packages"]] == [
        ("telegraph", "olm/samples", "blocked"),
        ("granary", "olm/samples", "unknown"),
        ("pantry", "olm/samples", "unknown"),
    ]


async def test_a_dump_of_the_cluster_gives_the_same_report(plane, tmp_path):
    saved = await kubyl("dump", tmp_path / "dump.json", "--kubeconfig", plane.kubeconfig)
    assert saved.returncode == 0, saved.stderr
    _, live = await readiness(plane, "--openshift", "4.21")
    argv = "--from", tmp_path / "dump.json", "--openshift", "4.21", "-o", "json"
    assert json.loads((await kubyl("readiness", *argv)).stdout) == live


async def test_a_dump_says_what_it_lacks_and_never_compatible(tmp_path):
    dump = tmp_path / "dump.yaml"
    dump.write_text("---\n".join(map(to_yaml, installed("almanac", "0.9.0"))))
    done = await kubyl("readiness", "--from", dump, "--kubernetes", "1.35")
    assert done.returncode == 1
    assert "Kubernetes 1.35: unknown (declares no limit: 1)" in done.stdout
    assert "may be partial" in done.stderr
    dump.write_text(to_yaml(new(kinds.CATALOG_SOURCES, "samples", "olm")))
    done = await kubyl("readiness", "--from", dump, "--kubernetes", "1.35")
    assert (done.returncode, done.stdout) == (2, "")


async def test_the_screen_keeps_a_bad_target_and_follows_the_cluster(plane, client):
    async with app_on_cluster(plane).run_test(size=(140, 40)) as pilot:
        await shows(pilot, "granary")
        await pilot.press("U")
        await shows(pilot, "runs OpenShift 4.20", "4.21")
        await pilot.press("tab", "end", "x", "enter")
        await shows(pilot, "'4.21x' is not an OpenShift version")
        await pilot.press("tab", "end", "backspace", "enter")
        await shows(pilot, "Readiness for OpenShift 4.21", "blocked: 3", "Way out: 4.0.0 (v4)")
        patch = {"metadata": {"annotations": resolved("4.22")}}
        await client.patch(kinds.CSVS.ref("granary.v3.8.2", "databases"), patch)
        try:
            await shows(pilot, "blocked: 2")
        finally:
            patch = {"metadata": {"annotations": resolved("4.20")}}
            await client.patch(kinds.CSVS.ref("granary.v3.8.2", "databases"), patch)
