"""`r` in the review: choose a repair, see it, run it, and review again."""

from functools import partial

from kubyl_kube.access import Permission
from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import KubeError
from kubyl_tui.features.doctor import repairing
from kubyl_tui.features.doctor.ui.preview import listed, offer
from kubyl_tui.features.repair.corrections import Correction, checked_edit, span_of
from kubyl_tui.features.repair.offers import Offer, offers_in
from kubyl_tui.features.repair.replacing import Replacement
from kubyl_tui.features.review.ui.screen import ReviewScreen
from kubyl_tui.shell.editor import edit_text
from kubyl_tui.shell.forms import choose_if_many
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.waiting import waiting_for
from widgets.details import Card, Facts
from widgets.words import first_of

_MOST_PROBLEMS = 6


async def unblock(host: Host, screen: ReviewScreen) -> None:
    if not (review := screen.review):
        return
    offers = offers_in(host.session.writer(), review, screen.package)
    if not offers:
        raise KubeError("No finding here has a repair. Each says what to do.")
    index = await choose_if_many(host, "Which repair?", [each.label for each in offers])
    if index is None:
        return
    package = screen.package or review.operators[0].move.package
    if isinstance(chosen := offers[index], Correction):
        if await _correct(host, chosen, package):
            screen.action_again()
    elif await offer(host, chosen.label, partial(_prepared, host, chosen), package):
        if isinstance(chosen.find, Replacement):
            screen.dismiss(True)
        else:
            screen.action_again()


async def _prepared(host: Host, chosen: Offer) -> repairing.RepairPlan:
    proposal = await repairing.plan_repair(host.session.writer(), chosen.find)
    await host.require(*repairing.permissions(proposal.repair))
    return proposal


async def _correct(host: Host, correction: Correction, package: str) -> bool:
    client, ref = host.session.writer(), correction.ref
    await host.require(Permission("patch", ref.resource, ref.namespace, ref.name))
    opened = await waiting_for(host, partial(client.get, ref), "Reading it…")

    async def attempt(text: str) -> bool:
        edit = await waiting_for(host, partial(checked_edit, client, correction, opened, text))
        summary = [
            *listed("Still in the way of the upgrade", edit.remaining, "warning"),
            Facts("Changes", edit.changes),
            Card("The operator acts on this change at once."),
        ]
        return await host.propose(edit.plan, summary, prod_word=package)

    problems = list(dict.fromkeys(map(str, correction.problems)))
    heading = Card(f"Edit {ref}", first_of(problems, _MOST_PROBLEMS), "warning")
    text = to_yaml(correction.editable(opened))
    selected = span_of(text, correction.problems[0])
    return await edit_text(host, heading, text, attempt, selected=selected)
