"""A CSV that waits for what it requires."""

from kubyl_kube.kinds import CRDS, SERVICE_ACCOUNTS
from kubyl_kube.objects import (
    Json,
    condition,
    dig,
    is_true,
    mappings_at,
    name_of,
    owners_of,
    text_at,
)
from kubyl_tui.features.doctor import resubscribing
from kubyl_tui.features.doctor.evidence import (
    SETTLING_SECONDS,
    NamespaceState,
    csv_state,
    heading,
    is_half_upgraded,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame, identity
from kubyl_tui.features.doctor.plan_errors import BUNDLE_FAULT
from kubyl_tui.features.doctor.workloads import what_runs
from kubyl_tui.olm import csvs, plans, queries
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.status import plan_name
from widgets.words import several


def requirement_finding(ns: NamespaceState, op: Operator, *, failed: bool) -> Diagnosis | None:
    return _half_way(ns, op) or _requirements(ns, op, failed=failed)


def _half_way(ns: NamespaceState, op: Operator) -> Diagnosis | None:
    name = plan_name(op.subscription)
    if not name or name in ns.plans or op.plan:
        return None
    admitted = is_true(op.subscription, "InstallPlanMissing")
    # What a plan creates or hands over. Anything else would be missing with a finished plan too.
    unfinished = any(
        need.get("status") == "PresentNotSatisfied" or need.get("kind") == "ServiceAccount"
        for need in csvs.unmet_requirements(op.newest_csv)
        if need.get("kind") != "ClusterServiceVersion"
    )
    if not unfinished or not (admitted or ns.held(queries.INSTALL_PLANS).complete):
        return None
    return Diagnosis(
        Level.BLOCKER,
        "plan-deleted",
        blame(op),
        f"{heading(op)} is stuck half-way: its plan was deleted, and OLM makes no new one."
        + what_runs(ns, op),
        [
            f"InstallPlan {name} is gone, and its error with it",
            *(csv_state(ns.cluster, csv) for csv in ns.csvs_of(op)),
        ],
        "Go back: resubscribe at the running version, with Manual approval. OLM then makes the "
        "plan again, and the review shows why the first plan failed. Deleting only the new CSV "
        "does not help.",
        repairs=resubscribing.choices(ns, [op], {}),
    )


def _requirements(ns: NamespaceState, op: Operator, *, failed: bool) -> Diagnosis | None:
    csv, unmet = op.newest_csv, csvs.unmet_requirements(op.newest_csv)
    # Every install passes through this state while its plan's other steps are carried out.
    planning = bool(op.plan) and not plans.is_finished(op.plan)
    causes = (
        _of_the_csv(csv, need) or (None if planning else _confirmed(ns, op, need)) for need in unmet
    )
    known = next(filter(None, causes), None)
    lasting = ns.cluster.older_than(dig(csv, "status", "lastTransitionTime"), SETTLING_SECONDS)
    if not (known or failed or (lasting and not planning)):
        return None
    names = [f"{text_at(need, 'kind')} {text_at(need, 'name')}" for need in unmet]
    details = [
        f"{name}: {text_at(part, 'message') or text_at(part, 'status')}"
        for name, need in zip(names, unmet, strict=True)
        for part in (need, *mappings_at(need, "dependents"))
        if part.get("status") != "Satisfied"
    ]
    why, fix = known or (
        f"the CSV waits for {several(names) or 'a requirement'}",
        "Supply the CRD, API or permission that the CSV lacks; OLM then goes on by itself.",
    )
    upgrading = is_half_upgraded(op) and op.subscription
    return Diagnosis(
        Level.BLOCKER,
        "requirements",
        identity(csv),
        f"{heading(op)} cannot start: {why}.{what_runs(ns, op)}",
        [csv_state(ns.cluster, csv), *details[:10]],
        fix,
        repairs=resubscribing.choices(ns, [op], {}, forward=False) if upgrading else [],
    )


def _of_the_csv(csv: Json, need: Json) -> tuple[str, str] | None:
    if need.get("kind") != "ClusterServiceVersion":
        return None
    minimum = text_at(csv, "spec", "minKubeVersion")
    if "parsing error" in text_at(need, "message"):
        why = f'OLM cannot parse its minKubeVersion "{minimum}", which needs three parts'
        return why, f"{BUNDLE_FAULT} Go back until then."
    fix = "Upgrade the cluster, or go back to a version of the operator that supports it."
    return f"the CSV needs Kubernetes {minimum} or later", fix


def _confirmed(ns: NamespaceState, op: Operator, need: Json) -> tuple[str, str] | None:
    """A cause that the required object confirms, which rules out a CSV status that only lags."""
    kind, name, said = (text_at(need, key) for key in ("kind", "name", "message"))
    if "Native API" in said:
        api = f"{kind} ({text_at(need, 'group')}/{text_at(need, 'version')})"
        fix = "Install what provides that API, or go back; OLM then goes on by itself."
        return f"the CSV needs the API {api}, which the cluster does not serve", fix
    if kind == CRDS.kind:
        return _of_a_crd(ns.cluster.ask(CRDS.ref(name)).one, op, said)
    if kind != SERVICE_ACCOUNTS.kind or "owned by another" not in said:
        return None
    account = ns.cluster.ask(SERVICE_ACCOUNTS.ref(name, ns.namespace)).one
    owners = [text_at(owner, "name") for owner in owners_of(account)]
    if name_of(op.newest_csv) in owners:
        return None
    return (
        f"its ServiceAccount {name} exists, but only {several(owners) or 'another CSV'} owns it",
        f"Add {name_of(op.newest_csv)} to the ServiceAccount's ownerReferences; OLM then goes on.",
    )


def _of_a_crd(crd: Json, op: Operator, said: str) -> tuple[str, str] | None:
    name, names = name_of(crd), condition(crd, "NamesAccepted")
    if names.get("status") == "False":
        return (
            f"the API server does not accept the names of the CRD {name}"
            f" ({text_at(names, 'reason')}: {text_at(names, 'message')})",
            f"Give the CRD {name} another name in spec.names. Only removing a short name leaves the"
            " conflict standing.",
        )
    served = {
        each.get("name") for each in mappings_at(crd, "spec", "versions") if each.get("served")
    }
    listed = [
        text_at(each, "version")
        for relation in ("owned", "required")
        for each in csvs.described_crds(op.newest_csv, relation)
        if each.get("name") == name
    ]
    if crd and "not served" in said and (unserved := [v for v in listed if v not in served]):
        fix = "Serve that version in the CRD again, or go back and tell the publisher."
        return f"the CSV lists {name} {several(unserved)}, a version that is not served", fix
    return None
