"""Input past a limit is refused by a process that has little memory and little processor time."""

import gzip
import io
import json
import lzma
import tarfile
import zipfile
from base64 import b64encode

import pytest

from kubyl_kube import limits
from kubyl_kube.documents import gunzip, parse
from kubyl_kube.dump_files import read_dump
from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.source import PartlyRead
from tests.dumps.gathers import gather, packed
from tests.files.capped import GZIP_BOMB, MIB, capped, kubyl
from tests.review.invented import bundle, only, thing, waiting

MANY = [gzip.compress(b"{}"), *[gzip.compress(MIB) * 64] * 11]
"""Each is within a bundle's limit."""


def test_the_cap_leaves_no_room_for_a_bomb():
    assert "MemoryError" in capped("-c", "bytes(700 * 2**20)")[1]


def tar_header(name, size, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = size, kind
    return entry.tobuf(tarfile.GNU_FORMAT)


def zip_bomb():
    held = io.BytesIO()
    options = {"compression": zipfile.ZIP_DEFLATED, "compresslevel": 1}
    with zipfile.ZipFile(held, "w", **options) as archive, archive.open("a.yaml", "w") as file:
        for _ in range(257):
            file.write(MIB)
    return held.getvalue()


def chain(link, length):
    return "".join(
        f"a{n}: &a{n} {link.format(f'*a{n - 1}' if n else '{x: 1}')}\n" for n in range(length)
    )


LARGE, DEEP, ALIASES = "limit of 256 MiB", "more than 200 levels", "aliases expand"
DUMPS = {
    "gzip": (lambda: GZIP_BOMB, LARGE),
    "xz": (lambda: lzma.compress(MIB, preset=0) * 700, LARGE),
    "zip": (zip_bomb, LARGE),
    "gzip in gzip": (lambda: gzip.compress(GZIP_BOMB), LARGE),
    "tar member": (
        lambda: (
            gzip.compress(tar_header("a.yaml", 700 * 2**20))
            + GZIP_BOMB
            + gzip.compress(bytes(1024))
        ),
        LARGE,
    ),
    "tar": (lambda: gzip.compress(tar_header("a.log", 2**40)) + GZIP_BOMB, "limit of 32 GiB"),
    "tar name": (
        lambda: gzip.compress(tar_header("a", 700 * 2**20, tarfile.GNUTYPE_LONGNAME)) + GZIP_BOMB,
        "damaged",
    ),
    "YAML nesting": (lambda: b"a: " + b"[" * 10**6, DEEP),
    "JSON nesting": (lambda: b'{"a":' * 10**6, DEEP),
    "nesting by aliases": (lambda: chain("[{}]", 1000).encode(), DEEP),
    "aliased values": (lambda: chain("[{0}, {0}]", 60).encode(), ALIASES),
    "aliased merges": (lambda: chain("{{a: {{<<: {0}}}, b: {{<<: {0}}}}}", 60).encode(), ALIASES),
    "aliased text": (lambda: b"a: &a " + b"x" * 2**20 + b"\nb: [" + b"*a," * 10**5 + b"]", ALIASES),
    "aliases in many documents": (
        lambda: ("---\n" + chain("[{0}, {0}]", 16)).encode() * 999,
        ALIASES,
    ),
}


@pytest.mark.parametrize("name", DUMPS)
def test_a_dump_past_a_limit(tmp_path, name):
    make, message = DUMPS[name]
    (tmp_path / "dump").write_bytes(make())
    status, said = kubyl("get", "operators", "--from", tmp_path / "dump")
    assert (status, said.count("\n"), message in said) == (2, 1, True), said


@pytest.mark.parametrize("flag", ["--from", "--kubeconfig"])
def test_a_file_with_no_end(flag):
    status, said = kubyl("get", "operators", flag, "/dev/zero")
    assert (status, "/dev/zero: larger than the limit" in said) == (2, True), said


def test_a_bundle_folder_past_its_limit(tmp_path):
    for number, file in enumerate(MANY):
        (tmp_path / f"{number:02}.yaml.gz").write_bytes(file)
    status, said = kubyl("review", "--bundles", tmp_path, tmp_path)
    assert (status, "limit of 64 MiB" in said) == (2, True), said
    script = (
        "import sys, pathlib; from kubyl_tui.features.revisions.manifests import read_manifests;"
        "read_manifests(pathlib.Path(sys.argv[1]))"
    )
    assert "limit of 64 MiB" in capped("-c", script, tmp_path)[1]


@pytest.mark.parametrize("files", [[GZIP_BOMB], MANY], ids=["one", "many"])
def test_a_bundle_config_map_past_its_limit(tmp_path, files):
    objects = waiting((bundle("1.0.0"), bundle("2.0.0")))
    only(objects, "ConfigMap")["binaryData"] = {
        f"{number}.yaml": b64encode(b64encode(file)).decode() for number, file in enumerate(files)
    }
    (tmp_path / "dump.json").write_text(json.dumps(objects))
    status, said = kubyl("review", "kiln", "--from", tmp_path / "dump.json")
    assert (status, said.startswith("UNCHECKED"), "limit of 64 MiB" in said) == (1, True, True), (
        said
    )


def test_a_revision_secret_past_its_limit(tmp_path):
    secret = {"data": {"a": b64encode(GZIP_BOMB).decode()}}
    (tmp_path / "secret.json").write_text(json.dumps(secret))
    script = (
        "import json, sys; from reconciler.content import manifest_in;"
        "manifest_in(json.load(open(sys.argv[1])), {'key': 'a'})"
    )
    assert "unpacks to over 10 MiB" in capped("-c", script, tmp_path / "secret.json")[1]


def test_a_helm_release_past_its_limit(tmp_path):
    data = {"release": b64encode(b64encode(GZIP_BOMB)).decode()}
    labels = {"owner": "helm", "name": "a", "version": "1", "status": "deployed"}
    fields = {"type": "helm.sh/release.v1", "data": data, "metadata": {"labels": labels}}
    secret = thing("v1", "Secret", "sh.helm.release.v1.a.v1", "works", **fields)
    (tmp_path / "dump.json").write_text(json.dumps(secret))
    assert "limit of 64 MiB" in kubyl("get", "helm", "--from", tmp_path / "dump.json")[1]


def test_a_helm_chart_past_its_limit(tmp_path):
    (tmp_path / "a.tgz").write_bytes(GZIP_BOMB)
    script = (
        "import sys; from kubyl_tui.features.helm.charts import Chart;"
        "Chart.of(open(sys.argv[1], 'rb').read(), 'a')"
    )
    assert "limit of 100 MiB" in capped("-c", script, tmp_path / "a.tgz")[1]


def test_what_is_at_a_limit_is_taken():
    assert gunzip(gzip.compress(MIB), "a", len(MIB)) == MIB
    with pytest.raises(BadInput, match="limit of 1 MiB"):
        gunzip(gzip.compress(MIB + b" "), "a", len(MIB))
    for start in ("", "# YAML\n"):
        assert parse(start + "[" * 200 + "]" * 200, "a")
        with pytest.raises(BadInput, match=DEEP):
            parse(start + "[" * 201 + "]" * 201, "a")


@pytest.mark.parametrize(
    ("limit", "form"),
    [("MAX_ARCHIVE_ENTRIES", "zip"), ("MAX_ARCHIVE_ENTRIES", "tar"), ("MAX_HELD_BYTES", "tar")],
)
def test_the_totals_of_an_archive(tmp_path, monkeypatch, limit, form):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(BadInput, match="than the limit"):
        read_dump(packed(gather(), form, tmp_path))


async def test_the_total_that_is_parsed_of_a_dump(tmp_path, monkeypatch):
    dump = read_dump(packed(gather(), "zip", tmp_path))
    monkeypatch.setattr(limits, "MAX_PARSED_BYTES", 3)
    with pytest.raises(PartlyRead, match="than the limit"):
        await dump.list_all(CONFIG_MAPS)
