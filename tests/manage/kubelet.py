"""A loopback server that answers the API server's requests for container logs."""

import asyncio
import ssl
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

from kubyl_kube.objects import Resource, new

NODES = Resource("", "v1", "nodes", "Node", namespaced=False)


@dataclass
class Kubelet:
    logs: dict
    """By container name, and by that with "previous"."""
    asked: list = field(default_factory=list)
    followers: list = field(default_factory=list)

    def write(self, data):
        """None ends the log."""
        for queue in self.followers:
            queue.put_nowait(data)

    async def answer(self, request):
        name, query = request.match_info["container"], dict(request.query)
        self.asked.append((name, query))
        log = self.logs.get((name, "previous") if query.get("previous") else name)
        if log is None:
            return web.Response(
                status=400, text=f'previous terminated container "{name}" not found'
            )
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(log)
        if query.get("follow"):
            self.followers.append(queue := asyncio.Queue())
            try:
                while data := await queue.get():
                    await response.write(data)
            finally:
                self.followers.remove(queue)
        return response


@asynccontextmanager
async def kubelet(plane, client, logs):
    """Registered as the Node `stand-in`."""
    server, app = Kubelet(logs), web.Application()
    app.router.add_get("/containerLogs/{namespace}/{pod}/{container}", server.answer)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.authority, plane.authority.with_suffix(".key"))
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    status = {
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": runner.addresses[0][1]}},
    }
    await client.create(NODES, new(NODES, "stand-in", status=status))
    try:
        yield server
    finally:
        await client.delete(NODES.ref("stand-in"))
        await runner.cleanup()
