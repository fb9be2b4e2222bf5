"""The real program on a terminal: the sandbox starts, works and leaves nothing behind."""

import json
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from kubyl_tui.sandbox.session import sandbox_session
from tests.support.cluster import eventually, kubyl
from tests.support.kubeconfig import write_config
from tests.support.terminal import OnTerminal

APP = [sys.executable, "-m", "kubyl_tui"]


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str((process / "cwd").readlink()).startswith(str(folder)):
                found.append(process.name)
    return found


def folder_of(app):
    folder = Path(app.expect(r"KUBECONFIG=(\S+)/kubeconfig")[1])
    assert len(processes_in(folder)) == 3
    assert folder.stat().st_mode & 0o077 == 0
    return folder


async def is_gone(folder):
    return await eventually(lambda: not folder.exists() and not processes_in(folder))


async def test_with_no_kubeconfig_the_sandbox_is_offered_and_upgrades_run_there(programs):
    with OnTerminal(APP) as app:
        app.expect("Press s to try the sandbox")
        app.type("s")
        folder = folder_of(app)
        app.expect("leading")
        where = "--kubeconfig", folder / "kubeconfig"
        assert (
            await kubyl("approve", "granary", "--version=4.0.0", "--yes", *where)
        ).returncode == 1
        done = await kubyl("approve", "pantry", "--version=1.3.0", "--yes", *where)
        assert done.returncode == 0, done.stdout + done.stderr

        async def upgraded():
            (row,) = json.loads(
                (await kubyl("get", "operators", "-ncaching", "-ojson", *where)).stdout
            )
            return (row["version"], row["status"]) == ("1.3.0", "Succeeded")

        await eventually(upgraded)
        app.type("\x03")
        assert app.wait() == 0
    assert await is_gone(folder)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
async def test_a_signal_leaves_nothing_behind(programs, ending):
    with OnTerminal([*APP, "--sandbox"]) as app:
        folder = folder_of(app)
        app.process.send_signal(ending)
        app.wait()
        assert await is_gone(folder)


def test_quitting_does_not_wait_for_a_server_that_hangs(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = f"http://127.0.0.1:{silent.getsockname()[1]}"
        config = write_config(tmp_path / "config", "hung", server)
        with OnTerminal([*APP, "--kubeconfig", config]) as app:
            app.expect("connecting")
            app.type(":")
            app.expect("ctx NAME")
            app.type("q\r")
            assert app.wait() == 0


def test_another_platform_gets_the_samples_as_a_dump(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    with sandbox_session() as (session, stand_in):
        assert (session.read_only, stand_in) == (True, None)
        assert "Linux on x86-64" in session.sandbox
        assert any(obj["kind"] == "Subscription" for obj in session.source.objects())
