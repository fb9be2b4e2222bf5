"""`kubyl-tui approve`: approves the plan for one exact version, if its review allows it."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from kubyl_kube.errors import KubeError, Outdated
from kubyl_kube.objects import Json, format_time
from kubyl_tui.features.patching.approvals import Approval, waves
from kubyl_tui.features.patching.clusters import sessions_for
from kubyl_tui.features.patching.locating import NoSuchUpgrade, approvals_on_all
from kubyl_tui.features.patching.review_command import finding_lines, plan_json
from kubyl_tui.features.patching.rollout import Rollout
from kubyl_tui.features.patching.wording import state_of, wave_lines
from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.output import summary_lines
from kubyl_tui.features.review.record import by_upgrade
from kubyl_tui.olm.following import TIMEOUT_SECONDS
from kubyl_tui.shell.consent import agrees, check_can_ask, check_confirmed
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.streams import OutputLost
from widgets.plain import plain
from widgets.words import counted


async def run(args: Namespace) -> int:
    accepted = Accepted.from_flag(args.accept)
    follows = bool(args.wait or args.contexts)

    def say(lines: Iterable[str]) -> None:
        # With -o, standard output is for the record alone.
        for line in lines:
            print(plain(line), file=sys.stderr if args.output else sys.stdout, flush=True)

    def tell(changed: Approval) -> None:
        lines = _news(changed, follows)
        try:
            say(lines)
        except OutputLost:  # Status 2 would tell a script that nothing was approved.
            print(*map(plain, lines), sep="\n", file=sys.stderr)

    async with sessions_for(args) as named:
        sessions = [_guarded(name, each, args) for name, each in named.items()]
        check_can_ask(args.yes)
        try:
            found, absent = await approvals_on_all(
                sessions,
                args.package,
                args.version,
                accepted,
                follows=follows,
                fleet=bool(args.contexts),
            )
        except NoSuchUpgrade as refusal:
            return _refuse(str(refusal))
        rollout = Rollout(
            waves(found, in_order=args.in_order),
            tell,
            (args.timeout or TIMEOUT_SECONDS) if follows else None,
            exact=not args.contexts,
        )
        say(_fleet_preview(rollout, absent, accepted) if args.contexts else _preview(found))
        if objections := _objections(found, accepted, named=bool(args.contexts)):
            return _refuse(objections)
        waiting = [each for each in found if each.review]
        clusters = {_cluster(each) for each in waiting}
        where = min(clusters) if len(clusters) == 1 else counted(len(clusters), "cluster")
        what = f" {len(waiting)} plans" if len(waiting) > len(clusters) else ""
        question = f"Approve{what} on {where}? It cannot be undone."
        if waiting and not args.yes and not await agrees(question):
            return _refuse("the answer was not yes")
        try:
            await rollout.run()
        finally:
            with suppress(OutputLost):
                _print_record(rollout, accepted, args)
        return await _status(rollout, several=bool(args.contexts))


def _guarded(name: str, session: Session | KubeError, args: Namespace) -> Session:
    if isinstance(session, KubeError):
        raise KubeError(f"context {name!r}: {session}")
    session.writer()
    check_confirmed(session, args.package, args.confirm)
    return session


def _cluster(each: Approval) -> str:
    return f"{each.session.name} ({each.session.writer().context.server})"


def _preview(found: list[Approval]) -> Iterable[str]:
    for each in found:
        if each.review:
            yield from summary_lines(each.review)
            yield from ["", *each.managed] if each.managed and not each.objection else []
        else:
            yield f"{each.upgrade} in {each.subject.namespace} was approved earlier."


def _fleet_preview(rollout: Rollout, absent: list[str], accepted: Accepted) -> Iterable[str]:
    reviewed = [each for each in rollout.approvals if each.review]
    for upgrade, alike in by_upgrade(each.record for each in reviewed).items():
        yield from (f"== {upgrade}", *finding_lines(alike, accepted), "")
    for title, lines in wave_lines(rollout.waves):
        yield from (title, *(f"  {line}" for line in lines))
    yield from (f"{each.session.name}: {line}" for each in reviewed for line in each.managed)
    yield from [f"Not installed, and left alone: {', '.join(absent)}."] if absent else []


def _objections(found: list[Approval], accepted: Accepted, *, named: bool) -> str:
    """One cluster's objection holds back all: it may be the one that should have gone first."""
    for each in found:
        if each.error:
            raise KubeError(f"{each.session.name}: {each.error}") if named else each.error
    clusters: dict[str, list[str]] = {}
    for each in found:
        if each.objection:
            clusters.setdefault(each.objection, []).append(each.session.name)
    said = [f"on {', '.join(names)}, {why}" if named else why for why, names in clusters.items()]
    remarks = accepted.remarks(each.review for each in found if each.review)
    return "; ".join([*said, *remarks]) if said else ""


def _news(changed: Approval, follows: bool) -> list[str]:
    if changed.doing == "approved":
        return ["", f"Approved InstallPlan {changed.place} on {_cluster(changed)}."]
    if not follows:
        return []
    upgrade = f"{changed.upgrade} in {changed.subject.namespace}"
    return [f"{changed.session.name}: {upgrade}: {state_of(changed)}"]


def _print_record(rollout: Rollout, accepted: Accepted, args: Namespace) -> None:
    if args.output == "json":
        entries = [_as_json(each, accepted) for each in rollout.approvals]
        print(json.dumps({"plans": entries}, indent=2), flush=True)
    elif args.output:
        from kubyl_tui.features.review.ticket import ticket

        records = [each.record for each in rollout.approvals]
        page = ticket(records, accepted, now=datetime.now(UTC), details=args.details)
        print(page, end="", flush=True)
    elif args.contexts:
        print()
        for title, lines in wave_lines(rollout.waves):
            print(*map(plain, [title, *(f"  {line}" for line in lines)]), sep="\n", flush=True)


def _as_json(each: Approval, accepted: Accepted) -> Json:
    outcome = each.outcome
    assert outcome
    return plan_json(each.record, accepted) | {
        "outcome": outcome.ending,
        "detail": outcome.detail or None,
        "approvedBy": outcome.approver or None,
        "approvedAt": outcome.approved_at and format_time(outcome.approved_at),
        "endedAt": outcome.ended_at and format_time(outcome.ended_at),
    }


async def _status(rollout: Rollout, *, several: bool) -> int:
    if not rollout.failures:
        return 0
    first = rollout.failures[0]
    if first.error and not several:
        if isinstance(first.error, Outdated):
            return _refuse(str(first.error))
        raise first.error
    if not first.error:
        await _print_diagnosis(first)
    said = f"{first.upgrade} on {first.session.name}: {state_of(first)}"
    print(plain(f"kubyl-tui: {said}"), file=sys.stderr)
    return 1


async def _print_diagnosis(failed: Approval) -> None:
    from kubyl_tui.features.doctor.command import finding_lines as diagnosis_lines
    from kubyl_tui.features.doctor.examination import examine_afresh

    report = await examine_afresh(failed.session.source, failed.subject.namespace)
    lines = [line for finding in report.findings for line in diagnosis_lines(finding)]
    if lines:
        heading = f"The doctor, on {failed.session.name}:"
        print(*map(plain, ["", heading, *lines]), sep="\n", file=sys.stderr)


def _refuse(why: str) -> int:
    print(f"kubyl-tui: not approved: {plain(why)}", file=sys.stderr)
    return 1
