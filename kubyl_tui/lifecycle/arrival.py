"""How far an install has come, and whether its first plan is the one that was agreed to."""

from dataclasses import dataclass
from enum import Enum, auto

from kubyl_kube.objects import Json, name_of, text_at
from kubyl_tui.lifecycle.wish import Wish
from kubyl_tui.operators import csvs, plans
from kubyl_tui.operators.join import Operator
from kubyl_tui.operators.kinds import SUBSCRIPTIONS
from kubyl_tui.operators.status import Status, plan_name
from kubyl_tui.review.findings import Level, Section
from kubyl_tui.review.report import Review

STAGES = (
    "Create the Subscription",
    "Unpack the bundle and make a plan",
    "Approve the plan",
    "Create the CSV and CRDs",
    "Start the operator",
)


class Outcome(Enum):
    UNDER_WAY = auto()
    AWAITS_APPROVAL = auto()
    FAILING = auto()
    """OLM goes on trying, and recovers from most causes once they are removed."""
    RUNNING = auto()


@dataclass(frozen=True)
class Arrival:
    reached: int
    """How many of STAGES are behind it."""
    outcome: Outcome
    detail: str


def arrival(operator: Operator | None, *, seen_before: bool = False) -> Arrival:
    if operator is None and seen_before:
        return Arrival(1, Outcome.FAILING, "its Subscription was deleted")
    if operator is None:
        return Arrival(0, Outcome.UNDER_WAY, "waiting for the Subscription to show")
    plan, csv = operator.plan, operator.csv
    if csv and csvs.phase_of(csv) in ("Succeeded", "Replacing") and operator.version:
        return Arrival(len(STAGES), Outcome.RUNNING, operator.version)
    reached = 4 if csv else 1 + bool(plan) + plans.is_approved(plan)
    if operator.status == Status.FAILED:
        return Arrival(reached, Outcome.FAILING, operator.reason)
    # An older OLM shows the plan before it has unpacked the bundle and knows the steps.
    current = name_of(plan) == plan_name(operator.subscription)
    if not csv and plans.awaits_approval(plan) and plans.steps_of(plan) and current:
        return Arrival(reached, Outcome.AWAITS_APPROVAL, operator.reason)
    return Arrival(reached, Outcome.UNDER_WAY, operator.reason)


def departures(wish: Wish, plan: Json) -> list[str]:
    """How `plan` differs from installing that version, from that catalog, and nothing else."""
    moves, steps, package = plans.moves(plan), plans.steps_of(plan), wish.offer.package
    ours = [move for move in moves if (move.csv, move.package) == (wish.entry.name, wish.package)]
    found = [] if ours and steps else [f"It does not install {wish}."]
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
        elif resolving == wish.entry.name and (home, catalog) != package.catalog_key:
            found.append(f"It takes {wish} from the catalog {home}/{catalog}.")
    return list(dict.fromkeys(found))


def surprises(review: Review) -> list[str]:
    """What the review found that the install's summary could not have shown.

    Every grant is new in a first install, so RBAC is no surprise.
    """
    return [
        f"{reason.first.subject}: {reason.message}"
        for reason in review.reasons
        if reason.first.level == Level.BLOCKER or reason.first.section != Section.RBAC
    ]
