"""Pulls from a real registry, through a front that fails in the ways that real ones do."""

import asyncio
import threading

import pytest

from kubyl_kube.errors import BadInput, KubeError
from kubyl_tui.domain.findings import Level
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.images import connections
from tests.images.samples import names_in, package, push_kiln
from tests.images.servers import Answer
from tests.support.cluster import eventually


def is_layer(request):
    return "/blobs/" in request.path and len(request.real(ranges=False).body) > 10_000


async def test_an_index_gives_the_linux_image(registry):
    platforms = {"unknown/unknown": "proof", "linux/arm64": "arm", "linux/amd64": "intel"}
    images = {p: registry.push_catalog(package(name), "multi") for p, name in platforms.items()}
    assert await names_in(registry.push_index("multi:1", images)) == ["intel"]
    del images["linux/amd64"]
    assert await names_in(registry.push_index("multi:2", images)) == ["arm"]
    with pytest.raises(KubeError, match="no variant for Linux"):
        await names_in(registry.push_index("multi:3", {"windows/amd64": images["linux/arm64"]}))


@pytest.mark.parametrize("packing", ["gzip", "zstd", ""])
async def test_each_kind_of_layer(registry, packing):
    assert await names_in(registry.push_catalog(package("kiln"), packing=packing)) == ["kiln"]


async def test_a_digest_is_read_once_and_a_tag_is_looked_up_each_time(registry, front):
    image, tag = front.at(push_kiln(registry, "moving:1")), f"{front.host}/moving:1"
    assert await names_in(image) == ["kiln"]
    front.requests.clear()
    assert (await names_in(image), front.requests) == (["kiln"], [])
    assert await names_in(tag) == ["kiln"]
    assert front.requests == [("/v2/moving/manifests/1", None)]
    registry.push_catalog(package("oven"), "moving:1")
    assert await names_in(tag) == ["oven"]


async def test_offline_a_tag_gives_its_last_copy_and_says_so(registry, front):
    push_kiln(registry, "offline:1")
    tag = f"{front.host}/offline:1"
    assert not (await CatalogReader().catalog_at(tag)).notes
    front.spoil = lambda request: Answer(503)
    for reader in (CatalogReader(), CatalogReader(cached_only=True)):
        catalog = await reader.catalog_at(tag)
        assert list(catalog.packages) == ["kiln"]
        assert [(note.level, note.check) for note in catalog.notes] == [
            (Level.UNCHECKED, "image-tag")
        ]
    front.spoil = lambda request: Answer(404)
    with pytest.raises(KubeError, match="does not have it"):
        await names_in(tag)


async def test_nothing_is_sent_without_consent_which_is_asked_for_once(registry, front):
    images, asked = [front.at(registry.push_catalog(package(n))) for n in ("a", "b")], []

    def answering(answer):
        async def consent(host):
            asked.append(host)
            return answer

        return CatalogReader(consent=consent)

    for reader, cause in (
        (answering(False), "chose not"),
        (CatalogReader(cached_only=True), "cache"),
    ):
        for image in images:
            with pytest.raises(KubeError, match=cause):
                await reader.catalog_at(image)
    assert (asked, front.requests) == ([front.host], [])
    await asyncio.gather(*map(answering(True).catalog_at, images))
    await asyncio.gather(*map(answering(False).catalog_at, images))
    assert asked == [front.host] * 2


async def test_a_429_is_waited_out_unless_it_lasts(registry, front):
    image, refusals = front.at(push_kiln(registry)), [Answer(429, headers={"Retry-After": "0"})] * 2
    front.spoil = lambda request: Answer(429, headers={"Retry-After": "3600"})
    with pytest.raises(KubeError, match="limiting requests"):
        await names_in(image)
    assert len(front.requests) == 1
    front.spoil = lambda request: refusals and refusals.pop()
    assert await names_in(image) == ["kiln"]


@pytest.mark.parametrize("ranges", [True, False])
async def test_a_cut_download_is_taken_up_again(registry, front, ranges):
    cuts, asked = [20_000, 9_000], []

    def spoil(request):
        if is_layer(request):
            asked.append(request.headers["Range"])
            return Answer(**vars(request.real(ranges)) | {"cut_at": cuts.pop() if cuts else None})
        return None

    front.spoil = spoil
    assert await names_in(front.at(push_kiln(registry))) == ["kiln"]
    assert len(asked) == 3 and asked[1].startswith("bytes=9000-")


def flipped(answer):
    return Answer(200, answer.body[:-5] + b"\t" + answer.body[-4:], answer.headers)


def respaced(answer):
    return Answer(200, answer.body.replace(b": ", b":\t", 1), answer.headers)


