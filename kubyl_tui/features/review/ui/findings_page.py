"""One section's findings, each in full, with what to do about the selected one beneath them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from kubyl_tui.domain.findings import Finding, Section, gravity
from kubyl_tui.features.review.rbac import GrantFinding
from kubyl_tui.features.review.rbac_grid import GridRow, grid_rows
from kubyl_tui.features.review.report import Review
from kubyl_tui.features.review.ui import cards, entries
from widgets.details import Card, Details
from widgets.entry_list import Entry, EntryList
from widgets.filter_bar import FilterBar, matching

SAMPLE = 200


@dataclass(frozen=True)
class _FindingRow:
    operator: str
    findings: Sequence[Finding]
    """One, but in a row of the RBAC grid."""
    grid: GridRow | None = None


def _rows(review: Review, section: Section) -> list[_FindingRow]:
    found = [(op.move.package, f) for op in review.operators for f in op.section(section)]
    rows = [_FindingRow(row.operator, row.findings, row) for row in grid_rows(found)]
    rows += (_FindingRow(who, [each]) for who, each in found if not isinstance(each, GrantFinding))
    return sorted(rows, key=lambda row: gravity(row.findings[0]))


def _longest(texts: list[str]) -> int:
    return max(map(len, texts), default=0)


class FindingsPage(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", id="review.filter"),
        Binding("enter", "locate", "Show in diff", id="review.locate"),
        Binding("escape", "clear", "Clear filter", id="review.clear"),
    ]
    DEFAULT_CSS = """
    FindingsPage {
        Details {
            height: auto; min-height: 4; max-height: 50%; padding: 0 1;
            border-top: solid $foreground 20%;
            border-title-align: right; border-title-color: $foreground 60%;
        }
        &.-empty EntryList { display: none; }
        &.-empty Details { height: 1fr; max-height: 100%; padding: 1; border-top: none; }
    }
    """

    @dataclass
    class Locate(Message):
        place: tuple[str, ...]

    def __init__(self, review: Review, section: Section) -> None:
        self.rows = self.shown = _rows(review, section)
        super().__init__(classes="" if self.rows else "-empty")
        self.review, self.section = review, section
        self.list, self.details, self.filter = EntryList(self._titles), Details(), FilterBar()
        self.details.can_focus = not self.rows
        # Widths come from a sample, so that ten thousand rows cost no more than a few.
        sample = self.rows[:: len(self.rows) // SAMPLE + 1]
        subjects = [entries.split_subject(row.findings[0])[1] for row in sample if not row.grid]
        self._subjects = _longest(subjects)
        self._resources = _longest([row.grid.resource for row in self.rows if row.grid])

    def compose(self) -> ComposeResult:
        yield from (self.filter, self.list, self.details)

    def on_mount(self) -> None:
        if self.rows:
            self.list.show(len(self.shown), self._entry)
        else:
            self.details.show([cards.empty_card(op, self.section) for op in self.review.operators])

    def take_focus(self) -> None:
        (self.list if self.rows else self.details).focus()

    def _titles(self, width: int) -> list[Content]:
        return entries.grid_titles(self._resources, width) if self._resources else []

    def _entry(self, index: int, width: int) -> Entry:
        row = self.shown[index]
        if row.grid:
            return entries.grid_entry(row.grid, self._resources, width)
        whose = row.operator if len(self.review.operators) > 1 else ""
        if self._resources:  # Or the row would seem to belong to the holder above it.
            whose = f"Roles and bindings{whose and f' of {whose}'}"
        return entries.finding_entry(row.findings[0], whose, self._subjects, width)

    @property
    def selected(self) -> Finding | None:
        return self.shown[self.list.cursor].findings[0] if self.shown else None

    def on_entry_list_moved(self) -> None:
        if self.shown:
            row = self.shown[self.list.cursor]
            card = cards.finding_card if row.grid else cards.advice_card
            self.details.show([card(finding, row.operator) for finding in row.findings])
        else:
            self.details.show([Card("No finding matches the filter.", tone="muted")])
        hidden = len(self.rows) - len(self.shown)
        place = f"{self.list.cursor + bool(self.shown):,} of {len(self.shown):,}"
        place += f", {hidden:,} filtered out" if hidden else ""
        self.details.border_title = f"{entries.LEGEND}  │  {place}" if self._resources else place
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
        texts = [
            " ".join(f"{row.operator} {f.level} {f.subject} {f.message}" for f in row.findings)
            for row in self.rows
        ]
        self.shown = [self.rows[at] for at in matching(event.value, [t.lower() for t in texts])]
        self.list.show(len(self.shown), self._entry)

    def on_input_submitted(self) -> None:
        self.screen.set_focus(self.list)  # `focus` would come too late for the next key.
