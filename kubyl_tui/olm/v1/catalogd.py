"""Reads a ClusterCatalog from catalogd, through the API server's service proxy."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from http import HTTPStatus

import orjson

from kubyl_kube.client import Client
from kubyl_kube.errors import ApiError, BadInput, Forbidden, KubeError, NotFound
from kubyl_kube.objects import Json, dig, text_at
from kubyl_tui.olm.fbc.indexing import Indexer
from kubyl_tui.olm.fbc.packages import CatalogPackage

MAX_CATALOG_BYTES = 2 * 2**30
MAX_LINE_BYTES = 96 * 2**20
BATCH_BYTES = 2**20
RETRY_PAUSES_SECONDS = (0.1, 0.3, 0.6)

_LABEL = r"[a-z0-9][-a-z0-9]*"
_BASE = re.compile(
    rf"(https?)://({_LABEL})\.({_LABEL})\.svc(?:\.cluster\.local)?(?::([0-9]{{1,5}}))?"
    r"((?:/[A-Za-z0-9][-A-Za-z0-9_.]*)*)/?"
)
OnBytesRead = Callable[[int], None]
"""Told how many bytes have come."""


def proxy_path(catalog: Json) -> str:
    """Only the API server is ever spoken to; the catalog's own address just names a Service."""
    base = text_at(catalog, "status", "urls", "base")
    if not (match := _BASE.fullmatch(base)):
        raise BadInput(f"its address {base!r} is not that of a Service in the cluster")
    scheme, service, namespace, port, path = match.groups()
    target = f"{scheme}:{service}:{port or (443 if scheme == 'https' else 80)}"
    return f"/api/v1/namespaces/{namespace}/services/{target}/proxy{path}"


async def read_packages(
    client: Client, catalog: Json, report: OnBytesRead
) -> dict[str, CatalogPackage]:
    indexer = Indexer()
    async with aclosing(_whole(client, catalog, report)) as batches:
        async for lines in batches:
            await asyncio.to_thread(indexer.add, lines)
    return await asyncio.to_thread(indexer.packages)


async def read_bundles(
    client: Client, catalog: Json, package: str, names: set[str], report: OnBytesRead
) -> dict[str, Json]:
    """The full entries of some bundles, by name. Their manifests are too large to cache."""

    async def among(batches: AsyncGenerator[list[bytes]]) -> dict[str, Json]:
        found: dict[str, Json] = {}
        async with aclosing(batches):
            async for lines in batches:
                found |= await asyncio.to_thread(_pick, lines, package, names)
                if len(found) == len(names):
                    break
        return found

    query = {"schema": "olm.bundle", "package": package}
    try:
        return await among(_lines(client, f"{proxy_path(catalog)}/api/v1/metas", query, report))
    except (NotFound, Forbidden):  # That endpoint is off by default.
        return await among(_whole(client, catalog, report))


def _pick(lines: list[bytes], package: str, names: set[str]) -> dict[str, Json]:
    needles = [name.encode() for name in names]
    try:
        records = [orjson.loads(line) for line in lines if any(n in line for n in needles)]
    except orjson.JSONDecodeError as error:
        raise BadInput(f"a line is not JSON: {error.msg}") from None
    return {
        record["name"]: record
        for record in records
        if (dig(record, "schema"), dig(record, "package")) == ("olm.bundle", package)
        and text_at(record, "name") in names
    }


async def _whole(client: Client, catalog: Json, report: OnBytesRead) -> AsyncGenerator[list[bytes]]:
    path = f"{proxy_path(catalog)}/api/v1/all"
    for pause in (*RETRY_PAUSES_SECONDS, None):
        try:
            async with aclosing(_lines(client, path, {}, report)) as batches:
                async for lines in batches:
                    yield lines
            return
        except NotFound as error:
            # Of catalogd's replicas, only the leader has the content.
            if pause is None:
                raise KubeError(f"catalogd does not serve the catalog now ({error})") from None
            await asyncio.sleep(pause)
        except Forbidden:
            needed = f"get services/proxy in namespace {path.split('/')[4]}"
            raise KubeError(f"403 Forbidden; you need permission to {needed}") from None
        except ApiError as error:
            if error.status != HTTPStatus.SERVICE_UNAVAILABLE:
                raise
            raise KubeError(f"the API server cannot reach catalogd ({error.message})") from None


async def _lines(
    client: Client, path: str, query: Mapping[str, str], report: OnBytesRead
) -> AsyncGenerator[list[bytes]]:
    """Whole lines, about a megabyte at a time. The limits count bytes after decompression."""
    total = unended = 0
    pending = bytearray()
    async with aclosing(client.stream(path, query)) as chunks:
        async for chunk in chunks:
            total += len(chunk)
            end = chunk.rfind(b"\n")
            unended = unended + len(chunk) if end < 0 else len(chunk) - end - 1
            if total > MAX_CATALOG_BYTES:
                raise BadInput(f"it is larger than the limit of {MAX_CATALOG_BYTES >> 20:,} MiB")
            if unended > MAX_LINE_BYTES:
                raise BadInput(f"an entry is larger than the limit of {MAX_LINE_BYTES >> 20} MiB")
            pending += chunk
            if (whole := len(pending) - unended) >= BATCH_BYTES:
                yield _split(pending[:whole])
                del pending[:whole]
                report(total)
    yield _split(pending)


def _split(text: bytearray) -> list[bytes]:
    return [line for line in bytes(text).split(b"\n") if line and not line.isspace()]
