"""How a command that writes is allowed to: `--yes`, `--confirm`, or an answer on the terminal."""

import asyncio
import sys
import termios

from kubyl_kube.errors import KubeError
from kubyl_tui.shell.session import Session
from widgets.plain import plain


def check_confirmed(session: Session, package: str, confirm: str) -> None:
    if confirm not in ("", package):
        raise KubeError(f"--confirm names {confirm}, not {package}")
    if session.prod and not confirm:
        raise KubeError(f"context {session.name!r} is PROD: add --confirm {package}")


def check_can_ask(yes: bool) -> None:
    if not yes and not (sys.stdin and sys.stdin.isatty()):
        raise KubeError("there is no terminal to ask on: add --yes")


async def agrees(question: str) -> bool:
    # What was typed before the preview was shown is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(f"\n{plain(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    # A blocking read would keep Ctrl-C from cancelling the command.
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
