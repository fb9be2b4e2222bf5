"""A package server on loopback. `test_package_server.py` holds it to the recorded one's answers."""

import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from urllib.parse import parse_qsl, urlsplit

from kubyl_kube.selectors import matches

ROOT = "/apis/packages.operators.coreos.com/v1"
ICON = b"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2">
<rect width="2" height="2" fill="#f00"/></svg>"""
_STOCK_ICON = ICON.replace(b"#f00", b"#888")
_DISCOVERY = {
    "kind": "APIResourceList",
    "apiVersion": "v1",
    "groupVersion": ROOT.removeprefix("/apis/"),
    "resources": [
        {"name": name, "singularName": one, "namespaced": True, "kind": "PackageManifest"}
        | {"verbs": verbs}
        for name, one, verbs in [
            ("packagemanifests", "packagemanifest", ["get", "list"]),
            ("packagemanifests/icon", "", ["get"]),
        ]
    ],
}


def _status(code, message):
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
    return code, status | {"message": message, "code": code}, {}


def _home(item):
    return item["status"]["catalogSourceNamespace"]


class PackageServer(ThreadingHTTPServer):
    """With a certificate and key, a real API server can aggregate it."""

    def __init__(self, items, *certificate):
        super().__init__(("127.0.0.1", 0), _Handler)
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*certificate)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset(items)

    def reset(self, items):
        self.items, self.requests, self.random = items, [], Random(0)
        self.icons = {("olm", "kepler-operator"): ICON}
        self.instead = None
        """A status and a body for every list."""
        self.open = threading.Event()
        """Lists wait while it is clear."""
        self.open.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.open.set()
        self.shutdown()
        self.server_close()

    @property
    def lists(self):
        return [path for path in self.requests if path.endswith("/packagemanifests")]

    def answer(self, url):
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        if path == ROOT:
            return 200, _DISCOVERY, {}
        if not path.startswith(ROOT):
            return _status(404, "the server could not find the requested resource")
        self.requests.append(url)
        parts, namespace, seen = path.removeprefix(ROOT).split("/")[1:], "", list(self.items)
        self.random.shuffle(seen)
        if parts[0] == "namespaces":
            namespace, parts = parts[1], parts[2:]
            seen = [item for item in seen if _home(item) in (namespace, "olm")]
            seen = [i | {"metadata": i["metadata"] | {"namespace": namespace}} for i in seen]
        if len(parts) == 1:
            return self._list(seen, query)
        named = [item for item in seen if item["metadata"]["name"] == parts[1]]
        item = min(named, key=lambda item: _home(item) != namespace, default=None)
        if parts[2:]:
            return self._icon(item) if item else (404, b"", {})
        return (200, item, {}) if item else _status(404, f'"{parts[1]}" not found')

    def _list(self, seen, query):
        self.open.wait()
        fields, labels = query.get("fieldSelector", ""), query.get("labelSelector", "")
        if self.instead:
            return *self.instead, {}
        if query.get("watch"):
            return _status(405, "watch is not supported")
        if fields and not fields.startswith("metadata.name="):
            return _status(500 if fields.startswith("metadata.") else 400, "not supported")
        items = [item for item in seen if matches(item, labels, fields)]
        head = {"kind": "PackageManifestList", "apiVersion": _DISCOVERY["groupVersion"]}
        return 200, head | {"metadata": {}, "items": items}, {}

    def _icon(self, item):
        name, status = item["metadata"]["name"], item["status"]
        icon = self.icons.get((_home(item), name))
        head = next(c for c in status["channels"] if c["name"] == status["defaultChannel"])
        tag = f'"{name}.{head["name"]}.{head["currentCSV"]}"' if icon else ""
        return 200, icon or _STOCK_ICON, {"Content-Type": "image/svg+xml", "Etag": tag}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, headers = self.server.answer(self.path)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):  # The client has had enough.
            self.send_response(status)
            usual = {"Content-Type": "application/json", "Content-Length": str(len(body))}
            for name, value in (usual | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
