"""The contexts that the user picked, each with a connection of its own."""

import asyncio
from collections.abc import Iterator
from typing import Self

from kubyl_kube.cache import Cache
from kubyl_kube.errors import CredentialError
from kubyl_kube.kubeconfig import Kubeconfig
from kubyl_tui.domain.findings import shorten
from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.features.fleet.grid import Cluster, ClusterReach
from kubyl_tui.features.fleet.member import FleetMember
from kubyl_tui.features.patching.clusters import allow_open_files
from kubyl_tui.features.review.verdicts import Verdicts
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.shell.session import Session, chosen
from kubyl_tui.shell.settings import Settings
from widgets.words import counted

REVIEWS_AT_ONCE = 4
STAGGER_SECONDS = 0.003
"""Hundreds of handshakes at once would keep the loop so busy that sound clusters timed out."""

_Members = dict[str, FleetMember | Cluster]
"""A context that the kubeconfig describes wrongly has only its result."""


class Fleet(Lookup):
    """Until contexts are picked it holds the session's own cluster or dump, and no other."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.loading = "Loading…"
        self.first_column = 0
        self._members: _Members = {}
        self._turns = asyncio.Semaphore(REVIEWS_AT_ONCE)
        self._picked: tuple[str, ...] | None = None

    def clusters(self) -> list[Cluster]:
        return [m.cluster if isinstance(m, FleetMember) else m for m in self._members.values()]

    def frozen(self, cache: Cache) -> Self:
        still = super().frozen(cache)
        still._members = {cluster.name: cluster for cluster in self.clusters()}
        return still

    def server_of(self, name: str) -> str:
        """Where that context's rows came from; empty if it has no connection of its own."""
        member = self._members.get(name)
        connection = member.connection if isinstance(member, FleetMember) else None
        return connection.context.server if connection else ""

    def verdicts_of(self, name: str) -> Verdicts:
        return next(each.verdicts for each in self._connected() if each.name == name)

    def on_screen(self) -> None:
        for member in self._connected():
            if member.state.shows_installs:
                member.verdicts.nudge()

    @property
    def session(self) -> Session:
        return Session.of(self.cache)

    async def catch_up(self) -> None:
        if self._picked != self.session.contexts:
            await self.reload()

    async def reload(self) -> None:
        """Members that are in order stay connected, and so start no new login."""
        before = set(self._connected())
        self._members = self._assemble({member.name: member for member in before})
        self._picked, self.first_column = self.session.contexts, 0
        self._report()
        for member in before.intersection(self._connected()):
            member.verdicts.forget()
        for member in before.difference(self._connected()):
            await member.close()
        allow_open_files(len(self._members))
        async with asyncio.TaskGroup() as readers:
            for member in [each for each in self._connected() if each not in before]:
                member.on_change, member.cache.now = self._report, self.cache.now
                if self.spawn:
                    member.reviews, member.verdicts.turns = True, self._turns
                    self.spawn(member.follow)
                else:
                    readers.create_task(member.read_once())
                await asyncio.sleep(STAGGER_SECONDS)

    def _assemble(self, old: dict[str, FleetMember]) -> _Members:
        session, namespace = self.session, self.cache.namespace
        if not (session.contexts and (client := session.client)):
            return {
                session.name: FleetMember(
                    session.name, session.source, namespace, prod=session.prod
                )
            }
        target = client.transport.target
        config, settings = Kubeconfig(target.kubeconfig), Settings.load()

        def connect(name: str) -> FleetMember | Cluster:
            try:
                context = config.context(name)
            except CredentialError as error:
                return Cluster(name, ClusterReach.UNREADABLE, str(error))
            prod = settings.applies("prod", context)
            if name in old and old[name].stands_for(context, prod=prod):
                return old[name]
            return FleetMember.connect(target, context, namespace, prod=prod)

        names = chosen(session.contexts, config.context_names)
        return {name: connect(name) for name in names}

    def _connected(self) -> Iterator[FleetMember]:
        return (member for member in self._members.values() if isinstance(member, FleetMember))

    def _report(self) -> None:
        members = self._members.values()
        waiting = sum(member.state is ClusterReach.LOADING for member in members)
        self.loading = f"Waiting for {counted(waiting, 'cluster')}…" if waiting else ""
        faults = [member for member in members if member.state.is_fault]
        self.failures = [f"{each.name} is {each.state}: {each.why}" for each in faults]
        if self.spawn and any(member.state.shows_installs for member in members):
            # The grid needs the room, and the inbox has every cause.
            named = ", ".join(f"{each.name} is {each.state}" for each in faults)
            self.failures = [shorten(named, 140)] if faults else []
        self.notes = []
        if namespace := self.cache.namespace:
            self.notes.append(f"Only namespace {namespace} is looked at, on every cluster.")
        if not self.cache.source.is_complete(SUBSCRIPTIONS, namespace):
            self.notes.append("This dump may be partial, and so may the grid and the inbox.")
        if not self.session.contexts and self.cache.source.live and not self.session.sandbox:
            how = "c picks others" if self.spawn else "--contexts a,b or a glob names others"
            self.notes.append(f"Only the current context is shown; {how}.")
        self.changed()

    async def close(self) -> None:
        for member in self._connected():
            await member.close()
