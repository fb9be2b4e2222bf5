"""The Subscriptions tab."""

from dataclasses import replace

from kubyl_kube.objects import conditions_of, name_of, text_at
from kubyl_tui.features.doctor.ui.actions import why_action
from kubyl_tui.features.operators.subscriptions import SUBJECT, SubscriptionRow
from kubyl_tui.features.operators.ui.actions import operator_actions, show_graph
from kubyl_tui.features.operators.ui.pane import TO_THE_HUB, objects_of, status_cards
from kubyl_tui.features.patching.ui.actions import upgrade_actions
from kubyl_tui.features.review.verdicts import Verdicts
from kubyl_tui.olm.status import plan_name
from kubyl_tui.olm.subscription_config import config_facts, config_of
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.pane import Pane
from widgets.details import Block, Card, Facts


def _details(host: Host, row: SubscriptionRow) -> list[Block]:
    blocks = status_cards(host, row.operator)
    if row.forced_by:
        why = "It asks for Automatic, but one Manual Subscription makes its whole namespace manual."
        blocks.append(Card(row.approval_text, [why], "muted"))
    facts = [
        ("Package", row.operator.package),
        ("Channel", row.spec("channel") or "the default"),
        ("Catalog", row.catalog),
        ("Approval", row.approval),
        ("Starting CSV", row.spec("startingCSV")),
        ("State", text_at(row.obj, "status", "state")),
        ("Installed CSV", text_at(row.obj, "status", "installedCSV")),
        ("Current CSV", text_at(row.obj, "status", "currentCSV")),
        ("Plan", plan_name(row.obj)),
        *config_facts(config_of(row.obj)),
    ]
    raised = [
        (text_at(found, "type"), text_at(found, "message") or text_at(found, "reason") or "True")
        for found in conditions_of(row.obj)
        if found.get("status") == "True"
    ]
    return [*blocks, Facts(name_of(row.obj), facts), Facts("Conditions", raised)]


PANE: Pane[SubscriptionRow] = Pane(
    replace(SUBJECT, lookups=(Verdicts,)),  # For accepting findings from here.
    _details,
    documents=lambda row: [row.obj],
    first_step=TO_THE_HUB,
    actions=(
        *upgrade_actions(
            lambda row: row.operator.plan,
            package_of=lambda row: row.operator.package,
            graph=lambda host, row: show_graph(host, row.operator),
        ),
        why_action(lambda row: [*objects_of(row.operator), row.operator.plan]),
        *operator_actions(lambda row: row.operator),
    ),
)
