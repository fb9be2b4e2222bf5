"""How far an install has come."""

from dataclasses import dataclass
from enum import Enum, auto

from kubyl_kube.objects import name_of
from kubyl_tui.operators import csvs, plans
from kubyl_tui.operators.join import Operator
from kubyl_tui.operators.status import Status, plan_name

APPROVING = "Approve the plan"
STAGES = (
    "Create the Subscription",
    "Unpack the bundle and make a plan",
    APPROVING,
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
    if csvs.is_running(csv) and operator.version:
        return Arrival(len(STAGES), Outcome.RUNNING, operator.version)
    reached = 4 if csv else 1 + bool(plan) + plans.is_approved(plan)
    if operator.status == Status.FAILED:
        return Arrival(reached, Outcome.FAILING, operator.reason)
    # An older OLM shows the plan before it has unpacked the bundle and knows the steps.
    current = name_of(plan) == plan_name(operator.subscription)
    if not csv and plans.awaits_approval(plan) and plans.steps_of(plan) and current:
        return Arrival(reached, Outcome.AWAITS_APPROVAL, operator.reason)
    return Arrival(reached, Outcome.UNDER_WAY, operator.reason)
