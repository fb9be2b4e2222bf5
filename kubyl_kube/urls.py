"""The URLs of a kubeconfig: they may hold a login, and one server has many spellings."""

import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from kubyl_kube.errors import CredentialError

_LOGIN = re.compile(r"^(\w+://)?.*@", re.DOTALL)


def without_login(url: str) -> str:
    return _LOGIN.sub(r"\1", url)


def login_in(url: str) -> str:
    """`user:password`, or nothing."""
    parts = urlsplit(url)
    if parts.username is None:
        return ""
    return f"{unquote(parts.username)}:{unquote(parts.password or '')}"


def check_url(url: str, what: str) -> None:
    """Libraries quote a malformed URL whole, and would dial a password's start as the host."""
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"//{url}")
        whole_login = url.count("@") == parts.netloc.count("@")
        if parts.hostname and parts.port != 0 and whole_login and not re.search(r"[\s\\]", url):
            return
    hint = ". Percent-encode special characters in its login, such as %2F for /"
    raise CredentialError(
        f"{what} is not a valid URL: {without_login(url)}{hint if '@' in url else ''}"
    )


def endpoint(server: str) -> str:
    """The same for every spelling of one API server's URL.

    The path counts, since a gateway such as Rancher's serves many clusters on one host.
    """
    url = without_login(server.strip())
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        port = parts.port or (80 if parts.scheme == "http" else 443)
    except ValueError:
        return url
    host = (parts.hostname or "").rstrip(".")
    with suppress(ValueError):
        host = str(ip_address(host))
    if host in ("127.0.0.1", "::1", "0.0.0.0"):
        host = "localhost"
    return "/".join([f"{host}:{port}", *filter(None, unquote(parts.path).split("/"))])
