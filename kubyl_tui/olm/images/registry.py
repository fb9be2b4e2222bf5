"""One repository of an OCI registry: signing in, manifests, and blobs checked by their digest."""

import hashlib
import io
import re
import threading
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson
from urllib3.exceptions import HTTPError
from urllib3.response import BaseHTTPResponse
from urllib3.util import Url

from kubyl_kube.errors import KubeError, Unreachable
from kubyl_kube.limits import size_text
from kubyl_kube.objects import Json, dig, mapping_at, mappings_at, text_at
from kubyl_tui.domain.findings import shorten
from kubyl_tui.olm.images import connections
from kubyl_tui.olm.images.connections import discard, origin_of, url_of
from kubyl_tui.olm.images.errors import NotTls, RegistryError
from kubyl_tui.olm.images.logins import Login, logins_for
from kubyl_tui.olm.images.reference import DIGEST, DOCKER_HUB, Reference

MAX_MANIFEST_BYTES = 4 * 2**20
MAX_LAYERS = 256
_ACCEPT = {
    "Accept": "application/vnd.oci.image.index.v1+json,"
    " application/vnd.oci.image.manifest.v1+json,"
    " application/vnd.docker.distribution.manifest.list.v2+json,"
    " application/vnd.docker.distribution.manifest.v2+json"
}
_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]*))')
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
    """Its methods block, until `stopped` is set."""

    def __init__(
        self, image: Reference, pull_secrets: Sequence[Json], stopped: threading.Event
    ) -> None:
        self.image, self._pull_secrets = image, pull_secrets
        host = f"registry-1.{DOCKER_HUB}" if image.host == DOCKER_HUB else image.host
        self._base = url_of(f"https://{host}/v2/{image.repository}/")
        self._authorization = ""
        self.connections = connections.Connections(self._base, stopped)

    def manifest(self, wanted: str) -> tuple[str, Json]:
        """The digest and content of a tag or digest."""
        response = self.get(f"manifests/{wanted}", _ACCEPT)
        content = _body(response)
        manifest = _json(content)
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
            raise _too_large()
        with Download(self, configuration, lambda size: None) as download:
            return mapping_at(_json(download.readall()), "config", "Labels")

    def get(self, path: str, headers: Mapping[str, str]) -> BaseHTTPResponse:
        try:
            response, answered = self._get(path, headers)
        except NotTls:
            if not connections.is_loopback(self._base.host or ""):
                raise
            self._base = self._base._replace(scheme="http")
            response, answered = self._get(path, headers)
        tried: list[str] = []
        problems: list[str] = []
        # Only the registry itself may ask for a login, not a host that it redirects to.
        if response.status == 401 and origin_of(answered) == origin_of(self._base):
            challenge = response.headers.get("WWW-Authenticate", "")
            for authorization in self._authorizations(challenge, tried, problems):
                self._authorization = authorization
                discard(response)
                response, _ = self._get(path, headers)
                if response.status not in _REFUSALS:
                    break
        if response.status not in (200, 206):
            raise self._refusal(response, tried, problems)
        return response

    def _get(self, path: str, headers: Mapping[str, str]) -> tuple[BaseHTTPResponse, Url]:
        return self.connections.request(url_of(self._base.url + path), headers, self._authorization)

    def _authorizations(
        self, challenge: str, tried: list[str], problems: list[str]
    ) -> Iterator[str]:
        asked = {name.lower(): a or b for name, a, b in _PARAMETER.findall(challenge[:4000])}
        realm = url_of(asked.get("realm", "")) if challenge.lower().startswith("bearer") else None
        for login in logins_for(self.image, self._pull_secrets, problems):
            if realm and not _same_site(self._base, realm):
                problems.append(
                    f"the login in {login.origin} is not for {realm.netloc}, which asks"
                )
                continue
            tried.append(login.origin)
            if found := self._token(realm, asked, login) if realm else _basic(login):
                yield found
        # A login that has expired must not keep us from a public image.
        if realm and (found := self._token(realm, asked, None)):
            yield found

    def _token(self, realm: Url, asked: dict[str, str], login: Login | None) -> str:
        query = {"scope": f"repository:{self.image.repository}:pull"}
        query |= {"service": asked["service"]} if "service" in asked else {}
        if login and login.identity_token:
            query |= {"grant_type": "refresh_token", "client_id": "kubyl-tui"}
            form = urlencode(query | {"refresh_token": login.identity_token})
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
            response, _ = self.connections.request(realm, headers, form=form)
        else:
            url = realm._replace(query="&".join(filter(None, [realm.query, urlencode(query)])))
            response, _ = self.connections.request(url, {}, _basic(login) if login else "")
        answer = _json(_body(response))
        if response.status == 429 or response.status >= 500:
            raise Unreachable(f"{realm.netloc} answers {response.status} when asked for a token")
        token = text_at(answer, "token") or text_at(answer, "access_token")
        return f"Bearer {token}" if re.fullmatch(r"[!-~]+", token) else ""

    def _refusal(
        self, response: BaseHTTPResponse, tried: list[str], problems: list[str]
    ) -> KubeError:
        host, status, said = self.image.host, response.status, ""
        if status in (401, 403):
            discard(response)
            why = (
                f"{host} refuses the login in {' and '.join(tried)} ({status})"
                if tried
                else f"{host} needs a login ({status}); run `podman login {host}`"
                " or `docker login`, or use the cluster's pull secrets (--pull-secrets)"
            )
            return RegistryError("; ".join([why, *problems]))
        with suppress(KubeError):
            errors = mappings_at(_json(_body(response)), "errors")
            # Its code alone: a message can echo the request, login included.
            said = "".join(re.findall(r"\A[A-Z_]+\Z", text_at(next(iter(errors), {}), "code")))
        answer = f"{status} {shorten(said)}".strip()
        if status == 404:
            return RegistryError(f"{host} does not have it ({answer})")
        if status == 429:
            return Unreachable(f"{host} is limiting requests ({answer}); sign in, or try later")
        return (Unreachable if status >= 500 else RegistryError)(f"{host} answers {answer}")


