"""The Textual app: it holds one session at a time, with help, palette and the `:` prompt."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual import events
from textual.app import App, SystemCommand
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.screen import Screen

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.kubeconfig import Kubeconfig
from kubyl_tui.host import Host
from kubyl_tui.log import report_bug, trace
from kubyl_tui.session import Session
from kubyl_tui.settings import Settings
from kubyl_tui.tabs import TABS
from kubyl_tui.themes import chosen_theme
from kubyl_tui.workspace import Workspace
from widgets.plain import plain


class KubylApp(App[str], inherit_bindings=False):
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
        self.register_theme(theme := chosen_theme(self._settings))
        self.theme = theme.name
        self.animation_level = "none"

    def post_display_hook(self) -> None:
        if hasattr(self, "host"):
            self.host.painted.set()

    async def on_event(self, event: events.Event) -> None:
        if (
            isinstance(event, events.Key | events.MouseDown)
            and not event.is_forwarded
            and hasattr(self, "host")
        ):
            self.host.note_input()
        await super().on_event(event)

    def on_mount(self) -> None:
        self.set_keymap(self._settings.keys)
        if self._first:
            self.push_screen(self._open(self._first, self._tab))
        else:
            from kubyl_tui.dialogs.welcome import WelcomeScreen

            self.push_screen(WelcomeScreen(self._no_cluster))

    def _open(self, session: Session, tab: str) -> Workspace:
        self.host = Host(self, session, self._now)
        self.workspace = Workspace(self.host, tab)
        if session.reconcile and not session.read_only:
            self.call_after_refresh(self.host.reconciler.start, session.writer())
        return self.workspace

    async def on_unmount(self) -> None:
        if hasattr(self, "host"):
            await self.host.close()

    def pop_screen(self) -> AwaitComplete:
        # Textual removes a screen's widgets first, and a worker that then looks for one crashes.
        self.workers.cancel_node(self.screen)
        return super().pop_screen()

    async def _close_all(self) -> None:
        for screen in self.screen_stack:
            self.workers.cancel_node(screen)
        await super()._close_all()

    def _fatal_error(self) -> None:
        # Textual's own report prints local variables, and tokens are among them.
        error: Any = getattr(self._exception, "error", self._exception)
        self.panic(Text(f"{trace(error)}\n{report_bug(error)}"))

    def action_help(self) -> None:
        from kubyl_tui.dialogs.help import HelpScreen

        if isinstance(self.screen, HelpScreen):
            self.pop_screen()
        else:
            self.push_screen(HelpScreen(self.screen))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from kubyl_tui.dialogs.help import offered

        for keys, binding, node in offered(screen):
            run = partial(self.run_action, binding.action, node)
            yield SystemCommand(binding.description, f"{binding.tooltip} ({keys})".strip(), run)
        yield SystemCommand("Theme", "Change the colours", self.action_change_theme)

    def action_change_theme(self) -> None:
        from kubyl_tui.dialogs.themes import ThemeChoice

        self.push_screen(ThemeChoice(sorted(self.available_themes), self.theme))

    async def action_jump(self) -> None:
        from kubyl_tui.dialogs.jump import JumpPrompt

        suggestions = [*TABS, "readiness", "ns all"]
        suggestions += [f"ctx {plain(name)}" for name in self.contexts()]
        await self.push_screen(JumpPrompt(suggestions), self._jump)

    async def _jump(self, command: str | None) -> None:
        word, _, name = (command or "").partition(" ")
        name = name.strip()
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
                self.host.set_namespace("" if name == "all" else name)
            else:
                self.host.tell(f"{name!r} is not a namespace's name", "error")
        elif word in ("ctx", "context"):
            self.host.start(partial(self.switch_context, name))
        elif word:
            known = f"{', '.join(TABS)}, readiness, ns, ctx or q"
            self.host.tell(f"Unknown command {word!r}. Try {known}.", "error")

    def contexts(self) -> list[str]:
        client = self.host.session.source
        try:
            if isinstance(client, Client):
                return Kubeconfig(client.transport.target.kubeconfig).context_names
        except KubeError as error:
            self.host.tell(str(error), "warning")
        return []

    async def switch_context(self, name: str, tab: str = "") -> None:
        """Naming the current context connects to it afresh."""
        old, contexts = self.host.session, self.contexts()
        if name not in contexts or not isinstance(old.source, Client):
            raise KubeError(f":ctx takes one of: {', '.join(contexts) or 'nothing, in a dump'}")
        if old.sandbox:
            raise KubeError("The sandbox has no other context.")
        target = replace(old.source.transport.target, context=name)
        session = Session.connect(target, locked=old.locked)
        session.contexts = old.contexts
        await self.host.close()
        # Whatever was opened while the Lease was being released belongs to the old cluster.
        while self.screen is not self.workspace:
            self.pop_screen()
        self.switch_screen(self._open(session, tab or self.workspace.tab))
