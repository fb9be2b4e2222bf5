"""The Install Plans tab."""

from kubyl_kube.objects import name_of, namespace_of, text_at
from kubyl_tui.features.doctor.ui.actions import why_action
from kubyl_tui.features.operators.install_plans import InstallPlan
from kubyl_tui.features.operators.judged import INSTALL_PLANS as SUBJECT
from kubyl_tui.features.operators.judged import JudgedPlan
from kubyl_tui.features.patching.ui.actions import upgrade_actions
from kubyl_tui.features.patching.ui.cards import verdict_cards
from kubyl_tui.olm import plans
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.shell.actions import Action, Permission
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.pane import Pane
from widgets.details import Block, Card, Facts


def _details(host: Host, row: JudgedPlan) -> list[Block]:
    stale = row.superseded_by and f"Plan {row.superseded_by} is a later resolution; use that one."
    lines = [stale, plans.message_of(row.obj), *map(str, row.moves)]
    facts = [
        ("Approval", text_at(row.obj, "spec", "approval")),
        ("Generation", text_at(row.obj, "spec", "generation")),
    ]
    # Until a plan runs, every step reads Unknown.
    waiting = plans.awaits_approval(row.obj)
    steps = [
        (
            text_at(step, "resource", "kind"),
            text_at(step, "resource", "name")
            + ("" if waiting else f" ({text_at(step, 'status')})"),
        )
        for step in plans.steps_of(row.obj)
    ]
    return [
        Card(row.status, list(filter(None, lines)), row.tone),
        *verdict_cards(host, [(host.session.name, row.verdict)]),
        Facts(name_of(row.obj), facts),
        Facts("Steps", steps),
    ]


async def _delete(host: Host, row: InstallPlan) -> None:
    from kubyl_tui.features.manage.ui.superseded import delete_superseded

    await delete_superseded(host, row.obj, row.superseded_by)


PANE: Pane[JudgedPlan] = Pane(
    SUBJECT,
    _details,
    documents=lambda row: [row.obj],
    actions=(
        *upgrade_actions(lambda row: row.obj, lambda row: row.superseded_by),
        why_action(lambda row: [row.obj]),
        Action(
            "plan.delete",
            "ctrl+d",
            "Delete",
            _delete,
            "Delete a superseded plan",
            when=lambda row: row.superseded_by,
            unless="Only a superseded plan can be deleted here. OLM still relies on the others.",
            writes=True,
            needs=lambda host, row: [
                Permission("delete", INSTALL_PLANS, namespace_of(row.obj), name_of(row.obj))
            ],
        ),
    ),
)
