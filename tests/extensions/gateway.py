"""A loopback address in front of the real API server, which also plays catalogd.

An API server takes no loopback endpoint for a Service, so its hop to catalogd cannot run here.
This answers the service proxy's path itself, and passes every other request on.
"""

import gzip
import ssl
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

from kubyl_kube.kubeconfig import Target
from tests.support.kubeconfig import write_config

PROXY = "/api/v1/namespaces/olmv1-system/services/https:catalogd-service:443/proxy"


class Gateway:
    def __init__(self, plane, session):
        self.plane, self._session = plane, session
        self.catalogs = {}
        self.asked = []
        self.misses = 0
        """How many requests meet a replica that is not the leader."""
        self.cut_short = False

    async def catalogd(self, request):
        name, endpoint = request.match_info["name"], request.match_info["endpoint"]
        self.asked.append(f"{name}/{endpoint}")
        if endpoint != "all" or name not in self.catalogs or self.misses:
            self.misses -= endpoint == "all" and self.misses > 0
            raise web.HTTPNotFound(text="404 Not Found")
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

    async def forward(self, request):
        names = "Authorization", "Accept", "Content-Type"
        async with self._session.request(
            request.method,
            f"https://127.0.0.1:{self.plane.port}{request.raw_path}",
            headers={name: request.headers[name] for name in names if name in request.headers},
            data=await request.read(),
        ) as answer:
            response = web.StreamResponse(status=answer.status)
            with suppress(ConnectionError):
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
        return response


@asynccontextmanager
async def gateway_to(plane, folder):
    trust = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=plane.authority))
    async with aiohttp.ClientSession(connector=trust) as session:
        gateway, app = Gateway(plane, session), web.Application(client_max_size=2**24)
        app.router.add_get(PROXY + "/catalogs/{name}/api/v1/{endpoint}", gateway.catalogd)
        app.router.add_route("*", "/{path:.*}", gateway.forward)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        server = f"http://127.0.0.1:{runner.addresses[0][1]}"
        gateway.kubeconfig = write_config(folder / "config", "test", server, {"token": plane.token})
        gateway.target = Target(gateway.kubeconfig)
        try:
            yield gateway
        finally:
            await runner.cleanup()
