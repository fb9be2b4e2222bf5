"""The Doctor tab, the findings that explain a row of another tab, and the repair dialog."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
from kubyl_kube.objects import Json, key_of, namespace_of, qualified
from kubyl_tui.features.doctor import repairing
from kubyl_tui.features.doctor.edits import Repair
from kubyl_tui.features.doctor.findings import Diagnosis, Level, explaining, identity
from kubyl_tui.features.doctor.restarting import next_plan
from kubyl_tui.features.doctor.subject import SUBJECT, TONES, findings
from kubyl_tui.features.doctor.ui.preview import listed, offer
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.forms import choose_if_many, waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from widgets.details import Block, Card, Facts


async def repair(host: Host, finding: Diagnosis) -> None:
    labels = [each.label for each in finding.repairs]
    chosen = await choose_if_many(host, "Which repair?", labels)
    if chosen is None:
        return
    client, label = host.session.writer(), labels[chosen]

    async def prepared() -> repairing.RepairPlan:
        await host.require(*repairing.permissions(finding.repairs[chosen]))
        return await repairing.prepare(client, finding, label, host.session.namespace)

    package = finding.operators[0].package if finding.operators else host.session.name
    done = await offer(host, label, prepared, package)
    if done and done.needs_approval:
        await _lead_to_approval(host, client, done)


async def _lead_to_approval(host: Host, client: Client, done: Repair) -> None:
    from kubyl_tui.features.review.ui.screen import open_review

    found = await waiting_for(host, partial(next_plan, client, done), "Waiting for OLM's new plan…")
    if found:
        host.tell("The operator stays stopped until you approve this plan. Press a to approve it.")
        await open_review(host, *found)
    else:
        host.tell(
            "OLM has made no plan yet. Approve it on the Operators tab to start the operator."
        )


def _details(host: Host, finding: Diagnosis) -> list[Block]:
    repairs = [] if host.session.read_only else [repair.label for repair in finding.repairs]
    role = "Culprit" if finding.level in (Level.BLOCKER, Level.WARNING) else "About"
    facts = [(role, finding.subject), ("Blocks", finding.blocked), ("Fix", finding.fix)]
    return [
        Card(finding.message, tone=TONES[finding.level]),
        Facts("", facts),
        *listed("Repairs", repairs),
        *listed("Evidence", finding.proof),
    ]


PANE: Pane[Diagnosis] = Pane(
    SUBJECT,
    _details,
    documents=Diagnosis.shown,
    actions=(
        Action(
            "repair",
            "r",
            "Repair",
            repair,
            "Preview a repair of this finding",
            when=lambda finding: finding.repairs,
            unless="This finding has no repair. Its details say what to do.",
            writes=True,
        ),
    ),
)


async def explain(host: Host, objects: Sequence[Json]) -> None:
    name = qualified(*key_of(objects[0]))
    if all(map(csvs.is_copy, objects)):
        host.tell(f"{name} is a copy. Ask in the namespace where the operator is installed.")
        return
    asked = set(map(identity, objects))
    # A finished plan is no longer part of its operators, though they may be what is wrong.
    asked |= {(CSVS.kind, namespace_of(objects[0]), csv) for csv in plans.csv_names(objects[0])}

    def rows(cache: Cache) -> list[Diagnosis]:
        """The row's own findings come before those of other operators."""
        found = explaining(findings(cache), asked)
        return sorted(found, key=lambda each: (each.level == Level.INFO, not each.is_about(asked)))

    subject = replace(SUBJECT, rows=rows, empty=f"No problem found with {name}.")
    await open_pane(host, f"Why · {name}", replace(PANE, subject=subject))
