"""One term as leader: turns events into passes, until it is cancelled."""

import asyncio
from collections.abc import Callable

from kubyl_kube.client import Client
from kubyl_kube.errors import Conflict, KubeError
from kubyl_kube.feed import Feed, Query
from kubyl_kube.objects import Json, Ref, is_deleting, name_of, uid_of
from reconciler import api
from reconciler.clock import Clock
from reconciler.deployment_pass import DeploymentPasses
from reconciler.journal import Journal, describe_crash
from reconciler.lease import LeaseInDoubt
from reconciler.refusals import logged
from reconciler.revision_pass import Memo, PassContext, RevisionPass, is_finished
from reconciler.watches import Watches
from reconciler.workqueue import WorkQueue

LONGEST_BACKOFF_SECONDS = 30.0
SUCCESSOR_SECONDS = 2.0
GRACE_SECONDS = 0.3
"""Time for writes already sent to finish, before the Lease is given up."""


class Term:
    def __init__(
        self, client: Client, clock: Clock, journal: Journal, on_change: Callable[[], None]
    ) -> None:
        self.warnings: dict[Ref, str] = {}
        """Objects that are not being reconciled, though their status may not say so."""
        self._client = client
        self._journal = journal
        self._on_change = on_change
        self._tasks = asyncio.TaskGroup()
        self._queue = WorkQueue(self._handle, clock)
        self._revisions = Feed(client, Query(api.OBJECT_SETS), self._revision_changed)
        self._deployments = Feed(client, Query(api.DEPLOYMENTS), self._deployment_changed)
        self._groups: dict[str, dict[str, Json]] = {}
        self._memos: dict[str, Memo] = {}
        self._passes: dict[str, asyncio.Future[None]] = {}
        self._deployment_passes = DeploymentPasses(client, clock, journal)
        self._watches = Watches(client, self._tasks, self._wake_revision)
        self._around = PassContext(client, clock, journal, self._watches, self._members)

    @property
    def started(self) -> bool:
        return self._deployments.settled.is_set()

    @property
    def error(self) -> KubeError | None:
        """Why deployments or revisions cannot be read. A CRD that is gone is not an error."""
        feeds = self._revisions, self._deployments
        return next((feed.error for feed in feeds if feed.error and not feed.absent), None)

    async def run(self) -> None:
        async with self._tasks:
            try:
                self._tasks.create_task(self._revisions.run())
                await self._revisions.settled.wait()
                await self._deployments.run()
            finally:
                await self._queue.close(GRACE_SECONDS)

    def _members(self, group: str) -> list[Json]:
        return list(self._groups.get(group, {}).values())

    def _wake_revision(self, name: str) -> None:
        self._queue.add(api.OBJECT_SETS.ref(name))

    def _deployment_changed(self, before: Json | None, after: Json | None) -> None:
        if deployment := after or before:
            self._queue.add(api.DEPLOYMENTS.ref_to(deployment))
        else:
            self._on_change()

    def _revision_changed(self, before: Json | None, after: Json | None) -> None:
        revision = after or before
        if revision is None:
            self._on_change()
            return
        name, group = name_of(revision), api.group_of(revision)
        members = self._groups.setdefault(group, {})
        members[name] = revision
        if after is None:
            del members[name]
            if not members:
                del self._groups[group]
        self._queue.add(api.DEPLOYMENTS.ref(group))
        if before is None or after is None or _stage(before) != _stage(after):
            # A revision's stage decides which objects its siblings may take, and whom they archive.
            self._wake_revision(name)
            for sibling in filter(api.is_live, members.values()):
                self._wake_revision(name_of(sibling))
        elif not self._is_our_echo(before, after):
            self._wake_revision(name)

    def _is_our_echo(self, before: Json, after: Json) -> bool:
        """Whether this is our own status write. A pass for each would defeat the backoff."""
        memo = self._memos.get(name_of(after), Memo())
        return before.get("status") != after.get("status") == memo.status_sent and (
            api.finalizers_of(before) == api.finalizers_of(after)
        )

    async def _handle(self, ref: Ref) -> float | None:
        is_deployment = ref.resource == api.DEPLOYMENTS
        group = ref.name if is_deployment else ref.name.rpartition("-")[0]
        try:
            if is_deployment:
                await self._reconcile_deployment(ref)
                return None
            retry_within = await self._reconcile_revision(ref)
            self._warn(ref, "")
            return retry_within
        except (Conflict, LeaseInDoubt):
            pass  # Ordinary races, which the next pass settles.
        except KubeError as error:
            self._journal.add(group, "error", f"{ref.name}: {logged(error, {'name': ref.name})}")
        except Exception as crash:
            self._journal.add(group, "error", f"{ref.name}: crashed: {describe_crash(crash)}")
            self._warn(ref, f"reconciling {ref.name} crashed, and will be retried")
        return LONGEST_BACKOFF_SECONDS

    async def _reconcile_deployment(self, ref: Ref) -> None:
        passes = self._deployment_passes
        cached = self._deployments.objects.get(("", ref.name))
        if cached is None or is_deleting(cached):
            self._queue.set_alarm(ref, None)
            self._warn(ref, "")
            passes.forget(ref.name)
            return
        # The cache only decides whether to run a pass. A change that it lacks will come as an
        # event.
        decision = passes.decide(cached, self._members(ref.name))
        self._queue.set_alarm(ref, decision.wake_at)
        if decision.warning:
            self._journal.add(ref.name, "warning", decision.warning)
        if passes.has_work(cached, decision):
            await passes.run(ref.name)
        self._warn(ref, decision.warning)

    async def _let_successor_work(self, revision: Json) -> None:
        """Waits for newer revisions' passes: each object that they take would wake this one."""
        number, members = api.revision_number(revision), self._members(api.group_of(revision))
        newer = [name_of(other) for other in members if api.revision_number(other) > number]
        if passes := [self._passes[name] for name in newer if name in self._passes]:
            await asyncio.wait(passes, timeout=SUCCESSOR_SECONDS)

    async def _reconcile_revision(self, ref: Ref) -> float | None:
        revision = self._revisions.objects.get(("", ref.name))
        if revision and _needs_passes(revision):
            self._passes[ref.name] = asyncio.get_running_loop().create_future()
            try:
                await self._let_successor_work(revision)
                # A cached copy that still says Active would bring deleted objects back.
                revision = await self._client.find(ref)
                if revision and _needs_passes(revision):
                    memo = self._memos.setdefault(ref.name, Memo())
                    return await RevisionPass(self._around, revision, memo).run()
            finally:
                self._passes.pop(ref.name).set_result(None)
        self._memos.pop(ref.name, None)
        self._watches.release(ref.name)
        return None

    def _warn(self, ref: Ref, warning: str) -> None:
        earlier = self.warnings.pop(ref, "")
        if warning:
            self.warnings[ref] = warning
        if warning != earlier:
            self._on_change()


def _needs_passes(revision: Json) -> bool:
    return not is_finished(revision) or api.TEARDOWN_FINALIZER in api.finalizers_of(revision)


def _stage(revision: Json) -> tuple[str, bool, bool]:
    return uid_of(revision), api.is_live(revision), is_finished(revision)
