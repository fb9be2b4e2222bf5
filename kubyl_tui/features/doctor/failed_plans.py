"""InstallPlans that failed or are about to. OLM rolls nothing back, and never tries again."""

from collections.abc import Iterator
from dataclasses import replace

from kubyl_kube.objects import condition, is_true, name_of
from kubyl_tui.features.doctor import resubscribing
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import (
    NamespaceState,
    csv_state,
    heading,
    is_half_upgraded,
    is_settled,
    wanted_csv,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame
from kubyl_tui.features.doctor.plan_errors import cause_of
from kubyl_tui.features.doctor.resubscribing import PAST_A_BAD_VERSION, RESUBSCRIBE
from kubyl_tui.features.doctor.stored_versions import migrating
from kubyl_tui.features.doctor.workloads import what_runs
from kubyl_tui.olm import plans
from kubyl_tui.olm.csvs import phase_of
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.status import describe, plan_name
from widgets.words import several

_DONE = ("Present", "Created", "NotCreated")


def plan_findings(ns: NamespaceState) -> Iterator[Diagnosis]:
    failing: dict[str, list[Operator]] = {}
    for op in ns.subscribed.values():
        if _error(op):
            failing.setdefault(name_of(op.plan) or plan_name(op.subscription), []).append(op)
    for name, members in failing.items():
        yield _finding(ns, name, members)
    for op in ns.subscribed.values():
        if op.superseded:
            yield _superseded(ns, op)


def _superseded(ns: NamespaceState, op: Operator) -> Diagnosis:
    stale = op.superseded
    # OLM would take up any earlier plan with the same steps, and make no new one.
    doomed = [
        plan
        for plan in ns.plans.values()
        if plans.awaits_approval(plan) and wanted_csv(op) in plans.csv_names(plan)
    ]
    edits = [Edit("delete", INSTALL_PLANS, plan) for plan in doomed]
    names = several(list(map(name_of, doomed)))
    repair = Repair(
        f"Delete the superseded {'plans' if doomed[1:] else 'plan'} {names}",
        [*edits, Edit("touch", SUBSCRIPTIONS, op.subscription)],
        ["OLM makes a new plan, which waits for approval. Nothing stops meanwhile."],
    )
    return Diagnosis(
        Level.BLOCKER,
        "plan-superseded",
        blame(op),
        f"{heading(op)} waits for a plan that a later one has superseded, so nothing can be"
        f" approved.{what_runs(ns, op)}",
        [f"InstallPlan {name_of(stale)} still asks for approval, and a later plan leaves it out"],
        f"Delete every waiting plan for that version ({names}), and OLM makes a new one.",
        [op],
        objects=[stale],
        repairs=[repair],
    )


def _error(op: Operator) -> str:
    if phase_of(op.plan) == "Failed":
        return plans.message_of(op.plan) or "OLM gives no reason"
    if op.plan:
        return plans.lasting_error(op.plan)
    failed = is_true(op.subscription, "InstallPlanFailed") and not is_settled(op)
    return describe(condition(op.subscription, "InstallPlanFailed")) if failed else ""


def _finding(ns: NamespaceState, name: str, members: list[Operator]) -> Diagnosis:
    plan = members[0].plan
    # One plan moves several operators, and stops at the first step that fails.
    stuck_at = next((s for s in plans.steps_of(plan) if s.get("status") not in _DONE), {})
    op = next((m for m in members if wanted_csv(m) == stuck_at.get("resolving")), members[0])
    error, final = _error(op), not plan or phase_of(plan) == "Failed"
    cause, stuck = cause_of(ns, error, stuck_at), [m for m in members if not is_settled(m)]
    forecast = ns.cluster.forecast(plan if stuck else {})
    if cause.check == "stored-version" and forecast.migrations:
        # OLM names only the first CRD, and not the versions that the new one has.
        repair = migrating(forecast.migrations)
        moving = "Change the storage version. " if cause.repair is None else ""
        cause = replace(cause, repair=repair, remedy=f"{moving}{repair.label}.")
    if cause.hopeless:
        verdict, fix = "failed" if final else "is failing", f"{cause.remedy} {PAST_A_BAD_VERSION}"
    elif final:
        then = "Once nothing is in the way (see the evidence)," if forecast.blockers else "Then"
        verdict, fix = "failed", f"{cause.remedy} {then} {RESUBSCRIBE}"
    elif cause.resumes:
        verdict, fix = "is stuck", f"{cause.remedy} The plan then resumes by itself."
    else:
        verdict = "is failing"
        fix = f"{cause.remedy} OLM tries for one minute; after that, {RESUBSCRIBE}"
    repairs = [cause.repair] if cause.repair else []
    if final and stuck:
        cured = forecast.passes or cause.check == "plan-failed"
        forward = cured and not (cause.repair or cause.hopeless)
        repairs += resubscribing.choices(ns, stuck, plan, forward=forward)
    runs = (
        what_runs(ns, op)
        if stuck
        else " The new CSV runs, but the plan's later steps were left out."
    )
    said = f"InstallPlan {name} {'is ' + phase_of(plan) if plan else 'failed'}: {error}"
    return Diagnosis(
        Level.BLOCKER if stuck and (final or cause.check != "plan-failed") else Level.WARNING,
        cause.check,
        blame(op),
        f"{heading(op)} {verdict}: {cause.why}.{runs}",
        [
            said,
            cause.evidence,
            *forecast.in_the_way,
            *(csv_state(ns.cluster, csv) for csv in ns.csvs_of(op)),
        ],
        fix,
        operators=[op],
        blocks=[each for each in stuck if each is not op],
        objects=[plan],
        repairs=repairs,
        halts=any(map(is_half_upgraded, members)),
    )