FAULTS = {
    "a layer's digest": (lambda r: is_layer(r) and flipped(r.real()), "wrong digest"),
    "the configuration's": (lambda r: "/blobs/" in r.path and respaced(r.real()), "wrong digest"),
    "the manifest's": (lambda r: respaced(r.real()), "manifest has the wrong digest"),
    "always cut": (lambda r: is_layer(r) and Answer(200, bytes(99), cut_at=9), "keeps being cut"),
    "a short blob": (lambda r: is_layer(r) and Answer(200, b"short"), "keeps being cut"),
    "a cut manifest": (lambda r: Answer(200, r.real().body, cut_at=9), "was cut"),
    "a web page": (lambda r: Answer(200, b"<html>"), "not an OCI or Docker v2"),
    "a huge manifest": (lambda r: Answer(200, bytes(5 * 2**20)), "limit of 4 MiB"),
    "a redirect loop": (lambda r: Answer(307, headers={"Location": r.path}), "redirects more"),
    "a file's URL": (lambda r: Answer(307, headers={"Location": "file:///x"}), "not an HTTP URL"),
    "a server error": (lambda r: Answer(500), "answers 500"),
}


@pytest.mark.parametrize(("spoil", "cause"), FAULTS.values(), ids=FAULTS)
async def test_a_bad_answer_is_named_and_leaves_nothing(
    registry, front, private_cache, spoil, cause
):
    image, front.spoil = front.at(push_kiln(registry)), spoil
    for place in (image, f"{front.host}/catalog:latest"):
        with pytest.raises(KubeError, match=cause):
            await names_in(place)
    assert not [file for file in private_cache.rglob("*") if file.is_file()]


async def test_a_damaged_cache_is_read_afresh_and_none_is_needed(
    registry, private_cache, monkeypatch
):
    image = push_kiln(registry)
    await names_in(image)
    [file] = private_cache.glob("catalog-images/*")
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_bytes(b"?" + file.read_bytes()[1:])
    assert (await CatalogReader().catalog_at(image)).packages["kiln"].bundles
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    assert (await CatalogReader().catalog_at(image)).packages["kiln"].bundles


async def test_progress_is_told_and_cancelling_stops_the_download(registry, front, private_cache):
    told, reached, release = [], threading.Event(), threading.Event()

    def spoil(request):
        if is_layer(request):
            reached.set()
            release.wait(30)
            return Answer(200, request.real().body, cut_at=9_000)
        return None

    image, front.spoil = front.at(push_kiln(registry)), spoil
    reading = asyncio.ensure_future(names_in(image))
    await eventually(reached.is_set)
    reading.cancel()
    await asyncio.wait([reading])
    release.set()
    await eventually(lambda: not any(private_cache.glob("catalog-images/*")))
    assert len(front.requests) == 3
    front.spoil = lambda request: None
    await names_in(image, progress=told.append)
    assert any("% of 5" in text for text in told) and told[-1] == ""


async def test_only_the_listed_hosts_are_contacted(registry, front, storage, monkeypatch):
    image = push_kiln(registry)
    monkeypatch.setenv("KUBYL_REGISTRIES", front.host)
    front.spoil = lambda r: Answer(307, headers={"Location": f"http://{storage.host}{r.path}"})
    for place in (storage.at(image), front.at(image)):
        with pytest.raises(KubeError, match=f"{storage.host} is not among the hosts"):
            await names_in(place)
    assert not storage.requests


async def test_plain_http_is_for_loopback_alone(registry, front, storage, monkeypatch):
    image = front.at(push_kiln(registry))
    elsewhere = storage.host.replace("127.0.0.1", "localhost")
    monkeypatch.setattr(connections, "is_loopback", lambda host: host != "localhost")
    monkeypatch.setenv("no_proxy", "*")
    front.spoil = lambda r: Answer(307, headers={"Location": f"http://{elsewhere}{r.path}"})
    for place in (image, image.replace(front.host, elsewhere)):
        with pytest.raises(KubeError, match="plain HTTP"):
            await names_in(place)
    assert not storage.requests


@pytest.mark.parametrize("text", ["bundles/old", "1.0.0/manifests", "./127.0.0.1:1/x", "kiln:1"])
async def test_a_mistyped_folder_is_not_an_image(text):
    with pytest.raises(BadInput, match="no such folder"):
        await names_in(text)


@pytest.mark.parametrize("rest", ["/Upper", "/a:", "/a@sha256:12", "/../a", "/a?b", "/a:1\n"])
async def test_a_malformed_reference_is_refused(front, rest):
    with pytest.raises(BadInput, match="is not an image"):
        await names_in(front.host + rest)
    assert not front.requests
