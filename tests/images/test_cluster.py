"""What the cluster adds: the digest that it serves, its mirrors and its pull secrets."""

import json

import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.dump_index import IndexedDump
from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.domain.findings import Level
from kubyl_tui.features.dumps.collecting import take_dump
from kubyl_tui.features.extensions.review import review_change
from kubyl_tui.olm.content.cluster import MIRROR_KINDS
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.images.reference import MirrorRule, Reference, locations
from kubyl_tui.olm.kinds import CATALOG_SOURCES
from kubyl_tui.olm.v1.eligibility import Support
from kubyl_tui.sandbox.crds import OPEN, crd, olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.registries import with_reader
from tests.extensions import builders as v1
from tests.images.samples import file_of, package, push_kiln
from tests.images.servers import Answer, auths, encoded
from tests.review import invented
from tests.support import builders
from tests.support.cluster import eventually
from tests.support.screens import app_on_dump, checked, loaded, shows

DIGEST = "@sha256:" + "a" * 64
HOST, NEAR, FAR = "registry.localhost", "localhost:1", "localhost:2"
IMAGE = f"{HOST}/team/kiln"
MIRRORS = {
    "in order, then the source": (
        DIGEST,
        [(HOST, [NEAR, FAR])],
        [f"{NEAR}/team/kiln", f"{FAR}/team/kiln", IMAGE],
    ),
    "the most specific": (
        DIGEST,
        [(HOST, [FAR]), (f"{HOST}/team", [f"{NEAR}/m"])],
        [f"{NEAR}/m/kiln", IMAGE],
    ),
    "whole path parts": (DIGEST, [(f"{HOST}/tea", [NEAR])], [IMAGE]),
    "a wildcard": (DIGEST, [("*.localhost", [f"{NEAR}/m"])], [f"{NEAR}/m/team/kiln", IMAGE]),
    "a host beats a wildcard": (DIGEST, [("*.localhost", [FAR]), (HOST, [])], [IMAGE]),
    "never the source": (DIGEST, [(IMAGE, [f"{NEAR}/k"], False, True)], [f"{NEAR}/k"]),
    "not for tags": (":1", [(HOST, [NEAR])], [IMAGE]),
    "not for digests": (DIGEST, [(HOST, [NEAR], True)], [IMAGE]),
    "blocked for tags too": (":1", [(HOST, [NEAR], False, True)], []),
    "a tag that was pinned": (f":1{DIGEST}", [(HOST, [NEAR], True)], [f"{NEAR}/team/kiln", IMAGE]),
}


@pytest.mark.parametrize(("ending", "rules", "expected"), MIRRORS.values(), ids=MIRRORS)
def test_where_an_image_is_looked_for(ending, rules, expected):
    found = locations(Reference.parse(IMAGE + ending), [MirrorRule(*rule) for rule in rules])
    assert [each.name for each in found] == expected


def mirror_set(kind, source, *mirrors, **policy):
    field = ("imageDigestMirrors", "imageTagMirrors", "repositoryDigestMirrors")[kind]
    rule = {"source": source, "mirrors": list(mirrors), **policy}
    return builders.object_of(MIRROR_KINDS[kind], "mirrors", spec={field: [rule]})


def pod(name, image, image_id, ready="True", init=False):
    spec = {"containers": [{"name": "server", "image": image}]}
    status = {"containerStatuses": [{"name": "server", "image": image, "imageID": image_id}]}
    if init:
        spec = {"initContainers": spec["containers"], "containers": [{"name": "opm", "image": "o"}]}
        status = {"initContainerStatuses": status["containerStatuses"]}
    status["conditions"] = [builders.condition("Ready", ready)]
    labels = {"labels": {"olm.catalogSource": "samples"}}
    return builders.manifest("v1", "Pod", name, "olm", labels, spec=spec, status=status)


async def read(obj, *objects, **options):
    return await CatalogReader(Dump(objects), **options).catalog(obj)


async def test_a_catalog_source_gives_what_its_pod_serves(registry):
    served, tag = push_kiln(registry, "served:1"), f"{registry.host}/served:1"
    newer = registry.push_catalog(package("oven"), "served:1")
    source = builders.catalog_source(image=tag)
    running = pod("old", tag, f"docker-pullable://{served}")
    for pods, name, levels in (
        ([pod("new", tag, newer, ready="False"), running], "kiln", []),
        ([pod("old", f"{tag}-before", served)], "oven", []),
        ([pod("old", tag, served.partition("@")[2])], "oven", [Level.UNCHECKED]),
        ([pod("old", tag, tag[:-2] + DIGEST)], "oven", [Level.UNCHECKED]),
        ([], "oven", [Level.UNCHECKED]),
    ):
        catalog = await read(source, *pods)
        assert (list(catalog.packages), [note.level for note in catalog.notes]) == ([name], levels)
    assert "spec.address" in (await read(builders.catalog_source(image="", address="x:1"))).why


async def test_a_cluster_catalog_that_catalogd_cannot_serve_comes_from_its_image(registry):
    served, tag = push_kiln(registry, "v1:1"), f"{registry.host}/v1:1"
    newer = registry.push_catalog(package("oven"), "v1:1")
    status = {"resolvedSource": {"image": {"ref": served}}}
    for image, known, name in ((tag, status, "kiln"), (tag, {}, "oven"), (newer, status, "oven")):
        obj = builders.cluster_catalog("main", image) | {"status": known}
        assert list((await read(obj)).packages) == [name]


