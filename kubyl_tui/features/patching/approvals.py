"""One plan on one cluster, from its preview to how it ended."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kubyl_kube import changes
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, name_of, namespace_of, new, qualified
from kubyl_kube.source import Source
from kubyl_tui.domain import gitops
from kubyl_tui.domain.findings import Level, Section, Unread
from kubyl_tui.domain.versions import order
from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.approval import approval
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.record import ApprovalOutcome, PlanRecord, upgrade_of
from kubyl_tui.features.review.report import OperatorReview, Review
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.following import Approved, StartupTrouble
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.shell.session import Session


@dataclass(eq=False)
class Approval:
    session: Session
    """It holds the connection, so a write can go to no other cluster."""
    subject: Approved
    review: Review | None = None
    """As previewed. None for a plan that was approved earlier, and is only followed."""
    objection: str = ""
    """Why it is left out."""
    error: KubeError | None = None
    """What kept it from being approved, if that was no finding."""
    doing: str = ""
    outcome: ApprovalOutcome | None = None

    @property
    def upgrade(self) -> str:
        return upgrade_of(self.subject.moves)

    @property
    def place(self) -> str:
        return qualified(self.subject.namespace, self.subject.plan).removesuffix("/")

    @property
    def managed(self) -> list[str]:
        plan = self.review and self.review.plan
        return gitops.warnings([changes.Seen.of(INSTALL_PLANS, plan)] if plan else [])

    @property
    def record(self) -> PlanRecord:
        review = self.review or self._unreviewed()
        return PlanRecord(self.session.name, review, self.session.prod, self.outcome)

    def _unreviewed(self) -> Review:
        why = Unread(self.objection or "it was approved before this run", fix="")
        return Review(
            [OperatorReview(move, [], []) for move in self.subject.moves],
            new(INSTALL_PLANS, self.subject.plan, self.subject.namespace),
            [why.finding(Section.PLAN, "plan", f"InstallPlan {self.place}", "this plan")],
        )


async def previewed(session: Session, plan: Json, accepted: Accepted) -> Approval:
    """Reviews and rehearses the plan, and dry-runs its approval. Nothing is written."""
    found = Approval(session, Approved.of(plan))
    try:
        client = session.writer()
        found.review = await review_plan(client, plan)
        found.objection = accepted.objection(found.review)
        if not found.objection:
            for rehearsal in await changes.dry_run(approval(client, plan, found.review)):
                if rehearsal.error:
                    raise rehearsal.error
    except KubeError as error:
        found.objection, found.error = str(error), error
    return found


def approved_earlier(op: Operator, version: str, listed: Iterable[Json] = ()) -> Approved | None:
    """Set if the operator is on its way to that version, or has reached it.

    `listed` InstallPlans give the name of one that has ended.
    """
    version = version.removeprefix("v")
    if op.target.removeprefix("v") == version and plans.is_approved(op.plan):
        return Approved.of(op.plan)
    for csv in filter(None, (op.newest_csv, op.csv)):
        has = csvs.version_of(csv).removeprefix("v")
        # A plan may wait for a lower version, where a channel leads there.
        if has == version or (order(has) > order(version) > order("") and op.target != version):
            old = csvs.replaces(csv)
            move = plans.Move(op.package, name_of(csv), has, old, csvs.split_name(old)[1])
            ended = (each for each in listed if csvs.phase_of(each) == "Complete")
            own = (
                each
                for each in (op.plan, *ended)
                if namespace_of(each) == op.namespace and move.csv in plans.csv_names(each)
            )
            return Approved(op.namespace, [move], name_of(next(own, {})))
    return None


def waves(approvals: list[Approval], *, in_order: bool = False) -> list[list[list[Approval]]]:
    """Each wave's clusters, each with its plans. Unless `in_order`, PROD comes last.

    What was approved earlier must prove healthy before all else. A cluster goes alone if it is
    the first to get an upgrade, or the first PROD one to get it.
    """
    earlier = list(_by_cluster([each for each in approvals if not each.review]))
    clusters = list(_by_cluster([each for each in approvals if each.review]))
    if not in_order:
        clusters.sort(key=lambda own: own[0].session.prod)
    found: list[list[list[Approval]]] = [earlier] if earlier else []
    tried: set[tuple[str, bool]] = set()
    open_to: bool | None = None
    for own in clusters:
        prod = own[0].session.prod
        firsts = {(each.upgrade, prod) for each in own} - tried
        if firsts or open_to != prod:
            found.append([])
        found[-1].append(own)
        tried |= firsts
        open_to = None if firsts else prod
    return found


def _by_cluster(approvals: list[Approval]) -> Iterator[list[Approval]]:
    for name in dict.fromkeys(each.session.name for each in approvals):
        yield [each for each in approvals if each.session.name == name]


async def stuck_operators(source: Source, namespace: str) -> dict[str, StartupTrouble]:
    """The doctor's findings for operators that OLM would call Installing for ever."""
    from kubyl_tui.features.doctor.examination import examine_afresh

    report = await examine_afresh(source, namespace)
    return {
        op.key: StartupTrouble(finding.message, finding.level == Level.BLOCKER)
        for finding in reversed(report.findings)  # The first has the last word.
        if finding.level == Level.BLOCKER or finding.check == "pod-not-starting"
        for op in finding.operators
        if isinstance(op, Operator)
    }
