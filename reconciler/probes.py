"""Progression probes: why a live object is not ready yet."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from kubyl_kube.objects import Json, condition, dig, group_kind, labels_of
from reconciler.names import is_label_key, is_label_value

_MISSING = object()
_LONGEST_VALUE = 80
_NEEDS_VALUES = {"In": True, "NotIn": True, "Exists": False, "DoesNotExist": False}


def failures(probes: Sequence[Json], obj: Json) -> list[str]:
    """A message for each probe result that is False or Unknown. Empty means ready."""
    if not probes:
        return []
    if _is_stale(dig(obj, "status", "observedGeneration"), obj):
        return ["status.observedGeneration has not caught up with metadata.generation"]
    messages = (
        _failure(assertion, obj)
        for probe in probes
        if selects(probe.get("selector") or {}, obj)
        for assertion in probe.get("assertions") or []
    )
    return list(dict.fromkeys(filter(None, messages)))


def problems(probes: Sequence[Json]) -> list[str]:
    """Why the probes are invalid, if they are. The CRD does not validate label selectors."""
    return [
        f"probe {number}: {problem}"
        for number, probe in enumerate(probes, 1)
        for problem in _problems(probe)
    ]


def _problems(probe: Json) -> Iterator[str]:
    if dig(probe, "selector", "type") not in ("GroupKind", "Label"):
        yield f"unknown selector type {dig(probe, 'selector', 'type')!r}"
    for assertion in probe.get("assertions") or []:
        if assertion.get("type") not in ("ConditionEqual", "FieldsEqual", "FieldValue"):
            yield f"unknown assertion type {assertion.get('type')!r}"
    for key, operator, values in _requirements(dig(probe, "selector", "label", default={})):
        if not is_label_key(key):
            yield f"{key!r} is not a valid label key"
        yield from (f"{v!r} is not a valid label value" for v in values if not is_label_value(v))
        if operator not in _NEEDS_VALUES:
            yield f"{operator!r} is not a label selector operator"
        elif _NEEDS_VALUES[operator] != bool(values):
            yield f"{operator} {'takes no' if values else 'needs'} values"


def _requirements(selector: Json) -> Iterator[tuple[str, str, list[str]]]:
    for key, value in (selector.get("matchLabels") or {}).items():
        yield key, "In", [value]
    for term in selector.get("matchExpressions") or []:
        yield term.get("key", ""), term.get("operator", ""), term.get("values") or []


def selects(selector: Json, obj: Json) -> bool:
    if wanted := selector.get("groupKind"):
        return group_kind(obj) == (wanted.get("group", ""), wanted.get("kind"))
    labels = labels_of(obj)
    return all(
        (labels.get(key) in values if values else key in labels) == (operator in ("In", "Exists"))
        for key, operator, values in _requirements(selector.get("label") or {})
    )


def _failure(assertion: Json, obj: Json) -> str:
    match assertion:
        case {"conditionEqual": {"type": kind, "status": status}}:
            found = condition(obj, kind)
            if not found:
                return f"condition {kind} is not reported yet"
            if _is_stale(found.get("observedGeneration"), obj):
                return f"condition {kind} is about an older generation"
            if found.get("status") != status:
                return f"condition {kind} is {_shown(found.get('status'), obj)}, not {status}"
        case {"fieldsEqual": {"fieldA": path_a, "fieldB": path_b}}:
            a, b = _at(obj, path_a), _at(obj, path_b)
            if a is _MISSING or b is _MISSING:
                return f"{path_a if a is _MISSING else path_b} is missing"
            if not _equal(a, b):
                return f"{path_a} is {_shown(a, obj)}, but {path_b} is {_shown(b, obj)}"
        case {"fieldValue": {"fieldPath": path, "value": value}}:
            actual = _at(obj, path)
            if actual is _MISSING:
                return f"{path} is missing"
            if actual != value:
                return f"{path} is {_shown(actual, obj)}, not {_shown(value, obj)}"
        case _:
            return f"an assertion of type {assertion.get('type')} cannot be evaluated"
    return ""


def _is_stale(observed: Any, obj: Json) -> bool:
    return type(observed) is int and observed != dig(obj, "metadata", "generation", default=0)


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        value = value.get(step, _MISSING) if isinstance(value, dict) else _MISSING
    return value


def _equal(a: Any, b: Any) -> bool:
    # Python's own comparison takes True for 1.
    return _json(a) == _json(b)


def _json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def _shown(value: Any, obj: Json) -> str:
    if group_kind(obj) == ("", "Secret"):
        return "(hidden)"
    text = _json(value)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
