"""The one gate that foreign text passes on its way to a terminal or a report."""

import re

_LINE_BREAKS = re.compile("\r\n|[\n\r\x0b\x0c\x85\u2028\u2029]")
# Control codes, the marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ASCII_LINES = bytes(range(32, 127)) + b"\n"


def _is_plain_ascii(text: str) -> bool:
    """Many times quicker than a pattern, which counts for a catalog's megabytes of descriptions."""
    return text.isascii() and not text.encode().translate(None, _ASCII_LINES)


def plain(text: str, *, multiline: bool = False) -> str:
    """`text` with nothing that a terminal would obey. Line breaks stay only if `multiline`."""
    if _is_plain_ascii(text) if multiline else text.isprintable():
        return text
    text = _LINE_BREAKS.sub("\n" if multiline else " ", text)
    return _UNSAFE.sub("", text.replace("\t", "    " if multiline else " "))
