"""What can be done with an installed operator, from whichever row leads to it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from kubyl_kube.objects import name_of
from kubyl_tui.olm.csvs import api_entries
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import CSVS, SUBSCRIPTIONS
from kubyl_tui.shell.actions import Action, Permission
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import Row


def _runs_here(op: Operator) -> bool:
    return bool(op.csv) and not op.copied_from


def _provides_apis(op: Operator) -> bool:
    return bool(api_entries(op.csv.get("spec")))


def _why_not_here(op: Operator) -> str:
    if op.copied_from:
        return f"This is a copy. {op.package} is installed in namespace {op.copied_from}."
    return f"{op.package} is not installed yet: it has no CSV."


def _why_no_apis(op: Operator) -> str:
    return f"{op.package} provides no APIs." if op.csv else _why_not_here(op)


def _to_uninstall(host: Host, op: Operator) -> list[Permission]:
    parts = ((SUBSCRIPTIONS, op.subscription), (CSVS, op.csv))
    return [Permission("delete", kind, op.namespace, name_of(obj)) for kind, obj in parts if obj]


# Dialogs are imported on first use, since this module loads before the first frame.


async def show_graph(host: Host, op: Operator) -> bool:
    from kubyl_tui.features.lookahead.origin import Origin
    from kubyl_tui.features.lookahead.ui.screen import open_graph

    return await open_graph(host, Origin(op.package, op.subscription or op.newest_csv or op.csv))


async def _edit_subscription(host: Host, op: Operator) -> None:
    from kubyl_tui.features.manage.ui.subscription import edit_subscription

    await edit_subscription(host, op)


async def _show_apis(host: Host, op: Operator) -> None:
    from kubyl_tui.features.manage.ui.instances import show_apis

    await show_apis(host, op)


async def _show_logs(host: Host, op: Operator) -> None:
    from kubyl_tui.features.manage.ui.activity import show_logs

    await show_logs(host, op)


async def _create_instance(host: Host, op: Operator) -> None:
    from kubyl_tui.features.manage.ui.instance_writes import create_instance

    await create_instance(host, op)


async def _show_events(host: Host, op: Operator) -> None:
    from kubyl_tui.features.manage.ui.activity import show_events

    await show_events(host, op)


async def _show_condition(host: Host, op: Operator) -> None:
    from kubyl_tui.features.manage.ui.condition import show_condition

    await show_condition(host, op)


async def _uninstall(host: Host, op: Operator) -> None:
    from kubyl_tui.features.install.ui.uninstall import uninstall

    await uninstall(host, op)


_ACTIONS: tuple[Action[Operator], ...] = (
    Action(
        "graph",
        "ctrl+g",
        "Graph",
        show_graph,
        "Its channels, OLM's path through them, and each hop's verdict",
        in_footer=False,
    ),
    Action(
        "subscription.edit",
        "e",
        "Edit",
        _edit_subscription,
        "Change the channel, approval mode, proxy, resources or tolerations",
        when=lambda op: op.subscription,
        unless="This operator has no Subscription to edit.",
        writes=True,
        needs=lambda host, op: [
            Permission("patch", SUBSCRIPTIONS, op.namespace, name_of(op.subscription))
        ],
    ),
    Action(
        "apis",
        "o",
        "APIs",
        _show_apis,
        "The kinds that it provides, and their instances",
        when=_provides_apis,
        unless=_why_no_apis,
    ),
    Action(
        "logs",
        "l",
        "Logs",
        _show_logs,
        "The logs of its pods",
        when=_runs_here,
        unless=_why_not_here,
    ),
    Action(
        "instance.create",
        "n",
        "New instance",
        _create_instance,
        "Start from one of the operator's examples",
        when=_provides_apis,
        unless=_why_no_apis,
        writes=True,
        in_footer=False,
    ),
    Action(
        "events",
        "T",
        "Events",
        _show_events,
        "About its Subscription, plans, CSVs, Deployments and pods",
        when=lambda op: not op.copied_from,
        unless=_why_not_here,
        in_footer=False,
    ),
    Action(
        "condition",
        "H",
        "OperatorCondition",
        _show_condition,
        "See whether it holds upgrades, and override that",
        when=_runs_here,
        unless=_why_not_here,
        in_footer=False,
    ),
    Action(
        "uninstall",
        "ctrl+d",
        "Uninstall",
        _uninstall,
        "Remove the operator, after a summary of what goes and what stays",
        when=lambda op: not op.copied_from,
        unless=_why_not_here,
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
            unless=lambda row: action.reason(operator_of(row)),
            needs=lambda host, row: action.needs(host, operator_of(row)),
        )

    return tuple(map(on_rows, _ACTIONS))
