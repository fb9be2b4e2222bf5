"""Markdown in which text from a cluster or a bundle stays text."""

import re
from collections.abc import Iterable, Sequence

from widgets.plain import plain

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$]")
# Trackers turn a bare address or @name into a link, and a ticket would notify that person.
_LINKED = re.compile(r"(?<!\S)(\S*(?:://|www\.|@)\S*)", re.IGNORECASE)


def prose(text: str) -> str:
    """For a table's cell, or for a line that our own words begin."""
    parts = _LINKED.split(plain(text))
    return "".join(
        code_in_table(part) if number % 2 else _MARKUP.sub(r"\\\g<0>", part)
        for number, part in enumerate(parts)
    )


def code(text: str) -> str:
    text = plain(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text or ' '}`"


def code_in_table(text: str) -> str:
    # A backslash of the text's own would undo the one that keeps its bar inside the cell.
    return re.sub(r"(\\*)\|", r"\1\1\\|", code(text))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """The cells are Markdown already. A column that is empty in every row is left out."""
    cells = list(rows)
    used = [at for at in range(len(headings)) if any(row[at] for row in cells)]
    lines = [f"| {' | '.join(row[at] for at in used)} |" for row in (headings, *cells)]
    return ["", lines[0], "|" + "---|" * len(used), *lines[1:]] if used else []
