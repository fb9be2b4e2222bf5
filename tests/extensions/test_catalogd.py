"""The route to catalogd: as far as the real API server goes, then the rest on loopback."""

import json
from dataclasses import replace

import pytest

from kubyl_kube.client import Client
from kubyl_kube.documents import read_file
from kubyl_kube.errors import ApiError, BadInput, KubeError, Outdated
from kubyl_kube.kinds import CRDS, NAMESPACES, SERVICES
from kubyl_kube.objects import Resource, new
from kubyl_tui.features.extensions import writes
from kubyl_tui.features.extensions.removal import removal_of
from kubyl_tui.features.extensions.review import review_change
from kubyl_tui.features.extensions.ui.reviewing import loss_cards
from kubyl_tui.features.lookahead.v1.holdings import holdings, owned_crds
from kubyl_tui.olm.fbc import indexing, store
from kubyl_tui.olm.v1 import catalogd, kinds
from kubyl_tui.olm.v1.contents import CatalogContents
from kubyl_tui.olm.v1.eligibility import Support
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.sandbox.crds import OPEN, crd
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.session import Session
from tests.extensions.builders import (
    api,
    as_lines,
    bundle,
    catalog_object,
    extension,
    indexed,
    kite,
    owned_by,
    real_records,
)
from tests.support.cluster import eventually, kubyl
from tests.support.shared import corpus

KITE = kite(stable={"1.0.0": "", "1.1.0": "1.0.0"})
HOME = "olmv1-system"


@pytest.fixture
async def serve(client, gateway):
    """Makes `records` the content of the one ClusterCatalog, and reads it as a tab would."""
    crds = [obj for file in corpus("crds/olm-v1/standard").iterdir() for obj in read_file(file)]
    await load_objects(client, [*crds, new(NAMESPACES, HOME), new(NAMESPACES, "ops")], apply=True)
    async with Session.connect(gateway.target) as session:

        async def serving(records, body=None):
            gateway.catalogs["main"] = as_lines(records) if body is None else body
            await load_objects(client, [catalog_object("main", records)], apply=True)
            stored, cache = await client.list_all(kinds.CLUSTER_CATALOGS), session.new_cache()

            async def current():
                await cache.load([kinds.CATALOGS])
                assert cache[kinds.CATALOGS].loaded, cache[kinds.CATALOGS].error
                return list(map(store.digest_of, cache.objects(kinds.CATALOGS))) == digests

            digests = list(map(store.digest_of, stored))
            await eventually(current, 20)
            await (contents := CatalogContents.of(cache)).refresh()
            return contents

        yield serving


@pytest.mark.parametrize(
    "base",
    [
        "https://catalogs.example.com/catalogs/main",
        "https://catalogd.olmv1-system.svc.example.com/catalogs/main",
        "https://catalogd.olmv1-system.svc/../../../secrets",
        "https://catalogd.olmv1-system.svc/catalogs/main?watch=1",
        "",
    ],
)
def test_only_a_service_is_an_address(base):
    with pytest.raises(BadInput, match="not that of a Service"):
        catalogd.proxy_path({"status": {"urls": {"base": base}}})


async def test_the_real_proxy_authorizes_and_finds_the_service_port(plane, client, serve):
    obj = catalog_object("main")
    stranger = Client.connect(replace(plane.target, as_user="visitor"))
    with pytest.raises(KubeError, match=f"get services/proxy in namespace {HOME}"):
        await catalogd.read_packages(stranger, obj, print)
    await stranger.close()
    ports = [{"name": "https", "port": 443, "targetPort": 8443}]
    await client.create(SERVICES, new(SERVICES, "catalogd-service", HOME, spec={"ports": ports}))
    endpoints = Resource("", "v1", "endpoints", "Endpoints")
    subsets = [{"addresses": [{"ip": "127.0.0.1"}], "ports": [{"name": "https", "port": 8443}]}]
    with pytest.raises(ApiError, match="loopback"):
        await client.create(endpoints, new(endpoints, "catalogd-service", HOME, subsets=subsets))
    await client.create(endpoints, new(endpoints, "catalogd-service", HOME))
    with pytest.raises(KubeError, match=r"cannot reach catalogd .*no endpoints available"):
        await catalogd.read_packages(client, obj, print)
    obj["status"]["urls"]["base"] = f"https://catalogd-service.{HOME}.svc:444/catalogs/main"
    with pytest.raises(KubeError, match="no service port 444"):
        await catalogd.read_packages(client, obj, print)


