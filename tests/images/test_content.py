"""What is read from an image's layers, from a folder and from `opm render`'s output."""

import gzip
import io
import json
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kubyl_kube.errors import BadInput, KubeError
from kubyl_tui.domain.findings import Unread
from kubyl_tui.olm.content import extraction
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.fbc import records
from tests.extensions.builders import indexed, real_records
from tests.images.samples import LABELS, file_of, names_in, package
from tests.review import invented
from tests.support.cluster import kubyl
from tests.support.registry import as_lines, tar
from tests.support.shared import corpus

A, B, C = map(file_of, "abc")
BASE = {"configs/a/x.json": A, "configs/b/x.json": B, "configs-old/x.json": "{", "bin/opm": "?"}
LAYERS = {
    "a file is added": ([{"./configs/c.json": C}], "abc"),
    "a file is replaced": ([{"/configs/a/x.json": C}], "bc"),
    "a file is removed": ([{"configs/a/.wh.x.json": ""}], "b"),
    "a folder is removed": ([{"configs/.wh.a": ""}], "b"),
    "a folder is named again": ([{"configs": None, "configs/a": None}], "ab"),
    "a folder is emptied": ([{"configs/a/y.json": C, "configs/a/.wh..wh..opq": ""}], "bc"),
    "all is emptied": ([{"configs/.wh..wh..opq": "", "configs/c.json": C}], "c"),
    "removed, then made again": ([{".wh.configs": ""}, {"configs/a/x.json": C}], "c"),
    "a file replaces a folder": ([{"configs/a": C}], "bc"),
    "a folder replaces a file": ([{"configs/a/x.json": None}], "b"),
    "a broken file is removed": ([{"configs/z": "{"}, {"configs/.wh.z": ""}], "ab"),
    "a name climbs out": ([{"configs/../c.json": C}], "ab"),
    "ignored by an upper layer": ([{"configs/.indexignore": "# old\na/\n"}], "b"),
    "ignored afterwards": ([{"configs/README.md": "Hi: [", "configs/.indexignore": "*.md"}], "ab"),
    "taken back": ([{"configs/.indexignore": "*.json", "configs/b/.indexignore": "!x.*"}], "b"),
    "a link to an ignored file": (
        [{"configs/.indexignore": "*.src", "configs/c.src": C, "configs/c": Path("c.src")}],
        "abc",
    ),
}


@pytest.mark.parametrize(("above", "expected"), LAYERS.values(), ids=LAYERS)
async def test_layers(registry, above, expected):
    assert await names_in(registry.push("layers", BASE, *above, labels=LABELS)) == list(expected)


REFUSED = {
    "no label": ({}, {}, "not a catalog"),
    "SQLite": ({}, {extraction.DATABASE_LABEL: "/index.db"}, "SQLite"),
    "an empty folder": ({".wh.configs": ""}, LABELS, "holds no packages"),
    "a stray file": ({"configs/README": "Hello"}, LABELS, r"/configs/README: .*\.indexignore"),
    "broken JSON": ({"configs/c.json": C + "{,"}, LABELS, "/configs/c.json: line 4"),
    "a link out": ({"configs/c": Path("/etc/passwd")}, LABELS, "/configs/c is a link"),
    "a linked folder": ({"configs": Path("/other")}, LABELS, "/configs is a link"),
    "not a tar": (gzip.compress(b"text" * 999), LABELS, "not a whole tar"),
    "a cut tar": (tar({"configs/c.json": C * 9})[:2000], LABELS, "not a whole tar"),
    "cut gzip": (gzip.compress(tar({"configs/c.json": C}))[:-30], LABELS, "not a whole tar"),
    "a bad header": (tar({"a": ""})[:512] + b"?" * 999, LABELS, "not a whole tar"),
}


@pytest.mark.parametrize(("above", "labels", "cause"), REFUSED.values(), ids=REFUSED)
async def test_a_catalog_is_whole_or_refused(registry, above, labels, cause):
    with pytest.raises(KubeError, match=cause):
        await names_in(registry.push("refused", BASE, above, labels=labels))


