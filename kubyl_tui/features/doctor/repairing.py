"""From a finding's repair to a plan, on what the cluster holds now."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from kubyl_kube.access import Permission
from kubyl_kube.changes import (
    AwaitGone,
    Create,
    Delete,
    Ensure,
    PartlyDone,
    Patch,
    Plan,
    Precondition,
    Progress,
    Seen,
    Step,
)
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, KubeError, NotFound
from kubyl_kube.kinds import address_of, storage_version
from kubyl_kube.objects import Json, Ref, Resource, uid_of
from kubyl_kube.steps import RequestStep, several_at_once
from kubyl_tui.domain.deletion import Account, account_for
from kubyl_tui.features.doctor import evidence, guards, journal
from kubyl_tui.features.doctor.edits import Doubt, Edit, Repair
from kubyl_tui.features.doctor.evidence import IN_THE_WAY
from kubyl_tui.features.doctor.examination import examine_afresh
from kubyl_tui.features.doctor.findings import Diagnosis, Level
from kubyl_tui.olm.kinds import CSVS, made_by_olm

TOUCHED = "kubyl-tui/touched"
_REHEARSED = 20
_RESOLVED_FROM = {query.resource.kind for query in evidence.OLM_V0}


@dataclass(frozen=True)
class Save(Step):
    backup: Path
    repair: Repair = field(repr=False)
    running: ExitStack = field(repr=False)

    def __str__(self) -> str:
        return "take up the saved repair" if self.repair.saved_as else "save what is deleted"

    async def run(self, client: Client, progress: Progress) -> None:
        if not self.repair.saved_as:
            journal.begin(self.backup, self.repair)
        journal.claim(self.backup, self.running)


@dataclass(frozen=True)
class Close(Step):
    backup: Path

    def __str__(self) -> str:
        return "record that the repair is over"

    async def run(self, client: Client, progress: Progress) -> None:
        journal.end(self.backup)


@dataclass(frozen=True)
class Touch(RequestStep):
    """OLM overlooks some deletions for up to 15 minutes, and any change wakes it."""

    ref: Ref

    def __str__(self) -> str:
        return f"annotate {self.ref}, to wake OLM"

    async def send(self, client: Client, dry: bool) -> None:
        patch = {"metadata": {"annotations": {TOUCHED: datetime.now(UTC).isoformat()}}}
        with suppress(NotFound):
            await client.patch(self.ref, patch, dry_run=dry)


@dataclass(frozen=True)
class Recreate(Create):
    """Admission comes before the name is found taken, so a refusal shows before the deletion."""

    async def rehearse(self, client: Client) -> bool:
        return await Create(self.resource, self.body, exists_ok=True).rehearse(client)


@dataclass(frozen=True)
class Rewrite(Step):
    """An empty patch changes nothing, but the server stores the object in its storage version."""

    resource: Resource
    storage: str
    crd: Seen

    def __str__(self) -> str:
        return f"save every {self.resource.kind} again as {self.storage}"

    @property
    def targets(self) -> Sequence[Seen]:
        return (self.crd,)

    async def check(self, client: Client) -> None:
        await self.crd.check(client)

    async def _save(self, client: Client, page: list[Json], dry: bool) -> None:
        async def save(instance: Json) -> None:
            with suppress(NotFound):
                await client.patch(self.resource.ref_to(instance), {}, dry_run=dry)

        await several_at_once(page, save)

    async def rehearse(self, client: Client) -> bool:
        async for page in client.pages(self.resource):
            await self._save(client, page[:_REHEARSED], True)
            break
        return True

    async def run(self, client: Client, progress: Progress) -> None:
        done = 0
        try:
            async for page in client.pages(self.resource):
                await self._save(client, page, False)
                done += len(page)
                progress.report(f"{done:,} saved")
        except KubeError as error:
            raise PartlyDone(str(error)) from error


class Refused(KubeError):
    """The repair would do harm as things stand."""

    def __init__(self, reasons: list[str]) -> None:
        super().__init__(" ".join(reasons))
        self.reasons = reasons


@dataclass(frozen=True)
class RepairPlan:
    """Execute `plan` inside `with running:`. Until that ends, the repair is not interrupted."""

    plan: Plan
    repair: Repair
    cautions: list[str]
    backup: Path | None
    account: Account = field(default_factory=Account)
    running: ExitStack = field(default_factory=ExitStack, repr=False)

    @property
    def word(self) -> str:
        """What to type on any cluster. Empty if a key will do."""
        if self.repair.word or not self.account.needs_typed_name:
            return self.repair.word
        return next(edit.ref.name for edit in self.repair.edits if edit.verb == "delete")


async def prepare(
    client: Client, finding: Diagnosis, label: str, namespace: str = ""
) -> RepairPlan:
    """`namespace` is the one that `finding` was made for. Nothing is written."""
    repair, cautions, account = await _current(client, finding, label, namespace)

    async def objections() -> list[str]:
        try:
            now, warnings, losses = await _current(client, finding, label, namespace)
        except (Changed, Refused) as error:
            return [str(error)]
        altered = ["what it would write has changed"] if _outline(now) != _outline(repair) else []
        new_warnings = [text for text in warnings if text not in cautions]
        return [*altered, *new_warnings, *losses.beyond(account)]

    deletes = any(edit.verb == "delete" for edit in repair.edits)
    backup = Path(repair.saved_as) if repair.saved_as else None
    # As a step, and not a premise of the plan, it is not asked again when the rest is resumed.
    plan: list[Step] = [Ensure("check that the diagnosis still holds", Precondition(objections))]
    if deletes and not backup:
        backup = journal.new_backup(client, repair)
    running = ExitStack()
    plan += [Save(backup, repair, running)] if backup else []
    plan += _steps(repair)
    plan += [Close(backup)] if backup else []
    return RepairPlan(Plan(client, label, tuple(plan)), repair, cautions, backup, account, running)


def _outline(repair: Repair) -> list[object]:
    return [
        (edit.verb, edit.ref, edit.obj if edit.verb == "create" else uid_of(edit.obj))
        for edit in repair.edits
    ]


async def _current(
    client: Client, finding: Diagnosis, label: str, namespace: str
) -> tuple[Repair, list[str], Account]:
    home = finding.operators[0].namespace if finding.operators else namespace
    findings = (await examine_afresh(client, home)).findings
    now = next((each for each in findings if each.key == finding.key), None)
    repair = next((each for each in now.repairs if each.label == label), None) if now else None
    if not now or not repair:
        unread = [line for each in findings if each.check == "unread" for line in each.proof]
        unread += [line for line in now.proof if line.startswith(IN_THE_WAY)] if now else []
        raise Changed(f"this repair no longer applies{f' ({unread[0]})' if unread else ''}")
    guarded = await asyncio.gather(*(guard(client) for guard in repair.guards))
    doubts = [doubt for found in guarded for doubt in found]
    deleted = [edit.obj for edit in repair.edits if edit.verb == "delete"]
    account = await account_for(client, deleted, foreseen=made_by_olm)
    doubts += guards.lost_instances(deleted, account)
    if repair.reinstalls:
        doubts = [*_obstacles([each for each in findings if each is not now]), *doubts]
    if refusals := [doubt.text for doubt in doubts if doubt.refuses]:
        raise Refused(list(dict.fromkeys(refusals)))
    cautions = list(dict.fromkeys([*repair.cautions, *(doubt.text for doubt in doubts)]))
    return repair, cautions, account


def _obstacles(others: list[Diagnosis]) -> Iterator[Doubt]:
    """A removed operator comes back only if OLM can resolve its namespace."""
    for other in others:
        if other.halts and (other.blocks or other.operators):
            # Two that each need reinstalling would otherwise wait for one another.
            mutual = any(repair.reinstalls for repair in other.repairs)
            lead = "It stays stopped until this is repaired too" if mutual else "Repair this first"
            yield Doubt(f"{lead}: {other.message}", refuses=not mutual)
        elif other.level == Level.UNCHECKED and other.culprit[0] in _RESOLVED_FROM:
            # A CSV that cannot be seen is not deleted, and no new Subscription would adopt it.
            yield Doubt(other.message, refuses=other.culprit[0] == CSVS.kind)


def _steps(repair: Repair) -> Iterator[Step]:
    deleted = {edit.ref for edit in repair.edits if edit.verb == "delete"}
    for verb, run in groupby(repair.edits, key=lambda edit: edit.verb):
        edits = list(run)
        for edit in edits:
            yield from _steps_for(edit, recreates=edit.ref in deleted)
        if verb == "delete" and edits[-1] is not repair.edits[-1]:
            # A Subscription made while an old CSV lingers on its finalizer would not adopt it.
            yield AwaitGone("wait until they are gone", [edit.ref for edit in edits])


def _steps_for(edit: Edit, *, recreates: bool) -> Iterator[Step]:
    seen = Seen.of(edit.resource, edit.obj)
    match edit.verb:
        case "create":
            yield (Recreate if recreates else Create)(edit.resource, edit.obj)
        case "patch":
            yield Patch(seen, edit.patch)
        case "touch":
            yield Touch(edit.ref)
        case "delete":
            yield Delete(seen, missing_ok=True)
        case "migrate":
            name, storage = edit.ref.name, storage_version(edit.obj)
            if not (resource := address_of(edit.obj)):
                raise Refused([f"{name} serves no version, so its instances cannot be read."])
            yield Rewrite(resource, storage, seen)
            yield Patch(seen, {"status": {"storedVersions": [storage]}}, status=True)


def permissions(repair: Repair) -> list[Permission]:
    verbs = {"touch": "patch", "migrate": "patch"}
    needed = []
    for edit in repair.edits:
        ref, verb = edit.ref, verbs.get(edit.verb, edit.verb)
        permission = Permission(verb, ref.resource, ref.namespace, ref.name * (verb != "create"))
        needed.append(replace(permission, subresource="status" * (edit.verb == "migrate")))
    return needed
