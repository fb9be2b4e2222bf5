"""Package lists on disk, one file for each cluster, identity and namespace."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import orjson
from platformdirs import user_cache_path

from kubyl_kube.client import Client
from kubyl_kube.files import keep_newest, write_private
from kubyl_tui.olm.packages.package import Package

FORMAT = 1
MOST_FILES = 50


@dataclass(frozen=True)
class Listing:
    packages: Sequence[Package]
    fetched_at: datetime | None
    """None for a dump."""
    namespace: str = ""
    """The one that was listed; empty for all."""
    nameless: int = 0
    """How many items were left out."""
    catalogs: str = ""
    """A digest of the CatalogSources at the time."""


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()


def path_for(client: Client, namespace: str) -> Path:
    context, target = client.context, client.transport.target
    who = context.user_name, context.user, target.as_user, sorted(target.as_groups)
    name = digest((FORMAT, context.cluster, who, context.namespace, namespace))
    return user_cache_path("kubyl-tui") / "packages" / f"{name}.jsonl"


def save(path: Path, listing: Listing) -> None:
    """A checksum, a header, then two lines for each package."""
    about = listing.fetched_at, listing.namespace, listing.nameless, listing.catalogs
    lines = [orjson.dumps(about)]
    for package in listing.packages:
        lines += orjson.dumps(package[:-1]), package.packed
    write_private(path, b"\n".join([_checksum(lines), *lines]))
    keep_newest(path.parent, "*.jsonl", MOST_FILES)


def load(path: Path) -> Listing | None:
    """None if there is no file, or a damaged one."""
    try:
        with path.open("rb") as file:
            lines = [line.removesuffix(b"\n") for line in file]
    except OSError:
        return None
    if len(lines) < 2 or lines[0] != _checksum(lines[1:]):
        return None
    _, header, *lines = lines
    moment, *about = orjson.loads(header)
    pairs = zip(lines[::2], lines[1::2], strict=True)
    packages = [Package._make([*orjson.loads(fields), packed]) for fields, packed in pairs]
    return Listing(packages, datetime.fromisoformat(moment), *about)


def _checksum(lines: list[bytes]) -> bytes:
    checksum = len(lines)
    for line in lines:
        checksum = zlib.crc32(line, checksum)
    return b"%d" % checksum
