import asyncio
import json
import subprocess
from itertools import count

import pytest

from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.program import Helm
from kubyl_tui.features.helm.storage import Address
from kubyl_tui.sandbox.chart_repository import private_helm
from kubyl_tui.sandbox.control_plane import ControlPlane
from kubyl_tui.sandbox.programs import ensure_helm
from tests.helm.charts import WEB
from tests.support.brisk import brisk_keys as brisk_keys

_numbers = count()


class RealHelm:
    """helm as the user would run it, in a namespace of this test's own."""

    def __init__(self, plane, major, url):
        self.plane, self.major, self.url = plane, major, url
        self.namespace = f"space-{next(_numbers)}"

    async def __call__(self, *arguments, stdin="", env=None):
        where = ["--kubeconfig", str(self.plane.kubeconfig), "-n", self.namespace]
        argv = ["env", *(env or []), "helm", *map(str, arguments), *where]
        done = await asyncio.to_thread(
            subprocess.run, argv, input=stdin, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    async def install(self, name, chart="samples/web", version="1.0.0", values="", env=None):
        arguments = [name, chart, "--version", version, "--create-namespace", "-f", "-"]
        await self("install", *arguments, stdin=values, env=env)

    async def listed(self):
        everything = ["--all"] if self.major == 3 else []
        rows = json.loads(await self("list", "-o", "json", *everything))
        return [(row["name"], int(row["revision"]), row["status"], row["chart"]) for row in rows]

    async def values(self, name):
        return json.loads(await self("get", "values", name, "-o", "json")) or {}


@pytest.fixture(scope="package")
def plane(programs):
    """One for all these files, since each test keeps to its own namespace."""
    with ControlPlane(programs) as running:
        yield running


@pytest.fixture(params=[3, 4], ids=["helm3", "helm4"])
def major(request):
    return request.param


@pytest.fixture
def helm(plane, major, tmp_path):
    with private_helm(ensure_helm(major), tmp_path, WEB) as url:
        yield RealHelm(plane, major, url)


@pytest.fixture
async def web(helm, client):
    return HelmTarget(await Helm.find(), client, Address(helm.namespace, "web"))
