"""A package in one catalog. What rows and search need is at hand; the rest is unpacked on use."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from kubyl_kube.objects import (
    Json,
    Key,
    mapping_at,
    mappings_at,
    name_of,
    qualified,
    text_at,
    texts_at,
)
from kubyl_tui.olm.csvs import api_entries, split_name
from kubyl_tui.olm.packages.abridging import abridged

CAPABILITIES = (
    "Basic Install",
    "Seamless Upgrades",
    "Full Lifecycle",
    "Deep Insights",
    "Auto Pilot",
)
_DEPRECATED = "[DEPRECATED]"


class ChannelVersion(NamedTuple):
    name: str
    version: str
    deprecation: str


@dataclass(frozen=True)
class Channel:
    name: str
    head: Json
    """As a CSV: its name, annotations, versions, install modes and APIs. No RBAC or webhooks."""
    entries: tuple[ChannelVersion, ...]
    """Highest version first, which is not always the head. Old package servers list none."""
    deprecation: str

    @property
    def version(self) -> str:
        return text_at(self.head, "spec", "version")

    @property
    def head_name(self) -> str:
        return name_of(self.head)

    def lists(self, csv_name: str) -> bool:
        return csv_name == self.head_name or any(each.name == csv_name for each in self.entries)

    def version_of(self, csv_name: str) -> str:
        """For a CSV that it does not list, what the name suggests."""
        listed = [each.version for each in self.entries if each.name == csv_name]
        known = [self.version, *listed] if csv_name == self.head_name else listed
        return next(filter(None, known), split_name(csv_name)[1] or csv_name)


class Package(NamedTuple):
    """Fields that can differ between channels are those of the default channel's head."""

    name: str
    catalog_namespace: str
    """Empty for a ClusterCatalog."""
    catalog: str
    title: str
    provider: str
    summary: str
    default_channel: str
    version: str
    capability: str
    categories: list[str]
    deprecation: str
    words: str
    """What a search looks through, in lower case."""
    packed: bytes
    """JSON. As objects, thousands of packages would take several times the memory."""

    @property
    def catalog_key(self) -> Key:
        return self.catalog_namespace, self.catalog

    @property
    def catalog_name(self) -> str:
        return qualified(self.catalog_namespace, self.catalog)

    def manifest(self) -> Json:
        """The abridged PackageManifest."""
        manifest: Json = orjson.loads(self.packed)
        return manifest

    def channels(self) -> dict[str, Channel]:
        return channels_of(self.manifest())


def channels_of(manifest: object) -> dict[str, Channel]:
    """Of a PackageManifest, whole or abridged. Anything else has none."""
    found = map(_channel, mappings_at(manifest, "status", "channels"))
    return {channel.name: channel for channel in found}


def followed_channel(manifest: object, subscription: Json) -> Channel | None:
    """The one that the Subscription names, or else the default."""
    name = text_at(subscription, "spec", "channel") or text_at(manifest, "status", "defaultChannel")
    return channels_of(manifest).get(name)


def _channel(channel: Json) -> Channel:
    spec = mapping_at(channel, "currentCSVDesc")
    metadata = {
        "name": text_at(channel, "currentCSV"),
        "annotations": mapping_at(spec, "annotations"),
    }
    entries = (
        ChannelVersion(text_at(entry, "name"), text_at(entry, "version"), _deprecation(entry))
        for entry in mappings_at(channel, "entries")
    )
    head = {"metadata": metadata, "spec": spec}
    return Channel(text_at(channel, "name"), head, tuple(entries), _deprecation(channel))


def _deprecation(holder: Json) -> str:
    return text_at(holder, "deprecation", "message")


def package_from(item: Any) -> Package | None:
    """None for an item with no name."""
    manifest = abridged(item)
    name, status = manifest["metadata"]["name"], manifest["status"]
    if not name:
        return None
    default = status["defaultChannel"]
    head: Json = next((c["currentCSVDesc"] for c in status["channels"] if c["name"] == default), {})
    catalog = status["catalogSourceNamespace"], status["catalogSource"]
    # orjson's result can hold on to a buffer several times its length.
    packed = bytes(memoryview(orjson.dumps(manifest)))
    return summarized(name, catalog, default, head, _deprecation(status), packed)


def summarized(
    name: str, catalog: Key, default: str, head: Json, deprecation: str, packed: bytes = b""
) -> Package:
    """`head` is shaped like a `currentCSVDesc`."""
    title = text_at(head, "displayName").strip()
    if title.upper().startswith(_DEPRECATED):
        title = title[len(_DEPRECATED) :].strip()
        deprecation = deprecation or "Its display name says so."
    provider = text_at(head, "provider", "name").strip()
    summary = text_at(head, "annotations", "description").strip()
    categories = map(str.strip, text_at(head, "annotations", "categories").split(","))
    keywords = texts_at(head, "keywords")
    kinds = [text_at(api, "kind") for api in api_entries(head)]
    return Package(
        name,
        *catalog,
        title=title or name,
        provider=provider,
        summary=summary,
        default_channel=default,
        version=text_at(head, "version"),
        capability=text_at(head, "annotations", "capabilities").strip(),
        categories=list(dict.fromkeys(filter(None, categories))),
        deprecation=deprecation,
        words=" ".join([name, title, provider, summary, *keywords, *kinds]).lower(),
        packed=packed,
    )


def capability_rank(capability: str) -> int:
    """Other text comes before the lowest level."""
    return CAPABILITIES.index(capability) if capability in CAPABILITIES else -1