@pytest.mark.parametrize("name", ["community-v4.20", "okderators"])
async def test_a_real_catalog_is_streamed_once_for_each_digest(serve, gateway, name):
    records = real_records(name)
    for _ in range(2):
        contents = await serve(records)
        read = [vars(package) for _, package in contents.packages()]
        assert read == list(map(vars, indexed(records).values()))
    assert (gateway.asked, contents.failures, contents.loading) == (["main/all"], [], "")
    assert [package.name for _, package in (await serve(KITE)).packages()] == ["kite"]


async def test_a_replica_that_is_not_the_leader_is_asked_again(serve, gateway):
    gateway.misses = 2
    assert (await serve(KITE)).catalogs()[0].packages


@pytest.mark.parametrize(
    ("limit", "body", "said"),
    [
        (None, as_lines(KITE) + b"<html>", "line 6 is not JSON"),
        (None, b'{"error": "sign in first"}', "is not a catalog"),
        (None, b"[" * 5000, "line 1 is not JSON"),
        ((catalogd, "MAX_LINE_BYTES"), b" " * 2**22, "an entry is larger than the limit"),
        ((catalogd, "MAX_CATALOG_BYTES"), b"\n" * 2**22, "it is larger than the limit"),
        ((indexing, "MAX_RECORDS"), b"{}\n" * 5000, "more than the limit"),
    ],
    ids=["not JSON", "a notice", "deep", "long line", "large", "many"],
)
async def test_bad_content_is_a_failure_until_reloaded(
    serve, gateway, monkeypatch, limit, body, said
):
    if limit:
        monkeypatch.setattr(*limit, 4096)
    contents = await serve(KITE, body)
    assert said in contents.failures[0]
    assert contents.catalogs()[0].packages is None
    gateway.catalogs["main"] = as_lines(KITE)
    await contents.refresh(afresh=True)
    assert (contents.failures, list(contents.catalogs()[0].packages)) == ([], ["kite"])


async def test_a_stream_that_breaks_off_is_not_kept(serve, gateway, tmp_path):
    gateway.cut_short = True
    contents = await serve(real_records("okderators"))
    assert contents.failures
    assert (contents.catalogs()[0].packages, list(tmp_path.rglob("*.cache"))) == (None, [])


async def test_an_empty_answer_is_not_kept(serve):
    await serve(KITE, b"")
    assert list((await serve(KITE)).catalogs()[0].packages) == ["kite"]


async def test_content_is_shown_even_if_its_digest_cannot_be_confirmed(serve, gateway, tmp_path):
    gateway.refused = kinds.CLUSTER_CATALOGS.ref("main").path
    contents = await serve(KITE)
    assert (contents.failures, list(tmp_path.rglob("*.cache"))) == ([], [])


async def test_get_lists_extensions_with_or_without_their_catalog(client, serve, gateway):
    await serve(KITE, b"<html>")
    await load_objects(client, [extension("1.0.0", version="1.0.0").obj], apply=True)

    async def listed():
        done = await kubyl("get", "extensions", "-o", "json", "--kubeconfig", gateway.kubeconfig)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)[0], done.stderr

    row, notes = await listed()
    assert (row["status"], row["upgradePath"]) == ("Installed", None)
    assert "ClusterCatalog main are unknown" in notes
    gateway.catalogs["main"] = as_lines(KITE)
    row, notes = await listed()
    hop = {"version": "1.1.0", "bundle": "kite.v1.1.0", "edge": "replaces", "channel": "stable"}
    assert (row["upgradePath"], row["pinned"], notes) == ([hop], True, "")


KITES = Resource("kite.example.com", "v1", "kites", "Kite")


def embedding(version, size, verbs):
    schema = {"type": "object", "properties": {"spec": OPEN | {"properties": {"size": size}}}}
    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": verbs}]
    spec = {
        "installModes": [{"type": "AllNamespaces", "supported": True}],
        "install": {"spec": {"clusterPermissions": [{"serviceAccountName": "k", "rules": rules}]}},
    }
    csv = {"apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion"}
    objects = [csv | {"metadata": {"name": "kite"}, "spec": spec}, crd(KITES, {"v1": schema})]
    return bundle(version, api("Kite"), objects=objects), objects[1]


