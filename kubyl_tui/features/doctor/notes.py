"""What is worth knowing though nothing is wrong, and waits that have no known cause."""

from collections.abc import Iterator

from kubyl_kube.objects import annotations_of, condition, dig, is_true, labels_of, name_of
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import (
    PATIENCE_SECONDS,
    NamespaceState,
    csv_state,
    heading,
    is_manual,
    is_settled,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame
from kubyl_tui.features.doctor.resubscribing import RESUBSCRIBED
from kubyl_tui.features.doctor.withheld import withheld_upgrade
from kubyl_tui.features.manage.instances import finalizers_of
from kubyl_tui.olm import csvs, queries
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.olm.status import Status, describe
from widgets.words import several

_RUNNING = (Status.SUCCEEDED, Status.BLOCKED)
_DEPRECATIONS = ("PackageDeprecated", "ChannelDeprecated", "BundleDeprecated")


def unexplained(ns: NamespaceState, op: Operator, *, blocked: bool) -> Iterator[Diagnosis]:
    """For an operator that no other check has blamed. With `blocked`, a neighbour is the reason."""
    if op.status in (Status.APPROVAL_REQUIRED, Status.UPGRADE_AVAILABLE):
        yield _approval(ns, op)
    elif is_settled(op) and op.status in (*_RUNNING, Status.UNKNOWN):
        # OLM's own package server is installed without a Subscription.
        own = name_of(op.csv) == "packageserver" or "olm.clusteroperator.name" in labels_of(op.csv)
        if op.subscription and not blocked:
            yield from withheld_upgrade(ns, op)
        elif not op.subscription and not own and not ns.held(queries.SUBSCRIPTIONS).refusal:
            yield _unsubscribed(ns, op)
    elif op.status in _RUNNING and not ns.held(queries.INSTALL_PLANS).complete:
        return  # The plan for its next version may be there, unseen.
    elif not blocked and (op.newest_csv or not ns.held(queries.CSVS).refusal):
        yield _waiting(ns, op)


def deprecation(op: Operator) -> Iterator[Diagnosis]:
    kinds = [kind for kind in _DEPRECATIONS if is_true(op.subscription, kind)]
    if kinds:
        what = " and ".join(kind.removesuffix("Deprecated").lower() for kind in kinds)
        yield Diagnosis(
            Level.INFO,
            "deprecated",
            blame(op),
            f"The catalog has deprecated the {what} of {op.package}.",
            [describe(condition(op.subscription, kind)) for kind in kinds],
            "Plan the move that the catalog's notice suggests.",
            operators=[op],
        )


def _approval(ns: NamespaceState, op: Operator) -> Diagnosis:
    check, cause = "awaiting-approval", f"{heading(op)} waits for approval."
    fix = (
        f"Press d on the Operators tab to review this plan, or run `kubyl-tui review {op.package} "
        f"-n {op.namespace}`."
    )
    if not op.csv and RESUBSCRIBED in annotations_of(op.subscription):
        cause = (
            f"{op.package} is not running: a repair removed it, and {op.target} awaits approval."
        )
        return Diagnosis(
            Level.WARNING, "stopped", blame(op), cause, [op.reason.capitalize()], fix, [op]
        )
    if not is_manual(op) and ns.manual:
        names = several([each.package for each in ns.manual])
        check = "manual-neighbour"
        cause = f"{heading(op)} is Automatic, but waits for approval because {names} is Manual."
        fix += " To end this, give the Manual operator a namespace of its own."
    return Diagnosis(Level.INFO, check, blame(op), cause, [op.reason.capitalize()], fix, [op])


def _unsubscribed(ns: NamespaceState, op: Operator) -> Diagnosis:
    return Diagnosis(
        Level.INFO,
        "no-subscription",
        blame(op),
        f"{heading(op)} runs, but has no Subscription and gets no upgrades.",
        [csv_state(ns.cluster, op.csv)],
        "To get upgrades, delete the CSV and then subscribe, since a new Subscription does not "
        "adopt an existing CSV.",
        [op],
        certain=ns.held(queries.SUBSCRIPTIONS).complete,
    )


def _waiting(ns: NamespaceState, op: Operator) -> Diagnosis:
    cluster, csv = ns.cluster, op.newest_csv
    stamps = [
        dig(csv, "metadata", "deletionTimestamp") or dig(csv, "status", "lastTransitionTime"),
        dig(op.plan, "status", "startTime"),
        # Before its plan is made, nothing else dates an upgrade.
        op.status in _RUNNING and dig(op.subscription, "status", "lastUpdated"),
        *(dig(obj, "metadata", "creationTimestamp") for obj in (op.subscription, op.plan, csv)),
    ]
    since = max(map(str, filter(None, stamps)), default="")
    doing = {Status.DELETING: "being removed"}.get(op.status) or (
        "upgrading" if op.version and op.target else "installing"
    )
    evidence = [
        csv_state(cluster, csv) or f"Subscription {name_of(op.subscription)}: {op.reason}",
        f"InstallPlan {name_of(op.plan)} is {csvs.phase_of(op.plan)}" if op.plan else "",
    ]
    if op.status != Status.FAILED and not cluster.older_than(since, PATIENCE_SECONDS):
        cause = f"{heading(op)} is {doing}, and nothing is wrong so far."
        return Diagnosis(Level.INFO, "in-progress", blame(op), cause, evidence, "Wait.", [op])
    if op.status == Status.FAILED:
        cause = f"{heading(op)} failed: {op.reason}."
    else:
        cause = f"{heading(op)} has been {doing}{cluster.lasting(since)}, and OLM gives no reason."
    resolving = not csv or op.status in _RUNNING
    pod = "catalog-operator" if resolving else "olm-operator"
    wake = Repair("Wake OLM", [Edit("touch", SUBSCRIPTIONS, op.subscription)])
    finalizers = finalizers_of(csv) if op.status == Status.DELETING else ""
    return Diagnosis(
        Level.WARNING,
        "stalled",
        blame(op),
        cause,
        [*evidence, finalizers and f"The CSV waits for the finalizers {finalizers}"],
        f"Check that OLM's own {pod} pod runs, and read its log.",
        [op],
        repairs=[wake] if resolving else [],
    )
