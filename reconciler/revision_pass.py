"""One pass over a revision: check its content, then roll it out or tear it down."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from kubyl_kube.client import Client
from kubyl_kube.errors import Conflict, KubeError
from kubyl_kube.objects import Json, Ref, is_deleting, name_of, resource_version_of, uid_of
from reconciler import api, content, probes
from reconciler import revision_status as statuses
from reconciler.checks import static_problems
from reconciler.clock import Clock
from reconciler.conditions import Condition
from reconciler.content import BadContent, Phase
from reconciler.hashing import phase_digest
from reconciler.journal import Journal
from reconciler.refusals import logged
from reconciler.reports import ObjectReport
from reconciler.walks import RolloutWalk, TeardownWalk
from reconciler.watches import Watches
from reconciler.writes import patch_metadata, write_status

RECHECK_SECONDS = 10.0
"""For what no watch reports: a Secret, a missing namespace, someone else's object in the way."""
TEARDOWN_RECHECK_SECONDS = 5.0


@dataclass(frozen=True)
class PassContext:
    client: Client
    clock: Clock
    journal: Journal
    watches: Watches
    members: Callable[[str], list[Json]]
    """The revisions of a group, from a cache that may lag."""


@dataclass(frozen=True)
class _Content:
    secret_versions: list[str]
    phases: list[Phase]
    digests: dict[str, str]


@dataclass
class Memo:
    """Saves work between passes over one revision. Losing it changes no outcome."""

    uid: str = ""
    content: _Content | None = None
    reports: dict[Ref, ObjectReport] = field(default_factory=dict)
    status_sent: Json | None = None


def is_finished(revision: Json) -> bool:
    return is_deleting(revision) or api.is_torn_down(revision)


