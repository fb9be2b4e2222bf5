"""The `oidc` auth provider of older kubeconfigs.

The `kubernetes` package's own refresh turns certificate checks off, and misreads some tokens.
"""

import asyncio
import json
import ssl
from base64 import urlsafe_b64decode
from datetime import UTC, datetime, timedelta
from typing import Any

from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.files import write_private
from kubyl_kube.kubeconfig import Context, pem_at
from kubyl_kube.objects import Json, dig, mappings_at, text_at

EXPIRY_MARGIN = timedelta(seconds=10)
REFRESH_SECONDS = 30


async def id_token(library: Any, context: Context) -> str:
    config = dig(context.user, "auth-provider", "config", default={})
    token = text_at(config, "id-token")
    if token and expiry(token) > datetime.now(UTC) + EXPIRY_MARGIN:
        return token
    if not config.get("refresh-token"):
        raise ValueError("its OIDC token has expired and there is no refresh token; log in again")
    async with asyncio.timeout(REFRESH_SECONDS):
        answer = await _refresh(library, config)
    renewed = {"id-token": answer["id_token"]}
    renewed["refresh-token"] = answer.get("refresh_token") or config["refresh-token"]
    _save(context, renewed)
    return str(answer["id_token"])


def expiry(token: str) -> datetime:
    claims = json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))
    return datetime.fromtimestamp(claims.get("exp", 0), UTC)


async def _refresh(library: Any, config: Json) -> Json:
    import aiohttp

    authority = pem_at(config, "idp-certificate-authority").decode() or None
    tls = ssl.create_default_context(cadata=authority)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    requestor = library.OpenIDRequestor(
        *(text_at(config, key) for key in ("client-id", "client-secret", "idp-issuer-url"))
    )
    requestor._get_connector = lambda: aiohttp.TCPConnector(ssl=tls)
    answer: Json = await requestor.refresh_token(config["refresh-token"])
    return answer


def _save(context: Context, tokens: Json) -> None:
    """Writes the tokens to the kubeconfig, as kubectl does: a refresh token may work only once."""
    if context.user_file:
        document = read_file(context.user_file)[0]
        for entry in mappings_at(document, "users"):
            if entry["name"] == context.user_name:
                entry["user"]["auth-provider"]["config"] |= tokens
        write_private(context.user_file, to_yaml(document).encode())
