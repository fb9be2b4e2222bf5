"""Output that is full, closed or not UTF-8, and a home folder that cannot be written."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from kubyl_tui.sandbox.programs import ensure_programs, supported
from kubyl_tui.sandbox.samples import sample_objects
from tests.support.samples import add_olm
from tests.support.screens import NOW
from tests.support.terminal import OnTerminal

HAS_DEV_FULL = pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
KUBYL = [sys.executable, "-m", "kubyl_tui"]


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    path = tmp_path_factory.mktemp("dump") / "dump.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": sample_objects(NOW)}))
    return f"--from={path}"


def run(argv, redirection="", env=None, **options):
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh", *KUBYL, *map(str, argv)]
    environment = os.environ | (env or {})
    return subprocess.run(shell, capture_output=True, env=environment, timeout=120, **options)


@pytest.mark.parametrize(
    "line", ["--version", "--help", "completion bash", "get operators {}", "doctor -o json {}"]
)
@pytest.mark.parametrize("redirection", [pytest.param(">/dev/full", marks=HAS_DEV_FULL), ">&-"])
def test_lost_output_is_one_plain_error(dump, line, redirection):
    done = run(line.format(dump).split(), redirection)
    assert done.returncode == 2
    assert done.stderr.startswith(b"kubyl-tui: standard output is cut off: ")
    assert done.stderr.count(b"\n") == 1


def test_a_reader_that_leaves_gets_no_message():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*KUBYL, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.parametrize(
    "redirection", [pytest.param("2>/dev/full", marks=HAS_DEV_FULL), "2>&- <&-"]
)
def test_a_lost_message_changes_neither_status_nor_output(redirection):
    done = run(["doctor", "--from=nowhere"], redirection)
    assert (done.returncode, done.stdout) == (2, b"")


def test_the_app_refuses_a_closed_output(dump):
    done = run([dump], ">&- <&-")
    assert (done.returncode, b"the app needs a terminal" in done.stderr) == (2, True)


def test_what_an_encoding_lacks_is_escaped(dump):
    whole = run(["review", "granary", dump], env={"PYTHONIOENCODING": "utf-8"})
    done = run(["review", "granary", dump], env={"PYTHONIOENCODING": "ascii"})
    assert not whole.stdout.isascii()
    assert done.stdout == whole.stdout.decode().encode("ascii", "backslashreplace")
    assert (done.returncode, done.stderr) == (1, b"")


def test_the_app_draws_in_an_encoding_that_lacks_its_glyphs(dump):
    with OnTerminal([*KUBYL, dump], {"PYTHONIOENCODING": "ascii"}) as app:
        assert "\\u" not in app.expect("pantry").string
        app.type("\x03")
        assert app.wait() == 0


@pytest.mark.parametrize("unbuffered", ["1", ""])
async def test_a_dump_that_is_cut_off_is_not_called_saved(plane, client, tmp_path, unbuffered):
    await add_olm(client)
    done = run(
        ["dump", "-", "--kubeconfig", plane.kubeconfig],
        f">{tmp_path}/cut.json",
        {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert (done.returncode, (tmp_path / "cut.json").stat().st_size) == (2, 4096)
    assert done.stderr.decode().splitlines() == [
        "kubyl-tui: the dump was not saved, because standard output is cut off: File too large"
    ]


@pytest.mark.skipif(not supported(), reason="the sandbox fetches nothing here")
def test_the_sandbox_names_a_cache_that_cannot_be_written():
    with OnTerminal([*KUBYL, "--sandbox"], {"HOME": "/proc", "XDG_CACHE_HOME": ""}) as app:
        said = app.expect("Set XDG_CACHE_HOME").string
        assert (app.wait(), "/proc/.cache" in said, "File " in said) == (2, True, False)


def test_programs_that_are_already_fetched_need_no_write(programs, tmp_path, monkeypatch):
    cache = tmp_path / "kubyl-tui"
    cache.mkdir()
    (cache / programs.parent.name).symlink_to(programs.parent)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert ensure_programs().resolve() == programs.resolve()
    assert [path.name for path in cache.iterdir()] == [programs.parent.name]
