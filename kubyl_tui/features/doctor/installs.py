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
    wanted_csv,
)
from kubyl_tui.features.doctor.failed_csvs import failed_csv
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame, identity
from kubyl_tui.features.doctor.requirements import requirement_finding
from kubyl_tui.features.doctor.resubscribing import RESUBSCRIBE
from kubyl_tui.features.doctor.workloads import POD_FAILURES, what_runs, workload_finding
from kubyl_tui.olm import csv_history, csvs, queries, upgradeable
from kubyl_tui.olm.claims import owned_crds
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import OPERATOR_CONDITIONS, OPERATOR_GROUPS
from kubyl_tui.olm.status import Status
from widgets.words import several

_CONFLICTS = (csv_history.API_TAKEN, "OwnerConflict")


def install_findings(ns: NamespaceState, op: Operator) -> Iterator[Diagnosis]:
    if finding := _lost_csv(ns, op) or (op.newest_csv and _csv_finding(ns, op)):
        # While an operator has two CSVs, OLM can resolve nothing else in the namespace.
        stalls = is_half_upgraded(op) and finding.level in (Level.BLOCKER, Level.WARNING)
        yield replace(finding, operators=[op], halts=stalls)


def _lost_csv(ns: NamespaceState, op: Operator) -> Diagnosis | None:
    wanted, status = wanted_csv(op), dig(op.subscription, "status")
    installed, state = text_at(status, "installedCSV"), text_at(status, "state")
    held = ns.held(queries.CSVS)
    if op.newest_csv and (wanted in ("", name_of(op.newest_csv), name_of(op.csv))):
        return None
    # OLM itself says so: it wants the CSV that it has already installed.
    admitted = installed == wanted != "" and state == "UpgradePending"
    idle = csvs.phase_of(op.plan) == "Complete" or (installed and not op.newest_csv and not op.plan)
    lasting = ns.cluster.older_than(dig(status, "lastUpdated"), SETTLING_SECONDS)
    if not admitted and not (idle and held.complete and lasting):
        unseen = installed or (wanted if not op.plan and op.status == Status.INSTALLING else "")
        if unseen and not op.newest_csv and not held.complete and not held.refusal:
            cause = f"Could not check {op.package}: its CSV {unseen} is not in the dump."
            evidence = [f"Its Subscription is {state or 'without a state'}"]
            fix = f"Ask for the CSVs and InstallPlans of {ns.namespace}."
            return Diagnosis(Level.UNCHECKED, "csv-unknown", blame(op), cause, evidence, fix)
        return None
    lost, left = wanted or installed, ns.csvs_of(op)
    plan = ns.plan_of(op)
    return Diagnosis(
        Level.BLOCKER,
        "csv-deleted",
        blame(op),
        f"{op.package} is {'stuck' if left else 'not running'}: its CSV {lost} was deleted.",
        [
            f"Subscription {name_of(op.subscription)} is {state}, and names the CSV {lost}",
            f"InstallPlan {name_of(plan)} is {csvs.phase_of(plan)}" if plan else "",
            *(csv_state(ns.cluster, csv) for csv in left),
        ],
        RESUBSCRIBE[0].upper() + RESUBSCRIBE[1:],
        objects=[plan, *left],
        repairs=resubscribing.choices(ns, [op], plan),
    )


def _csv_finding(ns: NamespaceState, op: Operator) -> Diagnosis | None:
    csv, setback = op.newest_csv, csv_history.setback(op.newest_csv)
    reason = setback.reason if setback else text_at(csv, "status", "reason")
    if csvs.phase_of(csv) in ("Succeeded", "Deleting") or is_deleting(csv):
        return None
    if reason in csv_history.GROUP_REASONS + csv_history.TARGET_REASONS:
        return None
    if reason == csv_history.HELD:
        return _held(ns, op)
    if reason == csv_history.UNMET:
        return requirement_finding(ns, op, failed=bool(setback))
    if reason in _CONFLICTS:
        return _conflict(ns, op)
    if reason == csv_history.STATIC_GROUP:
        return _static_group(ns, op)
    if setback and reason not in POD_FAILURES:
        return failed_csv(ns, op, setback)
    return workload_finding(ns, op, csv) or _unhealthy_predecessor(ns, op)


def _unhealthy_predecessor(ns: NamespaceState, op: Operator) -> Diagnosis | None:
    waits = is_half_upgraded(op) and csvs.phase_of(op.newest_csv) in ("", "Pending")
    setback = csv_history.setback(op.csv) if waits else None
    if not setback:
        return None
    old = workload_finding(ns, op, op.csv)
    return Diagnosis(
        Level.BLOCKER,
        "old-csv-failed",
        identity(op.csv),
        f"{heading(op)} cannot start: OLM replaces only a healthy version, and {op.version} is"
        f" failing: {setback.message}.",
        old.evidence if old else [csv_state(ns.cluster, op.csv)],
        old.fix if old else f"Make {op.version} healthy; the upgrade then goes on.",
    )


def _static_group(ns: NamespaceState, op: Operator) -> Diagnosis:
    group = ns.held(queries.OPERATOR_GROUPS).one
    repair = Repair(
        f"Let OLM manage the APIs of the OperatorGroup {name_of(group)}",
        [Edit("patch", OPERATOR_GROUPS, group, {"spec": {"staticProvidedAPIs": False}})],
        [f"OLM adds the new APIs to the group, and starts {op.target or op.version}."],
        [
            "The OperatorGroup will no longer keep other operators from providing the APIs that "
            "it lists."
        ],
    )
    return Diagnosis(
        Level.BLOCKER,
        "static-group",
        identity(op.newest_csv),
        f"{heading(op)} failed: its OperatorGroup has staticProvidedAPIs, and does not list every "
        f"API that the CSV owns.{what_runs(ns, op)}",
        [csv_state(ns.cluster, op.newest_csv)],
        "Set spec.staticProvidedAPIs of the OperatorGroup to false, or add the APIs to its"
        " annotation olm.providedAPIs.",
        objects=[group],
        repairs=[repair] if group else [],
    )


def _held(ns: NamespaceState, op: Operator) -> Diagnosis | None:
    name = csvs.replaces(op.newest_csv)
    held = ns.cluster.ask(OPERATOR_CONDITIONS.ref(name, ns.namespace)).one if name else {}
    override = upgradeable.override_of(held)
    if override.get("status") == "True":
        return None
    said = override or condition(held, upgradeable.UPGRADEABLE)
    words = text_at(said, "message") or op.reason.removeprefix("held: ")
    if not override and said.get("status") == "True":
        words = "The operator's Upgradeable condition is out of date."
    now = ns.cluster.now or datetime.now(UTC)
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
        f' "{words}"{what_runs(ns, op)}',
        [
            f"OperatorCondition {name} has Upgradeable={said.get('status')}" if said else "",
            csv_state(ns.cluster, op.newest_csv),
        ],
        f"Wait for the hold to end. If it is safe to go on, set Upgradeable=True in spec.overrides"
        f" of the OperatorCondition {name}.",
        objects=[held],
        repairs=[repair] if held else [],
    )


def _conflict(ns: NamespaceState, op: Operator) -> Diagnosis:
    owners = ns.cluster.crd_owners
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
        f"{heading(op)} failed: {several(list(rivals)) or 'another'} provides the same API."
        + what_runs(ns, op),
        [csv_state(ns.cluster, op.newest_csv), f"Both own {several(shared)}" if shared else ""],
        "Uninstall one of the two, keeping the CRDs, or give their OperatorGroups separate "
        "target namespaces.",
        objects=list(rivals.values()),
    )
