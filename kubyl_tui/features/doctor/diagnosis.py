"""Runs every check, and tells the culprits from the neighbours that they block."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubyl_kube.feed import Query
from kubyl_kube.kinds import NAMESPACES
from kubyl_tui.domain.findings import RANK
from kubyl_tui.features.doctor.catalogs import catalog_findings
from kubyl_tui.features.doctor.evidence import ClusterState, NamespaceState
from kubyl_tui.features.doctor.failed_plans import plan_findings
from kubyl_tui.features.doctor.findings import Diagnosis, Level
from kubyl_tui.features.doctor.groups import group_findings
from kubyl_tui.features.doctor.installs import install_findings
from kubyl_tui.features.doctor.interrupted import interrupted_findings
from kubyl_tui.features.doctor.journal import RepairRecord
from kubyl_tui.features.doctor.leftovers import leftover_findings
from kubyl_tui.features.doctor.notes import deprecation, unexplained
from kubyl_tui.features.doctor.olm_health import olm_findings
from kubyl_tui.features.doctor.olm_v1 import v1_findings
from kubyl_tui.features.doctor.resolution import resolution_findings
from kubyl_tui.features.doctor.unpacking import unpack_findings
from kubyl_tui.features.doctor.unplannable import unplannable_findings
from kubyl_tui.olm import queries
from widgets.words import counted

_RIGHTS = "Ask for permission to read those objects, or use -n for a namespace that you can read."
_OF_GROUPS = ("no-group", "too-many-groups")
"""These fail every CSV of the namespace, with or without a Subscription."""


def gap_findings(cluster: ClusterState) -> Iterator[Diagnosis]:
    refusals = {query: answer.refusal for query, answer in cluster.listed.items()}
    asked = {
        question: answer.refusal
        for question, answer in cluster.answers.items()
        if question not in cluster.optional
    }
    kinds: dict[str, list[str]] = {}
    for question, refusal in (*refusals.items(), *asked.items()):
        if refusal:
            kinds.setdefault(question.resource.kind, []).append(refusal)
    for kind, reasons in kinds.items():
        yield Diagnosis(
            Level.UNCHECKED,
            "unread",
            (kind, "", ""),
            f"Could not read {kind} objects, so a cause may be missing here.",
            sorted(set(reasons))[:5],
            _RIGHTS if any("403" in reason for reason in reasons) else "Try again later.",
        )
    if cluster.namespace and not cluster.operators and not cluster.extensions:
        found = cluster.ask(NAMESPACES.ref(cluster.namespace))
        if found.complete and not found.objects:
            cause = f"There is no namespace {cluster.namespace}, so nothing was checked."
            culprit = NAMESPACES.kind, "", cluster.namespace
            yield Diagnosis(
                Level.UNCHECKED, "no-namespace", culprit, cause, fix="Check the namespace's name."
            )
    if not cluster.live:
        yield from _dump_gaps(cluster)


def _dump_gaps(cluster: ClusterState) -> Iterator[Diagnosis]:
    def lacks(query: Query) -> bool:
        listed = cluster.listed[query]
        return not (
            listed.objects or listed.complete or cluster.is_complete(query, cluster.namespace)
        )

    if cluster.skipped:
        cause = f"{counted(len(cluster.skipped), 'file')} of the dump could not be read."
        fix = "Ask for those files again."
        yield Diagnosis(
            Level.UNCHECKED, "unread", ("Dump", "", ""), cause, cluster.skipped[:20], fix
        )
    where = f" in {cluster.namespace}" if cluster.namespace else ""
    if lacks(queries.SUBSCRIPTIONS) and lacks(queries.CSVS):
        cause = f"The dump holds no Subscription and no CSV{where}, so OLM v0 was not checked."
        fix = "Ask for a dump that has them, such as one from `kubyl-tui dump`."
        # A cluster that runs OLM v1 alone has none.
        level = Level.INFO if cluster.extensions else Level.UNCHECKED
        yield Diagnosis(level, "not-in-dump", ("Subscription", "", ""), cause, fix=fix)


def diagnose(cluster: ClusterState, interrupted: Sequence[RepairRecord] = ()) -> list[Diagnosis]:
    """Gravest first. The list is final once `cluster.unanswered` is empty."""
    findings = [*olm_findings(cluster), *catalog_findings(cluster)]
    # A namespace sees a catalog with all its operators or with none.
    cut_off = {op.namespace for finding in findings for op in finding.blocks}
    told = {id(op) for finding in findings for op in finding.operators}
    for ns in cluster.namespaces:
        findings += _namespace_findings(ns, told, cut_off=ns.namespace in cut_off)
    findings += leftover_findings(cluster)
    findings += interrupted_findings(cluster, interrupted)
    findings += v1_findings(cluster)
    findings += gap_findings(cluster)
    return _ordered(findings)


def _ordered(findings: list[Diagnosis]) -> list[Diagnosis]:
    symptoms = {culprit for finding in findings for culprit in finding.explains}
    unique = {each.key: each for each in reversed(findings) if each.culprit not in symptoms}
    return sorted(unique.values(), key=lambda f: (RANK[f.level], f.namespace, f.culprit, f.check))


def _namespace_findings(ns: NamespaceState, told_of: set[int], *, cut_off: bool) -> list[Diagnosis]:
    findings = list(plan_findings(ns))
    # A failed plan leaves its CSVs in states that are only its symptoms.
    planned = {id(op) for each in findings for op in (*each.operators, *each.blocks)}
    findings += [*group_findings(ns), *resolution_findings(ns), *unpack_findings(ns)]
    findings += unplannable_findings(ns)
    for op in ns.operators:
        if id(op) not in planned:
            findings += install_findings(ns, op)
    blamed = told_of | planned | {id(op) for each in findings for op in each.operators}
    # What remains of an upgrade whose new CSV was deleted has been told with its Subscription.
    told = {op.package for op in ns.subscribed.values() if id(op) in blamed}
    halting = {id(op) for each in findings if each.halts for op in each.operators}
    bystanders = [op for op in ns.subscribed.values() if id(op) not in halting]
    blocked = cut_off or any(each.halts or each.check == "stale-resolution" for each in findings)
    findings = [
        replace(each, blocks=bystanders) if each.halts and each.check not in _OF_GROUPS else each
        for each in findings
    ]
    for op in ns.operators:
        if id(op) not in blamed and op.package not in told:
            findings += unexplained(ns, op, blocked=blocked)
        findings += deprecation(op)
    return findings
