"""A cluster behind a proxy that notes and refuses writes, and a helm that notes its arguments.

The notes are files in the working folder, so that a second process can read them too.
"""

import os
import subprocess
from contextlib import asynccontextmanager, chdir
from functools import cache, partial
from pathlib import Path

from aiohttp import web

from kubyl_kube.client import Client
from kubyl_kube.documents import to_yaml
from kubyl_tui.sandbox.chart_repository import private_helm
from tests.everywhere.planted import fill, secret
from tests.support.fault_proxy import BODY, fault_proxy, is_write

NOTES = Path("noted")
_HELM_WRITES = ("helm install", "helm upgrade", "helm rollback", "helm uninstall")
# It changes the file and then fails, which hands the text to the app's own editor.
_EDITOR = "edit() { echo '#' >> \"$1\"; false; }; edit"
_NOTING = """\
#!/bin/sh
echo "helm $*" >> "{notes}"
if [ "$1" = version ]; then echo "{version}"; else exec "{helm}" "$@"; fi
"""


@cache
def _version_of(helm):
    """Every action asks for it, and helm is slow to start."""
    return subprocess.check_output([helm, "version", "--short"], text=True).strip()


def attempted_writes():
    """Requests, and runs of helm."""
    return [
        line
        for line in NOTES.read_text().splitlines()
        if not line.startswith("helm") or (line.startswith(_HELM_WRITES) and "dry-run" not in line)
    ]


async def _answer(proxy, request):
    """No write gets through. Its refusal quotes what was sent, as a webhook's may."""
    if request.path in ("/api", "/apis") and request.headers["User-Agent"] != "kubyl-tui":
        # The proxy drops the parameters of a content type, which helm's discovery would need.
        return await proxy.forward(request, Accept="application/json")
    if not is_write(request):
        return None
    with NOTES.open("a") as notes:
        print(request.method, request.path, file=notes)
    message = f"planted-in-a-refusal: {request[BODY].decode(errors='replace')[:2000]}"
    body = {"kind": "Status", "code": 400, "reason": "BadRequest", "message": message}
    return web.json_response(body, status=400)


@asynccontextmanager
async def world_on(plane, helm, folder):
    """The proxy. Meanwhile the process works in `folder`, and keeps its own files there."""
    noting = folder / "bin" / "helm"
    noting.parent.mkdir()
    noting.write_text(_NOTING.format(notes=folder / NOTES, helm=helm, version=_version_of(helm)))
    noting.chmod(0o700)
    (folder / NOTES).touch()
    (folder / "manifests.yaml").write_text(to_yaml(secret("a", "default", "planted-in-a-file")))
    with private_helm(noting, folder) as url, chdir(folder):  # It restores the environment.
        os.environ.update(WALK_REPOSITORY=url, KUBE_EDITOR=_EDITOR, PAGER="cat > /dev/null")
        for kind in ("CACHE", "CONFIG", "DATA", "STATE"):
            os.environ[f"XDG_{kind}_HOME"] = str(folder / kind.lower())
        client = Client.connect(plane.target)
        await fill(client)
        await client.close()
        async with fault_proxy(plane) as proxy:
            proxy.fault = partial(_answer, proxy)
            yield proxy
