"""One revision's phases and objects, kept current while the screen is open."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from rich.cells import cell_len
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from kubyl_tui.features.revisions.follower import Follower
from kubyl_tui.features.revisions.rollout import ObjectProgress, PhaseProgress, rollout_of
from kubyl_tui.features.revisions.standing import Standing
from kubyl_tui.features.revisions.subject import SUBJECT, RevisionRow, families_in
from kubyl_tui.features.revisions.ui.compare import CompareScreen
from kubyl_tui.features.revisions.ui.details import headline, open_log
from kubyl_tui.shell.header import Header
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import failures
from kubyl_tui.shell.text import show_yaml
from reconciler.content import secret_of
from widgets.details import Block, Blocks, Card, Details, Facts
from widgets.key_line import KeyLine
from widgets.table import Cell, Heading, Table

TICK_SECONDS = 0.25
MOST_CAUSES = 2
_TITLES = ("PHASE AND OBJECT", "STATUS", "NOTE")


@dataclass(frozen=True)
class _Row:
    label: str
    standing: Standing
    phase: PhaseProgress
    obj: ObjectProgress | None = None

    @property
    def cells(self) -> list[Cell]:
        return [(self.label, ""), (self.standing.word, self.standing.tone), (self.standing.why, "")]


def _rows(phases: list[PhaseProgress]) -> list[_Row]:
    rows = []
    for number, phase in enumerate(phases, 1):
        rows.append(_Row(f"{number}. {phase.name}", phase.standing, phase))
        for obj in phase.objects:
            branch = "└" if obj is phase.objects[-1] else "├"
            rows.append(_Row(f" {branch} {obj.title}", obj.standing, phase, obj))
    return rows


class RolloutScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,enter", "manifest", "Manifest", id="revisions.manifest"),
        Binding("d", "diff", "Diff with live", id="revisions.diff_live"),
        Binding("l", "log", "Log", id="revisions.log"),
        Binding("R", "reread", "Read again", id="revisions.reread"),
        Binding("escape,q", "dismiss", "Close", id="close"),
    ]
    DEFAULT_CSS = """
    RolloutScreen {
        & > Blocks { max-height: 35%; background: $panel; margin-bottom: 1; }
        Table { height: 1fr; }
        Details { height: 7; max-height: 30%; padding-left: 1; border-top: solid $foreground 20%; }
    }
    """

    def __init__(self, host: Host, line: RevisionRow) -> None:
        """Opened on a deployment, it moves on to each new revision."""
        super().__init__()
        self.host, self._opened = host, line
        self.line: RevisionRow | None = None
        self.banner, self.table, self.details = Blocks(), Table(), Details()
        self.rows: list[_Row] = []
        self._seen: object = None
        self._follower: Follower | None = None

    def compose(self) -> ComposeResult:
        yield Header()
        yield self.banner
        yield self.table
        yield self.details
        yield KeyLine()

    def on_mount(self) -> None:
        self._tick()
        self.set_interval(TICK_SECONDS, self._tick)

    def _current(self) -> RevisionRow | None:
        opened = self._opened
        for family in families_in(self.host.cache):
            if (family.name, family.older_shape) == (opened.family.name, opened.family.older_shape):
                newest = family.head or next(iter(family.revisions), None)
                revision = family.named(opened.name) if opened.revision else newest
                return RevisionRow(family, revision) if revision else None
        return None

    def _tick(self) -> None:
        cache = self.host.cache
        if (changes := cache.changes(SUBJECT.queries)) != self._seen:
            self._seen = changes
            self._move_on(self._current())
        down = self._follower.failures if self._follower else []
        causes = list(dict.fromkeys([*failures(cache, SUBJECT.queries), *down]))
        blocks: list[Block] = []
        if causes:
            blocks.append(Card("What is shown may be out of date", causes[:MOST_CAUSES], "error"))
        if self.line:
            ready = sum(row.standing.word == "Ready" for row in self.rows if row.obj)
            blocks.append(headline(self.line, self.host.now(), ready if self.rows else None))
        else:
            blocks.append(Card(f"{self._opened.name} is gone", tone="muted"))
        self.banner.show(blocks)

    def _move_on(self, line: RevisionRow | None) -> None:
        before, self.line = self.line, line
        revision = line.revision if line else None
        if self._follower and revision and revision.uid == self._follower.revision.uid:
            if before and line and before.family != line.family:
                self._follower.wake.set()
        else:
            self._show([])
            self.action_reread()

    @work
    async def _follow(self, follower: Follower) -> None:
        await follower.run(partial(self._report, follower))

    async def _report(self, follower: Follower) -> None:
        assert self.line and self.line.revision
        phases = await asyncio.to_thread(
            rollout_of, self.line.family, self.line.revision, follower.contents, follower.live
        )
        rows, first_time = _rows(phases), not self.rows
        self._show(rows)
        if first_time:
            troubled = [at for at, row in enumerate(rows) if row.obj and row.standing.urgency < 2]
            self.table.move_to(troubled[0] if troubled else 0)
        self._tick()

    def _show(self, rows: list[_Row]) -> None:
        self.rows = rows
        headings = [
            Heading(title, max((cell_len(row.cells[at][0]) for row in rows), default=0) + 2)
            for at, title in enumerate(_TITLES)
        ]
        keys = [(row.phase.name, row.obj and row.obj.title) for row in rows]
        self.table.show(headings, keys, lambda at: rows[at].cells)

    @property
    def _object(self) -> ObjectProgress | None:
        return self.rows[self.table.cursor].obj if self.rows else None

    def on_table_moved(self) -> None:
        blocks: list[Block] = []
        for row in self.rows[self.table.cursor :][:1]:
            title = row.obj.title if row.obj else f"Phase {row.phase.name}"
            word, why = row.standing
            blocks.append(Card(f"{title}: {word}", [why] if why else [], row.standing.tone))
            if row.obj:
                ref = row.obj.entry.secret_ref
                stored = str(secret_of(ref)) if ref else ""
                blocks.append(
                    Facts("", [("Collisions", row.obj.entry.protection), ("Stored in", stored)])
                )
        self.details.show(blocks)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "manifest":
            return bool(self._object and self._object.manifest)
        if action == "log":
            return not self._opened.family.older_shape
        return action != "diff" or self.line is not None

    def why_not(self, action_id: str) -> str:
        return {
            "revisions.manifest": "This line has no manifest. Move to an object.",
            "revisions.log": "The embedded reconciler does not handle revisions of this kind.",
        }.get(action_id, "This revision no longer exists.")

    def action_manifest(self) -> None:
        assert self._object and self._object.manifest
        self.host.start(partial(show_yaml, self.host, self._object.manifest))

    def action_diff(self) -> None:
        assert self.line and self.line.revision
        family, first = self.line.family, self._object.title if self._object else ""
        self.app.push_screen(
            CompareScreen(self.host, family, self.line.revision, live=True, first=first)
        )

    def action_log(self) -> None:
        self.host.start(partial(open_log, self.host, self._opened))

    def action_reread(self) -> None:
        self.workers.cancel_node(self)
        self._follower = None
        if self.line and self.line.revision:
            follower = self._follower = Follower(self.host.session.source, self.line.revision)
            self._follow(follower)


async def open_rollout(host: Host, line: RevisionRow) -> None:
    await host.show(RolloutScreen(host, line))
