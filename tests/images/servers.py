"""A front that spoils a real registry's answers, and a real registry with TLS and logins."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import urllib3
from platformdirs import user_cache_path

from kubyl_kube.files import locked
from tests.support.registry import Registry, listening

USER, PASSWORD = "ada", "open-sesame"
_BCRYPT = "$2b$04$W6Gomcj8q6.McuCOqawIOeokiG9YVo05vrKfUpBqC4Ijn6Ke/TgJi"


def encoded(password=PASSWORD):
    return b64encode(f"{USER}:{password}".encode()).decode()


def auths(scope, password=PASSWORD):
    return {"auths": {scope: {"auth": encoded(password)}}}


def log_in(file, config):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(config))


@dataclass
class Answer:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        if self.rfile.peek(1)[:1] == b"\x16":  # A TLS greeting has no line to wait for.
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            self.rfile.read1()
        else:
            super().handle()

    def do_GET(self):
        self.form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        answer = self.server.spoil(self) or self.real()
        self.send_response(answer.status)
        for name, value in (answer.headers | {"Content-Length": len(answer.body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body[: answer.cut_at])
        self.close_connection = answer.cut_at is not None

    do_POST = do_GET

    def real(self, ranges=True):
        headers = {"Range": self.headers["Range"]} if ranges and self.headers["Range"] else {}
        url = f"http://{self.server.registry.host}{self.path}"
        found = urllib3.request("GET", url, headers=headers)
        kept = ("Content-Type", "Content-Range", "Docker-Content-Digest")
        return Answer(
            found.status, found.data, {n: v for n, v in found.headers.items() if n in kept}
        )

    def log_message(self, *parts):
        pass


class Front(ThreadingHTTPServer):
    """`spoil` gets each request, and returns an `Answer`, or None for the registry's own."""

    def __init__(self, registry):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.registry, self.host = registry, f"127.0.0.1:{self.server_port}"
        self.requests, self.spoil = [], lambda request: None

    def at(self, image):
        return image.replace(self.registry.host, self.host)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client that has seen enough hangs up."""


def private_registry_program():
    """Debian's docker-registry. It is unpacked, since installing it would start a service."""
    folder = user_cache_path("kubyl-tui") / "docker-registry"
    program = folder / "usr" / "bin" / "docker-registry"
    with locked(folder):
        if not program.exists():
            if not shutil.which("apt-get"):
                (pytest.fail if os.environ.get("CI") else pytest.skip)("apt-get is absent")
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, "partial").mkdir()
                apt = [
                    "apt-get",
                    "-qq",
                    f"-oDir::State::Lists={scratch}",
                    f"-oDir::Cache={scratch}",
                ]
                for step in (["update"], ["download", "docker-registry"]):
                    subprocess.run([*apt, *step], cwd=scratch, check=True, capture_output=True)
                subprocess.run(["dpkg", "-x", *Path(scratch).glob("*.deb"), folder], check=True)
    return program


@contextmanager
def private_registry(program, folder):
    """Its authority's certificate is `folder / "ca.crt"`."""
    certificate, key = folder / "ca.crt", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = "-subj /CN=registry -addext subjectAltName=IP:127.0.0.1"
    argv = [*request.split(), *names.split(), "-keyout", key, "-out", certificate]
    subprocess.run(argv, check=True, capture_output=True)
    (folder / "users").write_text(f"{USER}:{_BCRYPT}\n")
    config = {
        "version": "0.1",
        "storage": {"inmemory": {}},
        "auth": {"htpasswd": {"realm": "tests", "path": str(folder / "users")}},
        "http": {"addr": "127.0.0.1:0", "tls": {"certificate": str(certificate), "key": str(key)}},
    }
    (folder / "config.yml").write_text(json.dumps(config))
    with listening([program, "serve", folder / "config.yml"], r"listening on [\d.]+:(\d+)") as port:
        login = {"Authorization": f"Basic {encoded()}"}
        yield Registry(f"127.0.0.1:{port}", "https", ca_certs=str(certificate), headers=login)
