"""Real control planes, filled with invented operators and releases."""

import asyncio
import os
import random
import subprocess
import sys
import tempfile
from base64 import b64encode
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from pathlib import Path

from kubyl_kube.client import Client
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import new
from kubyl_tui.olm import kinds
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.programs import ensure_helm, ensure_programs, fetched
from kubyl_tui.sandbox.sample_charts import CHARTS
from kubyl_tui.sandbox.sample_releases import release_json, stored
from kubyl_tui.sandbox.samples import sample_objects
from reconciler import crds

KUBYL = Path(sys.executable).with_name("kubyl-tui")
CSV_BYTES = 14_000
TEMPLATES, TEMPLATE_BYTES = 40, 3_000


@dataclass(frozen=True)
class Size:
    operators: int
    releases: int = 0
    revisions: int = 1
    copies: int = 0
    namespaces: int = 0


SMALL = Size(operators=10, releases=5)
LARGE = Size(operators=60, releases=160, revisions=5, copies=6000, namespaces=400)


def installed_by_uv(folder):
    """The program as users get it: the last commit, with the newest dependencies that it allows."""
    env = os.environ | {"UV_TOOL_DIR": f"{folder}/tools", "UV_TOOL_BIN_DIR": f"{folder}/bin"}
    install = KUBYL.with_name("uv"), "tool", "install", "--quiet", "--python", sys.executable
    subprocess.run([*install, f"git+{Path(__file__).parents[1].as_uri()}"], env=env, check=True)
    return Path(folder, "bin", KUBYL.name)


def prose(length, seed=0):
    """Text that compresses about as well as real manifests do."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(3, 9))) for _ in range(400)]
    return " ".join(rng.choices(words, k=length // 6))[:length]


def team(number):
    return f"team-{number:04}"


@cache
def _model():
    """A healthy operator's group, Subscription, plan and CSV."""
    return [
        obj
        for obj in sample_objects(datetime.now(UTC))
        if obj["metadata"].get("namespace") == "caching"
        and obj["apiVersion"].startswith(kinds.GROUP)
    ]


def operator_objects(count, csv_bytes=CSV_BYTES):
    """Each operator has a namespace, a group, a Subscription, a CSV and an upgrade that waits."""
    for number in range(count):
        for obj in deepcopy(_model()):
            obj["metadata"] |= {"namespace": team(number), "uid": "", "ownerReferences": []}
            if obj["kind"] == kinds.CSVS.kind:
                obj["metadata"]["annotations"]["olm.operatorNamespace"] = team(number)
                obj["spec"]["description"] = prose(csv_bytes - len(str(obj)))
            if obj["kind"] == kinds.OPERATOR_GROUPS.kind:
                obj["spec"]["targetNamespaces"] = obj["status"]["namespaces"] = [team(number)]
            yield obj


def _copies(size):
    csv = next(obj for obj in operator_objects(1) if obj["kind"] == kinds.CSVS.kind)
    for number in range(size.copies):
        name, home = f"global-{number // size.namespaces}.v1.0.0", team(number % size.namespaces)
        copy = new(kinds.CSVS, name, home, spec=csv["spec"])
        copy["metadata"]["labels"] = {"olm.copiedFrom": "operators"}
        yield copy


def release_objects(count, revisions):
    chart, text = next(iter(CHARTS.values())), prose(TEMPLATES * TEMPLATE_BYTES).encode()
    files = [
        {"name": f"templates/{at}.tpl", "data": b64encode(text[at : at + TEMPLATE_BYTES]).decode()}
        for at in range(0, len(text), TEMPLATE_BYTES)
    ]
    for number in range(count):
        for revision in range(1, revisions + 1):
            status = "deployed" if revision == revisions else "superseded"
            name, now = f"app-{number:04}", datetime.now(UTC)
            release = release_json(chart, team(number), name, revision, status, {}, now)
            release["chart"]["templates"] += files
            yield stored(release)


def population(size):
    namespaces = range(max(size.operators, size.releases, size.namespaces))
    yield from (new(NAMESPACES, team(number)) for number in namespaces)
    yield from operator_objects(size.operators)
    yield from _copies(size)
    yield from release_objects(size.releases, size.revisions)


class Cluster:
    """A control plane, with the programs and the environment to run against it."""

    def __init__(self, plane, home):
        self.plane, self.home = plane, Path(home)
        self.kubectl, self.helm = plane.programs / "kubectl", ensure_helm()
        self.k9s = fetched("k9s", "k9s", ["k9s"]) / "k9s"
        (self.home / "config.yaml").write_text("k9s:\n  skipLatestRevCheck: true\n")
        places = ("CONFIG", "CACHE", "STATE", "DATA")
        self.env = os.environ | {f"XDG_{place}_HOME": home for place in places}
        self.env |= {"HOME": home, "K9S_CONFIG_DIR": home, "KUBECONFIG": str(plane.kubeconfig)}
        # uv leaves compiling to the first run, which a container's image often forbids to save.
        self.env["PYTHONDONTWRITEBYTECODE"] = ""

    def client(self):
        return Client.connect(self.plane.target)

    def run(self, work):
        """`work` is an async function of a client."""

        async def connected():
            client = self.client()
            try:
                return await work(client)
            finally:
                await client.close()

        return asyncio.run(connected())

    def fill(self, objects):
        objects = iter(objects)

        async def load(client):
            while some := list(islice(objects, 50)):
                await load_objects(client, some, apply=True)

        self.run(load)


@contextmanager
def cluster(objects=()):
    with ControlPlane(ensure_programs()) as plane, tempfile.TemporaryDirectory() as home:
        made = Cluster(plane, home)
        made.fill([*olm_crds(), *crds.manifests()])
        made.fill(objects)
        yield made
