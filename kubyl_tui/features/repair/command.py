"""`kubyl-tui repair`: runs the repair for one finding of the doctor or the review."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress

from kubyl_kube import changes
from kubyl_kube.access import denied
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, KubeError
from kubyl_kube.objects import Json, labels_of, text_at
from kubyl_tui.domain import gitops
from kubyl_tui.domain.findings import Level
from kubyl_tui.features.doctor import repairing
from kubyl_tui.features.doctor.edits import Refused, Repair
from kubyl_tui.features.doctor.examination import examine_afresh
from kubyl_tui.features.doctor.findings import Diagnosis
from kubyl_tui.features.doctor.repairing import RepairPlan
from kubyl_tui.features.repair.corrections import Correction
from kubyl_tui.features.repair.offers import Offer, offers_in
from kubyl_tui.features.repair.replacing import Replacement
from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.plan_review import NothingWaits, review_plan, waiting_plan
from kubyl_tui.olm.plans import Superseded
from kubyl_tui.shell.consent import agrees, check_can_ask, check_confirmed
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.streams import OutputLost
from widgets.plain import plain


async def run(args: Namespace) -> int:
    accepted = Accepted.from_flag(args.accept)
    async with Session.from_args(args) as session:
        client = session.writer()
        check_confirmed(session, args.package, args.confirm)
        check_can_ask(args.yes)
        cluster = f"{client.context.name} ({client.context.server})"
        try:
            proposal = await _proposal(client, args, session.namespace, accepted)
            await _preview(proposal)
            if proposal.word and not args.confirm:
                raise Refused(
                    [f"This may stop an operator or delete data: add --confirm {args.package}"]
                )
            if not args.yes and not await agrees(f"Repair on {cluster}?"):
                raise Refused(["The answer was not yes."])
            with proposal.running:
                await changes.execute(proposal.plan)
            if proposal.repair.undoes:
                raise Refused([*proposal.cautions, *proposal.effects])
        except changes.Stopped as error:
            raise KubeError(f"{error}. kubyl-tui doctor says what is left to do.") from None
        except (Refused, Changed) as error:
            reasons = error.reasons if isinstance(error, Refused) else [str(error)]
            print("kubyl-tui: not repaired:", *map(plain, reasons), sep="\n  ", file=sys.stderr)
            return 1
    done = [f"Repaired on {cluster}."]
    done += [f"A copy is saved in {proposal.backup}"] if proposal.backup else []
    done += _still_to_happen(proposal.repair, args.package)
    try:
        print("", *map(plain, done), sep="\n", flush=True)
    except OutputLost:
        print(*map(plain, done), sep="\n", file=sys.stderr)  # Status 2 would say that it failed.
    return 0


def _still_to_happen(repair: Repair, package: str) -> list[str]:
    verbs = {edit.verb for edit in repair.edits}
    if repair.needs_approval:
        return [
            "The operator stays stopped until you approve the plan that OLM now makes.",
            f"Next, run kubyl-tui review {package}.",
        ]
    if verbs == {"migrate"}:
        return [
            f"{package} is not upgraded yet.",
            f"Next, run kubyl-tui doctor to see what {package} waits for.",
        ]
    if not verbs:
        return []
    what = f"install {package}" if repair.reinstalls or "approve" in verbs else "act on the change"
    return [
        f"OLM has yet to {what}, and this command does not wait for that.",
        f"kubyl-tui get operators shows when {package} runs, and kubyl-tui doctor says why if not.",
    ]


async def _proposal(
    client: Client, args: Namespace, namespace: str, accepted: Accepted
) -> RepairPlan:
    report = await examine_afresh(client, namespace)
    own = [each for each in report.findings if _concerns(each, args.package)]
    if found := [each for each in own if each.check == args.check]:
        return await _of_doctor(client, found, args, namespace)
    checks = {each.check for each in own if each.level != Level.INFO}
    with suppress(NothingWaits, Superseded):
        review = await review_plan(client, await waiting_plan(client, args.package, namespace))
        checks |= {each.check for each in review.findings if each.level != Level.INFO}
        offers = offers_in(client, review, args.package)
        for offer in offers:
            if isinstance(offer, Offer) and args.check in offer.checks:
                return await _of_review(client, offer, args, accepted)
        by_hand = [
            f"{each.label}. Only you can choose its values: press r in the app's review."
            for each in offers
            if isinstance(each, Correction) and args.check in {p.check for p in each.problems}
        ]
        named = [each for each in review.findings if each.check == args.check]
        if by_hand or named:
            raise Refused(by_hand or [f"{args.check} has no repair. {named[0].fix}".strip()])
    others = f"; it has {', '.join(sorted(checks))}" if checks else ""
    raise KubeError(f"{args.package} has no finding of the check {args.check}{others}")


def _concerns(finding: Diagnosis, package: str) -> bool:
    parties = [*finding.operators, *finding.blocks]
    if finding.check == "repair-interrupted":
        return any(_is_of(obj, package) for obj in finding.objects)
    return any(each.package == package for each in parties)


def _is_of(obj: Json, package: str) -> bool:
    """OLM labels what it installs with the package and the namespace."""
    marks = (key.startswith(f"operators.coreos.com/{package}.") for key in labels_of(obj))
    return any(marks) or text_at(obj, "spec", "name") == package


async def _of_doctor(
    client: Client, found: list[Diagnosis], args: Namespace, namespace: str
) -> RepairPlan:
    _approves_nothing(args)
    homes = {
        op.namespace
        for each in found
        for op in (*each.operators, *each.blocks)
        if op.package == args.package
    }
    if len(homes) > 1:
        where = ", ".join(sorted(homes))
        raise KubeError(f"{args.package} has that finding in {where}; choose one with -n")
    choices = [(finding, repair) for finding in found for repair in finding.repairs]
    index = _chosen(args, len(choices)) if choices else 0
    listed = [f"--choice {number}: {each.label}" for number, (_, each) in enumerate(choices, 1)]
    if not choices or (choices[index][1].gives_up and args.choice is None):
        first = found[0]
        why = [first.message, *first.proof, f"No repair removes its cause now. {first.fix}"]
        raise Refused([*why, *listed])
    if choices[1:]:
        print(*map(plain, [*listed, ""]), sep="\n")
    finding, repair = choices[index]
    return await repairing.prepare(client, finding, repair.label, namespace)


async def _of_review(
    client: Client, offer: Offer, args: Namespace, accepted: Accepted
) -> RepairPlan:
    _chosen(args, 1)
    if not isinstance(offer.find, Replacement):
        _approves_nothing(args)
    proposal = await repairing.plan_repair(client, offer.find)
    review = offer.find.shown if isinstance(offer.find, Replacement) else None
    if review and (objection := accepted.objection(review)):
        raise Refused([*proposal.cautions, objection])
    return proposal


def _approves_nothing(args: Namespace) -> None:
    if args.accept:
        raise KubeError(f"this repair of {args.check} approves no plan, so it takes no --accept")


def _chosen(args: Namespace, count: int) -> int:
    if args.choice is None:
        return 0
    if not 1 <= args.choice <= count:
        raise KubeError(f"--choice {args.choice} names no repair; {args.check} has {count}")
    return int(args.choice) - 1


async def _preview(proposal: RepairPlan) -> None:
    """Raises `Refused` unless the server would take every step."""
    plan = proposal.plan
    if lacking := await denied(plan.client, repairing.permissions(proposal.repair)):
        raise Refused([f"You are not allowed to {each} (RBAC)." for each in lacking])
    print(*map(plain, _lines(proposal)), sep="\n", flush=True)
    results = await changes.dry_run(plan)
    if failed := [f"The dry run failed: {r.step}: {r.error}" for r in results if r.error]:
        raise Refused(failed)


def _lines(proposal: RepairPlan) -> Iterator[str]:
    yield proposal.plan.title
    parts = {
        "Managed from Git": gitops.warnings(proposal.plan.targets),
        "Kubernetes will also delete": [*proposal.account.lines(), *proposal.account.unknown],
        "Take care": proposal.cautions,
        "What happens": proposal.effects,
        "Instances": proposal.rewritten,
        "Steps": list(map(str, proposal.plan.steps)),
    }
    for title, lines in parts.items():
        yield from ("", title, *(f"  {line}" for line in lines)) if lines else ()