async def test_embedded_manifests_get_the_full_review(client, serve):
    old, live = embedding("1.0.0", {"type": "integer"}, ["create"])
    newer, _ = embedding("1.1.0", {"type": "integer", "maximum": 3}, ["create", "list"])
    contents = await serve(kite(old, newer, stable={"1.0.0": "", "1.1.0": "1.0.0"}))
    instance = new(KITES, "red", "ops", spec={"size": 9})
    await load_objects(client, [owned_by("kite", live), instance], apply=True)

    async def levels(asking):
        source = contents.cache.source
        found = await review_change(source, asking, contents.catalogs(), Support.standard(""))
        return {f.check: f.level for f in found.findings if f.level != "info"}

    asking = extension("1.0.0", version="1.1.0")
    expected = {"instance-invalid": "warning", "rbac-gained": "warning"}
    assert await levels(asking) == expected | {"crd-safety-refused": "blocker"}
    unenforced = {"install": {"preflight": {"crdUpgradeSafety": {"enforcement": "None"}}}}
    relaxed = asking.with_spec(asking.obj["spec"] | unenforced)
    assert await levels(relaxed) == expected | {"bound-narrowed": "warning"}
    second = Extension(extension(version="1.0.0").obj | {"metadata": {"name": "second"}})
    assert (await levels(second))["collision"] == "blocker"
    await client.delete(CRDS.ref(str(KITES)))


async def first_install(contents):
    asking = extension(version="1.0.0")
    source, catalogs = contents.cache.source, contents.catalogs()
    return await review_change(source, asking, catalogs, Support.standard(""))


async def test_a_crd_that_serves_only_other_versions_still_collides(client, serve):
    reels = replace(KITES, version="v1alpha1", plural="reels", kind="Reel")
    await load_objects(client, [crd(reels, {"v1alpha1": OPEN})], apply=True)
    contents = await serve(kite(bundle("1.0.0", api("Reel"), api("Tail")), stable={"1.0.0": ""}))
    found = await first_install(contents)
    assert [(f.level, f.subject) for f in found.findings if f.check == "collision"] == [
        ("blocker", str(reels))
    ]


async def test_any_change_to_the_selected_catalogs_outdates_a_preview(client, serve, gateway):
    contents = await serve(KITE)
    plan = await writes.creation(contents.cache.source, await first_install(contents), False)
    (precondition,) = plan.relies_on
    await precondition.check(client)
    gateway.refused = kinds.CLUSTER_CATALOGS.path()
    with pytest.raises(KubeError, match="403"):
        await precondition.check(client)
    gateway.refused = None
    await load_objects(client, [catalog_object("team", priority=9)], apply=True)
    with pytest.raises(Outdated, match="ClusterCatalog team"):
        await precondition.check(client)
    await client.delete(kinds.CLUSTER_CATALOGS.ref("team"))
    await client.patch(kinds.CLUSTER_CATALOGS.ref("main"), {"spec": {"priority": 1}})
    with pytest.raises(Outdated, match="ClusterCatalog main"):
        await precondition.check(client)
    await client.delete(kinds.CLUSTER_CATALOGS.ref("main"))


async def test_a_namespace_that_cannot_be_read_is_not_taken_to_exist(serve, gateway):
    contents = await serve(KITE)
    review, gateway.refused = await first_install(contents), NAMESPACES.ref("ops").path
    await writes.creation(contents.cache.source, review, False)
    assert [f.level for f in review.findings if f.check == "namespace"] == ["unchecked"]


async def test_what_a_user_may_not_count_is_unknown(plane, client, serve):
    gliders = replace(KITES, plural="gliders", kind="Glider")
    held = new(gliders, "white", "ops")
    held["metadata"]["finalizers"] = ["kite.example.com/land"]
    await load_objects(client, [owned_by("glider", crd(gliders, {"v1": OPEN})), held], apply=True)
    glider = extension("1.0.0", package="glider")
    stranger = Client.connect(replace(plane.target, as_user="visitor"))
    seen = [
        (await removal_of(client, glider)).holdings,
        (await removal_of(stranger, glider)).holdings,
        await holdings(stranger, await owned_crds(client, glider)),
    ]
    await stranger.close()
    assert [card.title for losses in seen for card in loss_cards(losses)] == [
        "1 CRD and 1 instance will be deleted, in every namespace",
        "Finalizers hold 1 instance",
        "What will be lost could not be counted",
        "1 CRD and an unknown number of instances will be deleted, in every namespace",
    ]


async def test_real_embedded_manifests_are_read(serve):
    contents = await serve(real_records("okderators"))
    old, newer = "4.15.0-2024-05-28-183339", "4.15.0-2024-05-31-154703"
    asking = extension(old, package="noobaa-operator", version=newer)
    found = await review_change(contents.cache.source, asking, contents.catalogs(), Support())
    assert {"image-changed", "crd-added"} <= {finding.check for finding in found.findings}
