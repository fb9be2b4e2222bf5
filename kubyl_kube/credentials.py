"""Turns a context into an identity and a TLS set-up, through the `kubernetes` package."""

import asyncio
import importlib
import tempfile
from base64 import b64decode
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.errors import CredentialError
from kubyl_kube.exec_plugin import Terminal, run_plugin
from kubyl_kube.kubeconfig import Context, Target
from kubyl_kube.objects import Json, dig, parse_time, text_at

RENEW_EARLY = timedelta(seconds=30)
_TLS_FIELDS = ("certificate-authority", "client-certificate", "client-key")


@dataclass(frozen=True, eq=False)
class Credentials:
    rest: Any = field(repr=False)
    """The library's HTTP client, set up for TLS and proxy."""
    headers: list[tuple[str, str]] = field(repr=False)
    renew_at: datetime | None

    @property
    def due(self) -> bool:
        return self.renew_at is not None and datetime.now(UTC) >= self.renew_at


async def load_credentials(context: Context, target: Target, terminal: Terminal) -> Credentials:
    # The import takes longer than a frame, so it stays off the event loop.
    library = await asyncio.to_thread(importlib.import_module, "kubernetes.aio")
    impersonation = _impersonation(context.user, target)
    if context.server.lower().startswith("http://"):
        context = replace(context, user={})  # Like kubectl, send no secret without TLS.
    user, expiry = context.user, None
    if "exec" in user and not ("token" in user or "tokenFile" in user):
        status = await run_plugin(context, terminal)
        expiry = parse_time(status.get("expirationTimestamp"))
    else:
        status = {}
    try:
        configuration = await _configure(library, context)
        rest = _rest_client(library, configuration, context, status)
    except Exception as error:  # The library raises a dozen unrelated types.
        raise CredentialError(f"context {context.name!r} cannot be used: {error}") from None
    authorization = configuration.api_key.get("BearerToken", "")
    if status.get("token"):
        authorization = f"Bearer {status['token']}"
    headers = [("Authorization", authorization.strip())] if authorization else []
    headers += impersonation
    for name, value in headers:
        if not value.isprintable():
            raise CredentialError(f"the value for {name} holds a control character")
    return Credentials(rest, headers, _renewal_time(expiry))


def _renewal_time(expiry: datetime | None) -> datetime | None:
    if expiry is None:
        return None
    # A short-lived token is used for half its life, or the plugin would run for every request.
    now = datetime.now(UTC)
    return max(expiry - RENEW_EARLY, now + (expiry - now) / 2, now + timedelta(seconds=1))


async def _configure(library: Any, context: Context) -> Any:
    """Lets the library read tokens, passwords and auth providers; it never sees the files."""

    def without_tls(body: Json) -> Json:
        return {k: v for k, v in body.items() if k != "exec" and not k.startswith(_TLS_FIELDS)}

    user = without_tls(context.user)
    if "tokenFile" in user:
        user.pop("token", None)
    config = {
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": without_tls(context.cluster)}],
        "users": [{"name": "it", "user": user}],
    }
    loader = library.config.kube_config.KubeConfigLoader(
        config, config_persister=lambda _: _save_provider_tokens(context)
    )
    configuration = library.client.Configuration()
    await loader.load_and_set(configuration)
    configuration.disable_strict_ssl_verification = True  # Older cluster CAs fail Python 3.13's.
    configuration.proxy = configuration.proxy or _environment_proxy(context.server)
    # With `trust_env`, aiohttp would add passwords from ~/.netrc.
    configuration.client_session_kwargs = {"trust_env": False, "read_bufsize": 2**20}
    configuration.connection_pool_maxsize = 0  # No limit: each watch holds a connection.
    return configuration


def _save_provider_tokens(context: Context) -> None:
    """Saves a refreshed OIDC token as kubectl does: the old refresh token may now be spent."""
    if context.user_file is None:
        return
    file = context.user_file.resolve()
    document = read_file(file)[0]
    for entry in document["users"]:
        if entry["name"] == context.user_name:
            entry["user"]["auth-provider"] = context.user["auth-provider"]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=file.parent, delete=False) as new:
        new.write(to_yaml(document))
    Path(new.name).replace(file)


def _rest_client(library: Any, configuration: Any, context: Context, plugin: Json) -> Any:
    def pem(body: Json, name: str) -> bytes:
        if data := body.get(name + "-data"):
            return b64decode(data)
        return Path(body[name]).read_bytes() if name in body else b""

    configuration.ca_cert_data = pem(context.cluster, "certificate-authority").decode() or None
    certificate, key = (
        text_at(plugin, from_plugin).encode() or pem(context.user, from_file)
        for from_plugin, from_file in [
            ("clientCertificateData", "client-certificate"),
            ("clientKeyData", "client-key"),
        ]
    )
    if not certificate:
        return library.client.rest.RESTClientObject(configuration)
    # `ssl` reads keys only from files. This one is gone as soon as it has been read.
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "client.pem")
        file.write_bytes(certificate + b"\n" + key)
        configuration.cert_file = str(file)
        return library.client.rest.RESTClientObject(configuration)


def _environment_proxy(server: str) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    url = urlsplit(server)
    try:
        local = ip_address(url.hostname or "").is_loopback
    except ValueError:
        local = url.hostname == "localhost"
    return None if local or proxy_bypass(url.netloc) else getproxies().get(url.scheme)


def _impersonation(user: Json, target: Target) -> list[tuple[str, str]]:
    """The library ignores these fields, which would leave requests with the stronger identity."""
    name = target.as_user or text_at(user, "as")
    groups = target.as_groups or dig(user, "as-groups", default=[])
    headers = [("Impersonate-Group", str(group)) for group in groups]
    if uid := text_at(user, "as-uid"):
        headers.append(("Impersonate-Uid", uid))
    for key, values in dig(user, "as-user-extra", default={}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", str(v)) for v in values]
    if headers and not name:
        raise CredentialError("impersonating a group needs a user too: add --as")
    return [("Impersonate-User", name), *headers] if name else []
