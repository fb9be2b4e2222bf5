"""Leader election: keeps checking whether this controller may lead, and runs it while it may."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum

from kubyl_kube import kinds
from kubyl_kube.client import Client
from kubyl_kube.errors import Conflict, Forbidden, KubeError, NotFound, NotServed, ReadOnly
from kubyl_kube.feed import Feed, Query
from kubyl_kube.objects import Json, is_deleting, is_true, namespace_of
from reconciler import api
from reconciler.clock import Clock
from reconciler.crds import OtherShape, check_shape
from reconciler.journal import Journal
from reconciler.lease import (
    DEPLOYMENT_FIELDS,
    LEASE_FIELDS,
    RENEW_SECONDS,
    Expiry,
    Lease,
    holder_of,
    is_held,
    read_controller_objects,
    running_upstream,
)
from reconciler.term import Term

FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 5.0
SURVEY_SECONDS = 20
_CRD_NAMES = str(api.DEPLOYMENTS), str(api.OBJECT_SETS)


class Mode(Enum):
    OFF = "off"
    LEADING = "leading"
    STANDING_BY = "standing by"
    FAILED = "failed"


@dataclass(frozen=True)
class ControllerState:
    mode: Mode = Mode.OFF
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.mode.value}: {self.detail}" if self.detail else self.mode.value


WAITING_FOR_CRDS = ControllerState(Mode.STANDING_BY, "the CRDs are not installed")


class _CannotLead(Exception):
    def __init__(self, mode: Mode, detail: str, seconds: float | None = None) -> None:
        self.state = ControllerState(mode, detail)
        self.seconds = seconds
        """When to look again if no event comes first. None means soon, with backoff."""


class Election:
    """Watch events only trigger a check; each decision to lead rests on fresh reads."""

    def __init__(
        self,
        client: Client,
        clock: Clock,
        journal: Journal,
        show: Callable[[ControllerState], None],
    ) -> None:
        self._client = client
        self._clock = clock
        self._journal = journal
        self._show = show
        self._look_again = asyncio.Event()
        self.lease = Lease(client, clock, self._look_again.set)
        self._expiry = Expiry(clock)
        self._rival_seen = False
        self._term: tuple[Term, asyncio.Task[None]] | None = None

    async def run(self) -> None:
        feeds = [
            Feed(self._client, Query(kinds.LEASES, fields=LEASE_FIELDS), self._on_lease),
            Feed(
                self._client,
                Query(kinds.DEPLOYMENTS, fields=DEPLOYMENT_FIELDS),
                self._on_upstream,
            ),
            *(
                Feed(
                    self._client,
                    Query(kinds.CRDS, fields=f"metadata.name={name}", metadata_only=True),
                    lambda before, after: self._look_again.set(),
                )
                for name in _CRD_NAMES
            ),
        ]
        async with asyncio.TaskGroup() as tasks:
            for feed in feeds:
                tasks.create_task(feed.run())
            try:
                for feed in feeds:
                    await feed.settled.wait()
                await self._keep_looking(tasks)
            finally:
                await self._step_down()

    def _on_lease(self, before: Json | None, after: Json | None) -> None:
        lease = after or before
        if after and holder_of(after) == self.lease.identity:
            return
        if lease and (_is_at_home(lease) or (after and is_held(after, self._clock.now()))):
            self._stop_writing()
        self._look_again.set()

    def _on_upstream(self, before: Json | None, after: Json | None) -> None:
        if after and running_upstream([after]):
            self._stop_writing()
        self._look_again.set()

    def _stop_writing(self) -> None:
        self._rival_seen = True
        self.lease.doubt()

    async def _keep_looking(self, tasks: asyncio.TaskGroup) -> None:
        retry = FIRST_RETRY_SECONDS
        while True:
            self._look_again.clear()
            if self._term and not self.lease.trusted:
                # Running passes may have read before another leader wrote, so start a new term.
                await self._end_term()
                self._show(ControllerState(Mode.STANDING_BY, "checking the Lease"))
            self._rival_seen = False
            try:
                await self._claim()
            except _CannotLead as obstacle:
                await self._step_down()
                self._show(obstacle.state)
                seconds = obstacle.seconds
            else:
                if self._rival_seen:  # Another controller appeared after `_claim` had read.
                    self.lease.doubt()
                else:
                    self._begin_term(tasks)
                seconds = RENEW_SECONDS
            wait = seconds or retry
            retry = FIRST_RETRY_SECONDS if seconds else min(retry * 2, LONGEST_RETRY_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._look_again.wait()

    async def _claim(self) -> None:
        try:
            async with asyncio.timeout(SURVEY_SECONDS):
                await self._require_crds()
                await self._take(await self._unopposed_lease())
        except (OtherShape, ReadOnly) as error:
            raise _CannotLead(Mode.FAILED, str(error), RENEW_SECONDS) from None
        except (KubeError, TimeoutError) as error:
            why = str(error) or "the server does not answer"
            raise _CannotLead(
                Mode.STANDING_BY, f"cannot tell which controller leads: {why}"
            ) from None

    async def _require_crds(self) -> None:
        found = [await self._client.find(kinds.CRDS.ref(name)) for name in _CRD_NAMES]
        for crd in filter(None, found):
            check_shape(crd)
        revisions_crd = found[-1]
        if revisions_crd and is_deleting(revisions_crd):
            return  # The CRD's deletion waits for us to remove the revisions' finalizers.
        if not all(crd and is_true(crd, "Established") for crd in found):
            raise _CannotLead(Mode.STANDING_BY, WAITING_FOR_CRDS.detail, RENEW_SECONDS)

    async def _unopposed_lease(self) -> Json | None:
        found = await read_controller_objects(self._client)
        at_home = next(filter(_is_at_home, found.leases), None)
        if not at_home or holder_of(at_home) != self.lease.identity:
            self.lease.lost()
        for lease in found.leases:
            holder = holder_of(lease)
            if holder != self.lease.identity and (left := self._expiry.seconds_left(lease)) > 0:
                raise _CannotLead(Mode.STANDING_BY, f"{holder} leads", min(left, RENEW_SECONDS))
        if upstream := running_upstream(found.deployments):
            raise _CannotLead(Mode.STANDING_BY, f"{upstream} is running", RENEW_SECONDS)
        return at_home

    async def _take(self, current: Json | None) -> None:
        try:
            # A leader that may not list these kinds would only block controllers that may.
            for resource in (api.DEPLOYMENTS, api.OBJECT_SETS):
                with suppress(NotServed):
                    await self._client.list_all(resource, fields="metadata.name=-")
            await self.lease.claim(current)
        except Conflict:
            raise _CannotLead(Mode.STANDING_BY, "another controller wrote the Lease") from None
        except (Forbidden, NotFound) as error:
            raise _CannotLead(Mode.FAILED, f"cannot lead: {error.message}") from None

    def _begin_term(self, tasks: asyncio.TaskGroup) -> None:
        if self._term is None:
            writer = self._client.guarded(self.lease.require)
            term = Term(writer, self._clock, self._journal, self._show_term)
            self._term = term, tasks.create_task(term.run())

    def _show_term(self) -> None:
        if self._term and (term := self._term[0]).started:
            if term.error:
                self._show(
                    ControllerState(Mode.FAILED, f"cannot read CODs or revisions: {term.error}")
                )
            else:
                self._show(ControllerState(Mode.LEADING, min(term.warnings.values(), default="")))

    async def _end_term(self) -> None:
        self.lease.doubt()
        if self._term:
            (_, task), self._term = self._term, None
            task.cancel()
            await asyncio.wait([task])

    async def _step_down(self) -> None:
        await self._end_term()
        await self.lease.release()


def _is_at_home(lease: Json) -> bool:
    return namespace_of(lease) == api.SYSTEM_NAMESPACE
