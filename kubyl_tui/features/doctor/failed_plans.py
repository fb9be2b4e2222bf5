"""InstallPlans that failed or are about to. OLM rolls nothing back, and never tries again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kubyl_kube.kinds import CRDS, storage_version
from kubyl_kube.objects import condition, dig, is_true, key_of, name_of, text_at
from kubyl_tui.features.doctor import resubscribing
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import (
    Answer,
    Blockers,
    NamespaceState,
    csv_state,
    heading,
    is_half_upgraded,
    is_settled,
    still_runs,
    wanted_csv,
)
from kubyl_tui.features.doctor.findings import MOST_NAMED, Diagnosis, Level, blame
from kubyl_tui.olm import plans, queries
from kubyl_tui.olm.csvs import phase_of
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.status import describe, plan_name
from widgets.words import several

_RETRYING = "retrying execution due to error"
_STORED = re.compile(r'risk of data loss updating "?([\w.-]+?)"?: .*?removes version (\S+)')
_INVALID = re.compile(
    r'Kind=(\w+) "([^"]+)": updated validation is too restrictive: (?:\[\]\.)?(.*)'
)
_NO_API = re.compile(r"api-server resource not found .*GroupVersionKind (\S+), Kind=(\w+)")
_DONE = ("Present", "Created", "NotCreated")
RESUBSCRIBE = (
    "resubscribe: delete the Subscription and its CSVs, never the CRDs, and create it again."
    " Deleting the plan does not help."
)


@dataclass(frozen=True)
class _Cause:
    check: str
    why: str
    remedy: str
    evidence: str = ""
    repair: Repair | None = None
    """It removes the cause. Until then a resubscribe would fail in the same way."""


def plan_findings(site: NamespaceState) -> Iterator[Diagnosis]:
    failing: dict[str, list[Operator]] = {}
    for op in site.subscribed.values():
        if _error(op):
            failing.setdefault(name_of(op.plan) or plan_name(op.subscription), []).append(op)
    for name, members in failing.items():
        yield _finding(site, name, members)


def _error(op: Operator) -> str:
    if phase_of(op.plan) == "Failed":
        return plans.message_of(op.plan) or "it gives no reason"
    if op.plan:
        message = "" if plans.is_finished(op.plan) else text_at(op.plan, "status", "message")
        # A lost race with another writer is retried with success.
        lasting = _RETRYING in message or "forbidden" in message
        return message if lasting and "has been modified" not in message else ""
    failed = is_true(op.subscription, "InstallPlanFailed") and not is_settled(op)
    return describe(condition(op.subscription, "InstallPlanFailed")) if failed else ""


def _finding(site: NamespaceState, name: str, members: list[Operator]) -> Diagnosis:
    plan = members[0].plan
    # One plan moves several operators, and stops at the first step that fails.
    stuck_at = next((s for s in plans.steps_of(plan) if s.get("status") not in _DONE), {})
    op = next((m for m in members if wanted_csv(m) == stuck_at.get("resolving")), members[0])
    error, final = _error(op), not plan or phase_of(plan) == "Failed"
    cause, stuck = _cause(site, error), [each for each in members if not is_settled(each)]
    reviewed = stuck and plans.steps_of(plan)
    review = site.scene.ask(Blockers(*key_of(plan), plan)) if reviewed else Answer()
    if final:
        then = "Once nothing is in the way (see the evidence)," if review.objects else "Then"
        verdict, fix = "failed", f"{cause.remedy} {then} {RESUBSCRIBE}"
    elif cause.check == "plan-forbidden":
        verdict, fix = "is stuck", f"{cause.remedy} The plan then resumes by itself."
    else:
        verdict = "is failing"
        fix = f"{cause.remedy} OLM tries for one minute; after that, {RESUBSCRIBE}"
    repairs = [cause.repair] if cause.repair else []
    if final and stuck:
        repairs += resubscribing.choices(site, stuck, plan, forward=not cause.repair)
    runs = still_runs(op) if stuck else " Its CSV runs, but the plan's later steps were left out."
    said = f"InstallPlan {name} {'is ' + phase_of(plan) if plan else 'failed'}: {error}"
    return Diagnosis(
        Level.BLOCKER if stuck and (final or cause.check != "plan-failed") else Level.WARNING,
        cause.check,
        blame(op),
        f"{heading(op)} {verdict}: {cause.why}.{runs}",
        [
            said,
            cause.evidence,
            *_in_the_way(review),
            *(csv_state(site.scene, csv) for csv in site.csvs_of(op)),
        ],
        fix,
        operators=[op],
        blocks=[each for each in stuck if each is not op],
        objects=[plan],
        repairs=repairs,
        halts=any(map(is_half_upgraded, members)),
    )


def _in_the_way(found: Answer) -> list[str]:
    if found.complete and not found.objects:
        return ["The review finds nothing in the plan's way now"]
    lines = [f"In the way now: {each['text']}" for each in found.objects[:MOST_NAMED]]
    more = len(found.objects) - MOST_NAMED
    return lines + [f"The review finds {more:,} more"] * (more > 0)


def _cause(site: NamespaceState, error: str) -> _Cause:
    if stored := _STORED.search(error):
        return _stored_version(site, stored[1], stored[2])
    if "risk of data loss" in error:
        remedy = "Rewrite the instances, and remove it from the CRD's status.storedVersions."
        return _Cause("stored-version", "a new CRD drops a stored version", remedy)
    if "error validating existing CRs" in error:
        invalid = _INVALID.search(error)
        who = f"{invalid[1]} {invalid[2]}" if invalid else "an existing instance"
        return _Cause(
            "invalid-instance",
            f"{who} does not fit the new CRD's schema",
            f"Correct {who}{f' ({invalid[3]})' if invalid else ''}, and any others like it.",
        )
    if "api-server resource not found" in error:
        api = _NO_API.search(error)
        what = f"{api[2]} {api[1]}" if api else "an API"
        return _Cause(
            "missing-api",
            f"its bundle uses {what}, which the cluster does not serve",
            "Install that API's CRD or, if Kubernetes has removed it, pick a newer version.",
        )
    if ("is forbidden" in error and "cannot " in error) or "attempting to grant" in error:
        group = site.held(queries.OPERATOR_GROUPS).one
        account = text_at(group, "spec", "serviceAccountName")
        who = f"the OperatorGroup's ServiceAccount {account}" if account else "OLM"
        return _Cause(
            "plan-forbidden", f"{who} lacks a permission", f"Grant {who} what the message names."
        )
    if "unpack" in error.lower():
        remedy = "Fix the image pull, and delete the unpack Job in the catalog's namespace."
        return _Cause("plan-failed", "its bundle could not be unpacked", remedy)
    return _Cause(
        "plan-failed", "a step of its plan was refused", "Remove the cause that the plan names."
    )


def _stored_version(site: NamespaceState, name: str, version: str) -> _Cause:
    crd = site.scene.ask(CRDS.ref(name)).one
    why = f"the new CRD {name} drops the stored version {version}"
    remedy = f"Rewrite the instances, and remove {version} from the CRD's status.storedVersions."
    stored = dig(crd, "status", "storedVersions")
    if not isinstance(stored, list):
        return _Cause("stored-version", why, remedy)
    storage = storage_version(crd)
    evidence = (
        f"The CRD stores in {storage}; its storedVersions are {several(list(map(str, stored)))}"
    )
    if version not in stored:
        return _Cause("stored-version", why, f"{version} is no longer stored.", evidence)
    if storage == version:
        remedy = (
            f"{version} is still the storage version, so first go back and upgrade to a release"
            " that serves it and stores another. Rewrite the instances there."
        )
        return _Cause("stored-version", why, remedy, evidence)
    repair = Repair(
        f"Rewrite the instances as {storage}, and drop {version} from storedVersions",
        [Edit("migrate", CRDS, crd)],
        [
            f"Every instance of {name}, in every namespace, is saved again with no change.",
            "The operator keeps running. If the plan has failed, resubscribe next.",
        ],
    )
    return _Cause("stored-version", why, remedy, evidence, repair)
