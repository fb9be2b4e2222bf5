"""OLM v1's CRD upgrade safety check. It reads no instance, and refuses what it does not know."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from kubyl_kube.objects import Json
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_findings import CrdPolicy, place_name
from kubyl_tui.domain.findings import Finding, Level, Section, quoted
from kubyl_tui.domain.schema_changes import describe_keyword
from kubyl_tui.domain.schemas import (
    ALTERNATIVES,
    EACH_VALUE,
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    FieldPath,
    children,
    without_prose,
)

CHECK = "crd-safety-refused"
_FIX = (
    "Stay on the installed version, or read this review's other findings and then set"
    " spec.install.preflight.crdUpgradeSafety.enforcement to None."
)
_NOT_COMPARED = {"description", "properties", "items", "required"}
# The check compares these whole, so beneath them even a description or a new field counts.
_OPAQUE = ("additionalProperties", "not", *ALTERNATIVES)


class _Refusal(NamedTuple):
    path: FieldPath
    message: str
    values: str = ""
    """Tells apart two changes that read alike."""


@dataclass(frozen=True)
class OlmV1(CrdPolicy):
    checks_crds: bool = True

    def invalid_instance(self, new: Crd) -> tuple[Level, str]:
        return Level.WARNING, "OLM v1 does not check this, and writes to this field will fail."

    def refusals(self, old: Crd, new: Crd) -> Iterator[Finding]:
        """A changed scope and a dropped stored version are left to the API server's refusal."""
        if not self.checks_crds:
            return
        for version in (name for name in old.versions if name in new.versions):
            for refusal in _refusals(old.schema(version), new.schema(version)):
                yield _finding(new, version, refusal, "")
        if new.has_webhook:
            return
        for lower, higher in combinations(new.served, 2):
            known = set()
            if lower in old.served and higher in old.served:
                known = set(_refusals(old.schema(lower), old.schema(higher)))
            for refusal in _refusals(new.schema(lower), new.schema(higher)):
                if refusal not in known:
                    yield _finding(new, higher, refusal, f"From {lower} to {higher}: ")


def _finding(crd: Crd, version: str, refusal: _Refusal, lead: str) -> Finding:
    place = (crd.name, version, *refusal.path)
    message = f"{lead}{refusal.message} OLM v1's CRD safety check refuses this."
    return Finding(Section.CRDS, Level.BLOCKER, CHECK, place_name(place), message, place, _FIX)


def _refusals(old: Json, new: Json, path: FieldPath = ()) -> Iterator[_Refusal]:
    if old == new:
        return
    for keyword in sorted((old.keys() | new.keys()) - _NOT_COMPARED):
        was, now = old.get(keyword), new.get(keyword)
        if was != now and (message := _objection(keyword, old, new)):
            yield _Refusal(path, message, json.dumps([was, now], sort_keys=True))
    for name in sorted(set(new.get("required", ())) - set(old.get("required", ()))):
        yield _Refusal((*path, name), "The field is now required.")
    after = children(new)
    for step, child in children(old).items():
        if step == EACH_VALUE:
            continue
        if step in after:
            yield from _refusals(child, after[step], (*path, step))
        else:
            yield _Refusal((*path, step), "The field is removed.")


def _objection(keyword: str, old: Json, new: Json) -> str:
    was, now = old.get(keyword), new.get(keyword)
    if keyword in LOWER_BOUNDS + UPPER_BOUNDS:
        if now is None or (was is not None and (now > was) == (keyword in UPPER_BOUNDS)):
            return ""
    elif keyword == "enum" and was:
        lost = [value for value in was if value not in (now or ())]
        return f"Its enum no longer lists {', '.join(map(quoted, lost))}." if lost else ""
    elif keyword in _OPAQUE and was and now:
        before, after = (without_prose({keyword: side}) for side in (was, now))
        return f"{'A description' if before == after else 'The schema'} under {keyword} changes."
    return describe_keyword(keyword, was, now)
