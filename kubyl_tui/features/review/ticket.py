"""Reviews as Markdown: a page that fits a change ticket, then every finding on request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from kubyl_kube.objects import key_of, qualified
from kubyl_tui.domain.findings import Finding, Level, Verdict, gravity, verdict_of
from kubyl_tui.domain.rehearsal.outcomes import Rehearsal
from kubyl_tui.features.review.acceptance import Acceptance, Accepted
from kubyl_tui.features.review.markdown import code, code_in_table, prose, table
from kubyl_tui.features.review.outline import nothing_found, sections_of, tally
from kubyl_tui.features.review.output import folded
from kubyl_tui.features.review.record import Ending, PlanRecord, SharedFinding, shared_findings
from kubyl_tui.features.review.report import MEANING, OperatorReview
from kubyl_tui.features.review.way_back import way_back

LISTED_ALIKE = 10


class _Decision(NamedTuple):
    """What findings must have in common to be told as one."""

    gravity: tuple[int, int]
    operator: str
    check: str
    clusters: str
    """Empty where only one is reviewed."""
    accepted: str


def ticket(
    records: Sequence[PlanRecord],
    accepted: Accepted | None = None,
    *,
    now: datetime,
    details: bool = False,
    unread: Mapping[str, str] | None = None,
    paths: Sequence[str] = (),
    lead: Sequence[str] = (),
) -> str:
    """`unread` says by context why a cluster was not reviewed. `paths` sum up upgrade paths.

    `lead` is Markdown that follows the verdict.
    """
    lines = [*_opening(records, now, unread or {}), *lead]
    lines += (line for path in paths for line in ("", f"Path: {prose(path)}."))
    lines += [*_upgrades(records), *_rehearsed(records), *_rollout(records)]
    lines += _decisions(records, accepted or Accepted())
    operators = [operator for record in records for operator in record.review.operators]
    if operators:
        waits = any(record.review.plan and not _may_be_approved(record) for record in records)
        lines += ["", "## The way back", ""]
        lines += (f"- {sentence}" for sentence in way_back(operators, waits=waits))
    if details:
        lines += _details(records)
    return "\n".join(lines) + "\n"


def _opening(
    records: Sequence[PlanRecord], now: datetime, unread: Mapping[str, str]
) -> Iterator[str]:
    verdict = verdict_of(finding for record in records for finding in record.review.findings)
    if unread and verdict == Verdict.CLEAN:
        verdict = Verdict.UNCHECKED
    if endings := [record.outcome.ending for record in records if record.outcome]:
        told = (f"{endings.count(each)} {each}" for each in Ending if each in endings)
        yield from (f"# Upgrade rollout: {', '.join(told)}", "")
        meaning = f"The gravest verdict of the reviews was {verdict}."
    else:
        yield from (f"# Upgrade review: {verdict}", "")
        meaning = MEANING[verdict] if records or unread else "There is no upgrade to review."
        if verdict == Verdict.BLOCKED and len(records) > 1:
            meaning = "OLM will not complete the blocked upgrades, and does not roll back."
    alone = records and not any(record.context for record in records)
    yield f"{meaning} Written {_moment(now)}{', with no cluster read' if alone else ''}."
    for context, why in unread.items():
        yield from ("", f"**Not reviewed:** {code(context)}: {prose(why)}")


def _moment(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if time else ""


def _plan(record: PlanRecord) -> str:
    return prose(qualified(*key_of(record.review.plan))) if record.review.plan else ""


def _may_be_approved(record: PlanRecord) -> bool:
    return bool(record.outcome and record.outcome.ending != Ending.NOT_APPROVED)


def _upgrades(records: Sequence[PlanRecord]) -> list[str]:
    """One row for each move and verdict, however many clusters share it."""
    clusters: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for record in records:
        review = record.review
        for operator in review.operators:
            move = operator.move
            start = (move.from_version or move.from_csv) if move.from_csv else "not installed"
            # An InstallPlan is approved whole, so one operator's blocker is its neighbours' too.
            verdict = review.verdict if review.plan else verdict_of(operator.findings)
            named = map(prose, (move.package, operator.channel, start, move.version))
            plan = _plan(record) if len(records) == 1 else ""
            clusters[(*named, verdict, plan)][prose(record.label)] = None
    by_operator = sorted(clusters, key=lambda row: row[0])
    rows = ((*row[:5], ", ".join(clusters[row]), row[5]) for row in by_operator)
    return table(("Operator", "Channel", "From", "To", "Verdict", "Clusters", "InstallPlan"), rows)


def _rehearsed(records: Sequence[PlanRecord]) -> list[str]:
    outcomes = [each for record in records for each in record.review.rehearsal.outcomes]
    return ["", prose(Rehearsal(outcomes).coverage)] if outcomes else []


def _rollout(records: Sequence[PlanRecord]) -> list[str]:
    rows = [
        (
            prose(record.label),
            prose(record.upgrade),
            _plan(record),
            prose(outcome.approver),
            _moment(outcome.approved_at),
            f"**{outcome.ending}**" + (f": {prose(outcome.detail)}" if outcome.detail else ""),
            _moment(outcome.ended_at),
        )
        for record in records
        if (outcome := record.outcome)
    ]
    headings = "Cluster", "Upgrade", "InstallPlan", "Approved by", "Approved", "Result", "Ended"
    return ["", "## The rollout", *table(headings, rows)] if rows else []


def _decisions(records: Sequence[PlanRecord], accepted: Accepted) -> Iterator[str]:
    alike: dict[_Decision, list[SharedFinding]] = defaultdict(list)
    several_clusters = len({record.context for record in records}) > 1
    for shared in shared_findings(records):
        finding = shared.finding
        clusters = ", ".join(map(prose, shared.contexts)) if several_clusters else ""
        how = _acceptance(accepted.of(shared.id, finding))
        decision = _Decision(gravity(finding), shared.operator, finding.check, clusters, how)
        alike[decision].append(shared)
    for heading, is_accepted in (("Needs a decision", False), ("Accepted", True)):
        if chosen := [decision for decision in alike if bool(decision.accepted) == is_accepted]:
            found = tally(shared.finding for decision in chosen for shared in alike[decision])
            yield from ("", f"## {heading}: {found}", "")
            yield from (line for decision in chosen for line in _told(decision, alike[decision]))


def _acceptance(acceptance: Acceptance | None) -> str:
    if not acceptance:
        return ""
    if not acceptance.reason:
        given = f"--accept {acceptance.id}" if acceptance.id in list(Level) else "--accept"
        return f"Accepted with `{given}`, which records no reason."
    who = f" by {acceptance.by}" if acceptance.by else ""
    when = f" on {acceptance.date}" if acceptance.date else ""
    return prose(f"Accepted{who}{when}: {acceptance.reason}")


def _told(decision: _Decision, found: list[SharedFinding]) -> Iterator[str]:
    """What the findings share is said once, and each is named with its id."""
    listed, first = found[:LISTED_ALIKE], found[0].finding
    by_message = defaultdict(list)
    for each in listed:
        named = f"{code(each.finding.subject)} (id {code(each.id)})"
        by_message[each.finding.message].append(named)
    whose = f" for {prose(decision.operator)}" if decision.operator else ""
    where = f" on {decision.clusters}" if decision.clusters else ""
    yield f"- **{tally(each.finding for each in found)}**{whose}{where}"
    for message, subjects in by_message.items():
        yield f"  - {', '.join(subjects)}: {prose(message)}"
    if rest := len(found) - len(listed):
        yield f"  - And {rest:,} more, which `--details` lists with their ids."
    if decision.accepted:
        yield f"  - {decision.accepted}"
    elif first.fix:
        same_fix = all(each.finding.fix == first.fix for each in found)
        yield f"  - **To do{'' if same_fix else ', for the first'}:** {prose(first.fix)}"


def _details(records: Sequence[PlanRecord]) -> Iterator[str]:
    """Clusters on which an operator's findings are the same share them."""
    clusters: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for record in records:
        review = record.review
        if own := [(review.package, finding) for finding in review.of_plan]:
            title = prose(review.package) or "the InstallPlan"
            clusters[title, tuple(_findings_table(own))].append(prose(record.label))
        for operator in review.operators:
            clusters[prose(str(operator.move)), tuple(_sections(operator))].append(
                prose(record.label)
            )
    for (title, lines), names in clusters.items():
        where = ", ".join(dict.fromkeys(names))
        yield from ("", f"## Details: {title}" + (f" on {where}" if where else ""), *lines)


def _sections(operator: OperatorReview) -> Iterator[str]:
    for section in sections_of(operator):
        yield from ("", f"### {section}")
        found = [(operator.move.package, each) for each in folded(operator.section(section))]
        yield from _findings_table(found) or ("", nothing_found(operator, section))


def _findings_table(found: Iterable[tuple[str, Finding]]) -> list[str]:
    rows = (
        (
            finding.level,
            code_in_table(finding.subject),
            prose(finding.message),
            prose(finding.fix),
            code(finding.id(operator)) if finding.level != Level.INFO else "",
        )
        for operator, finding in found
    )
    return table(("Level", "Subject", "Finding", "To do", "Id"), rows)
