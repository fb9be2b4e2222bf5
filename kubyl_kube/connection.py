"""Pooled HTTP connections to one server, with the TLS set-up and proxy of one identity."""

import os
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address, ip_network
from ssl import SSLContext
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import orjson

from kubyl_kube.errors import CredentialError
from kubyl_kube.kubeconfig import Context
from kubyl_kube.objects import text_at
from kubyl_kube.urls import check_url

CONNECT_SECONDS = 10


def proxy_for(context: Context) -> str:
    """The proxy's URL; empty for a direct connection."""
    if named := text_at(context.cluster, "proxy-url"):
        return named
    url = urlsplit(context.server)
    host, port = url.hostname or "", url.port or (80 if url.scheme == "http" else 443)
    proxy = _variable(f"{url.scheme}_proxy")
    exempt = ["localhost", "127.0.0.0/8", "::1", *_variable("no_proxy").lower().split(",")]
    if not proxy or any(_exempts(entry.strip(), host, port) for entry in exempt):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _exempts(entry: str, host: str, port: int) -> bool:
    entry = entry.removesuffix(f":{port}").strip("[]")
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    domain = entry.removeprefix("*")
    subdomain = host.endswith("." + domain.removeprefix("."))
    return entry == "*" or (bool(domain) and (host == domain or subdomain))


class Cut(aiohttp.ClientError):
    """A failure that aiohttp does not take as a reason to send the request again."""


class Connection:
    def __init__(self, context: Context, tls: SSLContext) -> None:
        self._server_name = text_at(context.cluster, "tls-server-name") or None
        self._proxy = proxy_for(context)
        if self._proxy:
            check_url(self._proxy, f"the proxy of context {context.name!r}")
        self.failures: tuple[type[Exception], ...] = (aiohttp.ClientError, OSError)
        """The exceptions that a request raises when no complete response arrives."""
        # No limit on connections: each watch holds one.
        if self._proxy.startswith("socks5"):
            import aiohttp_socks as socks

            url, self._proxy = self._proxy.replace("socks5h:", "socks5:", 1), ""
            if self._server_name:
                _always_expect(tls, self._server_name)
            connector: Any = socks.ProxyConnector.from_url(url, rdns=True, ssl=tls, limit=0)
            self.failures += (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError)
        elif self._proxy and not self._proxy.startswith(("http://", "https://")):
            raise CredentialError("a proxy's URL must start with http, https or socks5")
        else:
            connector = aiohttp.TCPConnector(ssl=tls, limit=0)
        self._session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), read_bufsize=2**20
        )

    async def request(
        self, method: str, url: str, headers: Iterable[tuple[str, str]], body: Any, silence: float
    ) -> aiohttp.ClientResponse:
        return await self._session.request(
            method,
            url,
            headers=headers,
            data=None if body is None else orjson.dumps(body),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=silence),
            proxy=self._proxy or None,
            server_hostname=self._server_name,
            allow_redirects=False,  # The user chose this server, and no other.
            middlewares=() if method == "GET" else (_only_once,),
        )

    async def close(self) -> None:
        await self._session.close()


def _always_expect(tls: Any, name: str) -> None:
    """The SOCKS connector drops a request's `server_hostname`."""
    wrap = tls.wrap_bio
    tls.wrap_bio = lambda *bios, **options: wrap(*bios, **options | {"server_hostname": name})


async def _only_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp repeats a PUT or DELETE whose connection was cut, which would hide that it ran."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise Cut(str(error)) from None
