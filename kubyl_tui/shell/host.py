"""What panes, dialogs and actions may use of the running app, for one session."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.worker import Worker

from kubyl_kube.access import Permission, denied
from kubyl_kube.errors import KubeError
from kubyl_kube.exec_plugin import Terminal
from kubyl_kube.feed import Query
from kubyl_kube.kubeconfig import Kubeconfig
from kubyl_tui.domain.log import LOG, report_bug
from kubyl_tui.domain.lookups import Lookup, close_lookups
from kubyl_tui.shell.embedded import EmbeddedReconciler
from kubyl_tui.shell.presence import Presence
from kubyl_tui.shell.session import Session
from widgets.details import Block
from widgets.plain import plain
from widgets.screen_stack import StackApp

if TYPE_CHECKING:  # The first frame needs no plan.
    from kubyl_kube.changes import Plan

Result = TypeVar("Result")
LONGEST_STOP_SECONDS = 1


class HostApp(StackApp[str]):
    """What a host needs of the app that holds it."""

    host: "Host | None" = None
    """None while there is no cluster or dump to show."""

    def reopen(self, session: Session, tab: str) -> None:
        """Gives `session` a new host and new screens. An empty `tab` keeps the open one."""
        raise NotImplementedError

    def show_for_git(self, plan: "Plan") -> None:
        """Opens the plan's YAML over its summary."""
        raise NotImplementedError

    def repair_reviewed(self, screen: Screen[Any]) -> None:
        """Offers the repairs of an open review. They lie above it, so it cannot call them."""
        raise NotImplementedError


def host_of(node: DOMNode) -> "Host":
    assert isinstance(node.app, HostApp) and node.app.host
    return node.app.host


