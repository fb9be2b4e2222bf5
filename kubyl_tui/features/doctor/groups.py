"""OperatorGroups: a namespace needs exactly one, and its operators must support its targets."""

from collections.abc import Iterator

from kubyl_kube.objects import Json, dig, is_true, name_of, new, text_at
from kubyl_tui.features.doctor import offers
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import NamespaceState, csv_state, heading, is_half_upgraded
from kubyl_tui.features.doctor.findings import Diagnosis, Level, identity
from kubyl_tui.features.doctor.workloads import what_runs
from kubyl_tui.olm import csvs, queries
from kubyl_tui.olm.csv_history import GROUP_REASONS, TARGET_REASONS
from kubyl_tui.olm.groups import describe, provided_by, supported_modes, targets_of
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import OPERATOR_GROUPS
from widgets.words import several

_OUTCOMES = ("ResolutionFailed", "BundleUnpacking", "BundleUnpackFailed")
_MOST_LOOKED_UP = 10
_SCOPES = {"OwnNamespace": "its own namespace", "AllNamespaces": "all namespaces"}
_WIDE = (
    "The namespace's operators then watch every namespace, and their permissions become "
    "cluster-wide."
)


def group_findings(ns: NamespaceState) -> Iterator[Diagnosis]:
    groups = ns.held(queries.OPERATOR_GROUPS)
    complaining = [op for op in ns.operators if _reason(op) in GROUP_REASONS]
    said = [csv_state(ns.cluster, op.newest_csv) for op in complaining[:3]]
    reasons = set(map(_reason, complaining))
    if len(groups.objects) > 1 or (not groups.complete and "TooManyOperatorGroups" in reasons):
        yield _too_many(ns, groups.objects, said)
    elif not groups.objects:
        # OLM resolves nothing until the namespace has its group, so any outcome proves one.
        silent = all(map(_is_silent, ns.operators))
        if groups.complete or reasons:
            yield _none(ns, said, certain=True)
        elif silent and not groups.refusal:
            yield _unknown(ns) if groups.unsaved else _none(ns, said, certain=False)
    elif complaining and groups.complete:
        yield _overlooked(ns, groups.one, complaining, said)
    if len(groups.objects) <= 1:
        for op in ns.operators:
            if _reason(op) in TARGET_REASONS:
                yield _mismatch(ns, groups.one, op)


def _reason(op: Operator) -> str:
    failed = csvs.phase_of(op.newest_csv) == "Failed"
    return text_at(op.newest_csv, "status", "reason") if failed else ""


def _is_silent(op: Operator) -> bool:
    said = any(is_true(op.subscription, kind) for kind in _OUTCOMES)
    return not (said or op.newest_csv or text_at(op.subscription, "status", "state"))


def _targets(group: Json) -> str:
    chosen = dig(group, "spec", "selector") and not dig(group, "spec", "targetNamespaces")
    return describe(targets_of(group)) + (" (by a selector)" if chosen else "")


def _too_many(ns: NamespaceState, groups: list[Json], said: list[str]) -> Diagnosis:
    def precedence(group: Json) -> tuple[bool, str, str]:
        made = text_at(group, "metadata", "creationTimestamp")
        return not provided_by(group), made, name_of(group)

    groups = sorted(groups, key=precedence)
    count = len(groups) if len(groups) > 1 else "several"
    return Diagnosis(
        Level.BLOCKER,
        "too-many-groups",
        ("Namespace", "", ns.namespace),
        f"{ns.namespace} has {count} OperatorGroups, and OLM needs exactly one.",
        [*(f"OperatorGroup {name_of(g)} targets {_targets(g)}" for g in groups), *said],
        "Delete all but one OperatorGroup, then touch (annotate) the one that is left.",
        blocks=ns.operators,
        objects=groups,
        repairs=[_keep(group, groups) for group in groups[:5] if len(groups) > 1],
        halts=True,
    )


def _keep(kept: Json, groups: list[Json]) -> Repair:
    others = [group for group in groups if group is not kept]
    cautions = []
    if any(targets_of(group) != targets_of(kept) for group in others):
        cautions.append(
            "The OperatorGroups differ in their targets, so what operators watch may change."
        )
    accounts = {text_at(group, "spec", "serviceAccountName") for group in groups}
    if len(accounts) > 1:
        cautions.append(
            "The OperatorGroups differ in the service account that limits OLM's rights."
        )
    return Repair(
        f"Keep {name_of(kept)}, and delete {several(list(map(name_of, others)))}",
        [
            *(Edit("delete", OPERATOR_GROUPS, g) for g in others),
            Edit("touch", OPERATOR_GROUPS, kept),
        ],
        [f"Every operator in this namespace then watches {_targets(kept)}."],
        cautions,
    )


