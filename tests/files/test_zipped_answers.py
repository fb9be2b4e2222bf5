"""A server may zip its answer, so one that is small on the wire can be any size."""

import gzip
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.files.capped import GZIP_BOMB, capped
from tests.support.kubeconfig import write_config

READER = """
import asyncio, pathlib, sys, kubyl_kube.client
from kubyl_kube.kinds import SECRETS
from kubyl_kube.client import Client
from kubyl_kube.kubeconfig import Target
from kubyl_kube.long_list import items_in
from kubyl_tui.olm.v1.catalogd import read_packages

CATALOG = {{"status": {{"urls": {{"base": "https://catalogd.olm.svc/catalogs/a"}}}}}}

async def read(client):
    try:
        {}
    finally:
        await client.close()

asyncio.run(read(Client.connect(Target(pathlib.Path(sys.argv[1])))))
"""
READS = {
    "packages": ("[_ async for _ in items_in(client.stream('/'), 'packages')]", "over 32 MiB"),
    "catalog": ("await read_packages(client, CATALOG, int)", "limit of 96 MiB"),
    "event": ("[_ async for _ in client.watch(SECRETS, '', '1')]", "limit of 64 MiB"),
    "answer, with a lower limit": (
        "kubyl_kube.client.MOST_ANSWER_BYTES = 2**27; await client.list_all(SECRETS)",
        "limit of 128 MiB",
    ),
}


class Bomb(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.body
        self.send_response(200)
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def kubeconfig(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Bomb) as server:
        server.body = gzip.compress(b'{"items": [{"a": "') + GZIP_BOMB
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield write_config(tmp_path / "config", "a", f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


@pytest.mark.parametrize("name", READS)
def test_an_answer_past_its_limit(kubeconfig, name):
    reading, message = READS[name]
    assert message in capped("-c", READER.format(reading), kubeconfig)[1]
