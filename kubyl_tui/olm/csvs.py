"""ClusterServiceVersions: which are real, what they are versions of, and how they follow on."""

import json
import re
from collections.abc import Iterable

from kubyl_kube.objects import (
    Json,
    annotations_of,
    conditions_of,
    labels_of,
    mappings_at,
    name_of,
    namespace_of,
    text_at,
)

COPIED_FROM = "olm.copiedFrom"
PROPERTIES = "operatorframework.io/properties"
SUGGESTED_NAMESPACE = "operatorframework.io/suggested-namespace"
INITIALIZATION = "operatorframework.io/initialization-resource"
_VERSIONED_NAME = re.compile(r"(.+?)[.-]v?(\d+\.\d+.*)")


def is_copy(csv: Json) -> bool:
    home = annotations_of(csv).get("olm.operatorNamespace") or namespace_of(csv)
    return (
        COPIED_FROM in labels_of(csv)
        or text_at(csv, "status", "reason") == "Copied"
        or home != namespace_of(csv)
    )


def phase_of(obj: Json) -> str:
    return text_at(obj, "status", "phase")


def parse_properties(text: object) -> list[Json]:
    """The `{type, value}` entries of a properties string. Numbers stay text: 4.10 is not 4.1."""
    try:
        parsed = json.loads(str(text), parse_float=str)
    except (ValueError, RecursionError):
        return []
    return mappings_at(parsed) or mappings_at(parsed, "properties")


def package_property(text: object) -> tuple[str, str]:
    """The package and version that a properties string declares; empty if it has none."""
    for entry in parse_properties(text):
        if entry.get("type") == "olm.package":
            return text_at(entry, "value", "packageName"), text_at(entry, "value", "version")
    return "", ""


def split_name(csv_name: str) -> tuple[str, str]:
    """Package and version by naming convention: a last resort, as nothing enforces it."""
    match = _VERSIONED_NAME.fullmatch(csv_name)
    return (match[1], match[2]) if match else (csv_name, "")


def package_of(csv: Json) -> str:
    return package_property(annotations_of(csv).get(PROPERTIES))[0] or split_name(name_of(csv))[0]


def version_of(csv: Json) -> str:
    return text_at(csv, "spec", "version") or split_name(name_of(csv))[1]


def replaces(csv: Json) -> str:
    return text_at(csv, "spec", "replaces")


def api_entries(spec: object, role: str = "owned") -> list[Json]:
    """The CRDs and API services that a CSV's spec lists as `owned` or `required`."""
    sorts = ("customresourcedefinitions", "apiservicedefinitions")
    return [entry for sort in sorts for entry in mappings_at(spec, sort, role)]


def api_group(entry: object) -> str:
    """A property names its group; a CSV's description of a CRD has it in the CRD's name."""
    return text_at(entry, "group") or text_at(entry, "name").partition(".")[2]


class Lineages:
    """The CSVs of one namespace, or else its copies, linked by `spec.replaces`."""

    def __init__(self, csvs: Iterable[Json], *, copies: bool = False) -> None:
        self.by_name = {name_of(csv): csv for csv in csvs if is_copy(csv) == copies}
        self._successors = {replaces(csv): csv for csv in self.by_name.values()}

    def through(self, name: str) -> list[Json]:
        """The CSV of that name with those it replaces and those that replace it, oldest first."""
        if name not in self.by_name:
            return []
        chain, seen = [self.by_name[name]], {name}
        while (older := self.by_name.get(replaces(chain[0]))) and name_of(older) not in seen:
            chain.insert(0, older)
            seen.add(name_of(older))
        while (newer := self._successors.get(name_of(chain[-1]))) and name_of(newer) not in seen:
            chain.append(newer)
            seen.add(name_of(newer))
        return chain


def running_in(lineage: list[Json]) -> Json:
    """The CSV in charge. An old one keeps running until its successor has succeeded."""
    return next(filter(has_run, reversed(lineage)), lineage[0])


def has_run(csv: Json) -> bool:
    return "Succeeded" in (phase_of(csv), *(step.get("phase") for step in conditions_of(csv)))


def is_running(csv: Json) -> bool:
    """One that is being replaced still runs."""
    return phase_of(csv) in ("Succeeded", "Replacing")


def unmet_requirements(csv: Json) -> list[Json]:
    needs = mappings_at(csv, "status", "requirementStatus")
    return [need for need in needs if need.get("status") != "Present"]


def described_crds(csv: Json, relation: str) -> list[Json]:
    """The CRDs that a CSV lists as `owned` or as `required`."""
    return mappings_at(csv, "spec", "customresourcedefinitions", relation)
