"""The widget behind every tab: a table, a details panel and a filter."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Generic

from textual import events
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Input

from kubyl_kube.documents import to_yaml
from kubyl_kube.managed_fields import without_managed_fields
from kubyl_kube.objects import name_of
from kubyl_tui.domain.log import report_bug
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.pane import Pane, notices
from kubyl_tui.shell.sheet import SheetFollower, Sort
from kubyl_tui.shell.subjects import Column, Row
from widgets.details import Blocks, Caption, Card, Details
from widgets.filter_bar import FilterBar
from widgets.plain import plain
from widgets.table import Cell, Heading, Table

SIDE_BY_SIDE_COLUMNS = 150
COMMON_BINDINGS = [
    Binding("space", "mark", "Mark", id="mark", tooltip="Pick waiting plans, to approve in waves"),
    Binding("y", "yaml", "YAML", id="yaml", tooltip="Show the objects behind this row"),
    Binding(
        "slash",
        "filter",
        "Filter",
        id="filter",
        tooltip="Filter rows; ! inverts",
        priority=True,  # Or the letters that arrive with it would be lost.
    ),
    Binding("enter", "details", "Details", show=False, id="details", tooltip="Enlarge details"),
    Binding("escape", "back", "Back", show=False, id="back", tooltip="Clears filter, then marks"),
    Binding("Y", "copy", "Copy", show=False, id="copy", tooltip="Copy this row's cells"),
    Binding("N", "sort('Name')", "Sort by name", show=False, id="sort.name"),
    Binding("A", "sort('Age')", "Sort by age", show=False, id="sort.age"),
    Binding("S", "sort('Status')", "Sort by status", show=False, id="sort.status"),
]


class PaneView(Vertical, Generic[Row]):
    # Textual draws every visible widget under a change, covered or not, so containers are hidden.
    DEFAULT_CSS = """
    PaneView {
        visibility: hidden;
        & > Blocks, FilterBar, Table, #about > * { visibility: visible; }
        & > Blocks { margin: 0 1 1 1; max-height: 14; }
        Table { height: 1fr; }
        #about { height: 45vh; max-height: 70%; padding-left: 1; }
        Details { width: 1fr; height: 100%; }
        &.-wide > Container { layout: horizontal; }
        &.-wide Table { width: 2fr; }
        &.-wide Table { border-right: solid $foreground 20%; }
        &.-wide #about, &.-enlarged #about { width: 1fr; height: 100%; max-height: 100%; }
        &.-enlarged Table { display: none; }
    }
    """

    def __init__(self, host: Host, pane: Pane[Row]) -> None:
        super().__init__()
        self.host, self.pane = host, pane
        self.table, self.details = Table(on_move=self.describe), Details()
        self.caption = Caption()
        self.banner, self.filter_bar = Blocks(), FilterBar()
        self.picture = pane.picture(host) if pane.picture else None
        self.about = Horizontal(
            self.caption, *filter(None, [self.picture]), self.details, id="about"
        )
        self.follower = SheetFollower(host, pane, self._arrange)
        self.shown: list[Row] = []
        self.opens_on = self.opens_with = ""
        """The name of the row to move to when the rows first show, and an action to run on it."""
        self.marked: dict[Hashable, Row] = {}
        """In the order of marking. A filter may hide some."""
        self.table.marked = self.marked
        self.about.display = False
        self.set_class(host.app.size.width >= SIDE_BY_SIDE_COLUMNS, "-wide", update=False)
        self._offered: object = None
        self._described: object = None

    def compose(self) -> ComposeResult:
        yield self.banner
        yield self.filter_bar
        yield Container(self.table, self.about)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= SIDE_BY_SIDE_COLUMNS, "-wide")

    @property
    def row(self) -> Row | None:
        return self.shown[self.table.cursor] if self.shown else None

    def take_focus(self) -> None:
        self.screen.set_focus(self.details if self.has_class("-enlarged") else self.table)

    @property
    def columns(self) -> Sequence[Column[Row]]:
        return self.follower.sheet.columns

    def on_unmount(self) -> None:
        self.follower.stop()

    def update(self) -> None:
        """Catches up with the cache and the clock."""
        self.follower.catch_up()
        if self.opens_with and self.follower.is_settled:
            self._run_first_action()
        self.table.redraw()
        self.describe()

    def _arrange(self) -> None:
        sheet, sort, query = self.follower.sheet, self.follower.sort, self.filter_bar.value
        if self.pane.search:
            places = {id(row): at for at, row in enumerate(sheet.rows)}
            indexes = [places[id(row)] for row in self.pane.search(sheet.rows, query)]
        else:
            indexes = sheet.filtered(query)
        sheet.sort(indexes, sort)
        self._renew_marks()
        self.shown = [sheet.rows[at] for at in indexes]
        arrows = {sort.column: " ↓" if sort.descending else " ↑"} if sort else {}
        headings = [
            Heading(column.title.upper() + arrows.get(at, ""), sheet.widths[at], column.optional)
            for at, column in enumerate(sheet.columns if indexes else ())
        ]
        settling = not self.table.cursor and self.follower.loading
        self.table.show(headings, [sheet.keys[at] for at in indexes], self._cells)
        if settling and self.table.cursor:
            self.table.move_to(0)  # Rows that load later must not carry the cursor off the top.
        if self.opens_on and self.shown and not self.opens_with:
            self._move_to(self.opens_on)
            self.opens_on = ""
        self.about.display = bool(self.shown)
        if not self.shown and self.has_class("-enlarged"):
            self._back()

    def _move_to(self, name: str) -> bool:
        names = [self.columns[0].value(row) for row in self.shown]
        if name in names:
            self.table.move_to(names.index(name))
        return name in names

    def _run_first_action(self) -> None:
        name, action_id = self.opens_on, self.opens_with
        self.opens_on = self.opens_with = ""
        if not self._move_to(name):
            self.host.tell(f"This list has no row named {name}.", "warning")
        elif self.check_action("run", (action_id,)):
            self.action_run(action_id)
        else:
            self.host.tell(self.why_not(action_id), "warning")

    def _can_mark(self, row: Row | None) -> bool:
        return row is not None and any(a.on_marked and a.when(row) for a in self.pane.actions)

    def _renew_marks(self) -> None:
        sheet = self.follower.sheet
        now = dict(zip(sheet.keys, sheet.rows, strict=True)) if self.marked else {}
        for key in list(self.marked):
            if self._can_mark(now.get(key)):
                self.marked[key] = now[key]
            else:
                del self.marked[key]

    def action_mark(self) -> None:
        assert self.row is not None
        if self.marked.pop(key := self.pane.subject.key(self.row), None) is None:
            self.marked[key] = self.row
        self.table.action_move(1)

    def _clear_marks(self) -> None:
        self.marked.clear()
        self.table.redraw()
        self.describe()

    def _cells(self, index: int) -> list[Cell]:
        row, now = self.shown[index], self.host.now()
        return [(c.text(row, now), c.tone(row) if c.tone else "") for c in self.columns]

    def describe(self) -> None:
        row, follower, total = self.row, self.follower, len(self.follower.sheet.rows)
        said = notices(self.host, self.pane, total, len(self.shown))
        if follower.bug:
            said = [Card("This list could not be made", [follower.bug], "error")]
        elif follower.making and not total:
            said = [Card("Loading…", tone="busy")]
        self.banner.show([*self.pane.banner(self.host, follower.sheet.rows), *said])
        self.banner.display = bool(self.banner.blocks)
        if row is not None:
            self._show_details(row, total - len(self.shown))
        offered: object = (
            row is None,
            self._can_mark(row),
            [action.id for action in self._actions() if self._applies(action)],
        )
        if offered != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def _show_details(self, row: Row, hidden: int) -> None:
        try:
            self.details.show(self.pane.details(self.host, row))
        except Exception as error:
            self.details.show([Card("This row cannot be described", [report_bug(error)], "error")])
        if self.picture:
            self.picture.show_row(row)
        place = f"{self.table.cursor + 1:,} of {len(self.shown):,}"
        place += f" ({hidden:,} filtered out)" if hidden else ""
        place += f", {len(self.marked):,} marked" if self.marked else ""
        self.caption.show(place)
        if (key := self.pane.subject.key(row)) != self._described:
            self._described = key
            if self.details.scroll_y:
                self.details.scroll_home(animate=False)

    def _actions(self) -> list[Action[Any]]:
        return [*self.pane.actions, *self.pane.tab_actions]

    def _applies(self, action: Action[Any]) -> bool:
        if not action.offered(self.host):
            return False
        if action in self.pane.tab_actions:
            return bool(action.when(None))
        if action.on_marked and self.marked:
            return True
        return self.row is not None and bool(action.when(self.row))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "run":
            return any(each.id == parameters[0] and self._applies(each) for each in self._actions())
        if action == "mark":
            return self._can_mark(self.row)
        if action == "yaml" and not self.pane.documents:
            return False
        return self.row is not None or action not in ("yaml", "details", "copy")

    def why_not(self, action_id: str) -> str:
        action = next((each for each in self._actions() if each.id == action_id), None)
        if action and (action in self.pane.tab_actions or not action.offered(self.host)):
            return action.why_not(self.host, None)
        if self.row is None:
            return "That key acts on a row, and this list has none."
        if action:
            return action.why_not(self.host, self.row)
        if action_id == "mark":
            return "Only a row whose InstallPlan waits for approval can be marked."
        return "These rows stand for no Kubernetes objects, so they have no YAML."

    def action_run(self, action_id: str) -> None:
        action = next(action for action in self._actions() if action.id == action_id)
        if action.on_marked and self.marked:
            on_marked, rows = action.on_marked, list(self.marked.values())

            async def run() -> None:
                if await on_marked(self.host, rows):
                    self._clear_marks()

            self.host.start(run)
        else:
            action.start(self.host, None if action in self.pane.tab_actions else self.row)

    def action_yaml(self) -> None:
        from kubyl_tui.shell.text import TextScreen

        assert self.row is not None and self.pane.documents
        documents = [without_managed_fields(obj) for obj in self.pane.documents(self.row) if obj]
        title = " · ".join(f"{obj.get('kind')} {name_of(obj)}" for obj in documents)
        text = "---\n".join(map(to_yaml, documents))
        self.host.start(lambda: self.host.show(TextScreen(title, text, "yaml")))

    def action_copy(self) -> None:
        cells = self._cells(self.table.cursor)
        self.app.copy_to_clipboard("\t".join(plain(text) for text, _ in cells))
        self.host.tell("Copied the row.")

    def action_filter(self) -> None:
        if self.screen.focused is self.filter_bar:
            raise SkipAction  # The key is then part of the filter.
        self.remove_class("-enlarged")
        self.filter_bar.display = True
        self.screen.set_focus(self.filter_bar)

    def action_details(self) -> None:
        self.toggle_class("-enlarged")
        self.take_focus()

    def action_back(self) -> None:
        if self.has_class("-enlarged") or self.filter_bar.display:
            self._back()
        elif self.marked:
            self._clear_marks()
        else:
            raise SkipAction  # The screen may close.

    def _back(self) -> None:
        if not self.has_class("-enlarged"):
            self.filter_bar.value, self.filter_bar.display = "", False
        self.remove_class("-enlarged")
        self.take_focus()

    def action_sort(self, title: str) -> None:
        titles = [column.title for column in self.columns]
        if title in titles:
            self.follower.sort = Sort.after_choosing(self.follower.sort, titles.index(title))
            self._arrange()

    def on_table_heading_clicked(self, event: Table.HeadingClicked) -> None:
        self.action_sort(self.columns[event.column].title)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._arrange()
        if self.pane.search and event.value:
            self.table.move_to(0)  # The best match.

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.filter_bar.display = bool(event.value)
        self.take_focus()


def binding_for(action: Action[Any]) -> Binding:
    return Binding(
        action.key,
        f"run({action.id!r})",
        action.label,
        show=action.in_footer,
        id=action.id,
        tooltip=action.help,
    )


def view_of(host: Host, pane: Pane[Row]) -> PaneView[Row]:
    """Textual reads bindings from the class, so each pane gets a class of its own."""
    actions: list[Action[Any]] = [*pane.actions, *pane.tab_actions]
    taken = {action.key for action in actions}
    taken |= set() if any(action.on_marked for action in actions) else {"space"}
    common = [binding for binding in COMMON_BINDINGS if binding.key not in taken]

    class View(PaneView[Any]):
        BINDINGS: ClassVar[list[BindingType]] = [*map(binding_for, actions), *common]

    return View(host, pane)
