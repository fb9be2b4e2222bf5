"""The page for a change ticket."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.output import code, prose
from kubyl_tui.features.review.record import PlanRecord, by_upgrade, shared_findings


def ticket(
    entries: Sequence[PlanRecord],
    accepted: Accepted,
    *,
    now: datetime,
    details: bool = False,
    unread: Mapping[str, str] = {},
) -> str:
    lines = [f"# Operator upgrades, {now:%Y-%m-%d %H:%M} UTC"]
    lines += [f"- {prose(name)} was not read: {prose(why)}" for name, why in unread.items()]
    for upgrade, alike in by_upgrade(entries).items():
        lines += ["", f"## {prose(upgrade)}", ""]
        for each in alike:
            said = f"- {prose(each.label)}: {each.review.verdict}."
            if (outcome := each.outcome) and outcome.approved_at:
                said += f" Approved by {prose(outcome.approver)} at {outcome.approved_at:%H:%M}."
            if outcome:
                said += f" **{outcome.ending.capitalize()}**: {prose(outcome.detail)}"
            lines.append(said)
        for id, _, finding, contexts in shared_findings(alike):
            where, entry = prose(", ".join(contexts)), accepted.of(id, finding)
            said = f"- **{finding.level}** {code(id)} on {where}: {prose(finding.message)}"
            lines.append(said + (f" Accepted: {prose(entry.reason or entry.id)}" if entry else ""))
    return "\n".join(lines) + "\n"
