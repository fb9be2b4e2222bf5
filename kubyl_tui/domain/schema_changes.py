"""Names each difference between two schemas, and says which can hurt."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from kubyl_kube.objects import Json
from kubyl_tui.domain.findings import quoted
from kubyl_tui.domain.schemas import (
    ALTERNATIVES,
    EACH_ITEM,
    EACH_VALUE,
    INT_OR_STRING,
    LOWER_BOUNDS,
    PRESERVES,
    PROSE,
    UPPER_BOUNDS,
    FieldPath,
    children,
    without_prose,
)


class Effect(Enum):
    HARMLESS = auto()
    REJECTS = auto()
    """A value that was valid may no longer be."""
    REMOVES = auto()
    """The field at the change's path leaves the schema."""
    CLOSES = auto()
    """Undeclared fields under the change's path are no longer kept."""
    ALTERS = auto()
    """Saved values pass OLM's check, but later reads or writes behave differently."""


@dataclass(frozen=True, slots=True)
class SchemaChange:
    path: FieldPath
    check: str
    effect: Effect
    message: str

    @property
    def is_routine(self) -> bool:
        """Not worth a finding of its own.

        An instance that the change makes invalid is still found.
        """
        # Only the operator writes `status`, and its new version comes with the schema.
        by_operator = self.path[:1] == ("status",)
        return self.effect == Effect.HARMLESS or by_operator or self.check == "quantity-pattern"

    @property
    def loses_data(self) -> bool:
        return self.effect in (Effect.REMOVES, Effect.CLOSES)


_Named = tuple[str, Effect, str]
_COMPARED_APART = {"type", INT_OR_STRING, "required", "properties", "items", *PROSE}
_ACCEPTS_MORE = {"number": {"integer"}, "int-or-string": {"integer", "string"}}
_FORMATS_WITHOUT_LIMIT = (None, "int64", "double", "password")
# What generators write for a resource.Quantity. Kubernetes itself parses no other.
_DECIMAL = r"(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))"
QUANTITY = f"^{_DECIMAL}(([KMGTPE]i)|[numkMGTPE]|([eE]{_DECIMAL}))?$"


def schema_changes(old: Json, new: Json, path: FieldPath = ()) -> Iterator[SchemaChange]:
    """A field that comes or goes counts once, at the top of its subtree."""
    if old == new:
        return
    if (was := _type(old)) != (now := _type(new)):
        # The root is an object whether or not its schema says so.
        wider = not path or now == "any" or was in _ACCEPTS_MORE.get(now, ())
        message = f"Type changes from {was} to {now}."
        yield SchemaChange(path, "type-changed", _rejects_if(not wider), message)
    for keyword in sorted((old.keys() | new.keys()) - _COMPARED_APART):
        if old.get(keyword) != new.get(keyword):
            yield from (SchemaChange(path, *named) for named in _keyword_changes(keyword, old, new))
    yield from _required_changes(old, new, path)
    before, after = children(old), children(new)
    opens = (PRESERVES in new and PRESERVES not in old) or EACH_VALUE in after
    for step, child in before.items():
        at = (*path, step)
        if step in after:
            yield from schema_changes(child, after[step], at)
        elif EACH_VALUE in after and step != EACH_ITEM:
            yield from schema_changes(child, after[EACH_VALUE], at)
        elif opens:
            message = "The field leaves the schema, but its value is kept as an unknown field."
            yield SchemaChange(at, "field-undeclared", Effect.HARMLESS, message)
        else:
            yield SchemaChange(at, "field-removed", Effect.REMOVES, "The field is removed.")
    for step in after:
        if step not in before:
            yield _added(old, after[step], (*path, step))


def loses_fields(old: Json, new: Json) -> bool:
    return any(change.loses_data for change in schema_changes(old, new))


def _added(parent: Json, field: Json, path: FieldPath) -> SchemaChange:
    # Where undeclared values were kept, instances may already hold one that does not fit.
    if PRESERVES in parent or "additionalProperties" in parent:
        message = f"The field must now be of type {_type(field)}; it could hold any value before."
        return SchemaChange(path, "field-declared", Effect.REJECTS, message)
    if path[0] == "metadata" and without_prose(field).keys() - {"type"}:
        message = "The name, which every instance has, is now restricted."
        return SchemaChange(path, "field-declared", Effect.REJECTS, message)
    default = f", default {quoted(field['default'])}" if "default" in field else ""
    return SchemaChange(
        path, "field-added", Effect.HARMLESS, f"New field ({_type(field)}{default})."
    )


def _required_changes(old: Json, new: Json, path: FieldPath) -> Iterator[SchemaChange]:
    before, after = set(old.get("required", ())), set(new.get("required", ()))
    for name in sorted(after - before):
        if all("default" in children(side).get(name, ()) for side in (old, new)):
            message = "Now required, but its default already gives every instance a value."
            yield SchemaChange((*path, name), "required-added", Effect.HARMLESS, message)
        else:
            message = "The field is now required."
            yield SchemaChange((*path, name), "required-added", Effect.REJECTS, message)
    for name in sorted(before - after):
        if name in children(new):
            yield SchemaChange((*path, name), "required-removed", Effect.HARMLESS, "Now optional.")


