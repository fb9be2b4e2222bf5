"""An install's progress, and the approval of its first plan if that is the one announced."""

import asyncio
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from kubyl_kube import changes
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, Outdated
from kubyl_kube.objects import Json, dig, is_deleting, name_of, text_at, uid_of
from kubyl_tui.domain.findings import Level, Section
from kubyl_tui.features.install.request import InstallRequest
from kubyl_tui.features.review.approval import approval
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.report import Review
from kubyl_tui.olm import csvs, groups, plans
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.olm.status import Status, plan_name

APPROVING = "Approve the plan"
STAGES = (
    "Create the Subscription",
    "Unpack the bundle and make a plan",
    APPROVING,
    "Create the CSV and CRDs",
    "Start the operator",
)


async def approve_if_as_shown(
    client: Client, request: InstallRequest, subscription_uid: str, plan: Json
) -> list[str]:
    """Why it was not approved; empty if it was. Raises `Changed` if a newer plan is to come."""
    if doubts := departures(request, plan):
        return doubts
    review = await review_plan(client, plan)
    if review.superseded:
        raise Changed(review.superseded.message)
    if doubts := surprises(review) or await _alterations(client, request, subscription_uid):
        return doubts
    reviewed = approval(client, plan, review)
    unaltered = changes.Precondition(partial(_alterations, client, request, subscription_uid))
    try:
        await changes.execute(replace(reviewed, relies_on=(*reviewed.relies_on, unaltered)))
    except plans.Superseded:
        raise
    except Outdated as error:  # No newer plan will come of this, so the user must be told.
        return [f"The cluster changed meanwhile, so {error}"]
    return []


async def _alterations(client: Client, request: InstallRequest, subscription_uid: str) -> list[str]:
    """What others have made of the install's objects. The group decides how far its rights go."""
    subscription, found = await asyncio.gather(
        client.find(SUBSCRIPTIONS.ref(request.package, request.namespace)),
        client.list_all(OPERATOR_GROUPS, request.namespace),
    )
    if not subscription or is_deleting(subscription) or uid_of(subscription) != subscription_uid:
        return ["Its Subscription was deleted or replaced."]
    doubts = [
        f"The Subscription's {field} is no longer {value}."
        for field, value in request.subscription_spec.items()
        if dig(subscription, "spec", field) != value
    ]
    if list(map(groups.targets_of, found)) != [request.targets]:
        watched = groups.describe(request.targets)
        doubts.append(f"{request.namespace} no longer has one OperatorGroup, for {watched}.")
    return doubts


def departures(request: InstallRequest, plan: Json) -> list[str]:
    """How `plan` differs from installing that version, from that catalog, and nothing else."""
    moves, steps, package = plans.moves(plan), plans.steps_of(plan), request.offer.package
    ours = [
        move for move in moves if (move.csv, move.package) == (request.entry.name, request.package)
    ]
    found = [] if ours and steps else [f"It does not install {request}."]
    if others := [str(move) for move in moves if move not in ours]:
        found.append(f"It {'also ' if ours else ''}moves {', '.join(others)}.")
    moved = {move.csv for move in moves}
    for step in steps:
        kind, name, catalog, home = (
            text_at(step, "resource", field)
            for field in ("kind", "name", "sourceName", "sourceNamespace")
        )
        resolving = text_at(step, "resolving")
        if resolving not in moved or (kind == SUBSCRIPTIONS.kind and not others):
            found.append(f"It also writes {kind} {name}.")
        elif resolving == request.entry.name and (home, catalog) != package.catalog_key:
            found.append(f"It takes {request} from the catalog {home}/{catalog}.")
    return list(dict.fromkeys(found))


def surprises(review: Review) -> list[str]:
    """What the review found that the install's summary could not have shown.

    Every grant is new in a first install, so a warning of one is no surprise.
    """
    replaced = (op.move.from_csv for op in review.operators if op.move.from_csv)
    return [f"It replaces the CSV {name}, which is installed." for name in replaced] + [
        f"{reason.first.subject}: {reason.message}"
        for reason in review.reasons
        if (reason.first.level, reason.first.section) != (Level.WARNING, Section.RBAC)
    ]


class InstallPhase(Enum):
    UNDER_WAY = auto()
    AWAITS_APPROVAL = auto()
    FAILING = auto()
    """OLM goes on trying, and recovers from most causes once they are removed."""
    RUNNING = auto()


@dataclass(frozen=True)
class InstallProgress:
    reached: int
    """How many of STAGES are behind it."""
    outcome: InstallPhase
    detail: str


def install_progress(operator: Operator | None, *, seen_before: bool = False) -> InstallProgress:
    if operator is None and seen_before:
        return InstallProgress(1, InstallPhase.FAILING, "its Subscription was deleted")
    if operator is None:
        return InstallProgress(0, InstallPhase.UNDER_WAY, "waiting for the Subscription to show")
    plan, csv = operator.plan, operator.csv
    if csvs.is_running(csv) and operator.version:
        return InstallProgress(len(STAGES), InstallPhase.RUNNING, operator.version)
    reached = 4 if csv else 1 + bool(plan) + plans.is_approved(plan)
    if operator.status == Status.FAILED:
        return InstallProgress(reached, InstallPhase.FAILING, operator.reason)
    # An older OLM shows the plan before it has unpacked the bundle and knows the steps.
    current = name_of(plan) == plan_name(operator.subscription)
    if not csv and plans.awaits_approval(plan) and plans.steps_of(plan) and current:
        return InstallProgress(reached, InstallPhase.AWAITS_APPROVAL, operator.reason)
    return InstallProgress(reached, InstallPhase.UNDER_WAY, operator.reason)
