"""Helpers for tests that run against a real API server."""

import asyncio
import inspect
import subprocess
import sys
import time


async def eventually(check, seconds=60):
    """The first truthy result of `check`, which may be async and may fail an assertion."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            if inspect.isawaitable(result):
                result = await result
            assert result, f"still {result!r} after {seconds} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.03)


async def _run(argv, stdin):
    return await asyncio.to_thread(
        subprocess.run,
        list(map(str, argv)),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=120,
    )


async def kubectl(plane, *args, stdin=""):
    """The output of the real kubectl, which must succeed."""
    done = await _run([plane.programs / "kubectl", "--kubeconfig", plane.kubeconfig, *args], stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def kubyl(*args, stdin=""):
    """The finished `kubyl-tui` process."""
    return await _run([sys.executable, "-m", "kubyl_tui", *args], stdin)
