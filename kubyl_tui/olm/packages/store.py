"""Package lists on disk, one file for each cluster, identity and namespace."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import orjson

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_tui.olm.disk_cache import DiskCache, fingerprint
from kubyl_tui.olm.packages.package import Package

CACHE = DiskCache("packages", (1, Package._fields), most=50)


@dataclass(frozen=True)
class PackageList:
    packages: Sequence[Package]
    fetched_at: datetime | None
    """None for a dump."""
    namespace: str = ""
    """The one that was listed; empty for all."""
    nameless: int = 0
    """How many items were left out."""
    catalogs: str = ""
    """A digest of the CatalogSources at the time."""


def key_for(client: Client, namespace: str) -> str:
    context, target = client.context, client.transport.target
    who = context.user_name, context.user, target.as_user, sorted(target.as_groups)
    return fingerprint((context.cluster, who, context.namespace, namespace))


def save(key: str, listing: PackageList) -> None:
    about = listing.fetched_at, listing.namespace, listing.nameless, listing.catalogs
    with CACHE.writing(key) as draft:
        parts = [draft.add(orjson.dumps(p[:-1]) + b"\n" + p.packed) for p in listing.packages]
        draft.finish((parts, *about))
    if not os.access(CACHE.path(key), os.F_OK):
        raise KubeError(f"{CACHE.folder} cannot be written")


def load(key: str) -> PackageList | None:
    if not (entry := CACHE.open(key)):
        return None
    parts, moment, *about = entry.header
    pairs = (entry.read(part).split(b"\n", 1) for part in parts)
    packages = [Package._make([*orjson.loads(fields), packed]) for fields, packed in pairs]
    return PackageList(packages, datetime.fromisoformat(moment), *about)