def _unknown(ns: NamespaceState) -> Diagnosis:
    return Diagnosis(
        Level.UNCHECKED,
        "group-unknown",
        ("Namespace", "", ns.namespace),
        f"Could not check that {ns.namespace} has one OperatorGroup: the dump holds none at all.",
        [
            "The namespace's Subscriptions have no state, as happens with no OperatorGroup or "
            "with two"
        ],
        f"Ask for the OperatorGroups of {ns.namespace}.",
        operators=ns.operators,
    )


def _none(ns: NamespaceState, said: list[str], *, certain: bool) -> Diagnosis:
    silent = [
        f"Subscription {name} has no state, no plan and no error"
        for name, op in ns.subscribed.items()
        if _is_silent(op)
    ]
    known = [modes for op in ns.operators[:_MOST_LOOKED_UP] if (modes := _modes(ns, op))]
    fitting = [mode for mode in _SCOPES if all(mode in modes for modes in known)]
    unsure = len(known) < len(ns.operators)
    return Diagnosis(
        Level.BLOCKER if certain else Level.WARNING,
        "no-group",
        ("Namespace", "", ns.namespace),
        f"{ns.namespace} has no OperatorGroup, so OLM installs nothing there.",
        [f"No OperatorGroup was found in {ns.namespace}", *silent[:3], *said],
        "Create one OperatorGroup, with targets that the operator's install modes support.",
        blocks=ns.operators,
        repairs=[_create(ns.namespace, mode, unsure) for mode in fitting],
        certain=certain,
        halts=True,
    )


def _modes(ns: NamespaceState, op: Operator) -> set[str]:
    modes = dig(op.newest_csv, "spec", "installModes")
    if not modes and (channel := offers.channel_of(ns, op)):
        modes = dig(channel.head, "spec", "installModes")
    return supported_modes({"spec": {"installModes": modes}})


def _create(namespace: str, mode: str, unsure: bool) -> Repair:
    own = mode == "OwnNamespace"
    spec = {"targetNamespaces": [namespace]} if own else {}
    body = new(OPERATOR_GROUPS, namespace, namespace, spec=spec)
    unknown = f"Whether the operator supports {mode} could not be read. If not, its CSV fails."
    return Repair(
        f"Create an OperatorGroup for {_SCOPES[mode]}",
        [Edit("create", OPERATOR_GROUPS, body)],
        ["OLM then acts on every Subscription in this namespace."],
        [*([] if own else [_WIDE]), *([unknown] if unsure else [])],
    )


def _overlooked(
    ns: NamespaceState, group: Json, complaining: list[Operator], said: list[str]
) -> Diagnosis:
    return Diagnosis(
        Level.WARNING,
        "group-overlooked",
        identity(group),
        f"{ns.namespace} has one OperatorGroup again, but OLM has not noticed yet.",
        said,
        "Touch (annotate) the OperatorGroup, or wait about 5 minutes.",
        operators=complaining,
        objects=[group],
        repairs=[Repair("Wake OLM", [Edit("touch", OPERATOR_GROUPS, group)])],
    )


def _mismatch(ns: NamespaceState, group: Json, op: Operator) -> Diagnosis:
    modes = _modes(ns, op)
    if _reason(op) == "NoTargetNamespaces":
        check, cause = (
            "no-targets",
            f"{heading(op)} failed: its OperatorGroup matches no namespace.",
        )
        fix = "Label a namespace to match the group's selector, or set its targetNamespaces."
    else:
        supports = " and ".join(sorted(modes)) or "no install mode"
        target = f"targets {_targets(group)}" if group else "needs another install mode"
        check = "install-mode"
        cause = f"{heading(op)} failed: it supports {supports}, and its OperatorGroup {target}."
        fix = (
            "Set the OperatorGroup's targetNamespaces to what the operator supports; the CSV "
            "then recovers."
        )
    # The group is shared, and new targets would blind or widen an operator that works.
    shared = name_of(group) == "global-operators" or len(ns.operators) > 1
    if shared:
        fix = (
            "Reinstall the operator in a namespace of its own, since this OperatorGroup is shared."
        )
    return Diagnosis(
        Level.BLOCKER,
        check,
        identity(op.newest_csv),
        cause + what_runs(ns, op),
        [
            csv_state(ns.cluster, op.newest_csv),
            f"OperatorGroup {name_of(group)} targets {_targets(group)}" if group else "",
        ],
        fix,
        operators=[op],
        objects=[group],
        halts=is_half_upgraded(op),
        repairs=[_retarget(ns, group, m) for m in _SCOPES if m in modes and group and not shared],
    )


def _retarget(ns: NamespaceState, group: Json, mode: str) -> Repair:
    own = mode == "OwnNamespace"
    spec = {"targetNamespaces": [ns.namespace] if own else None, "selector": None}
    return Repair(
        f"Point OperatorGroup {name_of(group)} at {_SCOPES[mode]}",
        [Edit("patch", OPERATOR_GROUPS, group, {"spec": spec})],
        [f"The OperatorGroup targets {_targets(group)} now. The CSV recovers by itself."],
        [] if own else [_WIDE],
    )
