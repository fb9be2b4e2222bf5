"""OpenAPI schemas as CRDs hold them, and paths into what they describe."""

from collections.abc import Callable, Iterator
from typing import Any

from kubyl_kube.objects import Json

Path = tuple[str, ...]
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
    return rebuilt(schema, lambda node: {k: v for k, v in node.items() if _is_stored(k, v)})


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


def show_path(path: tuple[str | int, ...]) -> str:
    return "".join(map(_show_step, path)).removeprefix(".") or "(root)"


def _show_step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return {EACH_ITEM: step, EACH_VALUE: ".*"}.get(step, f".{step}")


def places(value: Any, path: Path, at: tuple[str | int, ...] = ()) -> Iterator[str]:
    """Where an instance has something at a schema's `path`."""
    if not path:
        yield show_path(at)
    elif isinstance(value, list) and path[0] == EACH_ITEM:
        for index, item in enumerate(value):
            yield from places(item, path[1:], (*at, index))
    elif isinstance(value, dict):
        for key in value if path[0] == EACH_VALUE else value.keys() & path[:1]:
            yield from places(value[key], path[1:], (*at, key))


def pruned(value: Any, schema: Json, at: tuple[str | int, ...] = ()) -> Iterator[str]:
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
                yield show_path((*at, key))
