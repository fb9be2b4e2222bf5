"""Runs every action of the app, offered or not, on a real cluster, and says yes to everything.

It finds them as a user does: the session's, each tab's, and those of whatever they open.
"""

import asyncio
import re
from collections import Counter
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from unittest.mock import patch

from textual.widgets import Input

from kubyl_kube.errors import KubeError
from kubyl_tui.app import KubylApp
from kubyl_tui.features.tabs import TABS
from kubyl_tui.session_actions import SESSION_ACTIONS
from kubyl_tui.shell.editor import EditorScreen
from kubyl_tui.shell.forms import Form
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import PaneScreen
from kubyl_tui.shell.pane_view import view_of
from kubyl_tui.shell.sheet import Sheet
from scripts.declared import bindings_of, writing_ids
from tests.everywhere import answers
from tests.everywhere.world import attempted_writes
from tests.support.cluster import eventually
from widgets.confirm import ConfirmDialog
from widgets.picker import ChoiceDialog
from widgets.wait import WaitDialog

REFUSAL = re.compile("read-only|not allowed|forbidden", re.IGNORECASE)


@dataclass
class Visit:
    """One run of an action, or of a full screen's key."""

    place: str
    id: str
    writes: bool
    offered: bool
    asked: list = field(default_factory=list)
    """The fields of each form, and "editor" for each editor."""
    said: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    agreed: bool = False
    opened_list: bool = False
    finished: bool = True
    """False if it failed, or opened a list in which some action had no row."""
    shown: Counter = field(default_factory=Counter, repr=False)

    @property
    def refused(self):
        return bool(REFUSAL.search(" ".join(self.said)))


class Walker(Host):
    """Dialogs are answered without being drawn. Full screens are mounted."""

    def __init__(self, *arguments, on_yes=lambda host: None):
        super().__init__(*arguments)
        self.visits, self._open, self._started, self._done = [], [], [], set()
        self._on_yes, self._witnessed = on_yes, len(attempted_writes())

    async def walk(self, tabs=TABS):
        for name in tabs:
            await self._walk_pane(name, import_module(TABS[name].pane).PANE)
        for action in SESSION_ACTIONS:
            if action.when(self):
                offered = self.app.workspace.check_action("run", (action.id,))
                run = partial(action.start, self, None)
                await self._visit(Visit("session", action.id, action.writes, offered), run)
        return self.visits

    async def _walk_pane(self, place, pane):
        await pane.subject.load(self.cache)
        rows, view = Sheet.of(pane.subject, self.cache).rows, view_of(self, pane)
        actions = [*pane.actions, *pane.tab_actions]
        keys = [(action.id, *(each.id for each in actions)) for action in actions]
        for action, key in zip(actions, keys, strict=True):
            for row in filter(action.when, [None] if action in pane.tab_actions else rows[::-1]):
                # Each of the doctor's rows has a repair of its own.
                if key in self._done and place != "doctor":
                    break
                view.shown = [row]
                offered = view.check_action("run", (action.id,))
                visit = Visit(place, action.id, action.writes, offered)
                await self._visit(visit, partial(action.start, self, row))
                again = visit.opened_list and not visit.finished
                ended = visit.refused or visit.agreed or (visit.finished and not visit.writes)
                if ended and not again:
                    self._done.add(key)
        return self._done.issuperset(keys)

    async def walk_screen(self, screen):
        """Presses each of its own keys. Returns what it would have closed with."""
        results, app = [], self.app
        mounted = app.push_screen(screen)
        screen.dismiss = lambda result=None: results.append(result)
        await mounted
        await eventually(
            lambda: getattr(screen, "review", True) or getattr(screen, "failure", None)
        )
        for binding in bindings_of(type(screen), inherited=True):
            name = binding.action.partition("(")[0]
            offered, writes = bool(screen.check_action(name, ())), binding.id in writing_ids()
            if name not in ("dismiss", "leave") and (offered or writes):
                visit = Visit(type(screen).__name__, binding.id, writes, offered)
                if (key := (visit.place, visit.id)) not in self._done or name == "go_on":
                    self._done.add(key)
                    await self._visit(visit, partial(screen.run_action, binding.action))
            while app.screen is not screen:
                await app.pop_screen()
        if screen.is_modal and (box := next(iter(screen.query(Input)), None)):
            await box.action_submit()
            with suppress(AssertionError):
                await eventually(lambda: results, 5)
        await app.pop_screen()
        return next(reversed(results), None)

    async def _visit(self, visit, run):
        session, transport = self.session, self.session.source.transport
        before = transport.read_only, session.prod
        self._account()
        self.visits.append(visit)
        self._open.append(visit)
        already = len(self._started)
        await asyncio.gather(*filter(None, [run()]))
        while self._started[already:]:
            await self._started.pop()
        await self.reconciler.stop()
        self._account()
        self._open.pop()
        transport.read_only, session.prod = before

    def _account(self):
        new = attempted_writes()[self._witnessed :]
        self._witnessed += len(new)
        if new:
            (self._open or self.visits)[-1].sent += new

    def start(self, work):
        async def guarded():
            try:
                await work()
            except KubeError as error:
                self.tell(str(error), "error")

        self._started.append(guarded())

    def tell(self, message, severity="information"):
        if self._open:
            self._open[-1].said.append(message)
            self._open[-1].finished &= severity != "error"

    def set_namespace(self, namespace):
        """The walk stays where it is."""

    async def switch_context(self, name, tab=""):
        """The walk stays where it is."""

    async def show(self, screen):
        visit = self._open[-1]
        if isinstance(screen, WaitDialog):
            await asyncio.wait([screen.work])
            return None
        if isinstance(screen, PaneScreen):
            visit.opened_list = True
            visit.finished &= await self._walk_pane(f"{visit.place} > {visit.id}", screen.view.pane)
            return None
        kind = tuple(screen.fields) if isinstance(screen, Form) else type(screen)
        turn, visit.shown[kind] = visit.shown[kind], visit.shown[kind] + 1
        if isinstance(screen, Form):
            visit.said += filter(None, [screen.error])
            visit.asked.append(list(screen.fields))
            return None if visit.agreed or visit.refused else answers.for_form(screen, turn)
        if isinstance(screen, EditorScreen):
            visit.said += [line for card in screen.banner.blocks for line in card.lines]
            visit.asked.append("editor")
            return None if visit.agreed or visit.refused else answers.for_editor(screen, turn)
        if isinstance(screen, ChoiceDialog):
            most = answers.MOST_CHOICES if visit.writes or self.session.read_only else 1
            return (
                turn if turn < min(screen.options.option_count, most) and not visit.agreed else None
            )
        if isinstance(screen, ConfirmDialog):
            return await self._confirm(visit, screen)
        return None if turn else await self.walk_screen(screen)

    async def _confirm(self, visit, dialog):
        if visit.agreed:
            visit.said += [block.title for block in dialog.blocks]
            return False
        if dialog._check and not (checked := await dialog._check()).passed:
            visit.said += [line for card in checked.blocks for line in card.lines]
            return False
        visit.agreed = True
        self._on_yes(self)
        return True


@asynccontextmanager
async def walker(session, **options):
    with patch("kubyl_tui.app.Host", partial(Walker, **options)):
        async with KubylApp(session).run_test(size=(100, 30)) as pilot:
            await pilot.pause()
            yield pilot.app.host
