"""Cuts a catalog's file, JSON or YAML, into blocks of whole records, and finds their packages.

Most of a large catalog is never looked at, so a record is parsed in full only when it is wanted.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

import msgspec
import orjson

from kubyl_kube.documents import parse
from kubyl_kube.errors import BadInput
from kubyl_kube.limits import check_size
from kubyl_kube.objects import Json, text_at
from kubyl_kube.scalars import meaning

BLOCK_BYTES = 2**20
MAX_RECORD_BYTES = 96 * 2**20
NAMED = ("olm.package", "olm.channel", "olm.bundle")
"""The schemas whose records belong to a package, and have a name of their own in it."""
_JSON_START = re.compile(rb"\s*+\{")
_DOCUMENT_END = re.compile(rb"\n(?=---\s)")
# Only a record's own keys start a line.
_KEY = re.compile(rb"\n(schema|package|name):([^\n]*)")
_WORD = re.compile(rb" +([\"']?)([A-Za-z0-9][-\w.]*)\1\s*")


class _Head(msgspec.Struct):
    schema: str = ""
    package: str = ""
    name: Any = ""

    @classmethod
    def of(cls, record: object) -> "_Head":
        return cls(*(text_at(record, key) for key in cls.__struct_fields__))

    @property
    def owner(self) -> str:
        return str(self.name) if self.schema == "olm.package" else self.package


_HEADS = msgspec.json.Decoder(_Head)
_TEXTS = msgspec.json.Decoder(msgspec.Raw)


def blocks(stream: IO[bytes], file: str) -> Iterator[tuple[bytes, int, set[str]]]:
    """Each with the number of lines before it, and the packages that it has records of."""
    pending, lines, next_try = bytearray(stream.read(BLOCK_BYTES)), 0, 0
    boundary = b"\n{" if _JSON_START.match(pending) else b"\n---"
    while more := stream.read(BLOCK_BYTES):
        # A try that fails doubles the wait for the next, so one huge record costs no more.
        if len(pending) >= next_try:
            block = bytes(memoryview(pending)[: pending.rfind(boundary) + 1])
            if block and (owners := _owners(block, file, lines, may_be_cut=True)) is not None:
                yield block, lines, owners
                lines += block.count(b"\n")
                del pending[: len(block)]
            next_try = 2 * len(pending) if len(pending) > BLOCK_BYTES else 0
        check_size(len(pending), MAX_RECORD_BYTES, f"{file}: a record")
        pending += more
    block = bytes(pending)
    yield block, lines, _owners(block, file, lines) or set()


def _owners(block: bytes, file: str, lines: int, may_be_cut: bool = False) -> set[str] | None:
    """None if the block ends inside a record."""
    if _JSON_START.match(block):
        try:
            heads = _HEADS.decode_lines(block)
        except (ValueError, RecursionError) as error:
            if may_be_cut and "truncated" in str(error):
                return None
            heads = list(map(_Head.of, _parsed(block, file, lines)))
    else:
        heads = []
        for document, above in _documents(block, lines):
            head = _glance(document)
            heads += [head] if head else map(_Head.of, _parsed(document, file, above))
    if not all(head.schema for head in heads):
        raise BadInput(f"{file}: a document has no schema, so it is not part of a catalog")
    if stray := next((h.schema for h in heads if h.schema in NAMED and not h.owner), ""):
        raise BadInput(f"{file}: an {stray} does not name its package")
    return {head.owner for head in heads} - {""}


def records_of(package: str, block: bytes, file: str, lines: int) -> list[Json]:
    if _JSON_START.match(block):
        try:
            texts = _TEXTS.decode_lines(block)
            return [orjson.loads(bytes(t)) for t in texts if _HEADS.decode(t).owner == package]
        except (ValueError, RecursionError):
            found = _parsed(block, file, lines)
    else:
        found = []
        for document, above in _documents(block, lines):
            if not (head := _glance(document)) or head.owner == package:
                found += _parsed(document, file, above)
    return [record for record in found if _Head.of(record).owner == package]


def _documents(block: bytes, lines: int) -> Iterator[tuple[bytes, int]]:
    ends = [found.end() for found in _DOCUMENT_END.finditer(block)]
    for start, end in pairwise([0, *ends, len(block)]):
        yield block[start:end], lines
        lines += block.count(b"\n", start, end)


def _glance(document: bytes) -> _Head | None:
    """None unless a YAML document plainly says what it is."""
    found = _KEY.findall(b"\n" + document)
    words = {key: word[2].decode() for key, text in found if (word := _WORD.fullmatch(text))}
    words = {key: word for key, word in words.items() if isinstance(meaning(word), str)}
    head = _Head(words.get(b"schema", ""), words.get(b"package", ""), words.get(b"name", ""))
    return head if head.schema and head.owner and len(dict(found)) == len(found) else None


def _parsed(text: bytes, file: str, lines: int) -> list[Any]:
    try:
        return parse(text, file, last_key_wins=True)
    except BadInput as error:
        message = str(error).removeprefix(file)
        message = re.sub(r"line (\d+)", lambda at: f"line {int(at[1]) + lines}", message)
        raise BadInput(file + message) from None
