"""A chart repository on loopback, and a helm that is kept apart from the user's settings."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from kubyl_kube.documents import to_yaml
from kubyl_kube.objects import Json
from kubyl_tui.sandbox.sample_charts import CHARTS, SampleChart

REPOSITORY = "samples"


def repository_files(charts: Iterable[SampleChart]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    entries: dict[str, list[Json]] = {}
    for chart in charts:
        name = f"{chart.name}-{chart.version}.tgz"
        files[name] = chart.archive()
        where = {"urls": [name], "digest": sha256(files[name]).hexdigest()}
        entries.setdefault(chart.name, []).append(chart.metadata | where)
    return files | {"index.yaml": to_yaml({"apiVersion": "v1", "entries": entries}).encode()}


@contextmanager
def serving(files: dict[str, bytes]) -> Iterator[str]:
    """Serves `files` over HTTP, and yields their base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            content = files.get(self.path.lstrip("/"))
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *arguments: object) -> None:
            """Silent, since a log line would write over the screen."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.2], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def private_helm(
    helm: Path, folder: Path, charts: Iterable[SampleChart] = CHARTS.values()
) -> Iterator[str]:
    """Puts that `helm` on this process's PATH, with its files in `folder` and one repository."""
    files, home, before = repository_files(charts), folder / "helm", dict(os.environ)
    with serving(files) as url:
        (home / "repository").mkdir(parents=True)
        (home / "repository" / f"{REPOSITORY}-index.yaml").write_bytes(files["index.yaml"])
        known = {"repositories": [{"name": REPOSITORY, "url": url}]}
        (home / "repositories.yaml").write_text(to_yaml(known))
        for name in [name for name in before if name.startswith("HELM_")]:
            del os.environ[name]
        homes = ("HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME", "KUBECACHEDIR")
        os.environ.update(dict.fromkeys(homes, str(home)))
        os.environ["PATH"] = os.pathsep.join([str(helm.parent), *os.get_exec_path()])
        try:
            yield url
        finally:
            os.environ.clear()
            os.environ.update(before)
