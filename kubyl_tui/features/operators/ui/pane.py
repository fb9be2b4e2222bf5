"""The Operators tab."""

from kubyl_kube.objects import Json, annotations_of, dig, name_of, text_at
from kubyl_tui.features.doctor.ui.actions import why_action
from kubyl_tui.features.operators.judged import OPERATORS, JudgedOperator
from kubyl_tui.features.operators.ui.actions import operator_actions, show_graph
from kubyl_tui.features.patching.ui.actions import upgrade_actions
from kubyl_tui.features.patching.ui.cards import verdict_cards
from kubyl_tui.olm import plans, queries
from kubyl_tui.olm.csv_history import lost_its_deployments
from kubyl_tui.olm.csvs import api_entries, phase_of, unmet_requirements
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.status import TONES, Status
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import age_text
from widgets.details import Block, Card, Facts

TO_THE_HUB = "Press 6 for OperatorHub, which lists the operators that you can install."


def status_cards(host: Host, op: Operator) -> list[Block]:
    waits = plans.awaits_approval(op.plan)
    cards: list[Block] = []
    if not waits or op.status not in (Status.UPGRADE_AVAILABLE, Status.APPROVAL_REQUIRED):
        lines = [op.reason[:1].upper() + op.reason[1:]]
        if op.version and op.target and not lost_its_deployments(op.newest_csv):
            lines.append(f"Still on {op.version}; the target is {op.target}.")
        cards.append(Card(op.status, lines, TONES[op.status]))
    if waits:
        moves = plans.moves(op.plan, host.cache[queries.CSVS].objects)
        wanted = text_at(op.subscription, "status", "currentCSV")
        lines = [f"Plan {name_of(op.plan)} awaits approval."]
        if others := [str(move) for move in moves if move.csv != wanted]:
            lines.append(f"That plan also moves {', '.join(others)}.")
        title = f"Upgrade to {op.target}" if op.version else f"Install {op.target}"
        cards.append(Card(title, lines, "warning"))
    return cards


def _details(host: Host, op: JudgedOperator) -> list[Block]:
    csv, newest, spec = op.csv, op.newest_csv, dig(op.subscription, "spec", default={})
    watches = dig(annotations_of(csv), "olm.targetNamespaces")
    catalog = text_at(spec, "sourceNamespace"), text_at(spec, "source")
    owned = api_entries(csv.get("spec"))
    since = age_text(dig(newest, "status", "lastTransitionTime"), host.now())
    generated_by = annotations_of(op.subscription).get("olm.generated-by")
    unmet = [
        (text_at(need, "kind"), f"{text_at(need, 'name')}: {text_at(need, 'message')}")
        for need in unmet_requirements(newest)
    ]
    facts = [
        ("Version", f"{op.version} ({name_of(csv)})" if csv else ""),
        ("Installed in", op.copied_from),
        ("Next CSV", name_of(newest) if newest is not csv else ""),
        ("Phase", f"{phase_of(newest)} for {since}" if since else phase_of(newest)),
        ("Channel", text_at(spec, "channel")),
        ("Head", op.head if op.behind != "0" else ""),
        ("Catalog", "/".join(filter(None, catalog))),
        ("Watches", "all namespaces" if watches == "" else str(watches or "")),
        ("Dependency", f"added by plan {generated_by}" if generated_by else ""),
        ("Provider", text_at(csv, "spec", "provider", "name")),
        ("APIs", ", ".join(dict.fromkeys(text_at(api, "kind") for api in owned))),
        ("About", text_at(annotations_of(csv), "description")),
    ]
    return [
        *status_cards(host, op),
        *verdict_cards(host, [(host.session.name, op.verdict)]),
        Facts("Unmet requirements", unmet),
        Facts(op.display_name, facts),
    ]


def _plan_of(op: JudgedOperator) -> Json:
    return op.plan


def _itself(op: JudgedOperator) -> Operator:
    return op


def objects_of(op: Operator) -> list[Json]:
    return [op.subscription, op.newest_csv, {} if op.csv is op.newest_csv else op.csv]


# Dialogs are imported on first use, since this module loads before the first frame.


async def _remove_unused_crds(host: Host, _: object) -> None:
    from kubyl_tui.features.install.ui.uninstall import remove_unused_crds

    await remove_unused_crds(host)


PANE: Pane[JudgedOperator] = Pane(
    OPERATORS,
    _details,
    documents=objects_of,
    first_step=TO_THE_HUB,
    actions=(
        *upgrade_actions(_plan_of, package_of=lambda op: op.package, graph=show_graph),
        why_action(lambda op: [*objects_of(op), op.plan]),
        *operator_actions(_itself),
    ),
    tab_actions=(
        Action(
            "leftovers",
            "C",
            "Clean up",
            _remove_unused_crds,
            "Delete the empty CRDs that uninstalled operators left",
            writes=True,
            in_footer=False,
        ),
    ),
)