async def test_sizes_are_bounded(registry, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_BUNDLE_BYTES", 2**17)
    monkeypatch.setattr(extraction, "MAX_CATALOG_BYTES", len(A))
    for layer in ({"manifests/a": bytes(2**18)}, {"padding": bytes(2**21)}):
        with pytest.raises(KubeError, match="larger than the limit"):
            await CatalogReader().bundle_at(registry.push("large", layer))
    with pytest.raises(KubeError, match="larger than the limit"):
        await names_in(registry.push("large", BASE, labels=LABELS))


FORMS = {
    "lines": as_lines,
    "indented": lambda found: "\n".join(json.dumps(each, indent=4) for each in found),
    "not indented": lambda found: "\r\n".join(json.dumps(each, indent=0) for each in found),
    "one line": lambda found: "".join(map(json.dumps, found)),
    "yaml": lambda found: yaml.dump_all(found, Dumper=yaml.CSafeDumper, explicit_start=True),
    "quoted": lambda found: yaml.dump_all(found, Dumper=yaml.CSafeDumper, default_style='"'),
    "windows": lambda found: yaml.dump_all(found, Dumper=yaml.CSafeDumper, line_break="\r\n"),
}
TRAPS = st.sampled_from(["", "x\n---\npackage: b\n", '}\n{"package": "b"}', "é\nschema: x\n"])


@settings(max_examples=60)
@given(
    st.permutations([*package("a"), *package("b")]),
    st.sampled_from(list(FORMS)),
    TRAPS,
    st.integers(8, 900),
)
def test_every_record_is_found_wherever_a_block_ends(found, form, trap, size):
    found = [each | {"description": trap} for each in found]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "BLOCK_BYTES", size)
        blocks = list(records.blocks(io.BytesIO(FORMS[form](found).encode()), "file"))
    for name in "ab":
        held = ((block, lines) for block, lines, names in blocks if name in names)
        read = [r for block, lines in held for r in records.records_of(name, block, "file", lines)]
        assert read == [each for each in found if each.get("package", each["name"]) == name]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", ["indented", "yaml"])
async def test_rendered_output(tmp_path, form, encoding):
    (file := tmp_path / "rendered").write_text(FORMS[form](package("a") + package("b")), encoding)
    catalog = await CatalogReader().catalog_at(file)
    assert "b" in catalog.packages.mentioning("b.example.com")
    assert {api for each in catalog.packages["b"].bundles.values() for api in each.apis} == {
        "B (b.example.com/v1)"
    }


async def test_a_checkout(tmp_path, monkeypatch):
    files = {".git/HEAD": "ref", ".indexignore": "/OWNERS", "OWNERS": "ada", "a/index": A, "b": B}
    for name, text in files.items():
        (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "checkout" / name).write_text(text)
    monkeypatch.chdir(tmp_path / "checkout")
    for place in (".", "../checkout/", tmp_path / "checkout"):
        assert await names_in(place) == ["a", "b"]


async def test_a_broken_package_is_refused_with_its_line(tmp_path):
    text = FORMS["yaml"](package("a") + package("b") + package("c") * 2)
    text = text.replace("- name: b.v1.0.0", "- name: b: c")
    (file := tmp_path / "catalog.yaml").write_text(text)
    packages = (await CatalogReader().catalog_at(file)).packages
    assert list(packages["a"].bundles) == ["a.v1.0.0"]
    with pytest.raises(BadInput, match=f"line {text.splitlines().index('- name: b: c') + 1}:"):
        packages.get("b")
    with pytest.raises(BadInput, match="package c is in the catalog twice"):
        packages.get("c")


SLIPS = {
    "has no name": {"name": ""},
    "does not name its package": {"package": None},
    "entries must be a list": {"entries": "a.v1.0.0"},
    "one of its entries, has no name": {"entries": ["a.v1.0.0"]},
    "skips must be a list": {"entries": [{"name": "a.v1.0.0", "skips": "a.v0.9.0"}]},
}


@pytest.mark.parametrize("form", ["lines", "yaml"])
@pytest.mark.parametrize("cause", SLIPS)
async def test_a_slip_in_a_channel_is_refused(tmp_path, form, cause):
    declared, channel, entry = package("a")
    (file := tmp_path / "catalog").write_text(
        FORMS[form]([declared, channel | SLIPS[cause], entry])
    )
    with pytest.raises(BadInput, match=cause):
        (await CatalogReader().catalog_at(file)).packages.get("a")


