"""Hands the terminal to the user's editor or pager."""

import asyncio
from contextlib import nullcontext
from typing import Any

from textual.app import App


async def run_outside(app: App[Any], command: str, text: str | None = None) -> int:
    """`command` is the user's own setting, for a shell. `text` goes to its standard input."""
    # The event loop runs on, for the reconciler's sake, so drawing must be held back.
    with app.batch_update(), nullcontext() if app.is_headless else app.suspend():
        stdin = None if text is None else asyncio.subprocess.PIPE
        program = await asyncio.create_subprocess_shell(command, stdin=stdin)
        await program.communicate(None if text is None else text.encode())
    app.refresh(layout=True)
    return await program.wait()
