"""Approves a plan that changes immutable fields, and deletes those objects for OLM to make anew."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kubyl_kube import kinds
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed
from kubyl_kube.objects import Json, dig
from kubyl_kube.steps import Precondition
from kubyl_tui.domain.deletion import holds_data
from kubyl_tui.domain.findings import Level, Section
from kubyl_tui.domain.rehearsal.live_state import identity_of
from kubyl_tui.domain.rehearsal.losses import loss_of
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome
from kubyl_tui.features.doctor.edits import Doubt, Edit, Refused, Repair
from kubyl_tui.features.doctor.forecasts import REPLACEABLE, claims_on, is_replaceable, unchecked_in
from kubyl_tui.features.review.approval import differences, new_concerns
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.report import Review
from kubyl_tui.olm import plans
from kubyl_tui.olm.kinds import INSTALL_PLANS
from widgets.words import several

CAUSES = (Cause.IMMUTABLE, Cause.TAKEN)
_UNTIL_THE_PLAN = "until OLM's plan makes it anew, normally within seconds"
_NO_RIGHTS = "Its subjects lack the rights that it grants"
_MEANWHILE = {
    kinds.ROLE_BINDINGS.kind: _NO_RIGHTS,
    kinds.CLUSTER_ROLE_BINDINGS.kind: _NO_RIGHTS,
    kinds.SERVICES.kind: "It may get another address, and takes no connections",
}


def obstacles_in(review: Review) -> list[Outcome]:
    """The objects that are there, and that cannot be updated in place."""
    refused = (each for each in review.rehearsal.refused if each.refusal and each.live)
    return list({o.ref: o for o in refused if o.refusal and o.refusal.cause in CAUSES}.values())


def label_for(obstacles: list[Outcome]) -> str:
    names = [f"{each.ref.resource.kind} {each.ref.name}" for each in obstacles]
    return f"Approve, and replace {several(names, 3)}"


@dataclass
class Replacement:
    client: Client
    plan: Json
    package: str = ""
    shown: Review | None = None
    """The review that the preview rests on: of the plan, once those objects are gone."""

    async def __call__(self) -> tuple[Repair, list[Doubt]]:
        plan = await self.client.get(INSTALL_PLANS.ref_to(self.plan))
        if not plans.awaits_approval(plan):
            raise Changed("the plan no longer waits for approval")
        today = await review_plan(self.client, plan)
        if not (obstacles := obstacles_in(today)):
            raise Changed("no immutable field is in the way any more; review again")
        if refusals := [text for each in obstacles for text in _why_it_stays(each, today)]:
            raise Refused(refusals)
        gone = {identity_of(each.ref) for each in obstacles}
        after = await review_plan(self.client, plan, gone=gone)
        if refusals := list(_in_the_way(after)):
            raise Refused(refusals)
        self.shown = self.shown or after
        if news := differences(self.shown, after):
            raise Changed("; ".join(news))

        async def objections() -> list[str]:
            if plans.is_approved(await self.client.get(INSTALL_PLANS.ref_to(plan))):
                return []
            return new_concerns(after, await review_plan(self.client, plan, gone=gone))

        repair = self._repair(plan, obstacles, after)
        return replace(repair, relies_on=(Precondition(objections),)), []

    def _repair(self, plan: Json, obstacles: list[Outcome], after: Review) -> Repair:
        deletions = [
            Edit("delete", REPLACEABLE[each.ref.resource.kind], each.live)
            for each in obstacles
            if isinstance(each.live, dict)
        ]
        # The plan fails on a shipped object. The old CSV would make its Deployment again.
        early = [edit for edit in deletions if edit.resource != kinds.DEPLOYMENTS]
        late = [edit for edit in deletions if edit.resource == kinds.DEPLOYMENTS]
        moves = [operator.move for operator in after.operators]
        packages = [move.package for move in moves]
        effects = [
            f"The plan is approved, which cannot be undone: {', '.join(map(str, moves))}.",
            *(_effect(edit, after) for edit in (*early, *late)),
            f"Once that is done, the plan has no blocker. {after.rehearsal.coverage}",
        ]
        return Repair(
            label_for(obstacles),
            [*early, Edit("approve", INSTALL_PLANS, plan), *late],
            effects,
            [f"{reason.first.subject}: {reason.message}" for reason in after.reasons],
            word=self.package if self.package in packages else packages[0],
            replaces=True,
        )


def _why_it_stays(obstacle: Outcome, review: Review) -> Iterator[str]:
    ref, live = obstacle.ref, obstacle.live
    if not isinstance(live, dict):
        yield f"{ref} cannot be read, so it cannot be saved first."
    elif ref.resource.kind == kinds.CRDS.kind:
        yield f"{ref} is never replaced: deleting a CRD deletes all its instances."
    elif claims_on(obstacle, review):
        yield f"{ref} does not belong to this operator, so it is not deleted."
    elif not is_replaceable(obstacle):
        why = "it may hold data" if holds_data(live) else "OLM may not make it anew"
        yield f"{ref} is not deleted, since {why}."
    elif holds_data(live) and (lost := loss_of(obstacle, obstacle.write.previous).fields):
        yield f"{ref} holds data that no bundle is known to have put there: {several(lost)}."


def _in_the_way(after: Review) -> Iterator[str]:
    if after.superseded:
        yield after.superseded.message
    for reason in after.reasons:
        if reason.first.level == Level.BLOCKER:
            yield f"The plan would still fail. {reason.first.subject}: {reason.message}"
        elif reason.first.section == Section.CONDITION and reason.first.level == Level.WARNING:
            yield f"OLM would not start the new version. {reason.message}"
    yield from (f"The plan could not be fully rehearsed. {text}" for text in unchecked_in(after))


def _effect(deletion: Edit, after: Review) -> str:
    ref = deletion.ref
    if deletion.resource != kinds.DEPLOYMENTS:
        meanwhile = _MEANWHILE.get(ref.resource.kind, "No pod that needs it can start")
        return f"{ref} is deleted just before the approval. {meanwhile} {_UNTIL_THE_PLAN}."
    served = any(
        dig(each.write.body, "spec", "webhookdefinitions")
        or dig(each.write.body, "spec", "apiservicedefinitions", "owned")
        for each in after.rehearsal.outcomes
    )
    return (
        f"{ref} runs until OLM is ready to make the new one, and is then deleted. The operator"
        f" stops{', with its webhooks and API services,' if served else ''} until the new pod is"
        " ready: the time to pull its image and start. What the operator manages keeps running."
    )