async def test_a_real_catalog_reads_as_it_does_from_catalogd():
    reader = CatalogReader(cached_only=True)
    catalog = await reader.catalog_at(corpus("catalogs/okderators"))
    served = indexed(real_records("okderators"))
    assert list(map(vars, catalog.packages.values())) == list(map(vars, served.values()))
    embedded = next(b for b in served["csi-addons"].bundles.values() if b.embeds_objects)
    bundle = await reader.bundle(catalog, "csi-addons", embedded.name)
    assert bundle.csv["metadata"]["name"] == embedded.name and bundle.crds


async def test_a_bundle_comes_by_its_catalog_s_reference_with_its_properties(registry):
    [csv, crd], extra = invented.bundle("1.0.0", invented.crd()), invented.instance("extra")
    files = {
        "manifests/csv": json.dumps(csv),
        "manifests/README": "Not: YAML: at all",
        "manifests/two.yaml": yaml.dump_all([crd, extra]),
        "metadata/properties.yaml": "properties: [{type: own, value: 1}]",
    }
    image = registry.push("bundle", files)
    images = {"v1": image, "v2": image, "v3": f"{registry.host}/absent:1", "v4": ""}
    reader = CatalogReader()
    catalog = await reader.catalog_at(registry.push_catalog(package("kiln", **images)))
    first, *others = [await reader.bundle(catalog, "kiln", f"kiln.v{n}.0.0") for n in range(1, 6)]
    assert {each["type"] for each in first.properties} == {"olm.gvk", "olm.package"}
    assert (first.others, [note.check for note in first.notes]) == ([], ["ignored-document"])
    assert "README" in (await reader.bundle(catalog, "kiln", "kiln.v1.0.0", olm_v1=True)).why
    del files["manifests/README"]
    other = registry.push_catalog(package("kiln", v1=registry.push("bundle", files)))
    whole = await reader.bundle(await reader.catalog_at(other), "kiln", "kiln.v1.0.0", olm_v1=True)
    assert whole.others == [extra]
    causes = "holds kiln.v1.0.0", "does not have it", "neither the manifests", "has no bundle"
    for unread, cause in zip(others, causes, strict=True):
        assert isinstance(unread, Unread) and cause in unread.why


async def test_a_csv_that_is_embedded_alone_is_not_the_bundle(registry):
    objects = invented.bundle("1.0.0", invented.crd())
    data = b64encode(json.dumps(objects[0]).encode()).decode()
    *rest, entry = package("kiln", v1=registry.push_bundle(objects))
    entry["properties"].append({"type": "olm.bundle.object", "value": {"data": data}})
    catalog = await CatalogReader().catalog_at(registry.push_catalog([*rest, entry]))
    unread = await CatalogReader(cached_only=True).bundle(catalog, "kiln", entry["name"])
    assert "which no file holds" in unread.why
    assert len((await CatalogReader().bundle(catalog, "kiln", entry["name"])).crds) == 1


async def test_an_image_that_crane_built_in_docker_s_format(registry, tmp_path):
    (layer := tmp_path / "layer.tar").write_bytes(tar({"configs/a.json": A}))
    image, index = f"{registry.host}/built:1", f"{registry.host}/built:all"
    label = f"--label={extraction.CONFIGS_LABEL}=/configs"
    for step in (
        ["append", "-f", layer, "-t", image],
        ["mutate", label, "--set-platform=linux/arm64", image],
        ["index", "append", "--docker-empty-base", "-m", image, "-t", index],
    ):
        subprocess.run([registry.crane, *step], check=True, capture_output=True)
    assert await names_in(index) == ["a"]


async def test_two_images_are_reviewed_as_their_folders_are(registry):
    folders = [corpus(f"bundles/kepler-operator/{version}") for version in ("0.20.0", "0.21.0")]
    images = map(registry.push_bundle, folders)
    pulled, local = [await kubyl("review", "--bundles", *each) for each in (images, folders)]
    assert (pulled.returncode, pulled.stdout, pulled.stderr) == (1, local.stdout, "")
    assert "keplerinternals" in pulled.stdout
