"""One section's findings: a table of any length, with the selected one in full beneath it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Input

from kubyl_tui.domain.findings import Finding, Level, Section, gravity
from kubyl_tui.features.review.output import nothing_found
from kubyl_tui.features.review.report import Review
from kubyl_tui.features.review.ui.cards import LEVEL_TONES, fix_lines
from widgets.details import Card, Details
from widgets.filter_bar import FilterBar, matching
from widgets.table import Cell, Heading, Table


class FindingsPage(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", id="review.filter"),
        Binding("enter", "locate", "Show in diff", id="review.locate"),
        Binding("escape", "clear", "Clear filter", id="review.clear"),
    ]
    DEFAULT_CSS = """
    FindingsPage {
        Table { height: 1fr; }
        Details {
            height: 6; max-height: 40%; padding: 0 1; border-top: solid $foreground 20%;
            border-title-align: right; border-title-color: $foreground 60%;
        }
        &.-empty Table { display: none; }
        &.-empty Details { height: 1fr; max-height: 100%; padding: 1; border-top: none; }
    }
    """

    @dataclass
    class Locate(Message):
        place: tuple[str, ...]

    def __init__(self, review: Review, section: Section) -> None:
        found = [(op.move.package, f) for op in review.operators for f in op.section(section)]
        super().__init__(classes="" if found else "-empty")
        self.review, self.section = review, section
        self.rows = self.shown = sorted(found, key=lambda row: gravity(row[1]))
        self.table, self.details, self.filter = Table(), Details(), FilterBar()
        self.details.can_focus = not found

    def compose(self) -> ComposeResult:
        yield from (self.filter, self.table, self.details)

    def on_mount(self) -> None:
        self._fill()

    def take_focus(self) -> None:
        (self.table if self.rows else self.details).focus()

    def _cells(self, row: tuple[str, Finding]) -> dict[str, Cell]:
        operator, finding = row
        tone = LEVEL_TONES[finding.level]
        cells: dict[str, Cell] = {
            "Level": (f"· {finding.level}" if finding.level == Level.INFO else finding.level, tone)
        }
        if len(self.review.operators) > 1:
            cells["Operator"] = operator, ""
        if self.section == Section.CRDS:
            crd, _, part = finding.subject.partition(" ")
            cells |= {"CRD": (crd.partition(".")[0], ""), "Field": (part, "")}
        else:
            cells["Subject"] = finding.subject, ""
        return cells | {"Finding": (finding.message, "")}

    def _fill(self) -> None:
        if not self.rows:
            cards = [
                Card(str(op.move), [nothing_found(op, self.section)], "good")
                for op in self.review.operators
            ]
            self.details.show(cards)
            return
        shown = self.shown
        # Widths come from a sample, so that ten thousand rows cost no more than a few.
        sample = [self._cells(row) for row in self.rows[:: len(self.rows) // 200 + 1]]
        headings = [
            Heading(title, max(len(row[title][0]) + 2 * bool(row[title][1]) for row in sample))
            for title in sample[0]
        ]

        def cells(index: int) -> Sequence[Cell]:
            return list(self._cells(shown[index]).values())

        self.table.show(headings, [id(row) for row in shown], cells)

    @property
    def selected(self) -> Finding | None:
        return self.shown[self.table.cursor][1] if self.shown else None

    def on_table_moved(self) -> None:
        if finding := self.selected:
            lines = [finding.message, *fix_lines(finding), *finding.evidence]
            self.details.show([Card(finding.subject, lines, LEVEL_TONES[finding.level])])
        else:
            self.details.show([Card("No finding matches the filter.", tone="muted")])
        hidden = len(self.rows) - len(self.shown)
        place = f"{self.table.cursor + bool(finding):,} of {len(self.shown):,}"
        self.details.border_title = place + (f", {hidden:,} filtered out" if hidden else "")
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "locate":
            return bool(self.selected and self.selected.place)
        return self.filter.display if action == "clear" else bool(self.rows)

    def action_locate(self) -> None:
        if self.selected:
            self.post_message(self.Locate(self.selected.place))

    def action_filter(self) -> None:
        self.filter.display = True
        self.screen.set_focus(self.filter)

    def action_clear(self) -> None:
        self.filter.value, self.filter.display = "", False
        self.take_focus()

    def on_input_changed(self, event: Input.Changed) -> None:
        texts = [f"{who} {f.level} {f.subject} {f.message}".lower() for who, f in self.rows]
        self.shown = [self.rows[at] for at in matching(event.value, texts)]
        self._fill()

    def on_input_submitted(self) -> None:
        self.take_focus()