class RevisionPass:
    def __init__(self, around: PassContext, revision: Json, memo: Memo) -> None:
        self._around = around
        self._client = around.client
        self._revision = revision
        self._memo = memo
        self._digests: dict[str, str] = {}
        if memo.uid != uid_of(revision):
            memo.uid, memo.content, memo.reports = uid_of(revision), None, {}

    async def run(self) -> float | None:
        """Returns the seconds until the pass must run again without an event; None for never."""
        if is_finished(self._revision):
            await self._set_finalizer(present=False)
            return None
        try:
            return await self._reconcile()
        except Conflict:
            raise
        except KubeError as error:
            if api.is_live(self._revision) and api.ready_reason(self._revision) in ("", "Pending"):
                await self._report(Condition("Unknown", "Pending", logged(error, self._revision)))
            raise

    async def _reconcile(self) -> float | None:
        spec = self._revision["spec"]
        secrets = await content.read_secrets(self._client, content.secrets_named(spec))
        if mutable := [
            str(ref)
            for ref, secret in secrets.items()
            if isinstance(secret, dict) and not secret.get("immutable")
        ]:
            return await self._blocked(f"these Secrets are not immutable: {', '.join(mutable)}")
        if problems := probes.problems(spec.get("progressionProbes", [])) + _unknown_types(spec):
            await self._report(Condition("False", "InvalidSpecification", "; ".join(problems)))
            return None
        try:
            resolved = await self._resolve(secrets)
        except BadContent as error:
            return await self._blocked(str(error))
        phases, self._digests = resolved.phases, resolved.digests
        if changed := statuses.changed_phases(self._revision, self._digests):
            names = ", ".join(changed)
            return await self._blocked(f"the content of these phases has changed: {names}")
        if api.is_archived(self._revision):
            return await self._tear_down(phases)
        await self._set_finalizer(present=True)
        if problems := static_problems(phases):
            return await self._blocked("; ".join(problems))
        if secrets and not statuses.observed_phases(self._revision):
            # A Secret can be replaced, so record the phases' digests before applying anything.
            await self._report(Condition("Unknown", "Pending", "the rollout is starting"))
        return await self._roll_out(phases)

    async def _resolve(self, secrets: content.Secrets) -> _Content:
        versions = [resource_version_of(s) if isinstance(s, dict) else "" for s in secrets.values()]

        def resolve() -> _Content:
            phases = content.resolve_phases(self._revision["spec"], secrets)
            digests = {
                phase.name: phase_digest(phase.name, (obj.manifest for obj in phase.objects))
                for phase in phases
            }
            return _Content(versions, phases, digests)

        if self._memo.content is None or self._memo.content.secret_versions != versions:
            # Megabytes of CRDs would stall the event loop, which the app's screen shares.
            self._memo.content = await asyncio.to_thread(resolve)
        return self._memo.content

    async def _roll_out(self, phases: list[Phase]) -> float | None:
        around, revision, known = self._around, self._revision, self._memo.reports
        rollout = RolloutWalk(self._client, around.journal, around.watches, revision, known)
        reports = await rollout.walk(phases)
        verdict = statuses.rollout_verdict(reports)
        if verdict.status == "True" and (predecessors := self._predecessors()):
            if rollout.reused_reports:
                # Archiving deletes objects, so it may rest on fresh reads only.
                known.clear()
                return await self._roll_out(phases)
            await self._archive(predecessors)
        now = around.clock.now()
        await self._write(statuses.rollout_status(revision, self._digests, reports, now))
        for failure in around.watches.failures(name_of(revision))[:1]:
            around.journal.add(api.group_of(revision), "warning", failure)
        blocked = verdict.reason in ("PreconditionsNotMet", "ObjectCollision")
        return RECHECK_SECONDS if blocked else None

    def _predecessors(self) -> list[Json]:
        number = api.revision_number(self._revision)
        members = self._around.members(api.group_of(self._revision))
        return [r for r in members if api.is_live(r) and api.revision_number(r) < number]

    async def _archive(self, predecessors: list[Json]) -> None:
        name = name_of(self._revision)
        # This revision may have been archived during a long rollout, and then must archive no
        # other.
        current = await self._client.get(api.OBJECT_SETS.ref(name))
        if uid_of(current) != uid_of(self._revision) or not api.is_live(current):
            raise Conflict(409, "Conflict", f"{name} is no longer active")
        for older in predecessors:
            patch = {"metadata": {"uid": uid_of(older)}, "spec": {"lifecycleState": "Archived"}}
            await self._client.patch(api.OBJECT_SETS.ref_to(older), patch)
            message = f"{name}: archived {name_of(older)}"
            self._around.journal.add(api.group_of(older), "info", message)

    async def _tear_down(self, phases: list[Phase]) -> float | None:
        if api.ready_reason(self._revision) != "Archiving":
            await self._report(statuses.archiving("the teardown is starting"))
        reports = await TeardownWalk(self._client, self._around.journal, self._revision).walk(
            phases
        )
        now = self._around.clock.now()
        await self._write(statuses.teardown_status(self._revision, self._digests, reports, now))
        if not api.is_torn_down(self._revision):
            return TEARDOWN_RECHECK_SECONDS
        await self._set_finalizer(present=False)
        return None

    async def _set_finalizer(self, *, present: bool) -> None:
        finalizers = api.finalizers_of(self._revision)
        if (api.TEARDOWN_FINALIZER in finalizers) != present:
            others = [name for name in finalizers if name != api.TEARDOWN_FINALIZER]
            wanted = [*others, api.TEARDOWN_FINALIZER] if present else others
            self._revision = await patch_metadata(
                self._client, api.OBJECT_SETS, self._revision, finalizers=wanted
            )

    async def _blocked(self, message: str) -> float:
        await self._report(statuses.unmet(message))
        return RECHECK_SECONDS

    async def _report(self, ready: Condition) -> None:
        now = self._around.clock.now()
        status = statuses.with_ready(self._revision, ready, now)
        if self._digests and not statuses.observed_phases(self._revision):
            status["observedPhases"] = statuses.unevaluated_phases(self._digests, now)
        await self._write(status)

    async def _write(self, status: Json) -> None:
        self._memo.status_sent, group = status, api.group_of(self._revision)
        self._revision = await write_status(
            self._client, self._around.journal, group, api.OBJECT_SETS, self._revision, status
        )


def _unknown_types(spec: Json) -> list[str]:
    types = {str(entry.get("type")) for entry in content.entries_of(spec)}
    return [
        f"unknown object type {t}" for t in sorted(types - {"InlineManifest", "SecretReference"})
    ]
