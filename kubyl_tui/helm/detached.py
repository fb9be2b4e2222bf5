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
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory


def main() -> None:
    os.umask(0o077)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the folder is removed.
    job = json.load(sys.stdin)  # Fails, before anything runs, if the app died while sending it.
    with TemporaryDirectory(prefix="kubyl-tui-helm-") as folder:
        for name, content in job["files"].items():
            Path(folder, name).write_bytes(b64decode(content))
        argv = [
            str(Path(folder, arg["file"])) if isinstance(arg, dict) else arg for arg in job["argv"]
        ]
        pipe = subprocess.PIPE
        try:
            helm = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe)
        except OSError as error:
            outcome = [126, "", f"{argv[0]} cannot run: {error.strerror}"]
        else:
            signal.signal(signal.SIGTERM, lambda *_: helm.terminate())
            said = helm.communicate(job["stdin"].encode(errors="replace"))
            outcome = [helm.returncode, *(text.decode(errors="replace") for text in said)]
    with suppress(BrokenPipeError):
        json.dump(outcome, sys.stdout)
        sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
