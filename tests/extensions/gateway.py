"""Plays catalogd on loopback, at the service proxy's path in front of the real API server.

An API server takes no loopback endpoint for a Service, so its own hop to catalogd cannot run here.
"""

import gzip
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from tests.support.fault_proxy import fault_proxy, status

PROXY = "/api/v1/namespaces/olmv1-system/services/https:catalogd-service:443/proxy/catalogs/"


class Gateway:
    def __init__(self, target):
        self.target, self.kubeconfig = target, target.kubeconfig
        self.catalogs = {}
        self.asked = []
        self.misses = 0
        """How many requests meet a replica that is not the leader."""
        self.cut_short = False
        self.refused = None
        """A path of the API server that gets a 403."""

    async def answer(self, request):
        if request.path == self.refused:
            return status(403, "Forbidden")
        if not request.path.startswith(PROXY):
            return None
        name, endpoint = request.path.removeprefix(PROXY).split("/api/v1/")
        self.asked.append(f"{name}/{endpoint}")
        if endpoint != "all" or name not in self.catalogs or self.misses:
            self.misses = max(0, self.misses - 1)
            return web.Response(status=404, text="404 Not Found")
        assert "gzip" in request.headers["Accept-Encoding"]
        body = gzip.compress(self.catalogs[name], 1)
        response = web.StreamResponse(
            headers={"Content-Type": "application/jsonl", "Content-Encoding": "gzip"}
        )
        await response.prepare(request)
        with suppress(ConnectionError):
            for start in range(0, len(body) // (1 + self.cut_short), 50_000):
                await response.write(body[start : start + 50_000])
        if self.cut_short:
            request.transport.close()
        return response


@asynccontextmanager
async def gateway_to(plane, folder):
    async with fault_proxy(plane) as proxy:
        gateway = Gateway(proxy.target(folder / "config"))
        proxy.fault = gateway.answer
        yield gateway
