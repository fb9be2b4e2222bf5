"""One cluster of the fleet, read apart from the others so that it can delay none of them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Self

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, Unreachable, is_outage
from kubyl_kube.exec_plugin import Terminal
from kubyl_kube.kubeconfig import Context, Target
from kubyl_kube.objects import Json
from kubyl_kube.source import Source
from kubyl_tui.fleet.grid import Cluster, State
from kubyl_tui.fleet.reading import QUERIES, installs_in, standing

ANSWER_SECONDS = 10.0
LOGIN_SECONDS = 30.0
"""In place of that, where a credential plugin has to run first."""
LIST_SECONDS = 60.0
PULSE_SECONDS = 15.0


class Member:
    def __init__(self, name: str, source: Source, namespace: str, *, prod: bool = False) -> None:
        self.name, self.prod = name, prod
        self.cache = Cache(source, namespace)
        self.cache.listener = self._changed
        self.on_change: Callable[[], None] = lambda: None
        self.state, self.why = State.LOADING, ""
        self._outage: KubeError | None = None
        self._changes = 0
        self._joined = 0, Cluster(name, self.state, prod=prod)
        self._ended = asyncio.Event()
        self.connection: Client | None = None
        """None when it reads through the session's own source."""

    @classmethod
    def connect(cls, target: Target, context: Context, namespace: str, *, prod: bool) -> Self:
        client = Client.connect(
            replace(target, context=context.name), read_only=True, context=context
        )
        # A plugin with the terminal would stop the event loop, and every other cluster with it.
        client.transport.terminal = Terminal(available=False)
        member = cls(context.name, client, namespace, prod=prod)
        member.connection = client
        return member

    @property
    def cluster(self) -> Cluster:
        """Large grids are made in a thread, so a change can come while this joins."""
        changes, state, why = self._changes, self.state, self.why
        if self._joined[0] != changes:
            installs = installs_in(self.cache) if state.shows_installs else ()
            self._joined = changes, Cluster(self.name, state, why, installs, self.prod)
        return self._joined[1]

    def stands_for(self, context: Context, *, prod: bool) -> bool:
        """Whether connecting to that context again would change nothing."""
        same = self.connection and (self.connection.context, self.prod) == (context, prod)
        return bool(same) and not self.state.is_fault

    def _changed(self, before: Json | None = None, after: Json | None = None) -> None:
        if before is None and after is None:
            self.state, self.why = standing(self.cache, self._outage)
        if self.state is State.SIGNED_OUT:
            self._ended.set()  # Each retry would start another login, and may open a browser.
        self._changes += 1
        if self.state is not State.LOADING or before is after:
            self.on_change()

    def _note(self, outage: KubeError | None) -> None:
        if outage or self._outage:
            self._outage = outage
            self._changed()

    def _silence(self) -> tuple[float, Unreachable]:
        source = self.cache.source
        if isinstance(source, Client) and "exec" in source.context.user:
            return LOGIN_SECONDS, Unreachable(f"no login or no answer in {LOGIN_SECONDS:g} s")
        return ANSWER_SECONDS, Unreachable(f"no answer in {ANSWER_SECONDS:g} s")

    async def read_once(self) -> None:
        """Long lists get more time only from a server that shows it is alive."""
        seconds, silence = self._silence()
        lists = asyncio.create_task(self.cache.load(QUERIES))
        try:
            async with asyncio.timeout(seconds):
                await asyncio.wait([lists], timeout=seconds / 10)
                if not lists.done():
                    with suppress(KubeError):
                        await self.cache.source.server_version()
            silence = Unreachable(f"its lists did not come in {LIST_SECONDS:g} s")
            await asyncio.wait_for(lists, LIST_SECONDS)
        except TimeoutError:
            self._note(silence)
        finally:
            lists.cancel()
            await self._disconnect()

    async def follow(self) -> None:
        """Keeps `cluster` current until it is closed or its login fails."""
        async with asyncio.TaskGroup() as group:
            work = [self._take_pulse(), *(self.cache[query].run() for query in QUERIES)]
            tasks = [group.create_task(each) for each in work]
            await self._ended.wait()
            for task in tasks:
                task.cancel()
        await self._disconnect()

    async def _take_pulse(self) -> None:
        """A watch is as quiet on a hung server as on an idle one."""
        seconds, silence = self._silence()
        while True:
            # The request is left to wait: cancelling it would end a login that is under way.
            alarm = asyncio.get_running_loop().call_later(seconds, self._note, silence)
            try:
                await self.cache.source.server_version()
                self._note(None)
            except KubeError as error:
                self._note(error if is_outage(error) else None)
            finally:
                alarm.cancel()
            await asyncio.sleep(PULSE_SECONDS)

    async def close(self) -> None:
        self.on_change = lambda: None
        self._ended.set()
        await self._disconnect()

    async def _disconnect(self) -> None:
        if self.connection:
            await self.connection.close()
