"""Runs one `helm` on the app's behalf, and outlives the app if it must.

Helm leaves a release pending when it is killed, loses its terminal or writes to a closed pipe. So
this script, in a session of its own, holds helm's pipes and files until helm has finished. It
reads a job as JSON on standard input, and prints the outcome for whoever still listens.
"""

import json
import os
import signal
import subprocess
import sys
from base64 import b64decode
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import Any


def _hold(content: bytes, held: ExitStack) -> str:
    """A path to it. On Linux it is in no folder, so even a killed process leaves nothing."""
    if sys.platform == "linux":
        file = held.enter_context(TemporaryFile())  # noqa: SIM115
        path = Path("/proc/self").resolve() / "fd" / str(file.fileno())
    else:
        path = Path(held.enter_context(NamedTemporaryFile()).name)  # noqa: SIM115
    path.write_bytes(content)
    return str(path)


def _run(argv: list[str], job: dict[str, Any]) -> tuple[int, str, str, bool]:
    """helm's exit status, standard output and standard error, and whether it had to be stopped."""
    pipe, stopped = subprocess.PIPE, False
    helm = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0)

    def stop(*_: object) -> None:
        nonlocal stopped
        if stopped:
            with suppress(ProcessLookupError):
                os.killpg(helm.pid, signal.SIGKILL)  # A plugin too, which may hold the pipes.
        else:
            stopped = True
            helm.terminate()  # An install or upgrade now marks its revision as failed.
            signal.alarm(job["grace"])

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGALRM, stop)
    signal.alarm(job["seconds"])
    said = helm.communicate(job["stdin"].encode(errors="replace"))
    signal.alarm(0)
    output, complaint = (text.decode(errors="replace") for text in said)
    return helm.returncode, output, complaint, stopped


def main() -> None:
    os.umask(0o077)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the files are removed.
    job = json.load(sys.stdin)  # Fails, before anything runs, if the app died while sending it.
    with ExitStack() as held:
        try:
            argv = [
                _hold(b64decode(arg["file"]), held) if isinstance(arg, dict) else arg
                for arg in job["argv"]
            ]
            outcome = _run(argv, job)
        except OSError as error:
            outcome = 126, "", f"{job['argv'][0]} cannot run: {error}", False
    with suppress(BrokenPipeError):
        json.dump(outcome, sys.stdout)
        sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
