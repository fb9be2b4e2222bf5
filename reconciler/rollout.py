"""Walks a revision's phases in order, writing up to the first one that is not complete."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, Ref, name_of
from reconciler.addresses import NoAddress, address_of, guessed_address
from reconciler.applier import Applier, Examined
from reconciler.checks import describe
from reconciler.concurrency import each
from reconciler.content import DeclaredObject, Phase
from reconciler.journal import Journal
from reconciler.ownership import Claim
from reconciler.refusals import Refusal, refusal_in, status_text
from reconciler.reports import ObjectReport, PhaseReport
from reconciler.watches import Watches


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
            known = self._known.get(ref)
            if known and known.synced and known.version == self._watches.version(ref):
                self.reused_reports = True
                return _Prepared(known)
            unheard_of = its_turn and not self._watches.version(ref)
            if unheard_of and (new := await self._applier.if_creatable(declared, ref)):
                return _Prepared(report, new)
            found = await self._applier.examine(declared, ref)
            report = self._applier.report(found)
            if not report.needs_nothing and (its_turn or found.claim is Claim.OURS):
                found = await self._applier.rehearse(found)
                report = replace(report, synced=found.synced)
        except NoAddress as error:
            return _Prepared(replace(report, refusal=Refusal(str(error))))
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
