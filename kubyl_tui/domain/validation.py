"""Validates instances as OLM does: the OpenAPI schema alone, with no CEL, pruning or defaults."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import jsonschema_rs
import re2

from kubyl_kube.objects import Json
from kubyl_tui.domain import formats
from kubyl_tui.domain.findings import quoted, shorten
from kubyl_tui.domain.schemas import (
    ALTERNATIVES,
    INT_OR_STRING,
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    rebuilt,
    show_path,
)

_SAME_IN_DRAFT_4 = {
    *("properties", "items", "additionalProperties", "multipleOf", "uniqueItems"),
    *LOWER_BOUNDS,
    *UPPER_BOUNDS,
}
_CREDENTIAL = re.compile(
    r"(?i)(passw(or)?d|passphrase|secret|token|credential|(api|access|secret|private)[_-]?key)s?"
    r"(\[\d+\])?$|(env\w*|headers)\[\d+\]\.value$"
)
"""Fields whose value is never quoted, since findings go into tickets and files for git."""


class Violation(NamedTuple):
    field: str
    problem: str


class UnusableSchema(ValueError):
    """The API server would not accept this schema either."""


class Validator:
    def __init__(self, schema: Json, *, quote_values: bool = True) -> None:
        self.undecided: set[str] = set()
        """The patterns and formats that some instance met, and that could not be applied."""
        self._schema, self._quotes = schema, quote_values
        undecided, mask = self.undecided, None if quote_values else "The value"

        class GoRules:
            """What Go's libraries decide, and Rust's would decide otherwise."""

            def __init__(self, parent_schema: Json, value: Any, schema_path: list[str | int]):
                self.rules = value

            def validate(self, instance: Any) -> None:
                if problem := _go_problem(self.rules, instance, mask, undecided.add):
                    raise ValueError(problem)

        try:
            self._compiled = jsonschema_rs.Draft4Validator(
                rebuilt(schema, _as_draft_4), keywords={"go": GoRules}, offline=True, mask=mask
            )
        except ValueError as error:
            raise UnusableSchema(shorten(str(error).partition("\n")[0], 200)) from None

    @cached_property
    def _masking(self) -> "Validator":
        return Validator(self._schema, quote_values=False)

    def violations(self, instance: Any) -> Iterator[Violation]:
        found = list(self._violations(instance))
        hidden = {each.field for each in found if self._quotes and _CREDENTIAL.search(each.field)}
        yield from (each for each in found if each.field not in hidden)
        if hidden:
            yield from (each for each in self._masking.violations(instance) if each.field in hidden)

    def _violations(self, instance: Any) -> Iterator[Violation]:
        for error in self._compiled.iter_errors(instance):
            path, kind = tuple(error.instance_path), error.kind
            if isinstance(kind, jsonschema_rs.ValidationErrorKind.Required):
                yield Violation(show_path((*path, kind.property)), "The required field is missing")
            else:
                yield Violation(show_path(path), _problem(error))


def _problem(error: jsonschema_rs.ValidationError) -> str:
    """The library's sentence, unless it would quote a whole object or list."""
    if not isinstance(error.instance, dict | list):
        return shorten(error.message, 300)
    what = "The object" if isinstance(error.instance, dict) else "The list"
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Type):
        return f"{what} is not of type {' or '.join(error.kind.types)}"
    return f"{what} does not satisfy {error.kind.name}"


def _as_draft_4(node: Json) -> Json:
    out = {keyword: value for keyword, value in node.items() if keyword in _SAME_IN_DRAFT_4}
    types = ["integer", "string"] if INT_OR_STRING in node else [node.get("type")]
    if types != [None]:
        out["type"] = [*types, "null"] if node.get("nullable") else types
    if node.get("required"):
        out["required"] = list(dict.fromkeys(node["required"]))
    if "enum" in node:
        # Go finds null in no enum, even one that lists it.
        values = {repr(value): value for value in node["enum"] if value is not None}
        out["enum"] = list(values.values())
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if node.get(flag) and bound in node:
            out[flag] = True
    if logic := {keyword: node[keyword] for keyword in (*ALTERNATIVES, "not") if keyword in node}:
        # Go asks only for the type and the enum of a null.
        may_be_null = "null" in out.get("type", ["null"])
        out |= {"anyOf": [{"type": "null"}, logic]} if may_be_null else logic
    if rules := {keyword: node[keyword] for keyword in ("pattern", "format") if keyword in node}:
        out["go"] = rules
    return out


def _go_problem(rules: Json, value: Any, mask: str | None, undecided: Callable[[str], None]) -> str:
    if isinstance(value, str) and (pattern := rules.get("pattern")):
        if (search := _searcher(pattern)) is None:
            undecided(f"the pattern {quoted(pattern)}")
        elif not search(value):
            return f"{mask or quoted(value)} does not match {pattern}"
    fits = formats.fits(rules.get("format", ""), value)
    if fits is None:
        undecided(f"the format {rules['format']}")
    return f"{mask or quoted(value)} is not a valid {rules['format']}" if fits is False else ""


@lru_cache(maxsize=1024)
def _searcher(pattern: str) -> Callable[[str], object] | None:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        search: Callable[[str], object] = re2.compile(pattern, options).search
    except re2.error:
        return None
    return search
