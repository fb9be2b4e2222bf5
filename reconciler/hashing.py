"""The template hash and the phase digest, computed over the same bytes as upstream's Go code."""

import hashlib
import string
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import orjson

from kubyl_kube.objects import Json

INT64 = range(-(2**63), 2**63)

# Go writes a struct's fields in the order they are declared. Each struct is listed here under the
# name of the field that holds it; a `*` marks a field that is written even when it is empty.
_STRUCTS = {
    "template": "metadata spec",
    "metadata": "labels annotations",
    "spec": "phases progressionProbes collisionProtection",
    "phases": "name objects* collisionProtection",
    "objects": "type inlineManifest secretRef collisionProtection",
    "secretRef": "name namespace key",
    "progressionProbes": "selector assertions",
    "selector": "type groupKind label",
    "groupKind": "group* kind*",
    "label": "matchLabels matchExpressions",
    "matchExpressions": "key* operator* values",
    "assertions": "type conditionEqual fieldsEqual fieldValue",
    "conditionEqual": "type status",
    "fieldsEqual": "fieldA fieldB",
    "fieldValue": "fieldPath value",
}
_ESCAPES = {mark.encode(): b"\\u%04x" % ord(mark) for mark in "<>&\u2028\u2029"}
_BASE_36 = string.digits + string.ascii_lowercase


def template_hash(template: Json) -> str:
    """Takes `spec.template` as the server returns it, since the server prunes and normalises."""
    number = int.from_bytes(hashlib.sha224(template_bytes(template)).digest())
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = _BASE_36[digit] + digits
    return digits or "0"


def template_bytes(template: Json) -> bytes:
    return _encode(_typed("template", template)) + b"\n"


def phase_digest(name: str, manifests: Iterable[Json]) -> str:
    phase = _free_form({"name": name, "objects": list(manifests)})
    return "sha256:" + hashlib.sha256(_encode(phase)).hexdigest()


def _typed(field: str, value: Any) -> Any:
    if field not in _STRUCTS:
        return _free_form(value)
    if isinstance(value, list):
        return [_typed(field, item) for item in value]
    struct = {}
    for member in _STRUCTS[field].split():
        name = member.removesuffix("*")
        if value.get(name) or (name != member and name in value):
            struct[name] = _typed(name, value[name])
    return struct


def _free_form(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {key: _free_form(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_free_form(item) for item in value]
    if isinstance(value, float) or (isinstance(value, int) and value not in INT64):
        return orjson.Fragment(go_float(float(value)))
    return value


def go_float(number: float) -> str:
    shortest = Decimal(repr(number)).normalize()
    return format(shortest, "f" if number == 0 or 1e-6 <= abs(number) < 1e21 else "e")


def _encode(value: Any) -> bytes:
    encoded = orjson.dumps(value)
    for mark, escape in _ESCAPES.items():
        encoded = encoded.replace(mark, escape)
    return encoded
