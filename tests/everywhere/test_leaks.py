"""A tour of all actions and commands leaves no secret anywhere, and calls only the cluster."""

import asyncio
import gzip
import json
import os
import subprocess
import sys
from base64 import b64encode
from pathlib import Path
from types import SimpleNamespace

import pytest

from kubyl_tui import cli
from tests.dumps.planted import readings
from tests.everywhere.planted import IN_HELM, VALUES
from tests.everywhere.tour import COMMANDS
from tests.everywhere.world import NOTES, world_on
from tests.support.cluster import kubectl
from tests.support.fault_proxy import BODY

ROOT = Path(__file__).parents[2]


def found_in(data, secrets):
    return {
        secret for reading in readings(data) for secret in secrets if secret.encode() in reading
    }


async def take_tour(plane, helm, folder, report):
    key = plane.authority.with_suffix(".key").read_bytes()
    pair = {"client-key-data": key, "client-certificate-data": plane.authority.read_bytes()}
    user = {"token": plane.token} | {name: b64encode(pem).decode() for name, pem in pair.items()}
    async with world_on(plane, helm, folder) as proxy:
        config = proxy.target(folder / "kubeconfig", user).kubeconfig
        (folder / "tmp").mkdir()
        own = {"KUBECONFIG": config, "HOME": folder, "TMPDIR": folder / "tmp", "PYTHONPATH": ROOT}
        before = set(folder.rglob("*"))
        argv = [sys.executable, "-m", "tests.everywhere.tour", report]
        done = await asyncio.to_thread(
            subprocess.run, argv, env=os.environ | own, capture_output=True, timeout=900
        )
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    made = (path for path in set(folder.rglob("*")) - before if path.is_file())
    return SimpleNamespace(
        **json.loads(report.read_text()),
        # What helm keeps for itself, such as a repository's login, is its own affair.
        files={p.relative_to(folder): p for p in made if not p.is_relative_to(folder / "helm")},
        noted=(folder / NOTES).read_bytes(),
        sent=b" ".join(request.get(BODY, b"") for request in proxy.requests),
        stored=(await kubectl(plane, "get", "-A", "-ojson", "configmaps,subscriptions")).encode(),
        output=done.stdout,
        errors=done.stderr,
        cluster=("127.0.0.1", int(proxy.url.rpartition(":")[2])),
        secrets=(*VALUES, plane.token, key.decode().splitlines()[1]),
    )


@pytest.fixture(scope="module")
def tour(plane, helm, tmp_path_factory):
    report = tmp_path_factory.mktemp("report") / "report.json"
    return asyncio.run(take_tour(plane, helm, tmp_path_factory.mktemp("tour"), report))


def test_the_search_sees_through_encodings():
    packed = b"release: " + b64encode(b64encode(gzip.compress(b"password: open-sesame")))
    assert found_in(gzip.compress(packed), VALUES) == {"open-sesame"}


def test_the_secrets_were_there_to_be_leaked(tour):
    assert found_in(tour.sent, tour.secrets) >= {
        IN_HELM,
        "planted-in-a-template",
        "planted-in-a-file",
    }
    assert found_in(tour.stored, tour.secrets) >= {
        "planted-in-a-bundle",
        "planted-in-a-subscription",
    }


def test_every_command_ran(tour):
    names = {usage.split()[0] for usage in cli.COMMANDS}
    assert names == {command[0] for command in COMMANDS} | {"controller"}
    failed = [command.split()[0] for command, status in tour.statuses.items() if status > 1]
    assert failed == ["approve", "repair"], tour.errors.decode()
    assert b"planted-in-a-refusal" in tour.errors


def test_writes_were_tried_and_each_after_a_yes(tour):
    writing = {visit["id"] for visit in tour.visits if visit["writes"]}
    assert len({visit["id"] for visit in tour.visits if visit["sent"]}) > 0.9 * len(writing)
    assert [v for v in tour.visits if v["sent"] and not (v["agreed"] and v["writes"])] == []


def test_no_file_holds_a_secret(tour):
    assert {".log", ".md", ".gz", ".toml"} <= {name.suffix for name in tour.files}
    held = {name: found_in(path.read_bytes(), tour.secrets) for name, path in tour.files.items()}
    # A repair must be able to put back what it deletes, so its backup has a Subscription whole.
    backups = {
        name: {"planted-in-a-subscription"} for name in held if name.match("repairs/*/*-orchard.*")
    }
    assert backups and {name: found for name, found in held.items() if found} == backups


def test_every_file_is_private(tour):
    assert [name for name, path in tour.files.items() if path.stat().st_mode & 0o077] == []


def test_nothing_printed_holds_a_secret(tour):
    assert found_in(tour.output, tour.secrets) == set()
    # Whoever ran a command is told why the server refused it.
    assert found_in(tour.errors, tour.secrets) == {"planted-in-a-refusal"}


def test_no_command_line_holds_a_secret(tour):
    assert tour.ran and b"helm upgrade" in tour.noted and b"helm registry login" in tour.noted
    assert found_in(json.dumps(tour.ran).encode() + tour.noted, tour.secrets) == set()


def test_only_the_cluster_is_called(tour):
    assert tour.addresses == [str(tour.cluster)]
