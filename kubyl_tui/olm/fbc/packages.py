"""A catalog's packages, reduced to what browsing, upgrade paths and eligibility need."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import orjson

from kubyl_kube.objects import Json, text_at
from kubyl_tui.domain.versions import Identifiers, Version, order
from kubyl_tui.olm.fbc.traits import Names, Traits, api_parts


class ChannelEntry(NamedTuple):
    """A bundle's place in one channel."""

    name: str
    replaces: str = ""
    skips: Names = ()
    skip_range: str = ""


class CatalogBundle(NamedTuple):
    name: str
    version: str
    image: str = ""
    traits: Traits = Traits()
    apis: Names = ()
    """The APIs that the bundle provides, each as "Kind (group/version)"."""
    min_kubernetes: str = ""
    max_openshift: str = ""
    embeds_objects: bool = False
    deprecation: str = ""
    properties: str = "[]"
    """The other properties, such as dependencies, as JSON text, which is shared and hashed."""

    def all_properties(self, package: str) -> list[Json]:
        """What OLM resolves with, and writes on the CSV."""
        identity = {"packageName": package, "version": self.version}
        apis = (
            dict(zip(("group", "kind", "version"), api_parts(a), strict=True)) for a in self.apis
        )
        return [
            *({"type": "olm.gvk", "value": api} for api in apis),
            {"type": "olm.package", "value": identity},
            *orjson.loads(self.properties),
        ]


class CatalogChannel(NamedTuple):
    name: str
    entries: tuple[ChannelEntry, ...]
    deprecation: str = ""


@dataclass(frozen=True, eq=False)
class CatalogPackage:
    name: str
    default_channel: str
    channels: dict[str, CatalogChannel] = field(repr=False)
    bundles: dict[str, CatalogBundle] = field(repr=False)
    """By name, the highest version first."""
    about: Json = field(default_factory=dict, repr=False)
    """The highest version's description, shaped like a PackageManifest's `currentCSVDesc`."""
    icon: str = field(default="", repr=False)
    """Base64."""
    icon_type: str = ""
    deprecation: str = ""
    lifecycle: list[Json] = field(default_factory=list, repr=False)
    """Support dates and platforms for each minor version, where the catalog has them."""

    @property
    def display_name(self) -> str:
        return text_at(self.about, "displayName") or self.name

    @property
    def description(self) -> str:
        return text_at(self.about, "description")

    def versions(self, *channels: str) -> list[CatalogBundle]:
        """The bundles of those channels, or of all if none is named; the highest first."""
        chosen = [self.channels[name] for name in channels if name in self.channels]
        names = {entry.name for channel in chosen for entry in channel.entries}
        return [each for each in self.bundles.values() if not channels or each.name in names]

    def best(self, *channels: str) -> CatalogBundle | None:
        """What OLM v1 would install from those channels."""
        return max(self.versions(*channels), key=preference, default=None)

    @cached_property
    def head(self) -> CatalogBundle | None:
        """The best of the default channel, which the install form starts from."""
        return self.best(self.default_channel) or self.best()

    @property
    def traits(self) -> Traits:
        return self.head.traits if self.head else Traits()


def preference(bundle: CatalogBundle) -> tuple[bool, tuple[Version, Identifiers]]:
    """OLM v1 takes the bundle for which this is greatest."""
    return not bundle.deprecation, order(bundle.version)
