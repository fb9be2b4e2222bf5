"""Waiting for slow reads before a dialog can open."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from kubyl_kube.errors import KubeError
from kubyl_tui.shell.host import Host
from widgets.wait import WaitDialog

Result = TypeVar("Result")
Report = Callable[[str], None]
WORKING_OUT = "Working out what this would do…"


class Cancelled(KubeError):
    def __init__(self) -> None:
        super().__init__("Cancelled; nothing was written.")


async def waiting_for(
    host: Host, work: Callable[[], Awaitable[Result]], title: str = WORKING_OUT
) -> Result:
    """Holds the keyboard, or a `y` meant for the list could land on the preview and confirm it."""
    return await with_progress(host, lambda report: work(), title)


async def with_progress(
    host: Host, work: Callable[[Report], Awaitable[Result]], title: str = WORKING_OUT
) -> Result:
    """Like `waiting_for`, for work that says how far it has come. Escape cancels it."""
    dialog = WaitDialog(title, lambda: task.cancel())
    task: asyncio.Future[Result] = asyncio.ensure_future(work(dialog.report))
    dialog.work = task
    try:
        await host.show(dialog)
    finally:
        task.cancel()
    if not task.done() or task.cancelled():
        raise Cancelled
    return task.result()
