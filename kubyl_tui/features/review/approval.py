"""Approves a plan on the strength of a review, which must still hold at the moment of the write."""

from collections import Counter
from collections.abc import Callable

from kubyl_kube.changes import Patch, Plan, Precondition, Seen
from kubyl_kube.client import Client
from kubyl_kube.objects import Json, key_of, qualified
from kubyl_tui.domain.crd_findings import TALLY
from kubyl_tui.domain.findings import Finding, Level
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.report import Review
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.olm.plans import Superseded

CompareReviews = Callable[[Review, Review], list[str]]


def approval(
    client: Client, plan: Json, review: Review, compare: CompareReviews | None = None
) -> Plan:
    """Any change to `plan`, status included, stops the write. So does any change of a finding,
    or else what `compare` objects to."""

    async def objections() -> list[str]:
        # Instances, the bundle and later plans all change without touching this plan.
        again = await review_plan(client, plan)
        if again.superseded:
            raise Superseded(again.superseded.message)
        return (compare or differences)(review, again)

    step = Patch(Seen.of(INSTALL_PLANS, plan, exactly=True), {"spec": {"approved": True}})
    return Plan(client, f"Approve {qualified(*key_of(plan))}", (step,), (Precondition(objections),))


def differences(shown: Review, now: Review) -> list[str]:
    """The findings that came, gravest first, and then those that went."""
    return [
        *(f"the review now finds {_told(finding)}" for finding in findings_beyond(now, shown)),
        *(
            f"the review no longer finds {_told(finding)}"
            for finding in findings_beyond(shown, now)
        ),
    ]


def new_concerns(shown: Review, now: Review) -> list[str]:
    """Only what nobody has decided on. In a rollout, each approval may change the next's notes."""
    seen = {concern.id for concern in shown.concerns}
    new = (concern.finding for concern in now.concerns if concern.id not in seen)
    return [f"the review now finds {_told(finding)}" for finding in new]


def findings_beyond(review: Review, other: Review) -> list[Finding]:
    extra = Counter(map(_gist, review.findings)) - Counter(map(_gist, other.findings))
    # Where sound instances come and go all the time, their number would never hold still.
    return [each for each in review.findings if _gist(each) in extra and each.check != TALLY]


def _gist(finding: Finding) -> tuple[str, ...]:
    # A part that stays unchecked is no news, in whatever words the server refuses it this time.
    message = "" if finding.level == Level.UNCHECKED else finding.message
    return finding.level, finding.check, finding.subject, message


def _told(finding: Finding) -> str:
    return f"{finding.subject} ({finding.level}): {finding.message.removesuffix('.')}"
