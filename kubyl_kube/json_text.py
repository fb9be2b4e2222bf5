"""JSON as kubectl takes it: one value or several in a row."""

import json
import re
from collections import Counter
from typing import Any, NoReturn

from kubyl_kube.limits import MAX_DEPTH, TOO_DEEP
from kubyl_kube.objects import Json
from kubyl_kube.scalars import meaning

_START = re.compile(r"\S")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class RepeatedKey(ValueError):
    """The JSON decoder cannot say on which line."""


def _mapping(pairs: list[tuple[str, Any]]) -> Json:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise RepeatedKey(f"the key {key[:60]!r} is there twice")
    return mapping


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"JSON has no {constant}")


def read(text: str, last_key_wins: bool = False) -> list[Any]:
    """Raises a `ValueError` that quotes no value, as any may be secret."""
    decoder = json.JSONDecoder(
        object_pairs_hook=None if last_key_wins else _mapping,
        parse_int=meaning,
        parse_float=meaning,
        parse_constant=_refuse,
    )
    documents, position = [], 0
    try:
        while start := _START.search(text, position):
            document, position = decoder.raw_decode(text, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        problem = "the JSON is cut short" if cut else f"not JSON: {error.msg.removesuffix(' at')}"
        raise ValueError(f"line {error.lineno}, column {error.colno}: {problem}") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    _check_depth(documents)
    if _SURROGATE.search(text):
        # Half of a pair cannot be written out again. Go reads it as U+FFFD.
        encoded = json.dumps(documents, ensure_ascii=False).encode("utf-16", "surrogatepass")
        documents = json.loads(encoded.decode("utf-16", "replace"))
    return [document for document in documents if document is not None]


def _check_depth(documents: list[Any]) -> None:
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
