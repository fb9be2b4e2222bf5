"""Turns a context into an identity and a TLS set-up, through the `kubernetes` package."""

import asyncio
import tempfile
from base64 import b64encode
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from kubyl_kube.errors import CredentialError
from kubyl_kube.exec_plugin import Terminal, run_plugin
from kubyl_kube.kubeconfig import Context, Target, pem_at
from kubyl_kube.library import kubernetes
from kubyl_kube.objects import Json, dig, parse_time, text_at
from kubyl_kube.urls import login_in

if TYPE_CHECKING:
    from kubyl_kube.connection import Connection

RENEW_EARLY = timedelta(seconds=30)
_STATIC_IDENTITIES = ("token", "tokenFile", "username", "client-key", "client-key-data")
"""As with kubectl, a user entry with any of these fields does not run its credential plugin."""
_TLS_FIELDS = ("certificate-authority", "client-certificate", "client-key")


@dataclass(frozen=True, eq=False)
class Credentials:
    connection: "Connection" = field(repr=False)
    headers: list[tuple[str, str]] = field(repr=False)
    renew_at: datetime | None

    @property
    def due(self) -> bool:
        return self.renew_at is not None and datetime.now(UTC) >= self.renew_at


async def load_credentials(context: Context, target: Target, terminal: Terminal) -> Credentials:
    loading = asyncio.get_running_loop().run_in_executor(None, kubernetes)  # Overlaps the plugin.
    impersonation = _impersonation(context.user, target)
    if context.server.lower().startswith("http://"):
        context = replace(context, user={})  # Like kubectl, send no secret without TLS.
    user, expiry = context.user, None
    if "exec" in user and not any(name in user for name in _STATIC_IDENTITIES):
        status = await run_plugin(context, terminal)
        expiry = parse_time(status.get("expirationTimestamp"))
    else:
        status = {}
    library = await loading
    from kubyl_kube.connection import Connection

    try:
        if text_at(user, "auth-provider", "name") == "oidc":
            from kubyl_kube.oidc import id_token

            status = {"token": await id_token(library, context)}
        configuration = await _configure(library, context)
        tls = _tls(library, configuration, context, status)
    except Exception as error:  # The library raises a dozen unrelated types.
        raise CredentialError(f"context {context.name!r} cannot be used: {error}") from None
    authorization = configuration.api_key.get("BearerToken", "")
    if status.get("token"):
        authorization = f"Bearer {status['token']}"
    if login := login_in(text_at(context.cluster, "server")):  # Overrides a token, as in kubectl.
        authorization = f"Basic {b64encode(login.encode()).decode()}"
    headers = [("Authorization", authorization.strip())] if authorization else []
    headers += impersonation
    for name, value in headers:
        if not value.isprintable():
            raise CredentialError(f"the {name} header holds a control character")
    return Credentials(Connection(context, tls), headers, _renewal_time(expiry))


def _renewal_time(expiry: datetime | None) -> datetime | None:
    if expiry is None:
        return None
    # A short-lived token is used for half its life, or the plugin would run for every request.
    now = datetime.now(UTC)
    return max(expiry - RENEW_EARLY, now + (expiry - now) / 2, now + timedelta(seconds=1))


async def _configure(library: Any, context: Context) -> Any:
    """Has the `kubernetes` package read tokens and passwords, from the merged context alone."""

    def without_tls(body: Json) -> Json:
        return {k: v for k, v in body.items() if k != "exec" and not k.startswith(_TLS_FIELDS)}

    user = without_tls(context.user)
    if "tokenFile" in user:
        user.pop("token", None)
    if text_at(user.pop("auth-provider", None), "name") not in ("", "oidc"):
        raise ValueError(
            "its user has an auth-provider that kubectl has dropped; use an exec plugin"
        )
    config = {
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": without_tls(context.cluster)}],
        "users": [{"name": "it", "user": user}],
    }
    configuration = library.Configuration()
    await library.KubeConfigLoader(config).load_and_set(configuration)
    configuration.disable_strict_ssl_verification = True  # Older cluster CAs fail Python 3.13's.
    return configuration


def _tls(library: Any, configuration: Any, context: Context, plugin: Json) -> Any:
    configuration.ca_cert_data = pem_at(context.cluster, "certificate-authority").decode() or None
    certificate, key = (
        text_at(plugin, from_plugin).encode() or pem_at(context.user, from_file)
        for from_plugin, from_file in [
            ("clientCertificateData", "client-certificate"),
            ("clientKeyData", "client-key"),
        ]
    )
    if not certificate:
        return library.RESTClientObject(configuration).ssl_context
    # `ssl` reads keys only from files. This one is gone as soon as it has been read.
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "client.pem")
        file.write_bytes(certificate + b"\n" + key)
        configuration.cert_file = str(file)
        return library.RESTClientObject(configuration).ssl_context


def _impersonation(user: Json, target: Target) -> list[tuple[str, str]]:
    """The `kubernetes` package ignores the `as` fields, and would act as the real user."""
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
