"""What catalogd served, kept by the digest of the catalog's image, which fixes its content."""

import re
from contextlib import suppress
from typing import Any

import orjson

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, text_at
from kubyl_tui.olm.disk_cache import DiskCache
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogChannel, CatalogPackage, ChannelEntry
from kubyl_tui.olm.fbc.traits import Traits

CACHE = DiskCache("catalogs", (2, CatalogBundle._fields, Traits._fields), most=24)


def digest_of(catalog: Json) -> str:
    """Empty until the catalog has been unpacked."""
    image = text_at(catalog, "status", "resolvedSource", "image", "ref")
    match = re.search(r"@([a-z0-9]{1,16}:[0-9a-fA-F]{32,128})\Z", image)
    return match[1] if match else ""


def remember(digest: str, packages: dict[str, CatalogPackage]) -> None:
    """A cache that cannot be written costs only time."""
    with suppress(KubeError, OSError, orjson.JSONEncodeError), CACHE.writing(digest) as draft:
        # A part for each package, so that no one call holds the interpreter for long.
        draft.finish([draft.add(_encode(package)) for package in packages.values()])


def recall(digest: str) -> dict[str, CatalogPackage] | None:
    if not (entry := CACHE.open(digest)):
        return None
    return {package.name: package for package in map(_decode, map(entry.read, entry.header))}


def _encode(package: CatalogPackage) -> bytes:
    # Most versions of a package have the same traits and APIs.
    shared: dict[tuple[Traits, tuple[str, ...]], int] = {}
    bundles = [
        (*each[:3], shared.setdefault((each.traits, each.apis), len(shared)), *each[5:])
        for each in package.bundles.values()
    ]
    head = package.name, package.default_channel, list(package.channels.values())
    tail = package.about, package.icon, package.icon_type, package.deprecation, package.lifecycle
    return orjson.dumps([*head, list(shared), bundles, *tail], default=tuple)


def _decode(line: bytes) -> CatalogPackage:
    name, default_channel, channels, shared, bundles, *tail = orjson.loads(line)
    shapes = [(Traits(*map(_frozen, traits)), tuple(apis)) for traits, apis in shared]
    return CatalogPackage(
        name,
        default_channel,
        {
            channel: CatalogChannel(
                channel, tuple(ChannelEntry(*map(_frozen, e)) for e in entries), deprecation
            )
            for channel, entries, deprecation in channels
        },
        {
            bundle: CatalogBundle(bundle, version, image, *shapes[index], *rest)
            for bundle, version, image, index, *rest in bundles
        },
        *tail,
    )


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
