"""What can be done with an installed operator, from whichever row leads to it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from kubyl_kube.objects import name_of
from kubyl_tui.actions import Action, Permission, lazily
from kubyl_tui.host import Host
from kubyl_tui.operators.csvs import api_entries
from kubyl_tui.operators.join import Operator
from kubyl_tui.operators.kinds import CSVS, SUBSCRIPTIONS
from kubyl_tui.subjects import Row


def _runs_here(op: Operator) -> bool:
    return bool(op.csv) and not op.copied_from


def _provides_apis(op: Operator) -> bool:
    return bool(api_entries(op.csv.get("spec")))


def _to_uninstall(host: Host, op: Operator) -> list[Permission]:
    parts = ((SUBSCRIPTIONS, op.subscription), (CSVS, op.csv))
    return [Permission("delete", kind, op.namespace, name_of(obj)) for kind, obj in parts if obj]


_ACTIONS: tuple[Action[Operator], ...] = (
    Action(
        "subscription.edit",
        "e",
        "Edit",
        lazily("operator.subscription", "edit_subscription"),
        "Change the channel or the approval mode",
        when=lambda op: op.subscription,
        writes=True,
        needs=lambda host, op: [
            Permission("patch", SUBSCRIPTIONS, op.namespace, name_of(op.subscription))
        ],
    ),
    Action(
        "apis",
        "o",
        "APIs",
        lazily("operator.apis", "show_apis"),
        "The kinds that it provides, and their instances",
        when=_provides_apis,
    ),
    Action(
        "logs",
        "l",
        "Logs",
        lazily("operator.logs", "show_logs"),
        "The logs of its pods",
        when=_runs_here,
    ),
    Action(
        "instance.create",
        "c",
        "Create instance",
        lazily("operator.instance_writes", "create_instance"),
        "Start from one of the operator's examples",
        when=_provides_apis,
        writes=True,
        in_footer=False,
    ),
    Action(
        "events",
        "v",
        "Events",
        lazily("operator.events", "show_events"),
        "About its Subscription, plans, CSVs, Deployments and pods",
        when=lambda op: not op.copied_from,
        in_footer=False,
    ),
    Action(
        "condition",
        "u",
        "OperatorCondition",
        lazily("operator.condition", "show_condition"),
        "See whether it holds upgrades, and override that",
        when=_runs_here,
        in_footer=False,
    ),
    Action(
        "uninstall",
        "ctrl+d",
        "Uninstall",
        lazily("uninstall", "uninstall"),
        "Remove the operator, after a summary of what goes and what stays",
        when=lambda op: not op.copied_from,
        writes=True,
        in_footer=False,
        needs=_to_uninstall,
    ),
)


def operator_actions(operator_of: Callable[[Row], Operator]) -> tuple[Action[Row], ...]:
    def on_rows(action: Action[Any]) -> Action[Row]:
        return replace(
            action,
            run=lambda host, row: action.run(host, operator_of(row)),
            when=lambda row: action.when(operator_of(row)),
            needs=lambda host, row: action.needs(host, operator_of(row)),
        )

    return tuple(map(on_rows, _ACTIONS))
