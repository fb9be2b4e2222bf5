"""Fixtures for a real API server that aggregates the package server."""

import pytest

from kubyl_kube.documents import read_file
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Resource, is_true, new
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.olm.packages import lookup
from kubyl_tui.sandbox.loader import load_objects
from tests.hub.package_server import PackageServer
from tests.hub.support import source
from tests.support.cluster import eventually
from tests.support.shared import corpus, real_manifests

SERVICES = Resource("", "v1", "services", "Service")
API_SERVICES = Resource("apiregistration.k8s.io", "v1", "apiservices", "APIService", False)
AGGREGATED = API_SERVICES.ref("v1.packages.operators.coreos.com")


@pytest.fixture(scope="module")
def package_server(plane):
    with PackageServer([], plane.authority, plane.authority.with_suffix(".key")) as running:
        yield running


async def add_crds(client, folder):
    crds = [read_file(file)[0] for file in sorted(corpus(f"crds/{folder}").iterdir())]
    await load_objects(client, crds, apply=True)


@pytest.fixture
async def server(plane, client, package_server, monkeypatch):
    monkeypatch.setattr(lookup, "LAG_SECONDS", 0)
    package_server.reset(real_manifests())
    if not await client.find(CRDS.ref(str(SUBSCRIPTIONS))):
        await add_crds(client, "olm-v0")
        spec = {"group": "packages.operators.coreos.com", "version": "v1", "versionPriority": 1}
        spec |= {"groupPriorityMinimum": 100, "insecureSkipTLSVerify": True}
        spec["service"] = {"namespace": "olm", "name": "packages"}
        spec["service"]["port"] = package_server.server_port
        loopback = {"type": "ExternalName", "externalName": "127.0.0.1"}
        objects = [new(NAMESPACES, name) for name in ("olm", "team-a", "team-b", "default")]
        objects += [source("community"), source("okderators"), source("team-catalog", "team-a")]
        objects += [new(SERVICES, "packages", "olm", spec=loopback)]
        await load_objects(client, objects, apply=True)
        await client.create(API_SERVICES, new(API_SERVICES, AGGREGATED.name, spec=spec))

        async def available():
            return is_true(await client.get(AGGREGATED), "Available")

        await eventually(available)
    return package_server
