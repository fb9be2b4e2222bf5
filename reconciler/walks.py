"""Walks over a revision's phases.

A rollout writes them in order, up to the first that is not complete. A teardown removes an archived
revision's objects, last phase first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from kubyl_kube.client import Client
from kubyl_kube.documents import missing_identity
from kubyl_kube.errors import Conflict, KubeError, NotFound, NotServed
from kubyl_kube.objects import (
    Json,
    Ref,
    is_deleting,
    name_of,
    owners_of,
    resource_version_of,
    uid_of,
)
from reconciler import api
from reconciler.applier import Applier, Examined
from reconciler.checks import describe
from reconciler.concurrency import each
from reconciler.content import DeclaredObject, NoAddress, Phase, address_of, guessed_address
from reconciler.journal import Journal
from reconciler.ownership import Claim
from reconciler.refusals import Rejection, refusal_in, status_text
from reconciler.reports import ObjectReport, PhaseReport, TeardownReport
from reconciler.watches import Watches
from reconciler.writes import delete_unchanged, patch_metadata


@dataclass(frozen=True)
class _Prepared:
    report: ObjectReport
    to_write: Examined | None = None


class RolloutWalk:
    """One walk. `known` are earlier reports, reused while the watch shows the same version."""

    def __init__(
        self,
        client: Client,
        journal: Journal,
        watches: Watches,
        revision: Json,
        known: dict[Ref, ObjectReport],
    ) -> None:
        self.reused_reports = False
        self._client = client
        self._watches = watches
        self._name = name_of(revision)
        self._applier = Applier(client, journal, revision)
        self._known = known

    async def walk(self, phases: Sequence[Phase]) -> list[PhaseReport]:
        reports, its_turn = [], True
        for phase in phases:
            objects = await self._visit(phase, its_turn)
            self._known.update((obj.ref, obj) for obj in objects)
            reports.append(PhaseReport(phase.name, tuple(objects), its_turn))
            its_turn = its_turn and reports[-1].complete
        return reports

    async def _visit(self, phase: Phase, its_turn: bool) -> list[ObjectReport]:
        prepared = await each(lambda declared: self._prepare(declared, its_turn), phase.objects)
        if not its_turn:
            return [replace(obj.report, refusal=None) for obj in prepared]
        if any(obj.report.refusal for obj in prepared):
            return [obj.report for obj in prepared]
        return await each(self._finish, prepared)

    async def _prepare(self, declared: DeclaredObject, its_turn: bool) -> _Prepared:
        report = ObjectReport(guessed_address(declared.manifest))
        try:
            ref = await address_of(self._client, declared.manifest)
            report = ObjectReport(ref)
            await self._watches.use(self._name, ref.resource)
            known, heard = self._known.get(ref), self._watches.heard(ref)
            if known and known.synced and known.version == resource_version_of(heard):
                self.reused_reports = True
                return _Prepared(known)
            if its_turn and (ready := await self._applier.shortcut(declared, ref, heard)):
                return _Prepared(self._applier.report(ready), ready)
            found = await self._applier.examine(declared, ref)
            report = self._applier.report(found)
            if not report.needs_nothing and (its_turn or found.claim is Claim.OURS):
                found = await self._applier.rehearse(found)
                report = replace(report, synced=found.synced)
        except NoAddress as error:
            return _Prepared(replace(report, refusal=Rejection(str(error))))
        except KubeError as error:
            if refusal := refusal_in(error, declared):
                return _Prepared(replace(report, refusal=refusal))
            raise _about(declared, error) from error
        return _Prepared(report, found if found.needs_write else None)

    async def _finish(self, prepared: _Prepared) -> ObjectReport:
        if prepared.to_write is None:
            return prepared.report
        try:
            return self._applier.report(await self._applier.write(prepared.to_write))
        except KubeError as error:
            raise _about(prepared.to_write.declared, error) from error


def _about(declared: DeclaredObject, error: KubeError) -> KubeError:
    return KubeError(f"{describe(declared.manifest)}: {status_text(error, declared)}")


class TeardownWalk:
    """One walk. Every object is read afresh, and deleted only in the version that was read."""

    def __init__(self, client: Client, journal: Journal, revision: Json) -> None:
        self._client = client
        self._journal = journal
        self._revision = revision

    async def walk(self, phases: Sequence[Phase]) -> list[TeardownReport]:
        """The reports, in the order of teardown."""
        reports, its_turn = [], True
        for phase in reversed(phases):
            named = [obj for obj in phase.objects if not missing_identity(obj.manifest)]
            results = await each(partial(self._visit, its_turn=its_turn), named)
            remaining = {ref: why for ref, why in results if why}
            reports.append(TeardownReport(phase.name, its_turn, remaining))
            its_turn = its_turn and not remaining
        return reports

    async def _visit(self, declared: DeclaredObject, its_turn: bool) -> tuple[Ref, str]:
        """The object's address, and why its removal is unfinished; empty once finished."""
        ref = guessed_address(declared.manifest)
        try:
            ref = await address_of(self._client, declared.manifest)
            live = await self._client.get(ref)
            if api.is_controlled_by(live, self._revision):
                return ref, await self._delete(ref, live) if its_turn else "waits for later phases"
            if its_turn:
                await self._disown(ref, live)
        except (NotFound, NotServed, NoAddress):
            pass
        except Conflict:
            return ref, "it changed while it was being removed"
        except KubeError as error:
            return ref, status_text(error, declared)
        return ref, ""

    async def _delete(self, ref: Ref, live: Json) -> str:
        if not is_deleting(live):
            await delete_unchanged(self._client, ref.resource, live)
            message = f"{name_of(self._revision)}: deleted {ref}"
            self._journal.add(api.group_of(self._revision), "info", message)
            left = await self._client.get(ref)
            if uid_of(left) != uid_of(live):
                return ""
            live = left
        finalizers = ", ".join(api.finalizers_of(live))
        return (
            f"its deletion waits on finalizers: {finalizers}"
            if finalizers
            else "it is being deleted"
        )

    async def _disown(self, ref: Ref, live: Json) -> None:
        others = [owner for owner in owners_of(live) if owner["uid"] != uid_of(self._revision)]
        if others != owners_of(live):
            await patch_metadata(self._client, ref.resource, live, ownerReferences=others)
