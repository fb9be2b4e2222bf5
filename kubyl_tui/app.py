"""The Textual app: it holds one session at a time, with help, palette and the `:` prompt."""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from rich.text import Text
from textual import events
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.color import Color, ColorParseError
from textual.command import CommandPalette
from textual.dom import DOMNode
from textual.screen import Screen
from textual.theme import BUILTIN_THEMES, Theme

from kubyl_kube.errors import BadInput
from kubyl_tui.domain.log import report_bug, trace
from kubyl_tui.features.tabs import TABS
from kubyl_tui.shell.host import Host, HostApp
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.settings import Settings, settings_path
from kubyl_tui.workspace import Workspace
from widgets.plain import plain

if TYPE_CHECKING:
    from kubyl_kube.changes import Plan

DEFAULT_THEME = "textual-dark"
_MOVING = {"up", "down", "j", "k", "pageup", "pagedown"}
NARROWEST = 30
"""A narrower terminal cuts the screen off. Textual crashes when text is left with no columns."""


def _chosen_theme(settings: Settings) -> Theme:
    name = settings.theme or DEFAULT_THEME
    if name not in BUILTIN_THEMES:
        known = ", ".join(sorted(BUILTIN_THEMES))
        raise BadInput(f"{settings_path()}: unknown theme {name!r}; expected one of {known}")
    for role, colour in settings.colours.items():
        try:
            Color.parse(colour)
        except ColorParseError:
            raise BadInput(f"{settings_path()}: {role} = {colour!r} is not a colour") from None
    return replace(BUILTIN_THEMES[name], **settings.colours)


class KubylApp(HostApp, inherit_bindings=False):
    TITLE = "kubyl-tui"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,f1", "help", "Help", priority=True, id="help"),
        Binding("ctrl+p", "command_palette", "Search commands", show=False, id="palette"),
        Binding("ctrl+c", "quit", "Quit", show=False, priority=True, id="quit"),
    ]

    def __init__(
        self,
        session: Session | None,
        *,
        tab: str = "operators",
        no_cluster: str = "",
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        """With no session, `no_cluster` says why, and the app offers the sandbox."""
        super().__init__()
        self._first, self._tab, self._no_cluster, self._now = session, tab, no_cluster, now
        self._settings = Settings.load()
        self.register_theme(theme := _chosen_theme(self._settings))
        self.theme = theme.name
        self.animation_level = "none"
        self.last_input = time.monotonic()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Resize) and event.size.width < NARROWEST:
            event.size = event.virtual_size = event.size.with_width(NARROWEST)
        if isinstance(event, events.InputEvent):
            self.last_input = time.monotonic()
        await super().on_event(event)

    def on_key(self, event: events.Key) -> None:
        from kubyl_tui.shell.help import why_not

        # Arrows are the keys that must be quickest, and no action that can lapse has one.
        why = "" if event.key in _MOVING else why_not(self.screen, event.key)
        if self.host and why and all(shown.message != why for shown in self._notifications):
            self.host.tell(why)

    def on_mount(self) -> None:
        self.set_keymap(self._settings.keys)
        if self._first:
            self.push_screen(self._open(self._first, self._tab))
        else:
            from kubyl_tui.shell.welcome import WelcomeScreen

            self.push_screen(WelcomeScreen(self._no_cluster))

    def _open(self, session: Session, tab: str) -> Workspace:
        self.host = Host(self, session, self._now)
        self.workspace = Workspace(self.host, tab)
        if session.reconcile and not session.read_only:
            self.call_after_refresh(self.host.reconciler.start, session.writer())
        return self.workspace

    def reopen(self, session: Session, tab: str) -> None:
        self.replace_base(self._open(session, tab or self.workspace.tab))

    def show_for_git(self, plan: "Plan") -> None:
        from kubyl_tui.shell.committing import show_for_git

        self.workspace.host.start(partial(show_for_git, self.workspace.host, plan))

    def repair_reviewed(self, screen: Screen[Any]) -> None:
        from kubyl_tui.session_actions import repair_reviewed

        self.workspace.host.start(partial(repair_reviewed, self.workspace.host, screen))

    async def on_unmount(self) -> None:
        if self.host:
            await self.host.close()

    def _fatal_error(self) -> None:
        # Textual's own report prints local variables, and tokens are among them.
        error: Any = getattr(self._exception, "error", self._exception)
        self.panic(Text(f"{trace(error)}\n{report_bug(error)}"))

    def action_help(self) -> None:
        from kubyl_tui.shell.help import HelpScreen

        if isinstance(self.screen, HelpScreen):
            self.screen.dismiss()
        else:
            self.push_overlay(HelpScreen(self.screen))

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, CommandPalette):
            self.push_overlay(CommandPalette())

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from kubyl_tui.shell.help import offered

        async def run(binding: Binding, node: DOMNode) -> None:
            if screen.is_active:  # Like its key, a command works only on the screen that is shown.
                await self.run_action(binding.action, node)

        for keys, binding, node in offered(screen):
            about = f"{binding.tooltip} ({keys})".strip()
            yield SystemCommand(binding.description, about, partial(run, binding, node))
        yield SystemCommand("Theme", "Change the colours", self.action_change_theme)

    def action_change_theme(self) -> None:
        from kubyl_tui.shell.themes import ThemeChoice

        if not isinstance(self.screen, ThemeChoice):
            self.push_overlay(ThemeChoice(sorted(self.available_themes), self.theme))

    def action_jump(self) -> None:
        from kubyl_tui.shell.jump import JumpPrompt

        suggestions = [*TABS, "readiness", "ns all"]
        suggestions += [f"ctx {plain(name)}" for name in self.workspace.host.contexts()]
        self.push_overlay(JumpPrompt(suggestions), self._jump)

    async def _jump(self, command: str | None) -> None:
        word, _, name = (command or "").partition(" ")
        name, host = name.strip(), self.workspace.host
        tabs = {alias: tab for tab, about in TABS.items() for alias in (tab, *about.aliases)}
        if word in tabs:
            await self.workspace.action_tab(tabs[word])
        elif word == "readiness":
            self.workspace.action_run(word)
        elif word in ("q", "q!", "quit"):
            self.exit()
        elif word in ("ns", "namespace") and not name:
            self.workspace.action_run("namespace")
        elif word in ("ctx", "context") and not name:
            self.workspace.action_run("context")
        elif word in ("ns", "namespace"):
            if re.fullmatch("[a-z0-9-]{0,63}", name):
                host.set_namespace("" if name == "all" else name)
            else:
                host.tell(f"{name!r} is not a namespace's name", "error")
        elif word in ("ctx", "context"):
            host.start(partial(host.switch_context, name))
        elif word:
            known = f"{', '.join(TABS)}, readiness, ns, ctx or q"
            host.tell(f"Unknown command {word!r}. Try {known}.", "error")
