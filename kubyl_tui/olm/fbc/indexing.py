"""Turns a file-based catalog, line by line and in any order, into packages."""

import binascii
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig, mapping_at, mappings_at, text_at, texts_at
from kubyl_tui.domain.versions import order
from kubyl_tui.olm.fbc import traits
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogChannel, CatalogPackage, ChannelEntry

MAX_RECORDS = 500_000
MAX_ICON_CHARACTERS = 2**20
MAX_DESCRIPTION_CHARACTERS = 2**16
_ABOUT = "displayName provider keywords links maintainers maturity installModes minKubeVersion"
LIFECYCLES = "io.openshift.operators.lifecycles.v1alpha1"
_HELD_APART = ("olm.package", "olm.gvk", "olm.csv.metadata", "olm.bundle.object")
_CRD_FIELDS = ("name", "version", "kind", "displayName", "description")


class Indexer:
    """Keeps a small part of each line, so memory does not grow with embedded manifests."""

    def __init__(self) -> None:
        self._lines = 0
        self._any_entry = False
        self._declared: dict[str, Json] = {}
        self._channels: dict[str, dict[str, tuple[ChannelEntry, ...]]] = defaultdict(dict)
        self._bundles: dict[str, dict[str, CatalogBundle]] = defaultdict(dict)
        self._highest: dict[str, tuple[str, Json]] = {}
        self._deprecations: dict[tuple[str, str, str], str] = {}
        self._lifecycles: dict[str, list[Json]] = {}

    def add(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            self._lines += 1
            if self._lines > MAX_RECORDS:
                raise BadInput(f"it has more than the limit of {MAX_RECORDS:,} entries")
            try:
                record = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                # A catalog with a line left out would show wrong upgrade paths.
                raise BadInput(f"line {self._lines} is not JSON: {error.msg}") from None
            self.take(record)

    def take(self, record: Any) -> None:
        name, package = text_at(record, "name"), text_at(record, "package")
        schema = text_at(record, "schema")
        self._any_entry |= bool(schema)
        match schema:
            case "olm.package" if name:
                self._declared[name] = record
            case "olm.channel" if package and name:
                self._channels[package][name] = tuple(map(_entry, mappings_at(record, "entries")))
            case "olm.bundle" if package and name:
                bundle, spec = _bundle(record)
                self._bundles[package][name] = bundle
                highest = self._highest.get(package)
                if not highest or order(bundle.version) > order(highest[0]):
                    self._highest[package] = bundle.version, spec
            case "olm.deprecations":
                for entry in mappings_at(record, "entries"):
                    of, target = (text_at(entry, "reference", k) for k in ("schema", "name"))
                    key = package, of, "" if of == "olm.package" else target
                    self._deprecations[key] = text_at(entry, "message").strip() or "Deprecated."
            case _ if schema == LIFECYCLES:
                # Two for one package mean no data.
                twice = package in self._lifecycles
                self._lifecycles[package] = [] if twice else mappings_at(record, "versions")

    def packages(self) -> dict[str, CatalogPackage]:
        if self._lines and not self._any_entry:
            raise BadInput("the answer is not a catalog: no line has a schema")
        return {name: self.package(name) for name in sorted({*self._declared, *self._bundles})}

    def package(self, name: str) -> CatalogPackage:
        def deprecation(schema: str, target: str = "") -> str:
            return self._deprecations.get((name, schema, target), "")

        declared = self._declared.get(name, {})
        bundles = sorted(self._bundles[name].values(), key=lambda b: (order(b.version), b.name))
        icon = text_at(declared, "icon", "base64data")
        return CatalogPackage(
            name,
            text_at(declared, "defaultChannel"),
            {
                channel: CatalogChannel(channel, entries, deprecation("olm.channel", channel))
                for channel, entries in sorted(self._channels[name].items())
            },
            {
                each.name: each._replace(deprecation=deprecation("olm.bundle", each.name))
                for each in reversed(bundles)
            },
            _about(*self._highest.get(name, ("", {})), text_at(declared, "description")),
            icon if len(icon) <= MAX_ICON_CHARACTERS else "",
            text_at(declared, "icon", "mediatype"),
            deprecation("olm.package"),
            self._lifecycles.get(name, []),
        )


def _entry(entry: Json) -> ChannelEntry:
    return ChannelEntry(
        text_at(entry, "name"),
        text_at(entry, "replaces"),
        tuple(texts_at(entry, "skips")),
        text_at(entry, "skipRange"),
    )


def _bundle(record: Json) -> tuple[CatalogBundle, Json]:
    properties = mappings_at(record, "properties")
    values = {text_at(entry, "type"): entry.get("value") for entry in properties}
    embedded = _embedded_spec(record)
    spec = embedded or _summarized_spec(values.get("olm.csv.metadata"))
    provided = (entry.get("value") for entry in properties if entry.get("type") == "olm.gvk")
    rest = [entry for entry in properties if entry.get("type") not in _HELD_APART]
    bundle = CatalogBundle(
        text_at(record, "name"),
        text_at(values, "olm.package", "version"),
        text_at(record, "image"),
        traits.of_spec(spec, properties, whole=bool(embedded)),
        tuple(sorted(set(map(traits.api_name, provided)))),
        text_at(spec, "minKubeVersion"),
        text_at(values, "olm.maxOpenShiftVersion"),
        bool(embedded),
        properties=sys.intern(orjson.dumps(rest).decode()),
    )
    return bundle, spec


def embedded_manifests(record: Json) -> Iterator[bytes]:
    """Empty for one that is not base64."""
    for entry in mappings_at(record, "properties"):
        if entry.get("type") == "olm.bundle.object":
            try:
                yield binascii.a2b_base64(text_at(entry, "value", "data"))
            except ValueError:
                yield b""


def _embedded_spec(record: Json) -> Json:
    for manifest in embedded_manifests(record):
        if b'"ClusterServiceVersion"' not in manifest:
            continue
        try:
            obj = orjson.loads(manifest)
        except orjson.JSONDecodeError:
            continue
        if dig(obj, "kind") == "ClusterServiceVersion" and isinstance(obj.get("spec"), dict):
            return {**obj["spec"], "annotations": dig(obj, "metadata", "annotations")}
    return {}


def _summarized_spec(metadata: object) -> Json:
    if not (metadata and isinstance(metadata, dict)):
        return {}
    return metadata | {
        "customresourcedefinitions": metadata.get("crdDescriptions"),
        "apiservicedefinitions": metadata.get("apiServiceDefinitions"),
    }


def _about(version: str, spec: Json, fallback: str) -> Json:
    owned = mappings_at(spec, "customresourcedefinitions", "owned")
    return {name: spec[name] for name in _ABOUT.split() if spec.get(name)} | {
        "version": version,
        "description": (text_at(spec, "description") or fallback)[:MAX_DESCRIPTION_CHARACTERS],
        # Examples are large, and may hold sample Secrets.
        "annotations": {
            key: str(value)
            for key, value in mapping_at(spec, "annotations").items()
            if key != "alm-examples"
        },
        "customresourcedefinitions": {
            "owned": [{name: text_at(crd, name) for name in _CRD_FIELDS} for crd in owned]
        },
    }
