"""What panes, dialogs and actions may use of the running app, for one session."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from textual.app import App
from textual.notifications import SeverityLevel
from textual.screen import Screen

from kubyl_kube import changes
from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, is_outage
from kubyl_kube.exec_plugin import Terminal
from kubyl_kube.feed import Query
from kubyl_kube.objects import Json
from kubyl_tui.embedded import EmbeddedReconciler
from kubyl_tui.operators import queries
from kubyl_tui.operators.catalog_rows import outdates_packages
from kubyl_tui.session import Session
from widgets.confirm import Checked, ConfirmDialog
from widgets.details import Block, Card
from widgets.plain import plain

Result = TypeVar("Result")
REFETCH_PAUSE_SECONDS = 1.0


class Host:
    def __init__(self, app: App[Any], session: Session, now: Callable[[], datetime]) -> None:
        self.app = app
        self.session = session
        self.now = now
        self.on_change: Callable[[], None] = lambda: None
        """Called whenever something on screen may be out of date."""
        self.reconciler = EmbeddedReconciler(app, lambda: self.on_change())
        self._actions = 0
        self._awaited: list[Screen[Any]] = []
        self._reset_cache()
        if isinstance(session.source, Client):
            session.source.transport.terminal = Terminal(app.suspend, busy=True)

    def _spawn(self, work: Callable[[], Any], group: str, *, exclusive: bool = False) -> None:
        self.app.run_worker(work, group=group, description=group, exclusive=exclusive)

    def _reset_cache(self) -> None:
        self.cache = Cache(self.session.source, self.session.namespace)
        self.cache.listener = self._changed
        self._watched: set[Query] = set()

    def _changed(self, before: Json | None, after: Json | None) -> None:
        if outdates_packages(before, after) and self.cache[queries.PACKAGES].settled.is_set():
            self._spawn(self._refetch_packages, "packages", exclusive=True)
        self.on_change()

    async def _refetch_packages(self) -> None:
        await asyncio.sleep(REFETCH_PAUSE_SECONDS)  # The package server lags behind the catalog.
        await self.cache[queries.PACKAGES].load()

    def reload_packages(self) -> None:
        async def reload() -> None:
            feed = self.cache[queries.PACKAGES]
            await feed.load()
            if feed.error:
                self.tell(f"Catalogs could not be reloaded: {feed.error}", "error")
            else:
                self.tell(f"Reloaded {len(feed.objects):,} packages.")

        self._spawn(reload, "packages", exclusive=True)

    def watch(self, wanted: Iterable[Query]) -> None:
        """Starts those feeds of `cache` that are not running yet."""
        for query in set(wanted) - self._watched:
            self._watched.add(query)
            self._spawn(self.cache[query].run, "feeds")

    def set_namespace(self, namespace: str) -> None:
        self.app.workers.cancel_group(self.app, "feeds")
        self.session.namespace = namespace
        self._reset_cache()
        self.on_change()

    async def close(self) -> None:
        self.on_change = lambda: None
        for group in ("feeds", "packages"):
            self.app.workers.cancel_group(self.app, group)
        await self.reconciler.stop()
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
            finally:
                self._actions -= 1

        self._actions += 1
        self._spawn(guarded, "actions")

    async def show(self, screen: Screen[Result]) -> Result:
        """Opens a screen and waits until it is dismissed. Only for use in a worker."""
        self._awaited.append(screen)
        try:
            return await self.app.push_screen_wait(screen)
        finally:
            self._awaited.remove(screen)

    async def confirm(self, title: str, blocks: Sequence[Block], **options: Any) -> bool:
        """A `ConfirmDialog` that names the context. Nothing is written."""
        where = f"PROD · {self.session.name}" if self.session.prod else self.session.name
        options["danger"] = options.get("danger") or self.session.prod
        return bool(await self.show(ConfirmDialog(title, blocks, where=where, **options)))

    async def propose(
        self,
        plan: changes.Plan,
        summary: Sequence[Block],
        *,
        prod_word: str,
        word: str = "",
        done: str = "",
    ) -> bool:
        """Shows `summary` and the plan's dry run, then executes that same plan if the user agrees.

        The user must type `word` if there is one, and on PROD `prod_word` otherwise.
        """
        typed = word or (prod_word if self.session.prod else "")
        check = partial(_rehearse, plan) if plan.steps else None
        if not await self.confirm(plan.title, summary, word=typed, danger=bool(word), check=check):
            return False
        try:
            await changes.execute(plan)
        except changes.Stopped:
            raise
        except KubeError as error:
            # A timeout in the server or a gateway can come after the write was stored.
            if is_outage(error):
                raise KubeError(f"{plan.title} may or may not have been done: {error}") from None
            raise KubeError(f"Nothing was written: {error}") from None
        self.tell(done or f"Done: {plan.title}")
        return True


async def _rehearse(plan: changes.Plan) -> Checked:
    results = await changes.dry_run(plan)
    if refused := [f"{result.step}: {result.error}" for result in results if result.error]:
        return Checked(False, [Card("The server's dry run failed", refused, "error")])
    lines = [f"{r.step}" if r.checked else f"{r.step} (checked when run)" for r in results]
    return Checked(True, [Card("The server's dry run passed", lines, "good")])
