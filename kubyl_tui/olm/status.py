"""An operator's status and its reason, from the objects that make it up."""

import re
from dataclasses import dataclass, field
from enum import StrEnum

from kubyl_kube.objects import Json, condition, is_deleting, is_true, name_of, text_at
from kubyl_tui.olm import csv_history, plans
from kubyl_tui.olm.csvs import phase_of
from widgets.tones import Tone

_FAILURES = ("ResolutionFailed", "InstallPlanFailed", "BundleUnpackFailed")
_LOOPS = {
    csv_history.TIMED_OUT: "timed out, and OLM is trying again: ",
    csv_history.UNHEALTHY: "no longer healthy: ",
    csv_history.REINSTALLING: "OLM installs it over and over: ",
}
UNREFERENCED = re.compile(r"clusterserviceversion (\S+) exists and is not referenced")


class Status(StrEnum):
    """In order of urgency."""

    FAILED = "Failed"
    BLOCKED = "Upgrade blocked"
    APPROVAL_REQUIRED = "Approval required"
    UPGRADE_AVAILABLE = "Upgrade available"
    INSTALLING = "Installing"
    DELETING = "Deleting"
    SUCCEEDED = "Succeeded"
    UNKNOWN = "Unknown"


StatusAndReason = tuple[Status, str]


@dataclass(frozen=True)
class Evidence:
    subscription: Json
    """Empty for a CSV that has none."""
    lineage: list[Json]
    plan: Json
    """Empty when no plan has anything left to say."""
    groups: int | None
    """OperatorGroups in the namespace, if known."""
    orphans: frozenset[str]
    """CSVs of the namespace that no Subscription accounts for."""
    superseded: Json = field(default_factory=dict)
    """The plan that the Subscription waits for, if `successor` came later and left its CSV out."""
    successor: str = ""


def judge(evidence: Evidence) -> StatusAndReason:
    subscription, lineage, plan = evidence.subscription, evidence.lineage, evidence.plan
    newest = lineage[-1] if lineage else {}
    if phase_of(plan) == "Failed":
        return Status.FAILED, plans.message_of(plan) or f"plan {name_of(plan)} failed"
    if failure := plans.lasting_error(plan) or _csv_failure(evidence):
        return Status.FAILED, failure
    if evidence.superseded:
        remedy = "delete every waiting plan for this version, and OLM makes a new one"
        status = Status.BLOCKED if lineage else Status.FAILED
        stale = f"plan {name_of(evidence.superseded)} is superseded by {evidence.successor}"
        return status, f"{stale}, so nothing can be approved; {remedy}"
    if waiting := _waiting_plan(evidence):
        upgrade = lineage or text_at(subscription, "status", "installedCSV")
        status = Status.UPGRADE_AVAILABLE if upgrade else Status.APPROVAL_REQUIRED
        return status, f"plan {waiting} awaits approval"
    if is_deleting(newest) or phase_of(newest) == "Deleting":
        return Status.DELETING, f"{name_of(newest)} is being removed"
    if plan and not plans.is_finished(plan):
        return Status.INSTALLING, plans.message_of(plan) or f"plan {name_of(plan)} is running"
    if not lineage:
        return _without_csv(evidence)
    if not subscription and not phase_of(newest):
        return Status.UNKNOWN, "OLM has not looked at this CSV yet"
    if phase_of(newest) != "Succeeded":
        doing = "upgrading" if len(lineage) > 1 else "installing"
        if text_at(newest, "status", "reason") == csv_history.HELD:
            return Status.BLOCKED, f"held: {_csv_message(newest)}"
        return Status.INSTALLING, f"{doing}: {_csv_message(newest)}"
    if obstacle := _obstacle_to_upgrades(evidence):
        return Status.BLOCKED, f"running, but upgrades are blocked: {obstacle}"
    return Status.SUCCEEDED, _note_on_healthy(evidence)


def _csv_message(csv: Json) -> str:
    message = text_at(csv, "status", "message").removeprefix("installing: ")
    # OLM wraps the operator's own words in this phrase, twice.
    message = re.sub("^((the )?operator is not upgradeable: )+", "", message)
    return message or text_at(csv, "status", "reason") or "waiting for OLM"


def _csv_failure(evidence: Evidence) -> str:
    if not evidence.lineage:
        return ""
    newest = evidence.lineage[-1]
    if csv_history.lost_its_deployments(newest):
        return f"not running, as OLM deleted its Deployment: {_csv_message(newest)}"
    if setback := csv_history.setback(newest):
        return _LOOPS.get(setback.reason, "") + setback.message.removeprefix("installing: ")
    refused = is_true(evidence.subscription, "InstallPlanFailed")
    if refused and not evidence.plan and phase_of(newest) != "Succeeded":
        return describe(condition(evidence.subscription, "InstallPlanFailed"))
    unmet = text_at(newest, "status", "reason") == "RequirementsNotMet"
    if unmet and len(evidence.lineage) > 1 and is_true(evidence.subscription, "InstallPlanMissing"):
        return f"stuck half-way, and its plan is gone: {_csv_message(newest)}"
    return ""


