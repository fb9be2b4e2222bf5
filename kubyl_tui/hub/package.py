"""A package in one catalog. What rows and search need is at hand; the rest is unpacked on use."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from kubyl_kube.objects import Json, Key, dig, mappings_at, qualified, text_at
from kubyl_tui.hub.abridging import abridged

CAPABILITIES = (
    "Basic Install",
    "Seamless Upgrades",
    "Full Lifecycle",
    "Deep Insights",
    "Auto Pilot",
)
_DEPRECATED = "[DEPRECATED]"


class Entry(NamedTuple):
    name: str
    version: str
    deprecation: str


@dataclass(frozen=True)
class Channel:
    name: str
    head: Json
    """As a CSV: its name, annotations, versions, install modes and APIs. No RBAC or webhooks."""
    entries: tuple[Entry, ...]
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
    """As objects, thousands of packages would take five times the memory."""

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
        return {each["name"]: _channel(each) for each in self.manifest()["status"]["channels"]}


def _channel(channel: Json) -> Channel:
    spec = channel["currentCSVDesc"]
    metadata = {"name": channel["currentCSV"], "annotations": spec.pop("annotations")}
    entries = (Entry(e["name"], e["version"], _deprecation(e)) for e in channel["entries"])
    head = {"metadata": metadata, "spec": spec}
    return Channel(channel["name"], head, tuple(entries), _deprecation(channel))


def _deprecation(holder: Json) -> str:
    return text_at(holder, "deprecation", "message")


def apis_of(spec: Json, role: str) -> list[Json]:
    """The CRDs and API services that a CSV's spec has as `owned` or `required`."""
    sorts = ("customresourcedefinitions", "apiservicedefinitions")
    return [api for sort in sorts for api in mappings_at(spec, sort, role)]


def package_from(item: Any) -> Package | None:
    """None for an item with no name."""
    manifest = abridged(item)
    name, status = manifest["metadata"]["name"], manifest["status"]
    if not name:
        return None
    default = status["defaultChannel"]
    head: Json = next((c["currentCSVDesc"] for c in status["channels"] if c["name"] == default), {})
    title, deprecation = text_at(head, "displayName").strip(), _deprecation(status)
    if title.upper().startswith(_DEPRECATED):
        title = title[len(_DEPRECATED) :].strip()
        deprecation = deprecation or "Its display name says so."
    provider = text_at(head, "provider", "name") or status["provider"]["name"]
    summary = text_at(head, "annotations", "description").strip()
    categories = map(str.strip, text_at(head, "annotations", "categories").split(","))
    kinds = [api["kind"] for api in apis_of(head, "owned")]
    words = [name, title, provider, summary, *dig(head, "keywords", default=[]), *kinds]
    return Package(
        name=name,
        catalog_namespace=status["catalogSourceNamespace"],
        catalog=status["catalogSource"],
        title=title or name,
        provider=provider.strip(),
        summary=summary,
        default_channel=default,
        version=text_at(head, "version"),
        capability=text_at(head, "annotations", "capabilities").strip(),
        categories=list(dict.fromkeys(filter(None, categories))),
        deprecation=deprecation,
        words=" ".join(words).lower(),
        # orjson's result can hold on to a buffer several times its length.
        packed=bytes(memoryview(orjson.dumps(manifest))),
    )
