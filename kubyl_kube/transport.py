"""HTTP to one API server: identity, retries, time limits, and the read-only gate."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import orjson

from kubyl_kube.credentials import Credentials, load_credentials
from kubyl_kube.errors import (
    ApiError,
    CredentialError,
    ReadOnly,
    Unreachable,
    api_error,
    bad_answer,
)
from kubyl_kube.exec_plugin import Terminal
from kubyl_kube.kubeconfig import Context, Target, load_context
from kubyl_kube.objects import mappings_at, text_at

if TYPE_CHECKING:
    from aiohttp import ClientResponse

    from kubyl_kube.connection import Connection

SILENCE_SECONDS = 60
RETRIES = 3
MOST_REFUSAL_BYTES = 8 * 2**20
MAX_RETRY_AFTER_SECONDS = 10
RELOAD_PAUSE_SECONDS = 5
_JSON = "application/json"
_HEADERS = {"Accept": _JSON, "Content-Type": _JSON, "User-Agent": "kubyl-tui"}


class Transport:
    def __init__(
        self, target: Target, *, read_only: bool = False, context: Context | None = None
    ) -> None:
        self.target = target
        self.context = context or load_context(target)
        self.read_only = read_only
        self.terminal = Terminal()
        self._credentials: Credentials | None = None
        self._failure: CredentialError | None = None
        self._failed_at = 0.0
        self._retired: list[Credentials] = []
        self._open: dict[Credentials, int] = {}
        self._loading = asyncio.Lock()

    def refuse_if_read_only(self) -> None:
        if self.read_only:
            raise ReadOnly(f"context {self.context.name!r} is read-only")

    async def _identity(self, rejected: Credentials | None = None) -> Credentials:
        async with self._loading:
            old = self._credentials
            if old and old is not rejected and not old.due:
                return old
            # Requests that waited for the same failed login must not each start another.
            if self._failure and time.monotonic() - self._failed_at < RELOAD_PAUSE_SECONDS:
                raise self._failure
            try:
                context = self._reread() if old or self._failure else self.context
                self._credentials = await load_credentials(context, self.target, self.terminal)
                self.context = context
            except CredentialError as error:
                self._failure, self._failed_at = error, time.monotonic()
                raise
            if old:
                self._retired.append(old)
            return self._credentials

    def _reread(self) -> Context:
        """Reads this context from the kubeconfig again, even if `current-context` has changed."""
        if self.context.name == "in-cluster" and not self.context.user_name:
            return self.context
        context = load_context(Target(self.target.kubeconfig, self.context.name))
        if context.server != self.context.server:
            raise CredentialError(f"context {context.name!r} now names another server; reconnect")
        return context

    @asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        *,
        silence: float = 0,
        before_write: Callable[[], None] | None = None,
    ) -> AsyncIterator["ClientResponse"]:
        """A successful response, for as long as its body is being read."""
        credentials = await self._identity()
        silence = silence or SILENCE_SECONDS
        asked = urlencode({name: value for name, value in (query or {}).items() if value})
        url = self.context.server + path + ("?" + asked if asked else "")
        common = _HEADERS | dict(headers or {})
        if self.context.cluster.get("disable-compression"):
            common["Accept-Encoding"] = "identity"
        renewed = False
        for retries_left in reversed(range(RETRIES + 1)):
            if method != "GET":
                self.refuse_if_read_only()
                if before_write:
                    before_write()
            all_headers = [*common.items(), *credentials.headers]
            try:
                async with self._using(credentials) as connection:
                    response = await connection.request(method, url, all_headers, body, silence)
                    async with response:
                        self.terminal.spent &= response.status == 401
                        if response.status < 300:
                            yield response
                            return
                        error = _refusal(response, await read_up_to(response, MOST_REFUSAL_BYTES))
            except credentials.connection.failures as failure:
                # A proxy's refusal quotes its URL, which may hold a password.
                cause = re.sub(r"//[^/\s]*@", "//", str(failure)) or "no answer in time"
                raise Unreachable(f"{self.context.server} cannot be reached: {cause}") from None
            if error.status == 401 and not renewed and retries_left:
                credentials, renewed = await self._identity(rejected=credentials), True
            elif retries_left and (pause := _retry_after(method, response)) is not None:
                await asyncio.sleep(pause)
            else:
                raise error

    @asynccontextmanager
    async def _using(self, credentials: Credentials) -> AsyncIterator["Connection"]:
        """Keeps a replaced identity's connections open until its last watch has ended."""
        self._open[credentials] = self._open.get(credentials, 0) + 1
        try:
            yield credentials.connection
        finally:
            self._open[credentials] -= 1
            for idle in [old for old in self._retired if not self._open.get(old)]:
                if idle in self._retired:
                    self._retired.remove(idle)
                    self._open.pop(idle, None)
                    await idle.connection.close()

    async def close(self) -> None:
        for credentials in filter(None, [*self._retired, self._credentials]):
            await credentials.connection.close()


async def read_up_to(response: "ClientResponse", limit: int) -> bytearray:
    """Limits the unzipped size, since a response that is small on the wire can be huge."""
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > limit:
            raise too_long(f"an answer with status {response.status}", limit)
    return body


def too_long(what: str, limit: int) -> ApiError:
    return bad_answer(f"{what} is over the limit of {limit >> 20:,} MiB")


def _refusal(response: "ClientResponse", body: bytearray) -> ApiError:
    try:
        status = orjson.loads(body)
    except orjson.JSONDecodeError:
        status = {"message": body[:200].decode(errors="replace").strip()}
    reason = text_at(status, "reason") or response.reason or ""
    redirect = "the server redirects elsewhere, which is not followed" * (response.status < 400)
    error = api_error(response.status, reason, redirect or text_at(status, "message"))
    error.causes = mappings_at(status, "details", "causes")
    return error


def _retry_after(method: str, response: "ClientResponse") -> float | None:
    """How long to wait before repeating. A 429 was never acted on; a write's 5xx may have been."""
    asked = response.headers.get("Retry-After", "")
    if response.status == 429 or (response.status >= 500 and method == "GET" and asked):
        return min(int(asked) if asked.isdecimal() else 1, MAX_RETRY_AFTER_SECONDS)
    return None
