"""`kubyl-tui approve`: approves the plan for one exact version, if its review allows it."""

import asyncio
import sys
import termios
from argparse import Namespace

from kubyl_kube import changes
from kubyl_kube.errors import KubeError, Outdated
from kubyl_kube.objects import key_of, qualified
from kubyl_tui.domain import gitops
from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.approval import approval as reviewed_approval
from kubyl_tui.features.review.output import summary_lines
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from kubyl_tui.olm import plans
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.streams import OutputLost
from widgets.plain import plain


async def run(args: Namespace) -> int:
    accepted = Accepted.from_flag(args.accept)
    async with Session.from_args(args) as session:
        client = session.writer()
        cluster = f"{client.context.name} ({client.context.server})"
        if args.confirm not in ("", args.package):
            raise KubeError(f"--confirm names {args.confirm}, not {args.package}")
        if session.prod and not args.confirm:
            raise KubeError(f"context {session.name!r} is PROD: add --confirm {args.package}")
        if not args.yes and not (sys.stdin and sys.stdin.isatty()):
            raise KubeError("there is no terminal to ask on: add --yes")
        try:
            plan = await waiting_plan(client, args.package, session.namespace)
        except plans.Superseded as error:
            return _refuse(str(error))
        offered = next(move.version for move in plans.moves(plan) if move.package == args.package)
        if offered.removeprefix("v") != args.version.removeprefix("v"):
            return _refuse(f"the waiting plan is for {args.package} {offered}, not {args.version}")
        review = await review_plan(client, plan)
        print(*summary_lines(review), sep="\n", flush=True)
        if objection := accepted.objection(review):
            return _refuse(objection)
        approval = reviewed_approval(client, plan, review)
        if managed := gitops.warnings(approval.targets):
            print("", *map(plain, managed), sep="\n", flush=True)
        for rehearsal in await changes.dry_run(approval):
            if rehearsal.error:
                raise rehearsal.error
        if not args.yes and not await _agrees(cluster):
            return _refuse("the answer was not yes")
        try:
            await changes.execute(approval)
        except Outdated as error:
            return _refuse(str(error))
    done = plain(f"Approved InstallPlan {qualified(*key_of(plan))} on {cluster}.")
    try:
        print(f"\n{done}", flush=True)
    except OutputLost:
        print(done, file=sys.stderr)  # Status 2 would tell a script that nothing was approved.
    return 0


async def _agrees(cluster: str) -> bool:
    # What was typed before the verdict was shown is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(f"\nApprove on {plain(cluster)}? It cannot be undone. [y/N] ", end="", file=sys.stderr)
    sys.stderr.flush()
    # A blocking read would keep Ctrl-C from cancelling the command.
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _refuse(why: str) -> int:
    print(f"kubyl-tui: not approved: {plain(why)}", file=sys.stderr)
    return 1