class Host:
    def __init__(self, app: HostApp, session: Session, now: Callable[[], datetime]) -> None:
        self.app = app
        self.session = session
        self.now = now
        self.listeners: list[Callable[[], None]] = []
        self.reconciler = EmbeddedReconciler(app, self.on_change)
        self.presence = Presence(session.source)
        self._actions = 0
        self._readers: set[asyncio.Task[Any]] = set()
        self._awaited: list[Screen[Any]] = []
        self._reset_cache()
        LOG.info("opened %s%s", session.name, ", read-only" if session.read_only else "")
        if client := session.client:
            client.transport.terminal = Terminal(app.suspend, busy=True)

    def _spawn(self, work: Callable[[], Any], group: str) -> Worker[None]:
        return self.app.run_worker(work, group=group, description=group)

    def _read(self, work: Callable[[], Awaitable[None]]) -> Worker[None]:
        """Runs work that fills `cache`, and ends with it."""

        async def tracked() -> None:
            task = asyncio.current_task()
            assert task
            self._readers.add(task)
            task.add_done_callback(self._readers.discard)
            await work()

        return self._spawn(tracked, "feeds")

    def _stop_reading(self) -> Callable[[], Awaitable[None]]:
        """Cancels the readers now. What it returns closes their lookups once they have ended."""
        self.app.workers.cancel_group(self.app, "feeds")
        cache, readers = self.cache, set(self._readers)

        async def close() -> None:
            if readers:  # Cancelling takes a while, and a connection closed under one raises.
                await asyncio.wait(readers, timeout=LONGEST_STOP_SECONDS)
            await close_lookups(cache)

        return close

    def _reset_cache(self) -> None:
        self.cache = self.session.new_cache()
        self.cache.listener, self.cache.now = lambda *_: self.on_change(), self.now
        self.watched: dict[Query, Worker[None]] = {}
        self.followed: set[Lookup] = set()
        self.presence.expire()

    def on_change(self) -> None:
        """Something on screen may be out of date."""
        for listener in self.listeners:
            listener()

    def watch(self, wanted: Iterable[Query]) -> None:
        """Starts those feeds of `cache` that are not running yet."""
        for query in set(wanted) - self.watched.keys():
            self.watched[query] = self._read(self.cache[query].run)

    def probe(self) -> None:
        """Brings `presence` up to date now and then, once a tab's own reads have got through."""

        async def read() -> None:
            await self.presence.read()
            self.on_change()

        feeds = (self.cache[query] for query in self.watched)
        if any(feed.loaded or feed.absent for feed in feeds) and self.presence.claim_turn():
            self._read(read)

    def release(self, unwanted: Iterable[Query]) -> None:
        for query in set(unwanted) & self.watched.keys():
            self.watched.pop(query).cancel()
            self.cache.feeds.pop(query, None)

    def follow(self, kind: type[Lookup]) -> Lookup:
        """The lookup, started if it is not running yet."""
        lookup = kind.of(self.cache)
        if lookup not in self.followed:
            self.followed.add(lookup)
            lookup.spawn = self._read
            lookup.nudge()
            self._read(lookup.follow)
        return lookup

    def reload(self, lookups: Iterable[type[Lookup]]) -> None:
        for kind in lookups:
            self._read(partial(self.follow(kind).refresh, afresh=True))

    def contexts(self) -> list[str]:
        """The names in the kubeconfig as it is now. A dump has none."""
        try:
            if client := self.session.client:
                return Kubeconfig(client.transport.target.kubeconfig).context_names
        except KubeError as error:
            self.tell(str(error), "warning")
        return []

    async def switch_context(self, name: str, tab: str = "") -> None:
        """Ends this host, even if `name` is its own context. Only for use in an action."""
        old, contexts = self.session, self.contexts()
        if name not in contexts or not old.client:
            raise KubeError(f":ctx takes one of: {', '.join(contexts) or 'nothing, in a dump'}")
        if old.sandbox:
            raise KubeError("The sandbox has no other context.")
        target = replace(old.client.transport.target, context=name)
        session = Session.connect(target, locked=old.locked)
        session.contexts, session.pull_secrets = old.contexts, old.pull_secrets
        session.accept = old.accept
        await self.close()
        self.app.reopen(session, tab)

    async def require(self, *permissions: Permission) -> None:
        """Raises unless the server would allow them all."""
        if permissions and (lacking := await denied(self.session.writer(), permissions)):
            raise KubeError(f"You are not allowed to {'; or '.join(map(str, lacking))} (RBAC).")

    def set_namespace(self, namespace: str) -> None:
        self._spawn(self._stop_reading(), "closing")
        self.session.namespace = namespace
        self._reset_cache()
        self.on_change()

    async def close(self) -> None:
        self.listeners.clear()
        close_readers = self._stop_reading()
        await self.reconciler.stop()
        await close_readers()
        await self.session.source.close()

    def tell(self, message: str, severity: SeverityLevel = "information") -> None:
        seconds = 5 if severity == "information" else 15
        text = plain(message, multiline=True)[:1000]
        self.app.notify(text, severity=severity, timeout=seconds, markup=False)

    def start(self, work: Callable[[], Awaitable[object]]) -> None:
        """Runs an action in a worker. A `KubeError` becomes a message.

        It is refused while another is at work, rather than waiting for an open screen. So a key
        pressed twice acts once, and no guard or context changes under a write.
        """
        if self._actions > sum(screen in self.app.screen_stack for screen in self._awaited):
            self.tell("The last action is still running.")
            return

        async def guarded() -> None:
            try:
                await work()
            except KubeError as error:
                self.tell(str(error), "error")
            except Exception as error:
                self.tell(report_bug(error), "error")
            finally:
                self._actions -= 1

        self._actions += 1
        self._spawn(guarded, "actions")

    async def show(self, screen: Screen[Result]) -> Result | None:
        """Opens a screen and waits for its answer, or None if it goes without one.

        Only for use in an action.
        """
        from widgets.confirm import ConfirmDialog

        self._awaited.append(screen)
        if isinstance(screen, ConfirmDialog):
            self.app.clear_notifications()  # A toast would cover the question on a small screen.
        try:
            return await self.app.show(screen)
        finally:
            self._awaited.remove(screen)

    async def confirm(self, title: str, blocks: Sequence[Block], **options: Any) -> bool:
        """A `ConfirmDialog` that names the context. Nothing is written."""
        from widgets.confirm import ConfirmDialog

        where = f"PROD · {self.session.name}" if self.session.prod else self.session.name
        options["danger"] = options.get("danger") or self.session.prod
        return bool(await self.show(ConfirmDialog(title, blocks, where=where, **options)))

    async def propose(
        self,
        plan: "Plan",
        summary: Sequence[Block],
        *,
        prod_word: str,
        word: str = "",
        done: str = "",
    ) -> bool:
        """Shows `summary` and the plan's dry run, then executes that same plan if the user agrees.

        The user must type `word` if there is one, and on PROD `prod_word` otherwise.
        """
        from kubyl_tui.shell.proposing import propose

        self.session.writer()
        show_yaml = partial(self.app.show_for_git, plan)
        typed = word or (prod_word if self.session.prod else "")
        if carried_out := await propose(
            self, plan, summary, typed, danger=bool(word), show_yaml=show_yaml
        ):
            self.tell(f"{done or f'Done: {plan.title}'}\nCluster: {self.session.name}")
        return carried_out
