"""Objects with one field missing, null, mistyped or hostile."""

import json
from contextlib import suppress

from kubyl_kube.dump_objects import objects_in

MISSING = object()
HOSTILE = "[bold red]x[/] [@click=app.quit]y[/ \x1b]0;title\x07\x1b[2J\u202e 漢字🙂\n\ttwo"
SCALARS = (MISSING, None, "", HOSTILE, -7, 10**18, 1.5, True)
VALUES = (*SCALARS, [], [None], [["a"]], ["a", 1], [{}], {}, {"a": {}})
_IDENTITY = {("apiVersion",), ("kind",), ("metadata",)}


def _opened(value):
    """Annotations and plan steps hold JSON as text, and its fields can be bad too."""
    with suppress(ValueError):
        if isinstance(value, str) and value.startswith(("{", "[")):
            return json.loads(value)
    return value


def paths_in(value, path=()):
    """Of a list, only the first and last entries."""
    if path and path not in _IDENTITY:
        yield path
    value = _opened(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from paths_in(inner, (*path, key))
    elif isinstance(value, list) and value:
        for at in sorted({0, len(value) - 1}):
            yield from paths_in(value[at], (*path, at))


def _with(value, path, new):
    copy, (step, *rest) = _opened(value).copy(), path
    if rest:
        copy[step] = _with(copy[step], rest, new)
    elif new is MISSING:
        del copy[step]
    else:
        copy[step] = new
    return json.dumps(copy) if isinstance(value, str) else copy


def damaged(obj, path, value):
    """The object as a dump would yield it, which is none if it has lost its identity."""
    return objects_in(json.dumps(_with(obj, path, value)), "dump.json")[0]
