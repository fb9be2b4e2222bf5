"""A CSV that waits for what it requires."""

from kubyl_kube.objects import dig, is_true, mappings_at, text_at
from kubyl_tui.features.doctor import resubscribing
from kubyl_tui.features.doctor.evidence import (
    SETTLING_SECONDS,
    NamespaceState,
    csv_state,
    heading,
    still_runs,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame, identity
from kubyl_tui.olm import csvs, plans, queries
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.status import plan_name
from widgets.words import several


def requirement_finding(site: NamespaceState, op: Operator) -> Diagnosis | None:
    return _half_way(site, op) or _requirements(site, op)


def _half_way(site: NamespaceState, op: Operator) -> Diagnosis | None:
    name = plan_name(op.subscription)
    if not name or name in site.plans or op.plan:
        return None
    admitted = is_true(op.subscription, "InstallPlanMissing")
    # What a plan creates or hands over. Anything else would be missing with a finished plan too.
    unfinished = any(
        need.get("status") == "PresentNotSatisfied" or need.get("kind") == "ServiceAccount"
        for need in csvs.unmet_requirements(op.newest_csv)
        if need.get("kind") != "ClusterServiceVersion"
    )
    if not unfinished or not (admitted or site.held(queries.INSTALL_PLANS).complete):
        return None
    return Diagnosis(
        Level.BLOCKER,
        "plan-deleted",
        blame(op),
        f"{heading(op)} is stuck half-way: its plan was deleted, and OLM makes no new one."
        + still_runs(op),
        [
            f"InstallPlan {name} is gone, and its error with it",
            *(csv_state(site.scene, csv) for csv in site.csvs_of(op)),
        ],
        "Make sure that what failed the plan is mended. Then resubscribe: delete the Subscription"
        " and its CSVs, never the CRDs, and create it again. Deleting only the new CSV does not"
        " help.",
        repairs=resubscribing.choices(site, [op], {}),
    )


def _requirements(site: NamespaceState, op: Operator) -> Diagnosis | None:
    csv, unmet = op.newest_csv, csvs.unmet_requirements(op.newest_csv)
    too_old = [need for need in unmet if need.get("kind") == "ClusterServiceVersion"]
    lasting = site.scene.older_than(dig(csv, "status", "lastTransitionTime"), SETTLING_SECONDS)
    # Every install passes through this state while its plan's other steps are carried out.
    if not too_old and (not lasting or (op.plan and not plans.is_finished(op.plan))):
        return None
    names = [f"{text_at(need, 'kind')} {text_at(need, 'name')}" for need in unmet]
    details = [
        f"{name}: {text_at(part, 'message') or text_at(part, 'status')}"
        for name, need in zip(names, unmet, strict=True)
        for part in (need, *mappings_at(need, "dependents"))
        if part.get("status") != "Satisfied"
    ]
    if too_old:
        why = f"it needs Kubernetes {text_at(csv, 'spec', 'minKubeVersion')} or later"
        fix = "Upgrade the cluster, or go back to a version of the operator that supports it."
    else:
        why = f"it waits for {several(names) or 'a requirement'}"
        fix = "Supply the CRD, API or permission that it lacks; OLM then goes on by itself."
    return Diagnosis(
        Level.BLOCKER,
        "requirements",
        identity(csv),
        f"{heading(op)} cannot start: {why}.{still_runs(op)}",
        [csv_state(site.scene, csv), *details[:10]],
        fix,
    )