def _waiting_plan(evidence: Evidence) -> str:
    if evidence.plan:
        return name_of(evidence.plan) if plans.awaits_approval(evidence.plan) else ""
    # With no plan to read, the Subscription's word counts, unless the CSV it waits for is there.
    subscription = evidence.subscription
    pending = condition(subscription, "InstallPlanPending")
    wanted = text_at(subscription, "status", "currentCSV")
    arrived = (text_at(subscription, "status", "installedCSV"), *map(name_of, evidence.lineage))
    waits = (pending.get("status"), pending.get("reason")) == ("True", "RequiresApproval")
    return plan_name(subscription) if waits and wanted not in arrived else ""


def awaited_csv(subscription: Json) -> str:
    """The CSV that OLM has resolved for it and not created yet, if any."""
    wanted = text_at(subscription, "status", "currentCSV")
    return "" if wanted == text_at(subscription, "status", "installedCSV") else wanted


def plan_name(subscription: Json) -> str:
    return text_at(subscription, "status", "installPlanRef", "name") or text_at(
        subscription, "status", "installplan", "name"
    )


def _without_csv(evidence: Evidence) -> StatusAndReason:
    subscription = evidence.subscription
    installed = text_at(subscription, "status", "installedCSV")
    wanted = text_at(subscription, "status", "currentCSV")
    if installed == wanted != "" and text_at(subscription, "status", "state") == "UpgradePending":
        return Status.FAILED, f"not running: its CSV {installed} was deleted"
    if failure := subscription_failure(subscription):
        return Status.FAILED, failure
    if installed:
        return Status.UNKNOWN, f"its CSV {installed} was not found"
    if evidence.groups not in (None, 1):
        count = f"{evidence.groups} OperatorGroups" if evidence.groups else "no OperatorGroup"
        return Status.FAILED, f"cannot install: the namespace has {count}, and needs exactly one"
    return Status.INSTALLING, _unpacking(subscription) or (
        f"waiting for {wanted}" if wanted else "resolving"
    )


def _unpacking(subscription: Json) -> str:
    unpacking = condition(subscription, "BundleUnpacking")
    return text_at(unpacking, "message") if unpacking.get("status") == "True" else ""


def _true_conditions(subscription: Json) -> list[Json]:
    return [condition(subscription, kind) for kind in _FAILURES if is_true(subscription, kind)]


def describe(found: Json) -> str:
    return text_at(found, "message") or f"{found['type']} {text_at(found, 'reason')}".strip()


def subscription_failure(subscription: Json) -> str:
    if found := _true_conditions(subscription):
        return describe(found[0])
    return (
        "the upgrade failed" if text_at(subscription, "status", "state") == "UpgradeFailed" else ""
    )


def is_upgrade_residue(found: Json, orphans: frozenset[str]) -> bool:
    """During an upgrade, and for a while after, OLM reports the old CSV as unreferenced."""
    named = UNREFERENCED.findall(text_at(found, "message"))
    return bool(named) and orphans.isdisjoint(named)


def _obstacle_to_upgrades(evidence: Evidence) -> str:
    subscription = evidence.subscription
    for found in _true_conditions(subscription):
        if not is_upgrade_residue(found, evidence.orphans):
            return describe(found)
    catalogs = text_at(condition(subscription, "CatalogSourcesUnhealthy"), "message")
    if is_true(subscription, "CatalogSourcesUnhealthy") and catalogs.startswith("targeted"):
        return catalogs
    return subscription_failure(subscription) if not _true_conditions(subscription) else ""


def _note_on_healthy(evidence: Evidence) -> str:
    subscription = evidence.subscription
    if not subscription:
        return "has no Subscription, so it gets no upgrades"
    if _true_conditions(subscription):
        return "running; ResolutionFailed is left over from an upgrade and clears by itself"
    if trouble := _unpacking(subscription):
        return f"running, but: {trouble}"
    wanted = text_at(subscription, "status", "currentCSV")
    if wanted and wanted not in map(name_of, evidence.lineage):
        return f"running; OLM is preparing {wanted}"
    return "running"


TONES: dict[Status, Tone] = {
    Status.FAILED: "error",
    Status.BLOCKED: "warning",
    Status.APPROVAL_REQUIRED: "warning",
    Status.UPGRADE_AVAILABLE: "warning",
    Status.INSTALLING: "busy",
    Status.DELETING: "busy",
    Status.SUCCEEDED: "good",
    Status.UNKNOWN: "muted",
}
URGENCY = {status: rank for rank, status in enumerate(Status)}
