"""HTTP for registries: which hosts may be reached and how, redirects, and retries."""

import ssl
import threading
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import unquote, urljoin

import orjson
import urllib3
from urllib3.exceptions import HTTPError, LocationParseError, ProtocolError, SSLError
from urllib3.response import BaseHTTPResponse
from urllib3.util import Url, parse_url

from kubyl_kube.errors import KubeError, Unreachable
from kubyl_kube.limits import size_text
from kubyl_kube.objects import Json, mapping_at
from kubyl_tui.olm.images.errors import NoConnection, NotTls, RegistryError
from kubyl_tui.olm.images.logins import config_home
from kubyl_tui.olm.images.reference import check_allowed

TIMEOUT = urllib3.Timeout(connect=10, read=30)
PAUSES_SECONDS = (0.2, 1.0, 3.0)
LONGEST_PAUSE_SECONDS = 20
MOST_REDIRECTS = 10
MAX_MANIFEST_BYTES = 4 * 2**20
_PASSING = (429, 502, 503, 504)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


def url_of(text: str, base: str = "") -> Url:
    with suppress(LocationParseError, ValueError):
        url = parse_url(urljoin(base, text))
        if url.host and url.scheme in ("http", "https"):
            return url._replace(auth=None, fragment=None)
    raise RegistryError("the registry's address, or one that it named, is not an HTTP URL")


def origin_of(url: Url) -> tuple[str | None, str | None, int]:
    return url.scheme, url.host, url.port or (443 if url.scheme == "https" else 80)


def discard(response: BaseHTTPResponse) -> None:
    """Keeps the connection if little is left to read from it."""
    with suppress(HTTPError, OSError):
        response.read(2**16)
    response.close()


def too_large() -> RegistryError:
    limit = size_text(MAX_MANIFEST_BYTES)
    return RegistryError(f"a manifest or configuration is larger than the limit of {limit}")


def body_of(response: BaseHTTPResponse) -> bytes:
    try:
        content = response.read(MAX_MANIFEST_BYTES + 1)
        content += response.read(1)  # Only a further read tells a cut answer from a whole one.
    except (HTTPError, OSError):
        raise Unreachable("the registry's answer was cut") from None
    finally:
        response.close()
    if len(content) > MAX_MANIFEST_BYTES:
        raise too_large()
    return content


def json_of(content: bytes) -> Json:
    with suppress(orjson.JSONDecodeError):
        return mapping_at(orjson.loads(content))
    return {}


class Connections:
    """The connections for one image. They block, so use them off the event loop."""

    def __init__(self, registry: Url, stopped: threading.Event) -> None:
        self._local = is_loopback(registry.host or "")
        self._stopped = stopped
        self._pools: dict[object, urllib3.PoolManager] = {}

    def close(self) -> None:
        for pool in self._pools.values():
            pool.clear()

    def pause(self, seconds: float = 0) -> None:
        if self._stopped.wait(seconds) if seconds else self._stopped.is_set():
            raise RegistryError("the download was cancelled")

    def request(
        self, url: Url, headers: Mapping[str, str], authorization: str = "", form: str | None = None
    ) -> tuple[BaseHTTPResponse, Url]:
        """The answer, with its body unread, and where it came from."""
        home = origin_of(url)
        for _ in range(MOST_REDIRECTS):
            # Storage that a registry redirects to must not learn the login.
            at_home = origin_of(url) == home
            own = {"Authorization": authorization} if authorization and at_home else {}
            response = self._with_retries(url, {**headers, **own}, form if at_home else None)
            if not (location := response.get_redirect_location()):
                return response, url
            discard(response)
            url = url_of(location, url.url)
        raise RegistryError(f"the registry redirects more than {MOST_REDIRECTS} times")

    def _with_retries(
        self, url: Url, headers: Mapping[str, str], form: str | None
    ) -> BaseHTTPResponse:
        for pause in PAUSES_SECONDS:
            try:
                response = self._send(url, headers, form)
            except ProtocolError:
                self.pause(pause)
                continue
            asked = response.headers.get("Retry-After", "")
            wait = float(asked) if asked.isascii() and asked.isdigit() else pause
            if response.status not in _PASSING or wait > LONGEST_PAUSE_SECONDS:
                return response
            discard(response)
            self.pause(wait)
        try:
            return self._send(url, headers, form)
        except ProtocolError:
            raise Unreachable(f"{url.netloc} closes the connection without an answer") from None

    def _send(self, url: Url, headers: Mapping[str, str], form: str | None) -> BaseHTTPResponse:
        self.pause()
        self._check(url)
        try:
            return self._pool(url).urlopen(
                "GET" if form is None else "POST",
                url.url,
                body=form,
                headers={"User-Agent": "kubyl-tui", **headers},
                redirect=False,
                retries=False,
                timeout=TIMEOUT,
                preload_content=False,
            )
        except ProtocolError:
            raise
        except (HTTPError, OSError) as error:
            raise _explained(error, url) from None

    def _check(self, url: Url) -> None:
        host = url.host or ""
        check_allowed(url.netloc or "")
        if is_loopback(host) and not self._local:
            raise RegistryError(f"the registry sends us on to {url.netloc}, which is this machine")
        if url.scheme == "http" and not is_loopback(host):
            raise RegistryError(f"{url.netloc} would be asked in plain HTTP, without encryption")

    def _pool(self, url: Url) -> urllib3.PoolManager:
        if (key := origin_of(url)) not in self._pools:
            tls = _trust(url.netloc or "") if url.scheme == "https" else None
            if proxy := _proxy(url):
                login = proxy.auth and unquote(proxy.auth)
                self._pools[key] = urllib3.ProxyManager(
                    proxy._replace(auth=None).url,
                    proxy_headers=urllib3.make_headers(proxy_basic_auth=login),
                    ssl_context=tls,
                )
            else:
                self._pools[key] = urllib3.PoolManager(ssl_context=tls)
        return self._pools[key]


def _proxy(url: Url) -> Url | None:
    if is_loopback(url.host or ""):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxy = getproxies().get("https")
    if not proxy or proxy_bypass(url.netloc or ""):
        return None
    return parse_url(proxy if "://" in proxy else f"http://{proxy}")


def _trust(host: str) -> ssl.SSLContext:
    """The system's authorities, and those that podman or Docker has for this host."""
    context = ssl.create_default_context()
    for parent in (config_home() / "containers", Path("/etc/containers"), Path("/etc/docker")):
        for file in (parent / "certs.d" / host).glob("*.crt"):
            try:
                context.load_verify_locations(file)
            except OSError:
                raise RegistryError(f"{file} is not a readable PEM certificate") from None
    return context


def _explained(error: Exception, url: Url) -> KubeError:
    """Without the URL, whose query may hold a signature that grants access."""
    cause: BaseException = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
    if isinstance(cause, ssl.SSLCertVerificationError):
        folder = config_home() / "containers" / "certs.d" / str(url.netloc)
        return RegistryError(
            f"the certificate of {url.netloc} is not trusted ({cause.verify_message})."
            f" Save its authority as {folder}/ca.crt"
        )
    if isinstance(error, SSLError) and "VERSION_NUMBER" in str(error):
        return NotTls(f"{url.netloc} does not speak TLS, and only loopback may use plain HTTP")
    reason = getattr(cause, "strerror", None) or type(cause).__name__
    reason = "no answer in time" if isinstance(cause, TimeoutError) else reason
    return NoConnection(f"{url.netloc} cannot be reached: {reason}")
