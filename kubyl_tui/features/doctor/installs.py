"""An operator whose plan is not at fault, and whose CSV is missing, held, waiting or failed."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from kubyl_kube.objects import (
    condition,
    dig,
    is_deleting,
    name_of,
    text_at,
)
from kubyl_tui.features.doctor import resubscribing
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import (
    SETTLING_SECONDS,
    NamespaceState,
    csv_state,
    heading,
    is_half_upgraded,
    still_runs,
    wanted_csv,
)
from kubyl_tui.features.doctor.failed_plans import RESUBSCRIBE
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame, identity
from kubyl_tui.features.doctor.groups import GROUP_REASONS, TARGET_REASONS
from kubyl_tui.features.doctor.requirements import requirement_finding
from kubyl_tui.features.doctor.workloads import workload_finding
from kubyl_tui.olm import csvs, queries, upgradeable
from kubyl_tui.olm.claims import owned_crds
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import OPERATOR_CONDITIONS
from kubyl_tui.olm.status import Status, plan_name
from widgets.words import several

_CONFLICTS = ("InterOperatorGroupOwnerConflict", "OwnerConflict")


def install_findings(site: NamespaceState, op: Operator) -> Iterator[Diagnosis]:
    if finding := _lost_csv(site, op) or (op.newest_csv and _csv_finding(site, op)):
        # While an operator has two CSVs, OLM can resolve nothing else in the namespace.
        stalls = is_half_upgraded(op) and finding.level in (Level.BLOCKER, Level.WARNING)
        yield replace(finding, operators=[op], halts=stalls)


def _lost_csv(site: NamespaceState, op: Operator) -> Diagnosis | None:
    wanted, status = wanted_csv(op), dig(op.subscription, "status")
    installed, state = text_at(status, "installedCSV"), text_at(status, "state")
    held = site.held(queries.CSVS)
    if op.newest_csv and (wanted in ("", name_of(op.newest_csv), name_of(op.csv))):
        return None
    # OLM itself says so: it wants the CSV that it has already installed.
    admitted = installed == wanted != "" and state == "UpgradePending"
    idle = csvs.phase_of(op.plan) == "Complete" or (installed and not op.newest_csv and not op.plan)
    lasting = site.scene.older_than(dig(status, "lastUpdated"), SETTLING_SECONDS)
    if not admitted and not (idle and held.complete and lasting):
        unseen = installed or (wanted if not op.plan and op.status == Status.INSTALLING else "")
        if unseen and not op.newest_csv and not held.complete and not held.refusal:
            cause = f"Could not check {op.package}: its CSV {unseen} is not in the dump."
            evidence = [f"Its Subscription is {state or 'without a state'}"]
            fix = f"Ask for the CSVs and InstallPlans of {site.namespace}."
            return Diagnosis(Level.UNCHECKED, "csv-unknown", blame(op), cause, evidence, fix)
        return None
    lost, left = wanted or installed, site.csvs_of(op)
    plan = op.plan or site.plans.get(plan_name(op.subscription), {})
    return Diagnosis(
        Level.BLOCKER,
        "csv-deleted",
        blame(op),
        f"{op.package} is {'stuck' if left else 'not running'}: its CSV {lost} was deleted.",
        [
            f"Subscription {name_of(op.subscription)} is {state}, and names the CSV {lost}",
            f"InstallPlan {name_of(plan)} is {csvs.phase_of(plan)}" if plan else "",
            *(csv_state(site.scene, csv) for csv in left),
        ],
        RESUBSCRIBE[0].upper() + RESUBSCRIBE[1:],
        objects=[plan, *left],
        repairs=resubscribing.choices(site, [op], {}),
    )


def _csv_finding(site: NamespaceState, op: Operator) -> Diagnosis | None:
    csv = op.newest_csv
    phase, reason = csvs.phase_of(csv), text_at(csv, "status", "reason")
    if phase in ("Succeeded", "Deleting") or is_deleting(csv):
        return None
    if reason in GROUP_REASONS + TARGET_REASONS:
        return None
    if reason == "OperatorConditionNotUpgradeable":
        return _held(site, op)
    if reason == "RequirementsNotMet":
        return requirement_finding(site, op)
    if reason in _CONFLICTS:
        return _conflict(site, op)
    if finding := workload_finding(site, op):
        return finding
    if phase != "Failed":
        return None
    message = text_at(csv, "status", "message") or reason
    fix = "Remove the cause that the CSV names; OLM tries again by itself."
    if upgrading := is_half_upgraded(op) and bool(op.subscription):
        fix += " It never moves past a failed version: once the catalog has a fix, resubscribe."
    return Diagnosis(
        Level.BLOCKER,
        "csv-failed",
        identity(csv),
        f"{heading(op)} failed: {message.rstrip('.')}.",
        [csv_state(site.scene, each) for each in site.csvs_of(op)],
        fix,
        repairs=resubscribing.choices(site, [op], {}) if upgrading else [],
    )


def _held(site: NamespaceState, op: Operator) -> Diagnosis | None:
    name = csvs.replaces(op.newest_csv)
    held = site.scene.ask(OPERATOR_CONDITIONS.ref(name, site.namespace)).one if name else {}
    override = upgradeable.override_of(held)
    if override.get("status") == "True":
        return None
    said = override or condition(held, upgradeable.UPGRADEABLE)
    words = text_at(said, "message") or op.reason.removeprefix("held: ")
    if not override and said.get("status") == "True":
        words = "Its Upgradeable condition is out of date."
    now = site.scene.now or datetime.now(UTC)
    patch = upgradeable.override_patch(held, "True", "Overridden with kubyl-tui.", now)
    repair = Repair(
        "Override the hold",
        [Edit("patch", OPERATOR_CONDITIONS, held, patch)],
        [f"OLM replaces {op.version} with {op.target} at once."],
        [f'The hold has a reason: "{words}" Overriding it can cost data.'],
        word=op.package,
    )
    return Diagnosis(
        Level.WARNING,
        "held",
        blame(op),
        f"{heading(op)} is held by {'an override' if override else 'the running version'}:"
        f' "{words}"{still_runs(op)}',
        [
            f"OperatorCondition {name} has Upgradeable={said.get('status')}" if said else "",
            csv_state(site.scene, op.newest_csv),
        ],
        f"Wait for the hold to end. If it is safe to go on, set Upgradeable=True in spec.overrides"
        f" of the OperatorCondition {name}.",
        objects=[held],
        repairs=[repair] if held else [],
    )


def _conflict(site: NamespaceState, op: Operator) -> Diagnosis:
    owners = site.scene.crd_owners
    shared = [name for name in owned_crds([op.newest_csv]) if len(owners.get(name, ())) > 1]
    rivals = {
        f"{other.namespace}/{other.package}": other.newest_csv
        for name in shared
        for other in owners[name][:6]
        if other is not op
    }
    return Diagnosis(
        Level.BLOCKER,
        "api-conflict",
        identity(op.newest_csv),
        f"{heading(op)} failed: {several(list(rivals)) or 'another'} provides the same API.",
        [csv_state(site.scene, op.newest_csv), f"Both own {several(shared)}" if shared else ""],
        "Uninstall one of the two, keeping the CRDs, or give their groups separate targets.",
        objects=list(rivals.values()),
    )
