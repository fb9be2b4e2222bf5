"""Cuts a PackageManifest down to what is used, with every field there and of the right type."""

import re
from typing import Any

from kubyl_kube.objects import Json, dig, mapping_at, mappings_at, texts_at
from kubyl_tui.olm.kinds import PACKAGE_MANIFESTS
from widgets.plain import plain

LONGEST_DESCRIPTION = 20_000
LONGEST_FIELD = 2_000
_INLINE_IMAGE = re.compile(r"data:image/[^\s)\"']+")


def abridged(manifest: Any) -> Json:
    """Still a PackageManifest in shape. Only the default channel keeps its description."""
    status, labels = dig(manifest, "status"), dig(manifest, "metadata", "labels")
    listed = mappings_at(status, "channels")
    names = [_text(channel, "name") for channel in listed]
    default = _text(status, "defaultChannel")
    default = default if default in names else next(iter(names), "")
    # A namespaced list rewrites `metadata.namespace`, so that cannot identify the catalog.
    namespace = _text(status, "catalogSourceNamespace") or _text(labels, "catalog-namespace")
    return {
        "apiVersion": PACKAGE_MANIFESTS.api_version,
        "kind": PACKAGE_MANIFESTS.kind,
        "metadata": {"name": _text(dig(manifest, "metadata"), "name"), "namespace": namespace},
        "status": {
            "catalogSource": _text(status, "catalogSource") or _text(labels, "catalog"),
            "catalogSourceNamespace": namespace,
            "catalogSourceDisplayName": _text(status, "catalogSourceDisplayName"),
            "defaultChannel": default,
            "channels": [
                _channel(channel, described=name == default)
                for name, channel in zip(names, listed, strict=True)
            ],
            **_deprecation(status),
        },
    }


def _channel(channel: Json, *, described: bool) -> Json:
    return {
        **_texts(channel, "name", "currentCSV"),
        "currentCSVDesc": _head(channel.get("currentCSVDesc"), described),
        "entries": [
            _texts(entry, "name", "version") | _deprecation(entry)
            for entry in mappings_at(channel, "entries")
        ],
        **_deprecation(channel),
    }


def _head(head: Any, described: bool) -> Json:
    annotations = mapping_at(head, "annotations")
    description = dig(head, "description") if described else ""
    description = description if isinstance(description, str) else ""
    if "data:image/" in description:
        description = _INLINE_IMAGE.sub("", description)
    return {
        **_texts(head, "displayName", "version", "maturity", "minKubeVersion"),
        "provider": _texts(dig(head, "provider"), "name"),
        "description": plain(description[:LONGEST_DESCRIPTION], multiline=True),
        "annotations": {
            plain(name): _text(annotations, name)
            for name in annotations
            if isinstance(name, str) and not name.startswith("alm-examples")
        },
        "keywords": list(map(plain, texts_at(head, "keywords"))),
        "links": [_texts(link, "name", "url") for link in mappings_at(head, "links")],
        "installModes": [
            {"type": _text(mode, "type"), "supported": mode.get("supported") is True}
            for mode in mappings_at(head, "installModes")
        ],
        "customresourcedefinitions": _apis(dig(head, "customresourcedefinitions")),
        "apiservicedefinitions": _apis(dig(head, "apiservicedefinitions"), "group"),
    }


def _apis(definitions: Any, *more: str) -> Json:
    return {
        role: [
            _texts(api, "name", "kind", "version", *more) for api in mappings_at(definitions, role)
        ]
        for role in ("owned", "required")
    }


def _deprecation(holder: Any) -> Json:
    if not isinstance(said := dig(holder, "deprecation"), dict):
        return {}
    return {"deprecation": {"message": _text(said, "message").strip() or "No reason is given."}}


def _texts(holder: Any, *names: str) -> Json:
    return {name: _text(holder, name) for name in names}


def _text(holder: Any, name: str) -> str:
    value = holder.get(name) if isinstance(holder, dict) else None
    return plain(str(value)[:LONGEST_FIELD]) if isinstance(value, str | int | float) else ""
