"""One cluster of the fleet, read apart from the others so that it can delay none of them."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Self

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
from kubyl_kube.errors import (
    Forbidden,
    KubeError,
    NotInDump,
    Unreachable,
    is_outage,
    is_signed_out,
)
from kubyl_kube.exec_plugin import Terminal
from kubyl_kube.kubeconfig import Context, Target
from kubyl_kube.objects import Json, Key, key_of
from kubyl_kube.source import Source
from kubyl_tui.features.fleet.grid import Cluster, ClusterReach, FleetInstall
from kubyl_tui.features.patching.clusters import patience
from kubyl_tui.features.review.verdicts import NO_VERDICT, PlanVerdict, Verdicts
from kubyl_tui.olm import queries
from kubyl_tui.olm.join import Operator, operators
from kubyl_tui.olm.status import Status
from kubyl_tui.olm.v1.extension import Extension, extensions_in
from kubyl_tui.olm.v1.kinds import EXTENSIONS
from kubyl_tui.shell.subjects import failures, narrowing

_OF_V0 = (queries.SUBSCRIPTIONS, queries.CSVS)
_INSTALLED = (*_OF_V0, EXTENSIONS)
_NEEDED = (*_INSTALLED, queries.INSTALL_PLANS)
QUERIES = (*_NEEDED, queries.OPERATOR_GROUPS)
NO_OLM = "OLM is not installed"
_NEED_A_PERSON = (Status.FAILED, Status.APPROVAL_REQUIRED, Status.UPGRADE_AVAILABLE)
_BY_TONE = {"error": Status.FAILED, "busy": Status.INSTALLING, "good": Status.SUCCEEDED}
LIST_SECONDS = 60.0
PULSE_SECONDS = 15.0


def standing(cache: Cache, outage: KubeError | None = None) -> tuple[ClusterReach, str]:
    """How far the cluster could be read, and why no further."""
    feeds = [cache[query] for query in _NEEDED]
    errors = [*(feed.error for feed in feeds), outage]
    for state, applies in (
        (ClusterReach.SIGNED_OUT, is_signed_out),
        (ClusterReach.UNREACHABLE, is_outage),
    ):
        if error := next(filter(applies, errors), None):
            return state, str(error)
    if not all(cache[query].settled.is_set() for query in QUERIES):
        return ClusterReach.LOADING, ""
    failed = failures(cache, _NEEDED)
    lacking = [str(cache[q].error) for q in _OF_V0 if isinstance(cache[q].error, NotInDump)]
    if any(cache[query].loaded and not cache[query].stale_since for query in _INSTALLED):
        gap = next(iter(failed + lacking), narrowing(cache, _NEEDED))
        return ClusterReach.PARTLY_READ if gap else ClusterReach.READ, gap
    if failed:
        forbidden = any(isinstance(feed.error, Forbidden) for feed in feeds)
        return ClusterReach.FORBIDDEN if forbidden else ClusterReach.UNREADABLE, failed[0]
    return (ClusterReach.UNREADABLE, lacking[0]) if lacking else (ClusterReach.READ, NO_OLM)


def installs_in(cache: Cache, verdicts: Mapping[Key, PlanVerdict] = {}) -> list[FleetInstall]:
    # Where a list failed every status is unknown, and the cluster's own entry says why.
    urgent = _NEED_A_PERSON + (() if queries.why_unsure(cache, *_OF_V0) else (Status.UNKNOWN,))
    found = [
        _of_operator(op, urgent, verdicts.get(key_of(op.plan), NO_VERDICT))
        for op in operators(cache)
    ]
    return [*found, *map(_of_extension, extensions_in(cache))]


def _of_operator(op: Operator, urgent: tuple[Status, ...], verdict: PlanVerdict) -> FleetInstall:
    trouble: str = op.status if op.status in urgent else ""
    if op.status is Status.BLOCKED:
        trouble = "Held" if op.reason.startswith("held:") else "Upgrades blocked"
    shown = op.subscription, op.csv
    return FleetInstall(
        op.package,
        op.namespace,
        op.version,
        op.target,
        op.status,
        op.reason,
        trouble,
        shown,
        operator=op,
        verdict=verdict,
    )


def _of_extension(extension: Extension) -> FleetInstall:
    said = extension.status
    status = _BY_TONE.get(said.tone, Status.UNKNOWN)
    moving = extension.pinned and extension.wanted != extension.version
    return FleetInstall(
        extension.package or extension.name,
        extension.namespace,
        extension.version,
        extension.wanted if moving else "",
        status,
        f"ClusterExtension {extension.name}: {said.message or said.word.lower()}",
        said.word if status is Status.FAILED else "",
        [extension.obj],
        "extensions",
    )


class FleetMember:
    def __init__(self, name: str, source: Source, namespace: str, *, prod: bool = False) -> None:
        self.name, self.prod = name, prod
        self.cache = Cache(source, namespace)
        self.cache.listener = self._changed
        self.verdicts = Verdicts.of(self.cache)
        self.reviews = False
        """Whether its waiting plans get verdicts, as they do in the app."""
        self.on_change: Callable[[], None] = lambda: None
        self.state, self.why = ClusterReach.LOADING, ""
        self._outage: KubeError | None = None
        self._cluster: Cluster | None = None
        self._ended = asyncio.Event()
        self._following = asyncio.Lock()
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
        if self._cluster is None:
            installs: Sequence[FleetInstall] = ()
            if self.state.shows_installs:
                installs = installs_in(self.cache, self.verdicts.current() if self.reviews else {})
            self._cluster = Cluster(self.name, self.state, self.why, installs, self.prod)
        return self._cluster

    def stands_for(self, context: Context, *, prod: bool) -> bool:
        """Whether connecting to that context again would change nothing."""
        same = self.connection and (self.connection.context, self.prod) == (context, prod)
        return bool(same) and not self.state.is_fault

    def _changed(self, before: Json | None = None, after: Json | None = None) -> None:
        if before is None and after is None:
            self.state, self.why = standing(self.cache, self._outage)
        if self.state is ClusterReach.SIGNED_OUT:
            self._ended.set()  # Each retry would start another login, and may open a browser.
        self._cluster = None
        if self.state is not ClusterReach.LOADING or before is after:
            self.on_change()

    def _note(self, outage: KubeError | None) -> None:
        if outage or self._outage:
            self._outage = outage
            self._changed()

    def _silence(self) -> tuple[float, Unreachable]:
        return patience(self.cache.source)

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
            await asyncio.wait([lists])
            await self._disconnect()

    async def follow(self) -> None:
        """Keeps `cluster` current until it is closed or its login fails."""
        try:
            async with self._following, asyncio.TaskGroup() as group:
                work = [self._take_pulse(), self.verdicts.follow()]
                work += [self.cache[query].run() for query in QUERIES]
                tasks = [group.create_task(each) for each in work]
                await self._ended.wait()
                for task in tasks:
                    task.cancel()
        finally:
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
        await self.verdicts.close()

    async def _disconnect(self) -> None:
        """Only once its readers have ended, since a request on a closed connection raises."""
        async with self._following:
            if self.connection:
                await self.connection.close()
