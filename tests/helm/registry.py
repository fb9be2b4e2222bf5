"""As much of an OCI registry as a login and a pull need, over TLS on loopback."""

import json
import ssl
from base64 import b64encode
from contextlib import asynccontextmanager
from hashlib import sha256

from aiohttp import web

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.cncf.helm.config.v1+json"
CHART = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"


@asynccontextmanager
async def registry(certificate, charts, login):
    """Its host and port. It serves `charts` to whoever gives `login`, as user:password."""
    answers = {"": (b"{}", "application/json")}

    def digest(content):
        return f"sha256:{sha256(content).hexdigest()}"

    def blob(name, content, kind):
        answers[f"{name}/blobs/{digest(content)}"] = content, kind
        return {"mediaType": kind, "digest": digest(content), "size": len(content)}

    for chart in charts:
        config = blob(chart.name, json.dumps(chart.metadata).encode(), CONFIG)
        parts = {"config": config, "layers": [blob(chart.name, chart.archive(), CHART)]}
        manifest = json.dumps({"schemaVersion": 2, "mediaType": MANIFEST, **parts}).encode()
        for reference in (chart.version, digest(manifest)):
            answers[f"{chart.name}/manifests/{reference}"] = manifest, MANIFEST
        tags = {"tags": [each.version for each in charts if each.name == chart.name]}
        answers[f"{chart.name}/tags/list"] = json.dumps(tags).encode(), "application/json"

    async def handle(request):
        if request.headers.get("Authorization") != f"Basic {b64encode(login.encode()).decode()}":
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="charts"'})
        if not (found := answers.get(request.path.removeprefix("/v2/"))):
            return web.Response(status=404)
        headers = {"Content-Type": found[1], "Docker-Content-Digest": digest(found[0])}
        return web.Response(body=found[0], headers=headers)

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    runner = web.ServerRunner(web.Server(handle), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    try:
        yield f"127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