class Download(io.RawIOBase):
    """A blob's bytes, taken up again where a connection breaks. Its end is its verification."""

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


def _same_site(registry: Url, realm: Url) -> bool:
    """Docker Hub and GitLab give out tokens on a sibling or parent of the registry's host."""
    host, asking = registry.host or "", realm.host or ""
    parent = host.partition(".")[2]
    is_domain = "." in parent and parent[-1].isalpha()
    return asking == host or (is_domain and f".{asking}".endswith(f".{parent}"))


def _basic(login: Login) -> str:
    return "Basic " + b64encode(f"{login.user}:{login.password}".encode()).decode()


def _verified(checksum: Any, expected: str, what: str) -> str:
    found = f"{checksum.name}:{checksum.hexdigest()}"
    if expected not in ("", found):
        raise RegistryError(f"{what} has the wrong digest: {found}, where {expected} was asked for")
    return found


def _too_large() -> RegistryError:
    limit = size_text(MAX_MANIFEST_BYTES)
    return RegistryError(f"a manifest or configuration is larger than the limit of {limit}")


def _body(response: BaseHTTPResponse) -> bytes:
    try:
        content = response.read(MAX_MANIFEST_BYTES + 1)
        content += response.read(1)  # Only a further read tells a cut answer from a whole one.
    except (HTTPError, OSError):
        raise Unreachable("the registry's answer was cut") from None
    finally:
        response.close()
    if len(content) > MAX_MANIFEST_BYTES:
        raise _too_large()
    return content


def _json(content: bytes) -> Json:
    with suppress(orjson.JSONDecodeError):
        return mapping_at(orjson.loads(content))
    return {}
