"""A panel of cards and labelled facts. Nothing in them is read as markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget

from widgets.plain import plain
from widgets.tones import COLOURS, GLYPHS, Tone

LONGEST_TEXT = 4000


@dataclass(frozen=True)
class Card:
    """A headline in a tone, with lines beneath it."""

    title: str
    lines: Sequence[str] = ()
    tone: Tone = ""


@dataclass(frozen=True)
class Facts:
    """Labelled values. Those that are empty are left out."""

    title: str
    pairs: Sequence[tuple[str, str]]


Block = Card | Facts


def _wrapped(text: str, width: int, style: str = "") -> list[Content]:
    text = text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"
    lines = Content.styled(plain(text, multiline=True), style).split(allow_blank=True)
    return [part for line in lines for part in line.wrap(max(width, 8))]


def _card_lines(card: Card, width: int) -> list[Content]:
    colour = COLOURS[card.tone]
    lines = _wrapped(GLYPHS[card.tone] + card.title, width - 2, f"bold {colour}")
    lines += [part for line in card.lines for part in _wrapped(line, width - 2)]
    return [Content.assemble(("▎ ", colour), line) for line in lines]


def _fact_lines(facts: Facts, width: int) -> list[Content]:
    pairs = [(plain(label), value) for label, value in facts.pairs if value]
    indent = min(max((len(label) for label, _ in pairs), default=0) + 2, width // 2)
    lines = _wrapped(facts.title, width, "bold") if pairs and facts.title else []
    for label, value in pairs:
        if len(label) >= indent:
            lines += _wrapped(label, width, COLOURS["muted"])
            label = ""
        for line in _wrapped(value, width - indent):
            lines.append(Content.assemble((label.ljust(indent), COLOURS["muted"]), line))
            label = ""
    return lines


class Blocks(Widget):
    DEFAULT_CSS = "Blocks { height: auto; text-wrap: nowrap; }"

    def __init__(self, blocks: Sequence[Block] = ()) -> None:
        super().__init__()
        self.blocks = blocks

    def show(self, blocks: Sequence[Block]) -> None:
        if blocks != self.blocks:
            self.blocks = blocks
            self.clear_cached_dimensions()
            self.refresh(layout=True)

    def _lines(self, width: int) -> list[Content]:
        lines: list[Content] = []
        for block in self.blocks:
            drawn = (
                _card_lines(block, width) if isinstance(block, Card) else _fact_lines(block, width)
            )
            lines += [Content(), *drawn] if drawn else []
        return lines[1:]

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.size.width))


class Details(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", "Scroll down", show=False, id="details.down"),
        Binding("k", "scroll_up", "Scroll up", show=False, id="details.up"),
    ]
    DEFAULT_CSS = "Details { scrollbar-size-vertical: 1; scrollbar-gutter: stable; }"

    def __init__(self, blocks: Sequence[Block] = (), *, id: str | None = None) -> None:
        self.content = Blocks(blocks)
        super().__init__(self.content, id=id)

    def show(self, blocks: Sequence[Block]) -> None:
        self.content.show(blocks)
