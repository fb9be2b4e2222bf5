"""Catalogs kept on disk by the digest of their image, which fixes their content."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
from platformdirs import user_cache_path

from kubyl_kube.errors import BadInput
from kubyl_kube.files import keep_newest, write_private
from kubyl_kube.objects import Json, text_at
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogChannel, CatalogPackage, ChannelEntry
from kubyl_tui.olm.fbc.traits import Traits

FORMAT = 2
MOST_KEPT = 24


def digest_of(catalog: Json) -> str:
    """Empty until the catalog has been unpacked."""
    image = text_at(catalog, "status", "resolvedSource", "image", "ref")
    match = re.search(r"@([a-z0-9]{1,16}:[0-9a-fA-F]{32,128})\Z", image)
    return match[1] if match else ""


def _file(digest: str) -> Path:
    return user_cache_path("kubyl-tui") / "catalogs" / f"{digest.replace(':', '-')}.{FORMAT}.jsonl"


def remember(digest: str, packages: dict[str, CatalogPackage]) -> None:
    """A cache that cannot be written costs only time."""
    file = _file(digest)
    with suppress(BadInput, OSError, orjson.JSONEncodeError):
        # A line for each package, so that no one call holds the interpreter for long.
        lines = [orjson.dumps(len(packages)), *map(_encode, packages.values())]
        write_private(file, b"\n".join(lines))
        keep_newest(file.parent, "*.jsonl", MOST_KEPT)


def recall(digest: str) -> dict[str, CatalogPackage] | None:
    """None if it is not there, or is damaged."""
    file = _file(digest)
    try:
        with file.open("rb") as lines:
            count = orjson.loads(next(lines, b""))
            packages = {package.name: package for package in map(_decode, lines)}
    except (OSError, ValueError, TypeError, IndexError):
        return None
    with suppress(OSError):
        file.touch()
    return packages if len(packages) == count else None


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
