"""One file of a bundle, read as OLM v0 reads it, with notes on what OLM passes over in silence."""

import re
from contextlib import suppress
from typing import Any

from kubyl_kube.documents import Repeat, decode_text, missing_identity, parse, unpack_lists
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import kind_and_name
from kubyl_tui.review.findings import Finding, Level, Section, quoted, shorten

IGNORED = "ignored-document"
# OLM splits the text by lines before it parses, so a comment above a `---` is a document to it.
_SEPARATOR = re.compile(r"\n(?=---)")
_MOST_PARTS = 10


def read_manifest(name: str, content: bytes | str) -> tuple[Any, list[Finding]]:
    """The first document. Those after it may hold anything, since OLM does not parse them."""
    text = decode_text(content, name) if isinstance(content, bytes) else content
    head, *tail = _SEPARATOR.split(text, _MOST_PARTS)
    documents, notes = read_leniently(name, f"{head}\n" if tail else head)
    first, *ignored = documents or [None]
    if list(unpack_lists(first)) != [first]:
        first, ignored = None, documents
    names = _names(ignored)
    for part in tail:
        with suppress(BadInput):
            names += _names(parse(f"{part}\n", "", last_key_wins=True))
    if names:
        message = (
            f"OLM v0 will not install {shorten(', '.join(names), 200)}. It takes one object from"
            " a file, above any '---' that is not on line 1. Give each object a file of its own."
        )
        notes.append(Finding(Section.WORKLOAD, Level.INFO, IGNORED, name, message))
    return first, notes


def _names(documents: list[Any]) -> list[str]:
    return [kind_and_name(each) for each in unpack_lists(documents) if not missing_identity(each)]


def read_leniently(name: str, content: bytes | str) -> tuple[list[Any], list[Finding]]:
    repeats: list[Repeat] = []
    documents = parse(content, name, repeats=repeats)
    if not repeats:
        return documents, []
    keys = ", ".join(
        quoted(key) + (f" on line {line}" if line else "") for key, line in dict.fromkeys(repeats)
    )
    message = f"Repeats the key {shorten(keys, 200)}. OLM and this review take the last value."
    return documents, [Finding(Section.WORKLOAD, Level.INFO, "repeated-key", name, message)]
