"""The Install Plans list: pending plans first, and superseded ones marked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, Key, created_at, key_of, name_of, namespace_of, text_at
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


def install_plans(cache: Cache) -> list[InstallPlan]:
    installed = cache[queries.CSVS].objects
    rows = [
        InstallPlan(plan, name_of(plans.superseded_by(plan, [latest]) or {}), installed)
        for found in queries.by_namespace(cache.objects(queries.INSTALL_PLANS)).values()
        for latest in [max(found, key=plans.recency)]
        for plan in found
    ]
    return sorted(
        rows,
        key=lambda row: (
            row.urgency,
            namespace_of(row.obj),
            -plans.generation_of(row.obj),
            name_of(row.obj),
        ),
    )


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
