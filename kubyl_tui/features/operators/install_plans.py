"""The Install Plans list: pending plans first, and superseded ones marked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from operator import attrgetter

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, Key, created_at, key_of, keyed, name_of, namespace_of, text_at
from kubyl_tui.olm import plans, queries
from kubyl_tui.olm.csvs import phase_of
from kubyl_tui.shell.subjects import Column, Subject, Tone

_STATES: dict[str, Tone] = {
    "Approval required": "warning",
    "Installing": "busy",
    "Planning": "busy",
    "Failed": "error",
    "Superseded": "muted",
    "Complete": "good",
}
_URGENCY = {state: rank for rank, state in enumerate(_STATES)}


@dataclass(frozen=True)
class InstallPlan:
    obj: Json = field(repr=False)
    superseded_by: str
    installed: Mapping[Key, Json] = field(repr=False)

    @cached_property
    def moves(self) -> list[plans.Move]:
        return plans.moves(self.obj, self.installed)

    @cached_property
    def status(self) -> str:
        if self.superseded_by:
            return "Superseded"
        if plans.awaits_approval(self.obj):
            return "Approval required"
        phase = phase_of(self.obj) or "Planning"
        return "Installing" if phase == "RequiresApproval" else phase

    @property
    def tone(self) -> Tone:
        return _STATES.get(self.status, "")

    @property
    def urgency(self) -> int:
        return _URGENCY.get(self.status, 1)

    @cached_property
    def order(self) -> tuple[int, str, int, str]:
        plan = self.obj
        return self.urgency, namespace_of(plan), -plans.generation_of(plan), name_of(plan)


def _of_namespace(objects: tuple[list[Json], list[Json]]) -> list[InstallPlan]:
    found, csvs = objects
    latest, installed = max(found, key=plans.recency), keyed(csvs)
    return [
        InstallPlan(plan, name_of(plans.superseded_by(plan, [latest]) or {}), installed)
        for plan in found
    ]


def install_plans(cache: Cache) -> list[InstallPlan]:
    found, csvs = cache.by_namespace(queries.INSTALL_PLANS), cache.by_namespace(queries.CSVS)
    parts = {namespace: (found[namespace], csvs[namespace]) for namespace in found}
    rows = chain.from_iterable(cache.derive(_of_namespace, parts))
    return sorted(rows, key=attrgetter("order"))


def _to_json(row: InstallPlan) -> Json:
    return {
        "name": name_of(row.obj),
        "namespace": namespace_of(row.obj),
        "status": row.status,
        "phase": phase_of(row.obj) or None,
        "approval": text_at(row.obj, "spec", "approval"),
        "approved": plans.is_approved(row.obj),
        "supersededBy": row.superseded_by or None,
        "message": plans.message_of(row.obj) or None,
        "operators": [
            {"name": move.package, "from": move.from_version or None, "to": move.version}
            for move in row.moves
        ],
    }


SUBJECT: Subject[InstallPlan] = Subject(
    queries=(queries.INSTALL_PLANS,),
    extras=(queries.CSVS,),
    rows=install_plans,
    key=lambda row: key_of(row.obj),
    columns=(
        Column("Name", lambda row: name_of(row.obj)),
        Column("Namespace", lambda row: namespace_of(row.obj)),
        Column(
            "Status", lambda row: row.status, tone=lambda row: row.tone, order=lambda r: r.urgency
        ),
        Column("Approval", lambda row: text_at(row.obj, "spec", "approval"), optional=True),
        Column("Age", lambda row: created_at(row.obj), optional=True),
        Column("Operators", lambda row: ", ".join(map(str, row.moves))),
    ),
    to_json=_to_json,
    empty="There are no InstallPlans here.",
    not_installed=queries.NO_OLM,
)
