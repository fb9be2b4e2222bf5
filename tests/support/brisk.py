"""Key presses that wait for the app's messages, where Textual waits for its process to be idle.

That takes 40 ms a key at best, and up to 2 s beside a server thread or a blinking cursor.
"""

import asyncio

import pytest
from textual._context import active_app

QUIET_ROUNDS = 4


async def drained(app):
    """Waits until the app and its top screen have handled every message."""
    quiet = 0
    while quiet < QUIET_ROUNDS and app.is_running:
        await asyncio.sleep(0.001)
        nodes = [
            app,
            *(node for s in app.screen_stack[-1:] for node in s.walk_children(with_self=True)),
        ]
        busy = any(
            node.message_queue_size or not (node is app or node.is_mounted) for node in nodes
        )
        quiet = 0 if busy else quiet + 1


@pytest.fixture(autouse=True)
def brisk_keys(monkeypatch):
    monkeypatch.setattr("textual.app.wait_for_idle", lambda *limits: drained(active_app.get()))
