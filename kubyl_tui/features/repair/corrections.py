"""Correcting an instance by hand, so that the installed CRD and the new one both take it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from kubyl_kube.changes import Patch, Plan, Progress, Seen, Step
from kubyl_kube.client import Client
from kubyl_kube.documents import missing_identity, parse
from kubyl_kube.dump import Dump
from kubyl_kube.errors import BadInput, Changed
from kubyl_kube.objects import Json, Key, Ref, uid_of
from kubyl_tui.domain import patches
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.inspection import examined
from kubyl_tui.domain.instance_facts import InstanceFacts, instance_name
from kubyl_tui.domain.schemas import Place, pruned, show_path
from kubyl_tui.features.doctor import journal
from kubyl_tui.features.doctor.stored_versions import dropped_versions
from kubyl_tui.features.review.report import Review
from widgets.words import several

INVALID, LOSSY = "instance-invalid", "instance-field-removed"
_STATUS = "the status"


class Problem(NamedTuple):
    check: str
    field: str
    text: str
    seen_in: Ref
    """The instance, in the version that shows the problem."""

    def __str__(self) -> str:
        return f"{self.field}: {self.text}"


@dataclass(frozen=True)
class Correction:
    pair: CrdPair = field(repr=False)
    problems: Sequence[Problem]

    @property
    def old(self) -> Crd:
        assert isinstance(self.pair.old, Crd)
        return self.pair.old

    @property
    def ref(self) -> Ref:
        """With no webhook, a write through any version but storage may prune other fields."""
        first, old = self.problems[0].seen_in, self.old
        if old.has_webhook or old.storage not in old.served:
            return first
        lossy = [each.seen_in for each in self.problems if each.check == LOSSY]
        stored = old.resource(old.storage).ref(first.name, first.namespace)
        return stored if stored in lossy or not lossy else lossy[0]

    @property
    def label(self) -> str:
        fields = list(dict.fromkeys(each.field for each in self.problems))
        return f"Edit {instance_name(self.ref)}: {several(fields, 2)}"

    def editable(self, instance: Json) -> Json:
        """OLM validates the status too, so it is shown where a problem lies in it."""
        wanted = any(each.field.startswith("status") for each in self.problems)
        status = {"status": instance["status"]} if wanted and "status" in instance else {}
        return patches.editable(instance) | status


def corrections_in(review: Review) -> list[Correction]:
    found = []
    for pair in (pair for operator in review.operators for pair in operator.crds):
        by_instance: dict[Key, list[Problem]] = {}
        for problem in _problems(pair, pair.instances or InstanceFacts()):
            ref = problem.seen_in
            by_instance.setdefault((ref.namespace, ref.name), []).append(problem)
        found += [Correction(pair, problems) for _, problems in sorted(by_instance.items())]
    return found


def _problems(pair: CrdPair, facts: InstanceFacts) -> Iterator[Problem]:
    for ref, where, problem in facts.invalid:
        yield Problem(INVALID, where, f"{problem} (new {ref.resource.version} schema).", ref)
    old, new = pair.old, pair.new
    # A status is the operator's to rewrite, and matters only where it holds up a migration.
    migrates = isinstance(old, Crd) and isinstance(new, Crd) and dropped_versions(old, new)
    for ref, place, lacking, _ in facts.lost:
        if migrates or place[0] != "status":
            text = f"The new {lacking} has no such field. Move the value, or remove it."
            yield Problem(LOSSY, show_path(place), text, ref)


def span_of(text: str, problem: Problem) -> tuple[tuple[int, int], tuple[int, int]]:
    """What to select: a field that has to go, or a value that has to change.

    Failing that, the cursor stands at the nearest field above the one that is missing.
    """
    where = problem.field

    def entries(node: yaml.Node | None, at: Place) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
        if isinstance(node, yaml.MappingNode):
            inside = [(key.value, key, value) for key, value in node.value]
        else:
            items = node.value if isinstance(node, yaml.SequenceNode) else []
            inside = [(index, item, item) for index, item in enumerate(items)]
        for step, key, value in inside:
            path = show_path((*at, step))
            if where == path or where.startswith((f"{path}.", f"{path}[")):
                yield path, key, value
                yield from entries(value, (*at, step))

    def at(mark: Any) -> tuple[int, int]:
        return mark.line, mark.column

    if not (found := list(entries(yaml.compose(text, yaml.CSafeLoader), ()))):
        return (0, 0), (0, 0)
    path, key, value = max(found, key=lambda each: len(each[0]))
    if path == where and problem.check == LOSSY:
        last = value
        while isinstance(last, yaml.CollectionNode) and last.value:
            last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
        return at(key.start_mark), at(last.end_mark)
    if path == where and isinstance(value, yaml.ScalarNode):
        return at(value.start_mark), at(value.end_mark)
    return at(key.start_mark), at(key.start_mark)


@dataclass(frozen=True)
class _SaveCopy(Step):
    backup: Path
    instance: Json = field(repr=False)

    def __str__(self) -> str:
        return f"save a copy in {self.backup}"

    async def run(self, client: Client, progress: Progress) -> None:
        journal.save(self.backup, [self.instance])


class CheckedEdit(NamedTuple):
    plan: Plan
    changes: list[tuple[str, str]]
    remaining: list[str]
    """The values that the upgrade would still lose."""


async def checked_edit(
    client: Client, correction: Correction, opened: Json, text: str
) -> CheckedEdit:
    """Raises, with what to mend, unless both CRDs take the instance. Nothing is written."""
    ref, patch = correction.ref, _patch(correction.editable(opened), text)
    now = await client.find(ref)
    if now is None or uid_of(now) != uid_of(opened):
        raise Changed(f"{ref} was deleted while you were editing it.")
    if taken := patches.overwritten(patch, opened, now):
        raise Changed(f"Someone has changed {several(taken)} meanwhile. Leave, and begin again.")
    after = patches.merged(now, patch)
    if dropped := await _dropped_by_saving(client, correction, now, after):
        raise BadInput(
            f"The installed CRD stores {ref.resource.kind} as {correction.old.storage}, so saving"
            f" would drop {several(dropped)}."
        )
    facts = (await examined(Dump([after]), correction.pair)).instances or InstanceFacts()
    left = list(dict.fromkeys(_problems(correction.pair, facts)))
    if invalid := [str(each) for each in left if each.check == INVALID]:
        raise BadInput("\n".join(dict.fromkeys(invalid)))
    steps = list(_writes(ref, now, patch, apart=await client.has_status_subresource(ref.resource)))
    for step in steps:
        await step.rehearse(client)  # So that a refusal shows beside the text that caused it.
    copy = _SaveCopy(journal.new_backup(client, ref.name), now)
    plan = Plan(client, f"Edit {ref}", (copy, *steps))
    return CheckedEdit(plan, patches.describe(patch, now), list(dict.fromkeys(map(str, left))))


def _patch(before: Json, text: str) -> Json:
    documents = parse(text, "YAML")
    if len(documents) != 1 or missing_identity(after := documents[0]):
        raise BadInput("The text must hold this one object, with its apiVersion, kind and name.")
    if "status" not in before:
        return patches.edit_patch(before, after)
    # As an ordinary field, the status passes the same checks.
    was, now = ({_STATUS if k == "status" else k: v for k, v in o.items()} for o in (before, after))
    return {"status" if k == _STATUS else k: v for k, v in patches.edit_patch(was, now).items()}


def _writes(ref: Ref, now: Json, patch: Json, *, apart: bool) -> Iterator[Patch]:
    """Only the first can insist on the exact version, and the status has no generation."""
    rest = {key: value for key, value in patch.items() if not (apart and key == "status")}
    if rest != patch:
        yield Patch(Seen.of(ref.resource, now, exactly=True), {"status": patch["status"]}, True)
    if rest:
        exactly = rest == patch and "metadata" in patch
        yield Patch(Seen.of(ref.resource, now, exactly=exactly), rest)


async def _dropped_by_saving(
    client: Client, correction: Correction, now: Json, after: Json
) -> list[str]:
    """Values that stay in the text, or that only another version shows, and that a write prunes."""
    old, ref = correction.old, correction.ref
    if old.has_webhook or not old.prunes:
        return []
    shown = old.schema(ref.resource.version)
    # What the edited version does not know, the server refuses by name.
    places = set(pruned(after, old.schema(old.storage))) - set(pruned(after, shown))
    for version in set(old.stored_versions) & set(old.served) - {ref.resource.version}:
        other = await client.get(old.resource(version).ref_to(now))
        places.update(pruned(other, shown))
    return sorted(map(show_path, places))
