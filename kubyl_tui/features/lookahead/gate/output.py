"""The review of manifests as terminal text, as JSON and as Markdown for a pull request."""

from datetime import datetime

from kubyl_kube.objects import Json, key_of
from kubyl_tui.domain.findings import RANK, Level
from kubyl_tui.features.lookahead import output as paths
from kubyl_tui.features.lookahead.gate.changes import Change
from kubyl_tui.features.lookahead.gate.report import Consequence, GateReview
from kubyl_tui.features.review import output
from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.markdown import code_in_table, prose, table
from kubyl_tui.features.review.record import PlanRecord
from kubyl_tui.features.review.report import MEANING, FindingGroup
from kubyl_tui.features.review.ticket import ticket
from widgets.plain import plain
from widgets.words import counted, several

_ACTIONS = {"create": "is created", "change": "changes", "unknown": "could not be compared"}


def as_json(review: GateReview) -> Json:
    findings = [output.finding_json(each, "") | {"version": None} for each in review.of_objects]
    operators = []
    for each in review.consequences:
        told = paths.as_json([each.review])
        place = {"namespace": each.namespace, "automatic": each.automatic}
        operators += [] if each.is_at_rest else [op | place for op in told["operators"]]
        findings += [] if each.is_at_rest else told["findings"]
    return {
        "verdict": review.verdict.value,
        "objects": list(map(_object_json, review.changes)),
        "passedOver": dict(sorted(review.passed_over.items())),
        "operators": operators,
        "findings": sorted(findings, key=lambda each: RANK[Level(each["level"])]),
    }


def _object_json(change: Change) -> Json:
    namespace, name = key_of(change.manifest.obj)
    return {
        "kind": change.manifest.resource.kind,
        "namespace": namespace or None,
        "name": name,
        "file": plain(change.manifest.file),
        "action": change.action,
        "fields": change.fields if change.action == "change" else [],
    }


def _changed(review: GateReview) -> list[Change]:
    return [each for each in review.changes if each.action in _ACTIONS]


def _heading(consequence: Consequence) -> str:
    title = paths.title(consequence.review)
    if not consequence.review.hops:
        return title
    if consequence.plan_waits:
        return f"{title}; only the plan that waits needs approval"
    return f"{title}; {'starts without approval' if consequence.automatic else 'needs approval'}"


def _rest(review: GateReview) -> list[str]:
    """What was looked at and sets nothing off, and what was not looked at."""
    said = []
    if not review.changes:
        said.append("There is no Subscription, CatalogSource, ClusterExtension or ClusterCatalog.")
    if same := len(review.changes) - len(_changed(review)):
        said.append(f"Unchanged: {counted(same, 'object')}.")
    if resting := [each.review.path.package for each in review.consequences if each.is_at_rest]:
        said.append(f"Not moved: {several(resting, 10)}.")
    if kinds := [f"{count:,} {kind}" for kind, count in sorted(review.passed_over.items())]:
        said.append(f"Not reviewed: {several(kinds, 10)}.")
    return said


def as_text(review: GateReview) -> str:
    lines = [f"{review.verdict.upper()}: {MEANING[review.verdict]}", ""]
    for change in _changed(review):
        lines.append(plain(f"{change.manifest} {_ACTIONS[change.action]}"))
        lines += (plain(f"  {each}") for each in change.differences)
    lines += map(plain, _rest(review))
    for finding in review.of_objects:
        lines += ["", *output.reason_lines(FindingGroup("", finding, []))]
    for each in review.consequences:
        lines += [] if each.is_at_rest else paths.path_text(each.review, _heading(each))
    return "\n".join([*lines, *paths.hops_text(review.paths)]) + "\n"


def as_markdown(
    review: GateReview, cluster: str, accepted: Accepted, *, now: datetime, details: bool = False
) -> str:
    rows = (
        (
            f"{code_in_table(str(each.manifest))} {_ACTIONS[each.action]}",
            ", ".join(map(code_in_table, each.differences)),
            prose(" ".join(f.message for f in each.findings if f.level == Level.INFO)),
        )
        for each in _changed(review)
    )
    lead = table(("Object", "Fields", "Notes"), rows)
    lead += ["", prose(" ".join(rest))] if (rest := _rest(review)) else []
    records = [PlanRecord(cluster, each) for each in review.reviews]
    headings = [_heading(each) for each in review.consequences if not each.is_at_rest]
    return ticket(records, accepted, now=now, details=details, paths=headings, lead=lead)
