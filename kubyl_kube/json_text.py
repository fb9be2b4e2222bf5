"""JSON as kubectl takes it: one value or several in a row."""

import json
import re
from collections import Counter
from functools import partial
from typing import Any, NoReturn

from kubyl_kube.limits import MAX_DEPTH, TOO_DEEP
from kubyl_kube.objects import Json
from kubyl_kube.scalars import meaning

_START = re.compile(r"\S")
_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*+"|(NaN|Infinity)')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class RepeatedKey(ValueError):
    """A mapping has a key twice. The JSON decoder cannot say on which line."""


def _mapping(repeats: list[tuple[str, int]] | None, pairs: list[tuple[str, Any]]) -> Json:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        keys = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        if repeats is None:
            raise RepeatedKey(f"the key {keys[0][:60]!r} is there twice")
        repeats += [(key, 0) for key in keys]
    return mapping


def _refuse(text: str, constant: str) -> NoReturn:
    position = next(found.start() for found in _CONSTANT.finditer(text) if found[1])
    raise json.JSONDecodeError(f"{constant} is not allowed", text, position)


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if not rest or error.msg.startswith("Unterminated"):
        return "the JSON is cut short"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if before.endswith(",") and rest[0] in "]}":
        return "JSON allows no comma before a closing bracket"
    return f"not JSON: {error.msg.removesuffix(' at')}"


def read(text: str, repeats: list[tuple[str, int]] | None = None) -> list[Any]:
    """Raises a `ValueError` that quotes no value, as any may be secret."""
    decoder = json.JSONDecoder(
        object_pairs_hook=partial(_mapping, repeats),
        parse_int=meaning,
        parse_float=meaning,
        parse_constant=partial(_refuse, text),
    )
    documents, position = [], 0
    try:
        while start := _START.search(text, position):
            document, position = decoder.raw_decode(text, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno}: {_cause(error)}") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    check_depth(documents)
    if _SURROGATE.search(text):
        # A lone UTF-16 surrogate cannot be encoded again. Go reads one as U+FFFD.
        encoded = json.dumps(documents, ensure_ascii=False).encode("utf-16", "surrogatepass")
        documents = json.loads(encoded.decode("utf-16", "replace"))
    return [document for document in documents if document is not None]


def check_depth(documents: list[Any]) -> None:
    level: list[Any] = [documents]
    for _ in range(MAX_DEPTH + 1):
        level = [
            member
            for holder in level
            for member in (holder.values() if type(holder) is dict else holder)
            if type(member) is dict or type(member) is list
        ]
        if not level:
            return
    raise ValueError(TOO_DEEP)
