"""A package in one catalog. What rows and search need is at hand; the rest is unpacked on use."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from kubyl_kube.objects import Json, Key, qualified, text_at, texts_at
from kubyl_tui.olm.csvs import api_entries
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
    """Highest version first, which is not always the head."""
    deprecation: str

    @property
    def version(self) -> str:
        return text_at(self.head, "spec", "version")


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


def channels_of(manifest: Json) -> dict[str, Channel]:
    """Of an abridged manifest."""
    return {each["name"]: _channel(each) for each in manifest["status"]["channels"]}


def _channel(channel: Json) -> Channel:
    spec = channel["currentCSVDesc"]
    metadata = {"name": channel["currentCSV"], "annotations": spec["annotations"]}
    entries = (ChannelVersion(e["name"], e["version"], _deprecation(e)) for e in channel["entries"])
    head = {"metadata": metadata, "spec": spec}
    return Channel(channel["name"], head, tuple(entries), _deprecation(channel))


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
