"""The entry point. Each command's module is imported only when that command runs."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from kubyl_kube.errors import KubeError
from kubyl_tui.arguments import parse_args
from kubyl_tui.garbage import collect_rarely
from kubyl_tui.shell.streams import OutputLost, guard_streams
from widgets.plain import plain

COMMANDS = {
    "get": "get",
    "review": "features.review.command",
    "review --to": "features.lookahead.command",
    "review --filename": "features.lookahead.gate.command",
    "review --all": "features.patching.review_command",
    "approve": "features.patching.approve_command",
    "doctor": "features.doctor.command",
    "repair": "features.repair.command",
    "readiness": "features.readiness.command",
    "dump": "features.dumps.command",
    "controller": "features.revisions.command",
    "completion": "completion",
}
"""For each command, the module with its `run`."""


def main(argv: Sequence[str] | None = None) -> int:
    collect_rarely()
    guard_streams()
    try:
        try:
            return _run(parse_args(argv))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        # A reader such as `head` leaves on purpose, and needs no message.
        if not (isinstance(error, OutputLost) and error.reader_left):
            print(plain(_explained(error), multiline=True), file=sys.stderr)
        # Python's own status for a crash is 1, which scripts would read as a mere finding.
        return 2


def _run(args: Namespace) -> int:
    if args.show_version:
        from importlib.metadata import version

        print(f"kubyl-tui {version('kubyl-tui')}")
        return 0
    from kubyl_tui.domain.log import start_logging

    start_logging()
    if not args.command:
        # At Textual's 60, a key that changes two widgets can wait a whole frame for the second.
        os.environ.setdefault("TEXTUAL_FPS", "500")
        from kubyl_tui.launch import open_app

        return open_app(args)
    import asyncio

    flags = (flag for flag in ("to", "all", "filename") if getattr(args, flag, None))
    forms = (f"{args.command} --{flag}" for flag in flags)
    module = COMMANDS[next(forms, args.command)]
    status: int = asyncio.run(import_module(f"kubyl_tui.{module}").run(args))
    return status


def _explained(error: Exception) -> str:
    if isinstance(error, KubeError):
        return f"kubyl-tui: {error}"
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"kubyl-tui: {place}{error.strerror}"
    from kubyl_tui.domain.log import report_bug, trace

    return f"{trace(error)}\n{report_bug(error)}"
