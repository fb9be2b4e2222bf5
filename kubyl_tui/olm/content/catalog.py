"""A catalog whose packages are parsed only when they are asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from kubyl_kube.documents import check_shapes
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, text_at
from kubyl_tui.domain.findings import Finding
from kubyl_tui.olm.disk_cache import CachedFile
from kubyl_tui.olm.fbc.indexing import Indexer
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.fbc.records import NAMED, records_of

_RECORD_SHAPES = {"name": str, "image": str, "entries": list, "properties": list}
_ENTRY_SHAPES = {"name": str, "replaces": str, "skips": list, "skipRange": str}


class StoredPackages(Mapping[str, CatalogPackage]):
    """The packages of a cached catalog. Getting one raises `BadInput` if it is broken."""

    def __init__(self, entry: CachedFile) -> None:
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
        _check(package, found)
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


def _check(package: str, records: list[Json]) -> None:
    """OLM refuses these slips. Passing over them would lose a channel or an edge in silence."""
    seen = set()
    for record in (each for each in records if each.get("schema") in NAMED):
        where = f"the {record['schema']} {text_at(record, 'name')!r} of package {package}"
        check_shapes(record, _RECORD_SHAPES, where)
        entries = record.get("entries") or ()
        if not all(text_at(each, "name") for each in (record, *entries)):
            raise BadInput(f"{where}, or one of its entries, has no name")
        for entry in entries:
            check_shapes(entry, _ENTRY_SHAPES, f"{where}, entry {entry['name']}")
        if where in seen:
            raise BadInput(f"{where} is in the catalog twice")
        seen.add(where)


@dataclass(frozen=True, eq=False)
class Catalog:
    name: str
    packages: Mapping[str, CatalogPackage] = field(repr=False)
    """Packages are parsed on first use. Parsing all of a large catalog takes seconds."""
    notes: Sequence[Finding] = ()
    """Doubts that this is the content which was asked for. They belong in every review of it."""
    obj: Json = field(default_factory=dict, repr=False)
    """The catalog's CatalogSource or ClusterCatalog, if it has one."""
