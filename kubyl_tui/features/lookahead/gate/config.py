"""A Subscription's changed `config`, which OLM puts into the running Deployments at once."""

from dataclasses import replace

from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import Json, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Level, Unread, failure_in
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.domain.rehearsal.engine import rehearse
from kubyl_tui.domain.rehearsal.findings import coverage_note, refusal_findings
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome
from kubyl_tui.domain.rehearsal.writes import Write
from kubyl_tui.features.lookahead.gate.changes import Change
from kubyl_tui.olm.kinds import CSVS, OPERATOR_GROUPS
from kubyl_tui.olm.rendering.placement import Placement
from kubyl_tui.olm.rendering.strategy import strategy_writes
from kubyl_tui.olm.subscription_config import check_limits, config_of, consequences


async def review_config(source: Source, change: Change) -> None:
    """`source` has the other manifests applied, since one may be a Secret that this names."""
    before, namespace = change.before or {}, namespace_of(change.after)
    for said in consequences(config_of(before), config_of(change.after)):
        change.note(Level.INFO, "config", said)
    try:
        check_limits(config_of(change.after))
    except BadInput as error:
        return change.note(Level.BLOCKER, "config", str(error), "Correct spec.config.resources.")
    if not (installed := text_at(before, "status", "installedCSV")):
        return None  # The review of its install has the config in it.
    csv = await find(source, CSVS.ref(installed, namespace))
    if not isinstance(csv, dict):
        unread = csv or Unread(f"its CSV {installed} was not found")
        return change.doubt(unread, "config", "what the config does to the operator's Deployments")
    groups = await list_in(source, OPERATOR_GROUPS, namespace)
    if refused := failure_in(groups):
        change.doubt(refused, "config", "whether the OperatorGroup's ServiceAccount may apply it")
    group = groups[0] if isinstance(groups, list) and len(groups) == 1 else {}
    old, new = (_deployments(csv, Placement(namespace, s, group)) for s in (before, change.after))
    writes = [replace(now, previous=then.body) for then, now in zip(old, new, strict=True)]
    if all(write.body == write.previous for write in writes):
        return None
    restarts = "OLM restarts the operator's pods with the new config, and asks for no approval."
    change.note(Level.INFO, "config", restarts)
    rehearsal = await rehearse(source, writes)
    for found in refusal_findings(rehearsal.outcomes, "OLM", _consequence, []):
        is_ours = found.check in (Cause.INVALID, Cause.DENIED, Cause.IMMUTABLE)
        change.findings.append(replace(found, fix="Correct spec.config.") if is_ours else found)
    return change.findings.append(coverage_note(rehearsal, str(change.manifest)))


def _deployments(csv: Json, placement: Placement) -> list[Write]:
    return [each for each in strategy_writes(csv, [], placement) if each.kind == DEPLOYMENTS.kind]


def _consequence(outcome: Outcome) -> str:
    if outcome.write.workload:
        return "No pod will start with the new config."
    return "The running CSV will fail."
