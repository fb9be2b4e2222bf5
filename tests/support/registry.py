"""Real registries on loopback, and images to put in them."""

import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from pathlib import Path

import urllib3

from kubyl_tui.olm.content.extraction import CONFIGS_LABEL
from kubyl_tui.olm.disk_cache import zstd
from kubyl_tui.sandbox.programs import fetched

OCI = "application/vnd.oci.image"
PACKERS = {"gzip": lambda data: gzip.compress(data, 1, mtime=0), "zstd": zstd.compress, "": bytes}


def crane():
    return fetched("crane", "crane", ["crane"]) / "crane"


def tar(files):
    """Paths with their contents. None is a folder, and a Path a symbolic link."""
    held = io.BytesIO()
    with tarfile.open(fileobj=held, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if content is None:
                member.type = tarfile.DIRTYPE
            elif isinstance(content, Path):
                member.type, member.linkname = tarfile.SYMTYPE, str(content)
            else:
                content = content.encode() if isinstance(content, str) else content
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content) if member.isfile() else None)
    return held.getvalue()


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Registry:
    """Each `push` returns the image's reference by digest. A name may end in a tag."""

    def __init__(self, host, scheme="http", **options):
        self.host, self._base = host, f"{scheme}://{host}"
        self._headers = options.pop("headers", {})
        self._http = urllib3.PoolManager(**options)

    def _send(self, method, path, body=None, **headers):
        url = path if "://" in path else self._base + path
        answer = self._http.request(method, url, body=body, headers=self._headers | headers)
        assert answer.status < 300, answer.data
        return answer

    def _blob(self, repository, content, media_type):
        upload = self._send("POST", f"/v2/{repository}/blobs/uploads/").headers["Location"]
        digest = digest_of(content)
        self._send("PUT", f"{upload}{'&' if '?' in upload else '?'}digest={digest}", content)
        return {"mediaType": media_type, "digest": digest, "size": len(content)}

    def _manifest(self, name, media_type, **fields):
        repository, _, tag = name.partition(":")
        content = json.dumps({"schemaVersion": 2, "mediaType": media_type, **fields}).encode()
        path = f"/v2/{repository}/manifests/{tag or digest_of(content)}"
        self._send("PUT", path, content, **{"Content-Type": media_type})
        return f"{self.host}/{repository}@{digest_of(content)}"

    def push(self, name, *layers, labels=None, packing="gzip"):
        """A layer is what `tar` takes, a blob that is ready, or a function that makes either."""
        repository, kind = name.partition(":")[0], f"{OCI}.layer.v1.tar+{packing}".rstrip("+")
        made = (each() if callable(each) else each for each in layers)
        blobs = (each if isinstance(each, bytes) else PACKERS[packing](tar(each)) for each in made)
        config = {"architecture": "amd64", "os": "linux", "config": {"Labels": labels}}
        return self._manifest(
            name,
            f"{OCI}.manifest.v1+json",
            config=self._blob(repository, json.dumps(config).encode(), f"{OCI}.config.v1+json"),
            layers=[self._blob(repository, blob, kind) for blob in blobs],
        )

    def push_index(self, name, images):
        """`images` are references, by "os/architecture"."""
        entries = []
        for platform, image in images.items():
            repository, digest = image.removeprefix(f"{self.host}/").split("@")
            size = len(self._send("GET", f"/v2/{repository}/manifests/{digest}").data)
            system = dict(zip(("os", "architecture"), platform.split("/"), strict=True))
            entry = {"mediaType": f"{OCI}.manifest.v1+json", "digest": digest, "size": size}
            entries.append(entry | {"platform": system})
        return self._manifest(name, f"{OCI}.index.v1+json", manifests=entries)

    def push_catalog(self, records, name="catalog:latest", **options):
        layer = {"configs/catalog.json": as_lines(records)}
        return self.push(name, layer, labels={CONFIGS_LABEL: "/configs"}, **options)

    def push_bundle(self, content, name="bundle"):
        """A bundle's folder, or a list of its objects."""
        if isinstance(content, Path):
            found = (
                file for part in ("manifests", "metadata") for file in content.glob(f"{part}/*")
            )
            files = {str(file.relative_to(content)): file.read_bytes() for file in sorted(found)}
        else:
            files = {f"manifests/{n}.json": json.dumps(obj) for n, obj in enumerate(content)}
        return self.push(name, files)


@contextmanager
def listening(argv, announcement, **options):
    """Runs a server that chose its own port, and gives the port that it logs."""
    with subprocess.Popen(
        argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    ) as server:
        try:
            found = next(
                filter(None, (re.search(announcement, line) for line in server.stdout)), None
            )
            assert found, f"{argv[0]} did not start"
            threading.Thread(target=server.stdout.read, daemon=True).start()
            yield found[1]
        finally:
            server.kill()


@contextmanager
def crane_registry(*flags):
    argv = [crane(), "registry", "serve", "--address", "127.0.0.1:0", *flags]
    with listening(argv, r"serving on port (\d+)") as port:
        running = Registry(f"127.0.0.1:{port}")
        running.crane = argv[0]
        yield running
