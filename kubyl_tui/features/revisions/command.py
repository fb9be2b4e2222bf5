"""`kubyl-tui controller`: the reconciler with no screen."""

import argparse
import asyncio
import signal
import sys
from contextlib import suppress

from kubyl_kube.client import Client
from kubyl_kube.errors import Conflict
from kubyl_kube.objects import format_time
from kubyl_tui.shell.session import Session
from reconciler import crds
from reconciler.controller import Controller
from reconciler.journal import LogEntry
from widgets.plain import plain


async def run(args: argparse.Namespace) -> int:
    async with Session.from_args(args) as session:
        client = session.writer()
        work = asyncio.create_task(_serve(client, args))

        def stop() -> None:
            # A second signal must not cut the release of the Lease short.
            if not work.cancelling():
                work.cancel()

        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        with suppress(asyncio.CancelledError):
            await work
    return 0


async def _serve(client: Client, args: argparse.Namespace) -> None:
    controller = Controller(client)
    controller.journal.listeners.append(_print)
    context = client.context
    controller.journal.add("", "info", f"{controller.identity} on {context.name}, {context.server}")
    if args.install_crds:
        for step in await crds.install_steps(client, despite_olm_v1=args.despite_olm_v1):
            with suppress(Conflict):  # Another replica was first.
                await client.create(step.resource, step.body, strict=True)
                created = step.resource.ref_to(step.body)
                controller.journal.add("", "info", f"created {created} on {context.name}")
    await controller.run()


def _print(group: str, entry: LogEntry) -> None:
    line = f"{format_time(entry.time)} {entry.level:7} [{group or 'controller'}] {entry.message}"
    print(plain(line), file=sys.stderr, flush=True)