@pytest.mark.parametrize("kind", range(3))
async def test_mirrors_are_tried_in_order(registry, front, storage, kind):
    pinned = front.at(push_kiln(registry, "copy/kiln:1")).replace("/copy/", "/team/")
    source = builders.catalog_source(image=f"{front.host}/team/kiln:1" if kind == 1 else pinned)
    storage.spoil = lambda request: "/blobs/" in request.path and Answer(500)
    places = f"{front.host}/team", f"{storage.host}/copy"
    never = mirror_set(kind, *places, mirrorSourcePolicy="NeverContactSource")
    why = (await read(source, never)).why
    assert f"mirror {storage.host}/copy/kiln: " in why and "forbid" in why
    catalog = await read(source, mirror_set(kind, *places, f"{registry.host}/copy"))
    assert (list(catalog.packages), front.requests) == (["kiln"], [])


@pytest.mark.parametrize("place", [("login", "olm"), ("pull-secret", "openshift-config")])
async def test_pull_secrets_are_used_only_when_asked_for(registry, front, place):
    def spoil(request):
        refusal = Answer(401, headers={"WWW-Authenticate": 'Basic realm="tests"'})
        return request.headers["Authorization"] != f"Basic {encoded()}" and refusal

    front.spoil = spoil
    source = builders.catalog_source(image=front.at(push_kiln(registry)), secrets=["login"])
    secret = builders.secret(*place, **{".dockerconfigjson": json.dumps(auths(front.host))})
    assert "--pull-secrets" in (await read(source, secret)).why
    assert "Secret olm/login was not read" in (await read(source, pull_secrets=True)).why
    assert list((await read(source, secret, pull_secrets=True)).packages) == ["kiln"]


async def test_a_cluster_and_its_dump_lead_to_the_same_content(registry, front, client):
    served = front.at(registry.push("extracted:1", {"data/x.json": file_of("kiln")}))
    registry.push("extracted:1", {"data/x.json": file_of("oven")})
    tag, config = f"{front.host}/extracted:1", {"extractContent": {"catalogDir": "/data"}}
    kind = MIRROR_KINDS[1]
    definition = crd(kind, {kind.version: OPEN})
    definition["spec"]["scope"] = "Cluster"
    await load_objects(client, [*olm_crds(), definition], apply=True)
    objects = [
        builders.manifest("v1", "Namespace", "olm"),
        builders.manifest("v1", "ServiceAccount", "default", "olm"),
        builders.catalog_source(image=tag, grpcPodConfig=config),
        pod("server", tag, served, init=True),
        mirror_set(1, front.host, registry.host),
    ]
    await load_objects(client, objects, apply=True)
    index, *saved = (await take_dump(client, "", lambda *stage: None)).document["items"]
    for source in (IndexedDump(index, saved, ""), client):
        [obj] = await source.list_all(CATALOG_SOURCES)
        catalog = await CatalogReader(source).catalog(obj)
        assert (list(catalog.packages), catalog.notes, front.requests) == (["kiln"], [], [])


async def test_the_app_asks_before_it_first_contacts_a_registry(registry, front):
    results, app = [], app_on_dump([])

    def start(name):
        obj = builders.catalog_source(image=front.at(registry.push_catalog(package(name))))

        async def action():
            results.append(await with_reader(app.host, lambda reader, report: reader.catalog(obj)))

        app.host.start(action)

    async with app.run_test() as pilot:
        await loaded(pilot)
        for count, key in enumerate(("escape", "y"), 1):
            start("kiln")
            await checked(pilot)
            await shows(pilot, f"Contact {front.host}?")
            assert not front.requests
            await pilot.press(key)
            await eventually(lambda count=count: len(results) == count)
        start("oven")
        await eventually(lambda: len(results) == 3)
    assert "chose not to contact" in results[0].why
    assert [list(each.packages) for each in results[1:]] == [["kiln"], ["oven"]]


async def test_an_extension_s_review_reads_its_bundle_images(registry, client):
    entries, definitions = [], []
    for version, verbs in (("1.0.0", "get"), ("1.1.0", "get list")):
        rules = [invented.rule(verbs, "secrets")]
        objects = invented.bundle(version, invented.crd(), package="kite", cluster=rules)
        api = "olm.gvk", {"group": objects[1]["spec"]["group"], "kind": "Kiln", "version": "v1"}
        entries.append(v1.bundle(version, api) | {"image": registry.push_bundle(objects)})
        definitions.append(v1.owned_by("kite", objects[1]))
    await load_objects(client, [builders.object_of(NAMESPACES, "ops"), definitions[0]], apply=True)
    catalogs = [v1.catalog(v1.kite(*entries, stable={"1.0.0": "", "1.1.0": "1.0.0"}))]

    async def alarms(**options):
        asking, reader = v1.extension("1.0.0", version="1.1.0"), CatalogReader(client, **options)
        review = await review_change(client, asking, catalogs, Support.standard(""), reader=reader)
        return {each.check: each.level for each in review.findings if each.level != Level.INFO}

    assert Level.UNCHECKED in (await alarms(cached_only=True)).values()
    assert await alarms() == await alarms(cached_only=True) == {"rbac-gained": Level.WARNING}
