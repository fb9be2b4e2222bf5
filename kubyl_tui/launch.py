"""Opens the app on a cluster, a dump or the sandbox, and ends the process when it quits."""

import asyncio
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable
from io import TextIOWrapper

from kubyl_kube.errors import KubeError, NoKubeconfig
from kubyl_tui.app import KubylApp
from kubyl_tui.garbage import collect_on_growth
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.welcome import SANDBOX

ENDINGS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_STANDARD_INPUT = ("-", "/dev/stdin")
_NO_TERMINAL = "the app needs a terminal; for a script, use a command such as get"


def open_app(args: Namespace) -> int:
    piped = str(args.dump) in _STANDARD_INPUT
    if not ((piped or sys.stdin.isatty()) and sys.stdout.isatty() and sys.stderr.isatty()):
        raise KubeError(_NO_TERMINAL)
    # Textual draws here. One "?" for a character that the encoding lacks keeps columns in line.
    if isinstance(sys.__stderr__, TextIOWrapper):
        sys.__stderr__.reconfigure(errors="replace")
    if args.accept:  # A mistake in it should show now, and not at the first approval.
        from kubyl_tui.features.review.acceptance import Accepted

        Accepted.from_flag(args.accept)
    app = None if args.sandbox else _on_cluster(args)
    if app is None or app.return_value == SANDBOX:
        app = _on_sandbox(args)
    # A thread that waits on a hung server or resolver would keep the process alive.
    sys.stdout.flush()
    os._exit(2 if app.return_code else 0)


def _on_cluster(args: Namespace) -> KubylApp:
    try:
        session = Session.from_args(args)
    except NoKubeconfig as error:
        # The sandbox, which is offered next, would ignore these.
        if args.as_user or args.as_groups:
            raise
        return _run(KubylApp(None, no_cluster=f"{str(error)[0].upper()}{str(error)[1:]}."))
    if not sys.stdin.isatty():
        _take_keys_from_terminal()
    session.reconcile |= args.reconcile
    session.accept = args.accept
    if args.review:
        session.opens_on, session.opens_with = args.review, "review"
    return _run(KubylApp(session, tab="subscriptions" if args.review else args.tab))


def _take_keys_from_terminal() -> None:
    """Standard input held the dump. macOS cannot poll /dev/tty, so the device is opened by name."""
    try:
        terminal = os.open(os.ttyname(sys.stdout.fileno()), os.O_RDWR | os.O_NOCTTY)
    except OSError:
        raise KubeError(_NO_TERMINAL) from None
    os.dup2(terminal, sys.stdin.fileno())
    os.close(terminal)


def _on_sandbox(args: Namespace) -> KubylApp:
    from kubyl_tui.sandbox.session import sandbox_session

    with sandbox_session(args.namespace, read_only=args.read_only) as (session, stand_in):
        session.accept = args.accept
        return _run(KubylApp(session, tab=args.tab), stand_in)


def _run(app: KubylApp, beside: Callable[[], Awaitable[None]] | None = None) -> KubylApp:
    async def run() -> None:
        for ending in ENDINGS:
            asyncio.get_running_loop().add_signal_handler(ending, app.exit)
        if beside:
            app.call_later(app.run_worker, beside, "stand-in")
        collecting = asyncio.create_task(collect_on_growth(lambda: app.last_input))
        await app.run_async()
        collecting.cancel()

    sys.setswitchinterval(0.0003)  # A key must not queue for long behind a busy thread.
    # Not `asyncio.run`, which waits for every thread.
    loop = asyncio.new_event_loop()
    loop.run_until_complete(run())
    for ending in ENDINGS:
        loop.remove_signal_handler(ending)
    return app
