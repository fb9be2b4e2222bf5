"""From a finding's repair to a plan, on what the cluster holds now."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from kubyl_kube.access import Permission
from kubyl_kube.changes import (
    AwaitGone,
    Create,
    Delete,
    Ensure,
    Patch,
    Plan,
    Precondition,
    Progress,
    Seen,
    Step,
)
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed
from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import Json, group_kind, key_of, qualified, uid_of
from kubyl_tui.domain.deletion import Account, account_for
from kubyl_tui.features.doctor import evidence, guards, journal, stored_versions
from kubyl_tui.features.doctor.edits import Doubt, Edit, Refused, Repair
from kubyl_tui.features.doctor.evidence import IN_THE_WAY
from kubyl_tui.features.doctor.examination import examine_afresh
from kubyl_tui.features.doctor.findings import Diagnosis, Level
from kubyl_tui.features.doctor.restarting import AwaitRefusal
from kubyl_tui.features.doctor.retreating import resumed_or_undone
from kubyl_tui.features.doctor.rewriting import migration_steps
from kubyl_tui.features.doctor.stored_versions import Migration
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.olm.plans import is_approved
from kubyl_tui.olm.waking import Touch
from widgets.words import several

_MOST_LISTED = 20
_RESOLVED_FROM = {query.resource.kind for query in evidence.OLM_V0}
Finder = Callable[[], Awaitable[tuple[Repair, list[Doubt]]]]
"""Works a repair out from fresh reads: for the preview, and again before the first write."""


@dataclass(frozen=True)
class Save(Step):
    backup: Path
    repair: Repair = field(repr=False)
    running: ExitStack = field(repr=False)

    def __str__(self) -> str:
        return "take up the saved repair" if self.repair.saved_as else "save a copy"

    async def run(self, client: Client, progress: Progress) -> None:
        instances, doubts = await stored_versions.surveyed(client, self.repair.edits)
        if doubts:
            raise Changed(doubts[0].text)
        if not self.repair.saved_as:
            await asyncio.to_thread(journal.begin, self.backup, self.repair, instances)
        elif instances:
            await asyncio.to_thread(journal.save, self.backup, instances)
        journal.claim(self.backup, self.running)


@dataclass(frozen=True)
class Close(Step):
    backup: Path

    def __str__(self) -> str:
        return "record that the repair is over"

    async def run(self, client: Client, progress: Progress) -> None:
        journal.end(self.backup)


@dataclass(frozen=True)
class Recreate(Create):
    """Admission runs before the name check, so a dry run shows a refusal before the deletion."""

    async def rehearse(self, client: Client) -> bool:
        return await Create(self.resource, self.body, exists_ok=True).rehearse(client)


class Approve(Patch):
    def __str__(self) -> str:
        return f"approve {self.target.ref}"


@dataclass(frozen=True)
class RepairPlan:
    """Execute `plan` inside `with running:`. Until that ends, the repair is not interrupted."""

    plan: Plan
    repair: Repair
    cautions: list[str]
    backup: Path | None
    account: Account = field(default_factory=Account)
    instances: Sequence[Json] = field(default=(), repr=False)
    """The instances that the step rewrites."""
    running: ExitStack = field(default_factory=ExitStack, repr=False)

    @property
    def effects(self) -> list[str]:
        effects = list(self.repair.effects)
        if self.backup and not self.repair.saved_as:
            rewrites = self.repair.at_stake[0].verb == "migrate"
            what = "Each CRD and instance is" if rewrites else "What is deleted is"
            effects.append(f"{what} first saved in {self.backup}")
            if self.account.losses:
                effects.append("The objects that Kubernetes also deletes are not saved.")
        return effects

    @property
    def rewritten(self) -> list[str]:
        """For each CRD, the instances that are rewritten."""
        names = defaultdict(list)
        for obj in self.instances:
            names[group_kind(obj)].append(qualified(*key_of(obj)))
        crds = (Migration.of(edit).crd for edit in self.repair.edits if edit.verb == "migrate")
        found = {crd.name: names[crd.spec["group"], crd.kind] for crd in crds}
        lines = [f"{crd}: {several(own, _MOST_LISTED)}" for crd, own in found.items() if own]
        empty = [crd for crd, own in found.items() if not own]
        return lines + ([f"No instances: {several(empty, _MOST_LISTED)}"] if empty else [])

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
    return await plan_repair(client, partial(_diagnosed, client, finding, label, namespace))


async def plan_repair(client: Client, find: Finder) -> RepairPlan:
    shown = await _guarded(client, find)
    repair = shown.repair

    async def objections() -> list[str]:
        try:
            now = await _guarded(client, find)
        except (Changed, Refused) as error:
            return [str(error)]
        same = _outline(now.repair) == _outline(repair)
        altered = [] if same else ["what the repair would write has changed"]
        new_warnings = [text for text in now.cautions if text not in shown.cautions]
        return [*altered, *new_warnings, *now.account.beyond(shown.account)]

    backup = Path(repair.saved_as) if repair.saved_as else None
    if repair.at_stake and not backup:
        backup = journal.new_backup(client, repair.at_stake[0].ref.name)
    # As a step, and not a premise of the plan, it is not asked again when the rest is resumed.
    steps: list[Step] = [Ensure("check that the diagnosis still holds", Precondition(objections))]
    steps += [Save(backup, repair, shown.running)] if backup else []
    steps += _steps(repair)
    steps += [Close(backup)] if backup else []
    plan = replace(shown.plan, steps=tuple(steps), relies_on=repair.relies_on)
    return replace(shown, plan=plan, backup=backup)


def _outline(repair: Repair) -> list[object]:
    return [
        (edit.verb, edit.ref, edit.obj if edit.verb == "create" else uid_of(edit.obj))
        for edit in repair.edits
    ]


async def _diagnosed(
    client: Client, finding: Diagnosis, label: str, namespace: str
) -> tuple[Repair, list[Doubt]]:
    home = finding.operators[0].namespace if finding.operators else namespace
    findings = (await examine_afresh(client, home)).findings
    now = next((each for each in findings if each.key == finding.key), None)
    repair = next((each for each in now.repairs if each.label == label), None) if now else None
    if not now or not repair:
        unread = [line for each in findings if each.check == "unread" for line in each.proof]
        unread += [line for line in now.proof if line.startswith(IN_THE_WAY)] if now else []
        raise Changed(f"this repair no longer applies{f' ({unread[0]})' if unread else ''}")
    others = [each for each in findings if each is not now]
    return repair, list(_obstacles(others)) if repair.reinstalls else []


async def _guarded(client: Client, find: Finder) -> RepairPlan:
    """The repair as things stand, with no steps yet. Raises `Refused`."""
    repair, doubts = await find()
    repair = await resumed_or_undone(client, repair)
    doubts = [] if repair.undoes else doubts
    guarded = await asyncio.gather(*(guard(client) for guard in repair.guards))
    deleted = [edit.obj for edit in repair.edits if edit.verb == "delete"]
    account = await account_for(client, deleted, foreseen=guards.is_expendable)
    instances, losses = await stored_versions.surveyed(client, repair.edits)
    doubts = [*doubts, *chain(*guarded), *guards.lost_instances(deleted, account), *losses]
    doubts += guards.lost_data(account) if repair.replaces else []
    if refusals := [doubt.text for doubt in doubts if doubt.refuses]:
        raise Refused(list(dict.fromkeys(refusals)))
    cautions = list(dict.fromkeys([*repair.cautions, *(doubt.text for doubt in doubts)]))
    return RepairPlan(Plan(client, repair.label, ()), repair, cautions, None, account, instances)


def _obstacles(others: list[Diagnosis]) -> Iterator[Doubt]:
    """A removed operator comes back only if OLM can resolve its namespace."""
    for other in others:
        if other.halts and (other.blocks or other.operators):
            # Two that each need reinstalling would otherwise wait for one another.
            mutual = any(repair.reinstalls for repair in other.repairs)
            lead = (
                "The operator stays stopped until this is repaired too"
                if mutual
                else "Repair this first"
            )
            yield Doubt(f"{lead}: {other.message}", refuses=not mutual)
        elif other.level == Level.UNCHECKED and other.culprit[0] in _RESOLVED_FROM:
            # A CSV that cannot be seen is not deleted, and no new Subscription would adopt it.
            yield Doubt(other.message, refuses=other.culprit[0] == CSVS.kind)


def _steps(repair: Repair) -> Iterator[Step]:
    deleted = {edit.ref for edit in repair.edits if edit.verb == "delete"}
    for verb, run in groupby(repair.edits, key=lambda edit: edit.verb):
        edits = list(run)
        if verb == "migrate":
            yield from migration_steps(list(map(Migration.of, edits)))
        for edit in edits:
            yield from _steps_for(edit, recreates=edit.ref in deleted)
        if edits[-1] is repair.edits[-1]:
            return
        if verb == "delete":
            # A Subscription made while an old CSV lingers on its finalizer would not adopt it.
            yield AwaitGone("wait until the deleted objects are gone", [edit.ref for edit in edits])
        if verb == "approve":
            yield AwaitRefusal(
                edits[0].obj, [e.obj for e in repair.edits if e.resource == DEPLOYMENTS]
            )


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
        case "approve" if not is_approved(edit.obj):
            yield Approve(
                Seen.of(edit.resource, edit.obj, exactly=True), {"spec": {"approved": True}}
            )


def permissions(repair: Repair) -> list[Permission]:
    needed = []
    for edit in repair.edits:
        ref, verb = edit.ref, edit.verb if edit.verb in ("create", "delete") else "patch"
        permission = Permission(verb, ref.resource, ref.namespace, ref.name * (verb != "create"))
        if edit.verb != "migrate":
            needed.append(permission)
            continue
        migration = Migration.of(edit)
        needed.append(replace(permission, subresource="status"))
        needed += [permission] if migration.moves_storage else []
        needed += [Permission("patch", kind) for kind in migration.views[:1]]
    return needed