def _keyword_changes(keyword: str, old: Json, new: Json) -> Iterator[_Named]:
    was, now = old.get(keyword), new.get(keyword)
    said = describe_keyword(keyword, was, now)
    match keyword:
        case "enum":
            yield from _enum_changes(was, now)
        case "default":
            yield "default-changed", Effect.ALTERS, said
        case "x-kubernetes-validations":
            yield from _rule_changes(was or [], now or [])
        case "pattern" if now == QUANTITY:
            yield "quantity-pattern", Effect.REJECTS, "Must now be a quantity, such as 500m or 1Gi."
        case "pattern":
            yield "pattern-changed", _rejects_if(now is not None), said
        case "format":
            yield "format-changed", _rejects_if(now not in _FORMATS_WITHOUT_LIMIT), said
        case "nullable":
            yield "nullable-changed", _rejects_if(not now), said
        case "additionalProperties":
            if False in (was, now):
                yield "schema-changed", _rejects_if(now is False), said
            elif was is True and now is None and PRESERVES not in new:
                yield "unknown-fields-pruned", Effect.CLOSES, "Undeclared fields are now dropped."
        case "x-kubernetes-embedded-resource" if not now and PRESERVES not in new:
            message = "No longer an embedded resource: undeclared kind and metadata are dropped."
            yield "unknown-fields-pruned", Effect.CLOSES, message
        case "x-kubernetes-list-type" | "x-kubernetes-list-map-keys":
            unique = now not in (None, "atomic")
            yield "list-type-changed", Effect.ALTERS if unique else Effect.HARMLESS, said
        case "x-kubernetes-map-type":
            yield "schema-changed", Effect.HARMLESS, said
        case _ if keyword == PRESERVES:
            if now or EACH_VALUE in children(new):
                yield "unknown-fields-kept", Effect.HARMLESS, "Undeclared fields are now kept."
            else:
                yield "unknown-fields-pruned", Effect.CLOSES, "Undeclared fields are now dropped."
        case _ if keyword in LOWER_BOUNDS + UPPER_BOUNDS:
            tighter = _is_tighter(keyword, was, now)
            yield "bound-narrowed" if tighter else "bound-widened", _rejects_if(tighter), said
        case _ if keyword in ALTERNATIVES:
            yield from _alternative_changes(keyword, old, new)
        case _:
            yield "schema-changed", _rejects_if(now is not None), said


def _is_tighter(keyword: str, was: float | None, now: float | None) -> bool:
    if now is None:
        return False
    if keyword in UPPER_BOUNDS:
        return was is None or now < was
    return now > was if was is not None else keyword == "minimum" or now > 0


def _enum_changes(was: list[Any] | None, now: list[Any] | None) -> Iterator[_Named]:
    if now is None:
        yield "enum-widened", Effect.HARMLESS, "Any value is now allowed."
    elif was is None:
        yield "enum-narrowed", Effect.REJECTS, f"The field now allows only {_values(now)}."
    else:
        if lost := [value for value in was if value not in now]:
            yield "enum-narrowed", Effect.REJECTS, f"The field no longer allows {_values(lost)}."
        if gained := [value for value in now if value not in was]:
            yield "enum-widened", Effect.HARMLESS, f"The field now also allows {_values(gained)}."


def _rule_changes(was: list[Json], now: list[Json]) -> Iterator[_Named]:
    before, after = ({" ".join(rule["rule"].split()) for rule in rules} for rules in (was, now))
    for rule in sorted(after - before):
        message = f"New CEL rule, which OLM does not try on existing instances: {rule}"
        yield "rule-added", Effect.ALTERS, message
    for rule in sorted(before - after):
        yield "rule-removed", Effect.HARMLESS, f"CEL rule removed: {rule}"


def _alternative_changes(keyword: str, old: Json, new: Json) -> Iterator[_Named]:
    before, after = ([without_prose(each) for each in s.get(keyword, ())] for s in (old, new))
    lost = [each for each in before if each not in after]
    gained = [each for each in after if each not in before]
    restates_type = INT_OR_STRING in new and after == [{"type": "integer"}, {"type": "string"}]
    if (lost or gained) and not restates_type:
        wider = {"allOf": not gained, "anyOf": not after or (before and not lost)}
        message = f"{keyword} gains {len(gained)} and loses {len(lost)} of its schemas."
        yield "alternatives-changed", _rejects_if(not wider.get(keyword, not after)), message


def _type(schema: Json) -> str:
    return "int-or-string" if INT_OR_STRING in schema else str(schema.get("type", "any"))


def _rejects_if(narrower: bool) -> Effect:
    return Effect.REJECTS if narrower else Effect.HARMLESS


def _values(values: list[Any]) -> str:
    return ", ".join(map(quoted, values))


def describe_keyword(keyword: str, was: object, now: object) -> str:
    if was is None:
        return f"The schema gains {keyword} {quoted(now)}."
    if now is None:
        return f"The schema loses {keyword} {quoted(was)}."
    return f"The {keyword} changes from {quoted(was)} to {quoted(now)}."
