"""`kubyl-tui review --all`: the verdict on every plan that waits, on one cluster or many."""

import asyncio
import json
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, name_of, namespace_of
from kubyl_tui.domain.findings import Level, Verdict
from kubyl_tui.features.patching.clusters import sessions_for
from kubyl_tui.features.patching.survey import survey
from kubyl_tui.features.review import output
from kubyl_tui.features.review.acceptance import Accepted, exit_status
from kubyl_tui.features.review.record import PlanRecord, by_upgrade, shared_findings
from kubyl_tui.features.review.verdicts import RANK, UNREHEARSED, verdict_text
from kubyl_tui.shell.subjects import Column, table
from widgets.plain import plain
from widgets.words import counted, several

_COLUMNS: tuple[Column[PlanRecord], ...] = (
    Column("Context", lambda each: each.label),
    Column("Namespace", lambda each: namespace_of(each.review.plan or {})),
    Column("Plan", lambda each: name_of(each.review.plan or {})),
    Column("Verdict", lambda each: verdict_text(each.review)),
    Column("Upgrade", lambda each: each.upgrade),
)


async def run(args: Namespace) -> int:
    accepted = Accepted.from_flag(args.accept)
    async with sessions_for(args) as sessions:
        surveys = await asyncio.gather(
            *(survey(name, each, rehearse=args.rehearse) for name, each in sessions.items())
        )
    records = [record for each in surveys for record in each.records]
    unread = {each.context: each.unread for each in surveys if each.unread}
    if args.output == "json":
        print(json.dumps(_as_json(unread, records, accepted), indent=2))
    elif args.output and (records or unread):
        from kubyl_tui.features.review.ticket import ticket

        now = datetime.now(UTC)
        print(ticket(records, accepted, now=now, details=args.details, unread=unread), end="")
    elif records:
        print(table(_COLUMNS, sorted(records, key=lambda each: RANK[each.review.verdict])))
        print(*map(plain, _decisions(records, accepted)), sep="\n")
    elif not unread:
        where = f" in namespace {args.namespace}" if args.namespace else ""
        print(plain(f"No InstallPlan waits for approval{where}."), file=sys.stderr)
    if any(each.partial for each in surveys):
        print("The dump may be partial; only the plans in it were reviewed.", file=sys.stderr)
    if unread:
        causes = "; ".join(f"on {name}, {why}" for name, why in unread.items())
        raise KubeError(f"plans may be missing: {causes}")
    return exit_status([each.review for each in records], accepted)


def _as_json(unread: dict[str, str], records: list[PlanRecord], accepted: Accepted) -> Json:
    verdicts = [each.review.verdict for each in records]
    verdicts.append(Verdict.UNCHECKED if unread else Verdict.CLEAN)
    return {
        "verdict": min(verdicts, key=RANK.__getitem__),
        "plans": [plan_json(each, accepted) for each in records],
        "unread": [{"context": name, "error": why} for name, why in unread.items()],
    }


def plan_json(record: PlanRecord, accepted: Accepted) -> Json:
    plan = record.review.plan or {}
    return {
        "context": record.context,
        "namespace": namespace_of(plan),
        "plan": name_of(plan) or None,
        **output.as_json(record.review),
        "unaccepted": list(dict.fromkeys(each.id for each in accepted.left_in(record.review))),
    }


def _decisions(records: list[PlanRecord], accepted: Accepted) -> Iterator[str]:
    upgrades = by_upgrade(records)
    for upgrade, alike in upgrades.items():
        if lines := list(finding_lines(alike, accepted)):
            yield from ("", f"== {upgrade}", *lines)
    yield ""
    if any(verdict_text(each.review).endswith(UNREHEARSED) for each in records):
        yield f"{UNREHEARSED} Not rehearsed on the API server. --rehearse and approve do that."
    undecided = sum(bool(accepted.left_in(each.review)) for each in records)
    yield f"{counted(len(records), 'plan')} waiting, {undecided or 'none'} in need of a decision."


def finding_lines(records: Sequence[PlanRecord], accepted: Accepted) -> Iterator[str]:
    """Of one upgrade: each finding once, with its clusters unless all have it."""
    clusters = {each.context for each in records}
    for id, _, finding, contexts in shared_findings(records):
        only = "" if set(contexts) == clusters else f" (only on {several(contexts, 10)})"
        said = f"{finding.subject}{only}: {finding.message}"
        yield from output.hanging(f"{output.MARKS[finding.level]} ", said)
        if entry := accepted.of(id, finding):
            yield f"  accepted: {entry.reason or f'--accept {entry.id}'}"
        else:
            yield from output.hanging("  → ", finding.fix) if finding.fix else []
            yield from [f"  id: {id}"] if finding.level != Level.BLOCKER else []
