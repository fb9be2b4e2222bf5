"""A panel of cards and labelled facts. Nothing in them is read as markup."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from typing import Any, ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget

from widgets.plain import plain
from widgets.sparing_view import SparingView
from widgets.tones import COLOURS, GLYPHS, Tone

LONGEST_TEXT = 4000
_BULLET = re.compile("[•→] ")


@dataclass(frozen=True)
class Card:
    """A headline in a tone, with lines beneath it."""

    title: str
    lines: Sequence[str] = ()
    """One that starts with "• " or "→ " wraps with a hanging indent."""
    tone: Tone = ""
    aside: str = ""
    """A few muted words after the title."""
    small_print: Sequence[str] = ()

    def __hash__(self) -> int:
        return hash((self.title, *self.lines))


@dataclass(frozen=True)
class Facts:
    """Labelled values. Those that are empty are left out."""

    title: str
    pairs: Sequence[tuple[str, str]]
    tones: Sequence[Tone] = ()
    """Of the values, in order."""

    def __hash__(self) -> int:
        return hash((self.title, *self.pairs))


Block = Card | Facts


def _wrapped(text: str, width: int, style: str = "") -> list[Content]:
    text = text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"
    if text.isascii() and text.isprintable() and len(text) <= width:
        return [Content.styled(text, style)]  # Most lines fit, and wrapping is slow.
    lines = Content.styled(plain(text, multiline=True), style).split(allow_blank=True)
    return [part for line in lines for part in line.wrap(max(width, 8))]


def hanging(lead: str | Content, text: str, width: int, style: str = "") -> list[Content]:
    """`text` after `lead`, with its later lines under its first."""
    lead = Content(lead) if isinstance(lead, str) else lead
    first, *rest = _wrapped(text, width - lead.cell_length, style)
    return (
        [lead + first, *(line.pad_left(lead.cell_length) for line in rest)]
        if lead
        else [first, *rest]
    )


def _line(text: str, width: int, style: str = "") -> list[Content]:
    if not _BULLET.match(text):
        return _wrapped(text, width, style)
    return hanging(Content.styled(text[:2], style or COLOURS["busy"]), text[2:], width, style)


def _card_lines(card: Card, width: int) -> list[Content]:
    colour, muted, room = COLOURS[card.tone], COLOURS["muted"], width - 2
    lines = hanging(
        Content.styled(GLYPHS[card.tone], f"bold {colour}"), card.title, room, f"bold {colour}"
    )
    if card.aside:
        aside = Content.styled(f"  {plain(card.aside)}", muted)
        fits = lines[-1].cell_length + aside.cell_length <= room
        lines[-1:] = (
            [lines[-1] + aside] if fits else [lines[-1], *hanging("  ", card.aside, room, muted)]
        )
    lines += [part for line in card.lines for part in _line(line, room)]
    lines += [part for line in card.small_print for part in _line(line, room, muted)]
    return [Content.assemble(("▎ ", colour), line) for line in lines]


def _fact_lines(facts: Facts, width: int) -> list[Content]:
    toned = zip_longest(facts.pairs, facts.tones)
    rows: list[tuple[str, str, Tone]] = [
        (plain(label), value, tone or "") for (label, value), tone in toned if value
    ]
    indent = min(max((len(label) for label, _, _ in rows), default=0) + 2, width // 2)
    lines = _wrapped(facts.title, width, "bold") if rows and facts.title else []
    for label, value, tone in rows:
        if len(label) >= indent:
            lines += _wrapped(label, width, COLOURS["muted"])
            label = ""
        lead = Content.styled(label.ljust(indent), COLOURS["muted"])
        lines += hanging(lead + Content.styled(GLYPHS[tone], COLOURS[tone]), value, width)
    return lines


@lru_cache(maxsize=256)
def _block_lines(block: Block, width: int) -> list[Content]:
    return _card_lines(block, width) if isinstance(block, Card) else _fact_lines(block, width)


def _lines(blocks: Sequence[Block], width: int) -> list[Content]:
    drawn = [_block_lines(block, width) for block in blocks]
    return [line for lines in drawn if lines for line in (Content(), *lines)][1:]


class Blocks(Widget):
    DEFAULT_CSS = "Blocks { height: auto; text-wrap: nowrap; }"

    def __init__(self, blocks: Sequence[Block] = ()) -> None:
        super().__init__()
        self.blocks = blocks

    def show(self, blocks: Sequence[Block]) -> None:
        if list(blocks) != list(self.blocks):
            self.blocks = blocks
            self.clear_cached_dimensions()
            self.refresh(layout=True)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(_lines(self.blocks, width))

    def render(self) -> Content:
        return Content("\n").join(_lines(self.blocks, self.size.width))


class Details(SparingView, can_focus=True):
    """Blocks that scroll."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", "Scroll down", show=False, id="details.down"),
        Binding("k", "scroll_up", "Scroll up", show=False, id="details.up"),
    ]
    DEFAULT_CSS = """
    Details {
        height: 1fr; overflow-x: hidden; text-wrap: nowrap;
        scrollbar-size-vertical: 1; scrollbar-gutter: stable;
    }
    """

    def __init__(self, blocks: Sequence[Block] = (), *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.blocks = blocks
        self._lines: list[Content] = []

    def show(self, blocks: Sequence[Block]) -> None:
        if blocks != self.blocks:
            self.blocks = blocks
            self.on_resize()

    def on_resize(self) -> None:
        if width := self.scrollable_content_region.width:
            self._lines = _lines(self.blocks, width)
            self.set_line_count(len(self._lines))
            self.redraw()

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(_lines(self.blocks, width))

    def line_key(self, y: int) -> Hashable:
        at = self.scroll_offset.y + y
        return (self._lines[at].plain, *self._lines[at].spans) if at < len(self._lines) else ()

    def draw_line(self, y: int, key: Any, width: int) -> Strip:
        line = self._lines[self.scroll_offset.y + y] if key else Content()
        return Visual.to_strips(self, line, width, 1, self.visual_style, pad=True)[0]


class Caption(Widget):
    """A rule with a few words at its right end. A border's title would repaint all inside it."""

    DEFAULT_CSS = "Caption { dock: top; height: 1; color: $foreground 20%; text-wrap: nowrap; }"

    def __init__(self) -> None:
        super().__init__()
        self.text = ""

    def show(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.refresh()

    def render(self) -> Content:
        rule = "─" * (self.size.width - len(self.text) - 3)
        return Content.assemble(rule, (f" {self.text} ", "$foreground 60%"), "─")
