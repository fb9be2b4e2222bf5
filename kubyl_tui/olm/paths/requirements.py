"""What a bundle asks of the other operators in its namespace, as OLM v0 reads its properties."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import orjson

from kubyl_kube.objects import Json, Key, dig, mappings_at, text_at
from kubyl_tui.domain.versions import parse
from kubyl_tui.olm.csvs import api_group
from kubyl_tui.olm.fbc.packages import CatalogBundle
from kubyl_tui.olm.fbc.ranges import is_skip_range, skip_range
from kubyl_tui.olm.fbc.traits import api_name
from kubyl_tui.olm.paths.channels import Unresolvable


class Candidate(NamedTuple):
    """A bundle in one channel of one catalog or, with no catalog, a CSV that is installed."""

    package: str
    bundle: CatalogBundle
    catalog: Key | None = None
    channel: str = ""

    def __str__(self) -> str:
        named = self.package and self.bundle.version
        return f"{self.package} {self.bundle.version}" if named else self.bundle.name

    def has(self, kind: str) -> list[object]:
        """The values of its properties of that type."""
        return [p.get("value") for p in _parsed(self.bundle.properties) if p.get("type") == kind]

    @property
    def requirements(self) -> tuple["Requirement", ...]:
        try:
            return _requirements(self.bundle.properties)
        except Unresolvable as error:
            raise Unresolvable(f"{self} has {error}") from None


class Requirement(NamedTuple):
    """A dependency, which a single bundle must meet in full."""

    text: str
    met_by: Callable[[Candidate], bool] | None
    """None for a CEL rule, which only OLM evaluates."""
    package: str = ""
    """The only package that can meet it, if there is one."""
    word: str = ""
    """A word that a package's catalog text must contain to meet this requirement, if known."""


@lru_cache(maxsize=2**14)
def _parsed(properties: str) -> list[Json]:
    return mappings_at(orjson.loads(properties))


@lru_cache(maxsize=2**14)
def _requirements(properties: str) -> tuple[Requirement, ...]:
    listed = ((text_at(entry, "type"), entry.get("value")) for entry in _parsed(properties))
    found = (_READERS[kind](value) for kind, value in listed if kind in _READERS)
    return tuple({each.text: each for each in found}.values())


def _api(value: object) -> Requirement:
    api = api_name(value)
    return Requirement(
        f"the API {api}", lambda other: api in other.bundle.apis, word=api_group(value)
    )


def _package(value: object) -> Requirement:
    name, versions = text_at(value, "packageName"), text_at(value, "versionRange")
    if not is_skip_range(versions):
        raise Unresolvable(f"a dependency on {name} with the invalid range {versions!r}")

    def met_by(other: Candidate) -> bool:
        version = parse(other.bundle.version) if other.package == name else None
        return version is not None and skip_range(versions)(version)

    return Requirement(f"{name} {versions}", met_by, name)


def _label(value: object) -> Requirement:
    label = text_at(value, "label")
    return Requirement(
        f"an operator with the label {label}",
        lambda other: any(text_at(each, "label") == label for each in other.has("olm.label")),
        word="olm.label",
    )


def _constraint(value: object) -> Requirement:
    for field, read in (("gvk", _api), ("package", _package)):
        if (simple := dig(value, field)) is not None:
            return read(simple)
    for field in ("all", "any", "not"):
        if dig(value, field) is not None:
            parts = list(map(_constraint, mappings_at(value, field, "constraints")))
            return _compound(field, parts)
    if dig(value, "cel") is None:
        raise Unresolvable("an empty olm.constraint")
    return Requirement(f"an operator that meets the CEL rule {text_at(value, 'cel', 'rule')}", None)


def _compound(field: str, parts: list[Requirement]) -> Requirement:
    word = "none" if field == "not" else field
    text = f"an operator that is or has {word} of ({'; '.join(part.text for part in parts)})"
    tests = [part.met_by for part in parts if part.met_by]
    if len(tests) < len(parts):
        return Requirement(text, None)

    def met_by(other: Candidate) -> bool:
        met = [test(other) for test in tests]
        return all(met) if field == "all" else any(met) == (field == "any")

    narrowing = parts if field == "all" else []
    package = next((part.package for part in narrowing if part.package), "")
    return Requirement(text, met_by, package, next((p.word for p in narrowing if p.word), ""))


_READERS: dict[str, Callable[[object], Requirement]] = {
    "olm.gvk.required": _api,
    "olm.package.required": _package,
    "olm.label.required": _label,
    "olm.constraint": _constraint,
}
