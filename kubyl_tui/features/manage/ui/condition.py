"""An operator's OperatorCondition, and its Upgradeable override."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from kubyl_kube.changes import Patch, Plan, Precondition, Seen
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import (
    Json,
    conditions_of,
    key_of,
    mappings_at,
    name_of,
    text_at,
    texts_at,
)
from kubyl_tui.features.manage import cautions
from kubyl_tui.features.manage.conditions import OperatorConditionRow, conditions_subject
from kubyl_tui.olm import upgradeable
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import OPERATOR_CONDITIONS
from kubyl_tui.shell.actions import Action, Permission
from kubyl_tui.shell.forms import Field, Values, ask
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import age_text
from widgets.details import Block, Card, Facts

_STATUSES = {"True: allow upgrades": "True", "False: hold upgrades": "False"}


def condition_facts(title: str, conditions: Sequence[Json], now: datetime) -> Facts:
    def said(found: Json) -> str:
        since = age_text(found.get("lastTransitionTime"), now)
        status = text_at(found, "status") + (f" for {since}" if since else "")
        return " · ".join(
            filter(None, (status, *(text_at(found, k) for k in ("reason", "message"))))
        )

    return Facts(title, [(text_at(found, "type"), said(found)) for found in conditions])


def _names(obj: Json, part: str) -> str:
    return ", ".join(dict.fromkeys(texts_at(obj, "spec", part)))


def _details(host: Host, row: OperatorConditionRow) -> list[Block]:
    obj, now = row.obj, host.now()
    generation = upgradeable.generation_of(obj)
    lines = [upgradeable.decide(obj)[1]]
    lines += [f"{row.held_version} is waiting for this condition."] if row.held_version else []
    stale = [
        f"{text_at(said, 'type')} is of generation {said.get('observedGeneration', 0)},"
        f" and the object is at {generation}."
        for said in row.stale
    ]
    copied = [(said.get("type"), said.get("status")) for said in conditions_of(obj)]
    written = mappings_at(obj, "spec", "conditions")
    uncopied = [said for said in written if (said.get("type"), said.get("status")) not in copied]
    facts = [
        ("Deployments", _names(obj, "deployments")),
        ("Service accounts", _names(obj, "serviceAccounts")),
        ("Generation", str(generation or "")),
    ]
    return [
        Card(row.status[0], lines, row.status[1]),
        *([Card("The status is stale", stale, "warning")] if stale else []),
        condition_facts("Overrides", upgradeable.overrides_of(obj), now),
        condition_facts("Conditions", conditions_of(obj), now),
        condition_facts("Written by the operator, and not yet seen by OLM", uncopied, now),
        Facts(name_of(obj), facts),
    ]


def _latest(host: Host, op: Operator, row: OperatorConditionRow) -> OperatorConditionRow:
    rows = conditions_subject(op).rows(host.cache)
    return next((each for each in rows if key_of(each.obj) == key_of(row.obj)), row)


async def _propose(
    host: Host, op: Operator, row: OperatorConditionRow, title: str, patch: Json
) -> bool:
    async def objections() -> list[str]:
        # A new CSV, or a hold that OLM copies to the status, leaves the generation as it is.
        waiting = _latest(host, op, row).held_version
        return [f"{waiting} now waits for this hold"] * (waiting not in ("", row.held_version))

    step = Patch(Seen.of(OPERATOR_CONDITIONS, row.obj), patch)
    title = f"{title} {'/'.join(key_of(row.obj))}"
    plan = Plan(host.session.writer(), title, (step,), (Precondition(objections),))
    summary: list[Block] = [Card(*effect) for effect in cautions.on_overriding(row, patch)]
    if written := upgradeable.override_of(patch):
        summary.append(
            Facts("", [(written["type"], f"{written['status']} · {written['message']}")])
        )
    return await host.propose(plan, summary, prod_word=op.package)


async def _set_override(op: Operator, host: Host, row: OperatorConditionRow) -> None:
    # The operator may write while the form is open, and that must not make the form useless.
    latest = partial(_latest, host, op, row)

    def patch(holder: OperatorConditionRow, values: Values) -> Json:
        status = _STATUSES[values["status"]]
        return upgradeable.override_patch(holder.obj, status, values["message"], host.now())

    def notes(values: Values) -> list[Block]:
        holder = latest()
        return [Card(*effect) for effect in cautions.on_overriding(holder, patch(holder, values))]

    async def attempt(values: Values) -> bool:
        if not values["message"]:
            raise BadInput("Say why: an override needs a message.")
        holder = latest()
        return await _propose(host, op, holder, "Override Upgradeable on", patch(holder, values))

    allow, hold = _STATUSES
    fields = {
        "message": Field("Why", "Kept in the override, for whoever finds it"),
        "status": Field("Upgradeable", options=(allow, hold), default=allow if row.held else hold),
    }
    await ask(host, f"Override Upgradeable on {name_of(row.obj)}", fields, {}, attempt, notes=notes)


async def _clear_override(op: Operator, host: Host, row: OperatorConditionRow) -> None:
    await _propose(host, op, row, "Clear the override on", upgradeable.clearing_patch(row.obj))


def _needs(host: Host, row: OperatorConditionRow) -> list[Permission]:
    return [Permission("patch", OPERATOR_CONDITIONS, *key_of(row.obj))]


def condition_pane(op: Operator) -> Pane[OperatorConditionRow]:
    return Pane(
        conditions_subject(op),
        _details,
        documents=lambda row: [row.obj],
        actions=(
            Action(
                "override.set",
                "e",
                "Override",
                partial(_set_override, op),
                "Allow or hold upgrades, whatever the operator says",
                writes=True,
                needs=_needs,
            ),
            Action(
                "override.clear",
                "ctrl+d",
                "Clear override",
                partial(_clear_override, op),
                "Let the operator decide again",
                when=lambda row: upgradeable.override_of(row.obj),
                unless="This OperatorCondition has no override to clear.",
                writes=True,
                needs=_needs,
            ),
        ),
    )


async def show_condition(host: Host, op: Operator) -> None:
    title = f"OperatorCondition of {op.package} in {op.namespace}"
    await open_pane(host, title, condition_pane(op))
