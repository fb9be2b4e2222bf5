"""One repository of an OCI registry: its manifests, and blobs checked by their digest."""

import hashlib
import io
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from urllib3.exceptions import HTTPError
from urllib3.response import BaseHTTPResponse
from urllib3.util import Url

from kubyl_kube.errors import KubeError, Unreachable
from kubyl_kube.objects import Json, dig, mapping_at, mappings_at, text_at
from kubyl_tui.domain.findings import shorten
from kubyl_tui.olm.images import connections
from kubyl_tui.olm.images.connections import (
    MAX_MANIFEST_BYTES,
    body_of,
    discard,
    json_of,
    origin_of,
    too_large,
    url_of,
)
from kubyl_tui.olm.images.errors import NotTls, RegistryError
from kubyl_tui.olm.images.reference import DIGEST, Reference
from kubyl_tui.olm.images.signing_in import SignIn

MAX_LAYERS = 256
_ACCEPT = {
    "Accept": "application/vnd.oci.image.index.v1+json,"
    " application/vnd.oci.image.manifest.v1+json,"
    " application/vnd.docker.distribution.manifest.list.v2+json,"
    " application/vnd.docker.distribution.manifest.v2+json"
}
_REFUSALS = (401, 403, 404)


class Blob(NamedTuple):
    digest: str
    size: int

    @classmethod
    def of(cls, descriptor: object) -> "Blob":
        digest, size = text_at(descriptor, "digest"), dig(descriptor, "size")
        if not (DIGEST.fullmatch(digest) and isinstance(size, int) and size >= 0):
            raise RegistryError("the image's manifest has an entry with no valid digest and size")
        return cls(digest, size)


class Repository:
    """Every method blocks, until `stopped` is set."""

    def __init__(
        self, image: Reference, pull_secrets: Sequence[Json], stopped: threading.Event
    ) -> None:
        self.image, self._pull_secrets = image, pull_secrets
        self._base = url_of(f"https://{image.api_host}/v2/{image.repository}/")
        self._authorization = ""
        self.connections = connections.Connections(self._base, stopped)

    def manifest(self, wanted: str) -> tuple[str, Json]:
        """The digest and content of a tag or digest."""
        response = self.get(f"manifests/{wanted}", _ACCEPT)
        content = body_of(response)
        manifest = json_of(content)
        if manifest.get("schemaVersion") != 2:
            raise RegistryError("the answer is not an OCI or Docker v2 image manifest")
        claimed = (wanted, response.headers.get("Docker-Content-Digest", ""))
        expected = next((each for each in claimed if DIGEST.fullmatch(each)), "")
        checksum = hashlib.new(expected.partition(":")[0] or "sha256", content)
        return _verified(checksum, expected, "the manifest"), manifest

    def parts(self, manifest: Json) -> tuple[Blob, list[Blob]]:
        """The configuration and the layers, lowest first. Every architecture has the same data."""
        for _ in range(3):
            if "manifests" not in manifest:
                break
            # Signatures and attestations are listed too, for the system "unknown".
            images = mappings_at(manifest, "manifests")
            images = [each for each in images if text_at(each, "platform", "os") in ("linux", "")]
            if not images:
                raise RegistryError("the image has no variant for Linux")
            best = max(images, key=lambda each: dig(each, "platform", "architecture") == "amd64")
            _, manifest = self.manifest(Blob.of(best).digest)
        layers = manifest.get("layers")
        if not isinstance(layers, list) or len(layers) > MAX_LAYERS:
            raise RegistryError(f"the image's manifest has no list of up to {MAX_LAYERS} layers")
        return Blob.of(manifest.get("config")), list(map(Blob.of, layers))

    def labels(self, configuration: Blob) -> Json:
        if configuration.size > MAX_MANIFEST_BYTES:
            raise too_large()
        with Download(self, configuration, lambda size: None) as download:
            return mapping_at(json_of(download.readall()), "config", "Labels")

    def get(self, path: str, headers: Mapping[str, str]) -> BaseHTTPResponse:
        try:
            response, answered = self._get(path, headers)
        except NotTls:
            if not connections.is_loopback(self._base.host or ""):
                raise
            self._base = self._base._replace(scheme="http")
            response, answered = self._get(path, headers)
        sign_in = SignIn(self.image, self._base, self.connections, self._pull_secrets)
        # Only the registry itself may ask for a login, not a host that it redirects to.
        if response.status == 401 and origin_of(answered) == origin_of(self._base):
            challenge = response.headers.get("WWW-Authenticate", "")
            for authorization in sign_in.authorizations(challenge):
                self._authorization = authorization
                discard(response)
                response, _ = self._get(path, headers)
                if response.status not in _REFUSALS:
                    break
        if response.status not in (200, 206):
            raise self._refusal(response, sign_in)
        return response

    def _get(self, path: str, headers: Mapping[str, str]) -> tuple[BaseHTTPResponse, Url]:
        return self.connections.request(url_of(self._base.url + path), headers, self._authorization)

    def _refusal(self, response: BaseHTTPResponse, sign_in: SignIn) -> KubeError:
        host, status, said = self.image.host, response.status, ""
        if status in (401, 403):
            discard(response)
            return RegistryError(sign_in.explain(status))
        with suppress(KubeError):
            errors = mappings_at(json_of(body_of(response)), "errors")
            # Its code alone: a message can echo the request, login included.
            said = "".join(re.findall(r"\A[A-Z_]+\Z", text_at(next(iter(errors), {}), "code")))
        answer = f"{status} {shorten(said)}".strip()
        if status == 404:
            return RegistryError(f"{host} does not have it ({answer})")
        if status == 429:
            return Unreachable(f"{host} is limiting requests ({answer}); sign in, or try later")
        return (Unreachable if status >= 500 else RegistryError)(f"{host} answers {answer}")


