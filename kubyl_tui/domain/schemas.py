"""OpenAPI schemas as CRDs hold them, and paths into what they describe."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Any

from kubyl_kube.objects import Json

FieldPath = tuple[str, ...]
Place = tuple[str | int, ...]
"""A path into an instance: keys and indexes."""
EACH_ITEM, EACH_VALUE = "[*]", "{*}"
PRESERVES = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "x-kubernetes-int-or-string"
ALTERNATIVES = ("allOf", "anyOf", "oneOf")
PROSE = ("description", "title", "example", "externalDocs")
LOWER_BOUNDS = ("minimum", "minLength", "minItems", "minProperties")
UPPER_BOUNDS = ("maximum", "maxLength", "maxItems", "maxProperties")

_SINGLE_CHILD = ("items", "additionalProperties", "not")
_KEPT_WHEN_EMPTY = {"default", "example", *_SINGLE_CHILD, *LOWER_BOUNDS, *UPPER_BOUNDS}
_KEPT = {
    *("type", "format", "pattern", "enum", "required", "nullable", "properties", "multipleOf"),
    *("exclusiveMinimum", "exclusiveMaximum", "uniqueItems", *ALTERNATIVES, *PROSE),
}
_LEAVES = _KEPT - {"properties", *ALTERNATIVES}


def rebuilt(schema: Json, change: Callable[[Json], Json]) -> Json:
    """A copy in which `change` has been applied to every node, children first."""
    node = dict(schema)
    if node.get("properties"):
        # A property may be called `description` or `items`, so its name is no keyword.
        node["properties"] = {
            name: rebuilt(child or {}, change) for name, child in node["properties"].items()
        }
    for keyword in _SINGLE_CHILD:
        if isinstance(node.get(keyword), dict):
            node[keyword] = rebuilt(node[keyword], change)
    for keyword in ALTERNATIVES:
        if node.get(keyword):
            node[keyword] = [rebuilt(child, change) for child in node[keyword]]
    return change(node)


def as_stored(schema: Json) -> Json:
    """Less what the API server drops on the way in: unknown keywords and zero values."""
    if _is_as_stored(schema):  # Nearly all are, and looking takes a third of the time of a copy.
        return schema
    return rebuilt(schema, lambda node: {k: v for k, v in node.items() if _is_stored(k, v)})


def _is_as_stored(schema: Json) -> bool:
    nodes = [schema]
    for node in nodes:
        if not isinstance(node, dict):
            return False
        for keyword, value in node.items():
            if value and keyword in _LEAVES:
                continue
            if not _is_stored(keyword, value):
                return False
            if keyword == "properties":
                nodes += value.values()
            elif keyword in ALTERNATIVES:
                nodes += value
            elif keyword in _SINGLE_CHILD and isinstance(value, dict):
                nodes.append(value)
    return True


def _is_stored(keyword: str, value: object) -> bool:
    if keyword in _KEPT_WHEN_EMPTY:
        return value is not None
    return bool(value) and (keyword in _KEPT or keyword.startswith("x-kubernetes-"))


def without_prose(schema: Json) -> Json:
    return rebuilt(schema, lambda node: {k: v for k, v in node.items() if k not in PROSE})


def children(schema: Json) -> dict[str, Json]:
    """The schemas one step down, by path step."""
    found = dict(sorted(schema.get("properties", {}).items()))
    for step, keyword in ((EACH_ITEM, "items"), (EACH_VALUE, "additionalProperties")):
        if isinstance(schema.get(keyword), dict):
            found[step] = schema[keyword]
    return found


def show_path(path: Place) -> str:
    return "".join(map(_show_step, path)).removeprefix(".") or "(root)"


def _show_step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return {EACH_ITEM: step, EACH_VALUE: ".*"}.get(step, f".{step}")


def values_at(value: Any, path: FieldPath, at: Place = ()) -> Iterator[tuple[Place, Any]]:
    """What an instance has at a schema's `path`, and where."""
    if not path:
        yield at, value
    elif isinstance(value, list) and path[0] == EACH_ITEM:
        for index, item in enumerate(value):
            yield from values_at(item, path[1:], (*at, index))
    elif isinstance(value, dict):
        for key in value if path[0] == EACH_VALUE else value.keys() & path[:1]:
            yield from values_at(value[key], path[1:], (*at, key))


def pruned(value: Any, schema: Json, at: Place = ()) -> Iterator[Place]:
    """The fields of an instance that the API server drops because `schema` does not know them."""
    if isinstance(value, list) and isinstance(items := schema.get("items"), dict):
        items = items | {PRESERVES: True} if PRESERVES in schema else items
        for index, item in enumerate(value):
            yield from pruned(item, items, (*at, index))
    elif isinstance(value, dict):
        is_object = not at or "x-kubernetes-embedded-resource" in schema
        declared, others = schema.get("properties", {}), schema.get("additionalProperties")
        for key, member in value.items():
            if is_object and key in ("apiVersion", "kind", "metadata"):
                continue
            if isinstance(child := declared.get(key, others), dict):
                yield from pruned(member, child, (*at, key))
            elif not child and PRESERVES not in schema:
                yield (*at, key)


def without_unknown(instance: Json, schema: Json) -> Json:
    """The instance as the API server prunes it."""
    if not (unknown := list(pruned(instance, schema))):
        return instance
    kept = deepcopy(instance)
    for *parent, key in unknown:
        del reduce(getitem, parent, kept)[key]  # type: ignore[arg-type]
    return kept


def defaulted(value: Any, schema: Json) -> Any:
    """A copy with the defaults that the API server fills in whenever it reads an instance."""
    if isinstance(value, list) and isinstance(items := schema.get("items"), dict):
        return [defaulted(item, items) for item in value]
    if not isinstance(value, dict):
        return value
    declared, others = schema.get("properties", {}), schema.get("additionalProperties")
    defaults = {name: child["default"] for name, child in declared.items() if "default" in child}
    return {
        key: defaulted(member, child)
        if isinstance(child := declared.get(key, others), dict)
        else member
        for key, member in (defaults | value).items()
    }
