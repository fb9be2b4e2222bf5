"""A package's Markdown description as plain text."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_TAG = re.compile(r"<[^<>]*>")


@lru_cache(maxsize=64)
def sections(markdown: str) -> list[tuple[str, list[str]]]:
    """Headings, each with its lines. Text before any heading has an empty one."""
    parts: list[tuple[str, list[Token]]] = [("", [])]
    tokens = iter(_MARKDOWN.parse(markdown))
    for token in tokens:
        if token.type == "heading_open" and token.level == 0:
            parts.append(("".join(_pieces(next(tokens))).strip(), []))
        else:
            parts[-1][1].append(token)
    found = [(heading, _lines(body)) for heading, body in parts]
    return [(heading, lines) for heading, lines in found if heading or lines]


def _lines(tokens: list[Token]) -> list[str]:
    """One for each paragraph, item or table row. Links keep their address; images go."""
    lines: list[str] = []
    numbers: list[int | None] = []
    """For each open list, its next number."""
    lead, cells = "", None
    for token in tokens:
        if token.level == 0 and token.nesting >= 0 and lines and lines[-1]:
            lines.append("")
        match token.type:
            case "bullet_list_open":
                numbers.append(None)
            case "ordered_list_open":
                numbers.append(int(token.attrs.get("start", 1)))
            case "bullet_list_close" | "ordered_list_close":
                numbers.pop()
            case "list_item_open":
                number = numbers[-1]
                lead = "  " * (len(numbers) - 1) + ("• " if number is None else f"{number}. ")
                numbers[-1] = None if number is None else number + 1
            case "tr_open":
                cells = list[str]()
            case "tr_close":
                lines.append(" | ".join(cells or ()))
                cells = None
            case "inline" if cells is not None:
                cells.append("".join(_pieces(token)))
            case "inline":
                if text := "".join(_pieces(token)).strip():
                    lines.append((lead or "  " * len(numbers)) + text)
                lead = ""
            case "fence" | "code_block":
                lines += [f"  {line}" for line in token.content.splitlines()]
            case "html_block":
                if text := " ".join(html.unescape(_TAG.sub(" ", token.content)).split()):
                    lines.append(text)
    return lines[:-1] if lines and not lines[-1] else lines


def _pieces(inline: Token) -> Iterator[str]:
    address, label = "", ""
    for token in inline.children or ():
        match token.type:
            case "text" | "code_inline":
                label += token.content
                yield token.content
            case "softbreak" | "hardbreak":
                yield " "
            case "link_open":
                address, label = str(token.attrs["href"]), ""
            case "link_close" if label and address and not address.endswith(label):
                yield f" ({address})"