class Download(io.RawIOBase):
    """A blob's bytes. The download resumes after a break, and checks the digest at the end."""

    def __init__(self, repository: Repository, blob: Blob, advance: Callable[[int], None]) -> None:
        self._repository, self._blob, self._advance = repository, blob, advance
        self._checksum = hashlib.new(blob.digest.partition(":")[0])
        self._response: BaseHTTPResponse | None = None
        self._position = self._repeated = 0
        self._pauses = list(connections.PAUSES_SECONDS)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._blob.size - self._position)
        piece = self._next(wanted) if wanted else b""
        self._checksum.update(piece)
        self._position += len(piece)
        if self._position == self._blob.size:
            _verified(self._checksum, self._blob.digest, "a blob")
        buffer[: len(piece)] = piece
        self._advance(len(piece))
        return len(piece)

    def _next(self, most: int) -> bytes:
        while True:
            self._repository.connections.pause()
            if self._response is None:
                part = {"Range": f"bytes={self._position}-{self._blob.size - 1}"}
                path = f"blobs/{self._blob.digest}"
                self._response = self._repository.get(path, part if self._position else {})
                # A server that ignores Range starts again from the first byte.
                self._repeated = self._position if self._response.status == 200 else 0
            with suppress(HTTPError, OSError):
                while self._repeated and (seen := self._response.read1(min(self._repeated, 2**20))):
                    self._repeated -= len(seen)
                if piece := self._response.read1(most):
                    return piece
            self._response.close()
            self._response = None
            if not self._pauses:
                far = f"{self._position:,} of {self._blob.size:,} bytes"
                raise Unreachable(f"the download of a blob keeps being cut, at {far}")
            self._repository.connections.pause(self._pauses.pop(0))

    def close(self) -> None:
        if self._response:
            self._response.close()
        super().close()


def _verified(checksum: Any, expected: str, what: str) -> str:
    found = f"{checksum.name}:{checksum.hexdigest()}"
    if expected not in ("", found):
        raise RegistryError(f"{what} has the wrong digest: {found}, where {expected} was asked for")
    return found
