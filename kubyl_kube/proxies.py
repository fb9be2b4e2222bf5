"""Which proxy leads to a server, by the rules of Go and so of kubectl."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from kubyl_kube.kubeconfig import Context
from kubyl_kube.objects import text_at


def proxy_for(context: Context) -> str:
    """A URL, or nothing for a direct connection."""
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
