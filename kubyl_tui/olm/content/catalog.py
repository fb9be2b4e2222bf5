"""A catalog whose packages are parsed only when they are asked for."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, text_at
from kubyl_tui.domain.findings import Finding
from kubyl_tui.olm.disk_cache import Entry
from kubyl_tui.olm.fbc.indexing import Indexer
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.fbc.records import records_of
from kubyl_tui.olm.fbc.traits import api_parts

_UNIQUE = ("olm.package", "olm.channel", "olm.bundle")


class StoredPackages(Mapping[str, CatalogPackage]):
    """Of an entry that `extraction` wrote. Getting a package raises `BadInput` if it is broken."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._blocks: dict[str, list[int]] = {}
        for number, (*_, packages) in enumerate(entry.header):
            for name in packages:
                self._blocks.setdefault(name, []).append(number)
        self._parsed: dict[str, CatalogPackage] = {}
        self._mentions: dict[str, list[str]] = {}
        # The hops of one path ask for one package's embedded objects, one after another.
        self.records = lru_cache(maxsize=1)(self._records)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._blocks))

    def __len__(self) -> int:
        return len(self._blocks)

    def __contains__(self, name: object) -> bool:
        return name in self._blocks

    def __getitem__(self, name: str) -> CatalogPackage:
        if name not in self._parsed:
            indexer = Indexer()
            for record in self.records(name):
                indexer.take(record)
            self._parsed[name] = indexer.package(name)
        return self._parsed[name]

    def _records(self, package: str) -> list[Json]:
        found: list[Json] = []
        for number in self._blocks[package]:
            file, lines, part, _ = self._entry.header[number]
            found += records_of(package, self._entry.read(part), file, lines)
        counts = Counter((text_at(each, "schema"), text_at(each, "name")) for each in found)
        for (schema, name), count in counts.items():
            if count > 1 and schema in _UNIQUE:
                raise BadInput(f"the catalog has the {schema} {name} twice, so OLM will refuse it")
        return found

    def mentioning(self, word: str) -> list[str]:
        """Every package whose text has that word, and a few others."""

        def holds(block: bytes) -> bool:
            return word.encode() in block or b"\0" in block[:4]  # The latter is UTF-16.

        if word not in self._mentions:
            blocks = self._entry.header
            found = (names for *_, part, names in blocks if holds(self._entry.read(part)))
            self._mentions[word] = sorted({name for names in found for name in names})
        return self._mentions[word]


@dataclass(frozen=True, eq=False)
class Catalog:
    name: str
    packages: Mapping[str, CatalogPackage] = field(repr=False)
    """Names cost nothing. A large catalog's values take seconds, all together."""
    notes: Sequence[Finding] = ()
    """Doubts that this is the content which was asked for. They belong in every review of it."""
    obj: Json = field(default_factory=dict, repr=False)
    """Its CatalogSource or ClusterCatalog, if it has one."""

    def providing(self, group: str, kind: str) -> list[CatalogPackage]:
        """The packages of which some bundle provides that API, in any version."""
        packages = self.packages
        names = packages.mentioning(group) if isinstance(packages, StoredPackages) else packages
        return [
            package
            for package in map(packages.__getitem__, names)
            if any(
                api_parts(api)[:2] == (group, kind)
                for bundle in package.bundles.values()
                for api in bundle.apis
            )
        ]
