"""Owns the sandbox's folder and processes, and removes them when its standard input closes.

The kernel closes that pipe however the app ends, so even SIGKILL leaves nothing behind.
This script prints the folder's path, then reads JSON lines of `[name, argv]`. Each line kills the
process of that name and, unless `argv` is empty, starts a new one.
"""

import ctypes
import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

_PR_SET_PDEATHSIG = 1


def _die_with_keeper() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def main(parent_folder: str) -> None:
    running: dict[str, subprocess.Popen[bytes]] = {}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(prefix="kubyl-", dir=parent_folder) as folder:
        try:
            print(folder, flush=True)
            for line in sys.stdin:
                name, argv = json.loads(line)
                if name in running:
                    _end(running.pop(name))
                if argv:
                    with Path(folder, f"{name}.log").open("ab") as log:
                        running[name] = subprocess.Popen(
                            argv,
                            cwd=folder,
                            env={"HOME": folder},
                            stdin=subprocess.DEVNULL,
                            stdout=log,
                            stderr=log,
                            preexec_fn=_die_with_keeper,
                        )
                print(running[name].pid if argv else 0, flush=True)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            for process in running.values():
                _end(process)


if __name__ == "__main__":
    main(sys.argv[1])
