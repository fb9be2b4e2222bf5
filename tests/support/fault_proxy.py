"""A TLS proxy on loopback in front of a real API server, which misbehaves when told to."""

import asyncio
import json
import ssl
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

from kubyl_kube.kubeconfig import Target
from tests.support.kubeconfig import write_config

BODY = web.RequestKey("body", bytes)
_PASSED_ON = ("Accept", "Content-Type", "Authorization", "Impersonate-User", "Impersonate-Group")


def status(code, reason, **headers):
    body = {"kind": "Status", "code": code, "reason": reason, "message": "injected"}
    return web.json_response(body, status=code, headers=headers)


def is_watch(request):
    return "watch" in request.query


def is_write(request):
    review = request.path.endswith("reviews")
    dry_run = "dryRun" in request.query or b'"dryRun":["All"]' in request[BODY]
    return request.method != "GET" and not review and not dry_run


class FaultProxy:
    """`fault` is an async function of a request. It answers, or returns None to let it pass."""

    def __init__(self, plane, upstream, prefix):
        self.plane, self._upstream, self._prefix = plane, upstream, prefix
        self.fault = None
        self.requests = []
        self.flowing = asyncio.Event()
        """While it is clear, connections stay open and nothing passes."""
        self.flowing.set()
        self._streams = {}

    def target(self, path, user=None, name="proxied"):
        authority = {"certificate-authority": str(self.plane.authority)}
        user = user or {"token": self.plane.token}
        return Target(write_config(path, name, self.url, user, **authority))

    @property
    def writes(self):
        return [(r.method, r.path) for r in self.requests if is_write(r)]

    def cut_watches(self):
        for request in list(self._streams.values()):
            self.cut(request)

    def cut(self, request):
        if request.transport:
            request.transport.abort()
        return web.Response()

    async def handle(self, request):
        request[BODY] = await request.read()
        self.requests.append(request)
        await self.flowing.wait()
        answer = await self.fault(request) if self.fault else None
        return await self.forward(request) if answer is None else answer

    def ask_server(self, request, **headers):
        assert request.path_qs.startswith(self._prefix)
        url = f"https://127.0.0.1:{self.plane.port}{request.path_qs.removeprefix(self._prefix)}"
        headers = [
            *((k, v) for k, v in request.headers.items() if k in _PASSED_ON),
            *headers.items(),
        ]
        return self._upstream.request(
            request.method, url, headers=dict(headers), data=request[BODY] or None
        )

    async def forward(self, request, *, most_bytes=None, **headers):
        with suppress(aiohttp.ClientError, ConnectionError):
            async with self.ask_server(request, **headers) as answer:
                response = web.StreamResponse(status=answer.status)
                response.content_type = answer.content_type
                await response.prepare(request)
                if is_watch(request):
                    self._streams[id(request)] = request
                try:
                    async for chunk in answer.content.iter_any():
                        await self.flowing.wait()
                        await response.write(chunk[:most_bytes])
                        if most_bytes:
                            return self.cut(request)
                finally:
                    self._streams.pop(id(request), None)
                await self.flowing.wait()
                return response
        return self.cut(request)

    async def stream(self, request, *lines):
        response = web.StreamResponse()
        await response.prepare(request)
        for line in lines:
            await response.write(json.dumps(line).encode() + b"\n")
        return response


@asynccontextmanager
async def fault_proxy(plane, prefix=""):
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    serving.load_cert_chain(plane.authority, plane.authority.with_suffix(".key"))
    connector = aiohttp.TCPConnector(ssl=False, limit=0)
    async with aiohttp.ClientSession(connector=connector) as upstream:
        proxy = FaultProxy(plane, upstream, prefix)
        app = web.Application(client_max_size=2**25)
        app.router.add_route("*", "/{path:.*}", proxy.handle)
        runner = web.AppRunner(app, shutdown_timeout=0.01, handler_cancellation=True)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=serving).start()
        proxy.url = f"https://127.0.0.1:{runner.addresses[0][1]}{prefix}"
        try:
            yield proxy
        finally:
            await runner.cleanup()
