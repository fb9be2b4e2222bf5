"""The writes of an upgrade under OLM v0: what is rehearsed, and what a refusal leads to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from kubyl_kube.kinds import (
    CRDS,
    DEPLOYMENTS,
    MUTATING_WEBHOOKS,
    VALIDATING_WEBHOOKS,
)
from kubyl_kube.objects import Json, dig, labels_of, namespace_of, owners_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Finding, Level, Unread, failure_in, gravest_first
from kubyl_tui.domain.reading import list_in
from kubyl_tui.domain.rehearsal.findings import EDITS, Installer, is_told_of_crd, write_findings
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome
from kubyl_tui.domain.rehearsal.writes import Write
from kubyl_tui.features.review import rbac
from kubyl_tui.features.review.report import OperatorReview
from kubyl_tui.features.review.side_effects import side_effects
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.bundles.planned import planned_bundle
from kubyl_tui.olm.bundles.unpacked import step_identity
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, made_by_olm
from kubyl_tui.olm.rendering import plan, strategy
from kubyl_tui.olm.rendering.placement import CSV_STAGE, PLAN_STAGE, Placement

_RETRIED_FOR_EVER = (Cause.QUOTA, Cause.RIGHTS)
"""OLM never fails a plan on a 403."""
_DERIVED = {CSVS.kind, CRDS.kind, "ServiceAccount", *rbac.ROLES, *rbac.BINDINGS}
_WEBHOOK_CHECKS = ("webhook-invalid", "webhook-name", "webhook-deployment")
_INVALID_BY = {
    **dict.fromkeys((VALIDATING_WEBHOOKS.kind, MUTATING_WEBHOOKS.kind), _WEBHOOK_CHECKS),
    "Service": ("webhook-service",),
    CSVS.kind: ("install-strategy", "permission-invalid", "webhook-invalid"),
}
"""By kind: the checks of the CSV that find why such an object is invalid."""


async def installed_files(
    source: Source, namespace: str, upgrade: Upgrade
) -> list[Json] | Unread | None:
    """What the running version ships beside its CSV and CRDs, while OLM still has its bundle."""
    if not (isinstance(upgrade.new, Bundle) and upgrade.move.from_csv):
        return None
    listed = await list_in(source, INSTALL_PLANS, namespace)
    for earlier in [] if isinstance(listed, Unread) else sorted(listed, key=plans.recency)[::-1]:
        steps = [s for s in plans.steps_of(earlier) if s.get("resolving") == upgrade.move.from_csv]
        if (
            steps
            and {step_identity(step)[0] for step in steps} <= _DERIVED
            and not upgrade.new.others
        ):
            return None  # Nothing hangs on the old bundle, which is slow to parse.
        if steps:
            bundle, _ = await planned_bundle(source, steps)
            return bundle.others if isinstance(bundle, Bundle) else failure_in(bundle)
    return None


def writes_for(upgrade: Upgrade, around: Surroundings, steps: Iterable[Json] = ()) -> list[Write]:
    if not isinstance(upgrade.new, Bundle):
        return []
    subscriptions, groups = (
        [] if isinstance(each, Unread) else each for each in (around.subscriptions, around.groups)
    )
    own = (each for each in subscriptions if dig(each, "spec", "name") == upgrade.move.package)
    placement = Placement(around.namespace, next(own, {}), groups[0] if len(groups) == 1 else {})
    old = upgrade.old if isinstance(upgrade.old, Bundle) else None
    old = old and replace(old, others=upgrade.installed_files or [])
    return [
        *plan.subscription_writes(steps, placement),
        *plan.writes_of(upgrade.new, placement, old),
    ]


def with_outcomes(
    review: OperatorReview, upgrade: Upgrade, around: Surroundings, outcomes: Sequence[Outcome]
) -> OperatorReview:
    found = list(_findings(upgrade, around, outcomes, review.findings))
    found += side_effects(upgrade.installed_files or (), outcomes)
    return replace(review, findings=gravest_first([*review.findings, *found]), outcomes=outcomes)


def _findings(
    upgrade: Upgrade, around: Surroundings, outcomes: Iterable[Outcome], others: list[Finding]
) -> Iterator[Finding]:
    """Less what the `others` have said already, in words that are nearer the cause."""
    blockers = [each for each in others if each.level == Level.BLOCKER]
    checks = {each.check for each in blockers}
    olm = Installer(
        "OLM",
        _consequence,
        partial(_other_owner, upgrade, around.namespace),
        (plan.MANAGER, *strategy.MANAGERS),
    )

    def is_told(outcome: Outcome) -> bool:
        if not (refusal := outcome.refusal):
            return False
        if is_told_of_crd(outcome, blockers):
            return True
        if refusal.cause == Cause.INVALID:
            return not checks.isdisjoint(_INVALID_BY.get(outcome.write.kind, ()))
        return refusal.cause == Cause.UNSERVED and bool(checks & {Cause.UNSERVED, "removed-api"})

    # Without the Subscription, what its `config` adds would pass for an edit.
    unconfigured = isinstance(around.subscriptions, Unread)
    for finding in write_findings((each for each in outcomes if not is_told(each)), olm):
        if not (unconfigured and finding.check == EDITS and DEPLOYMENTS.kind in finding.covers):
            yield finding


def _consequence(outcome: Outcome) -> str:
    assert outcome.refusal
    if outcome.write.stage == PLAN_STAGE:
        waits = outcome.refusal.cause in _RETRIED_FOR_EVER
        return f"The InstallPlan will {'stay in Installing' if waits else 'fail'} halfway."
    if outcome.write.stage == CSV_STAGE:
        return "The plan will complete, but the new CSV will never succeed."
    deployment = outcome.write.workload
    if (
        deployment
        and deployment.previous
        and dig(deployment.body, "spec", "strategy", "type") == "Recreate"
    ):
        return "The old pod stops first, so no version of the operator will run."
    return "The new version will never start."


def _other_owner(upgrade: Upgrade, namespace: str, outcome: Outcome) -> str:
    live, move = outcome.before or {}, upgrade.move
    labels = labels_of(live)
    owners = [text_at(each, "name") for each in owners_of(live) if each.get("kind") == CSVS.kind]
    owners = owners or [name for name in [labels.get("olm.owner")] if name]
    home = labels.get("olm.owner.namespace") or namespace_of(live) or namespace
    own = {csvs.split_name(name)[0] for name in (move.csv, move.from_csv)}
    if owners:
        is_own = home == namespace and any(csvs.split_name(name)[0] in own for name in owners)
        return "" if is_own else f"{owners[0]} in the namespace {home}"
    if outcome.write.previous:
        return ""
    if not made_by_olm(live):
        return "you or another program"
    # OLM marks shipped roles and accounts as its own, but not as any one operator's.
    is_new = upgrade.old is None or upgrade.installed_files is not None
    return "another operator or an earlier install" if is_new and not outcome.write.derived else ""
