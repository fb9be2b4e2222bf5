"""A process that has little memory and little processor time, and input that would pass both."""

import gzip
import resource
import subprocess
import sys

MEMORY, CPU_SECONDS = 640 * 2**20, 15
MIB = b" " * 2**20
GZIP_BOMB = gzip.compress(MIB) * 700
"""It fits in a ConfigMap or a Secret. Holding it unzipped would pass the memory cap."""


def capped(*argv, stdin=subprocess.DEVNULL):
    def cap():
        if sys.platform == "linux":  # macOS refuses this limit.
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    argv = [sys.executable, *map(str, argv)]
    done = subprocess.run(argv, stdin=stdin, capture_output=True, text=True, preexec_fn=cap)
    return done.returncode, done.stdout + done.stderr


def kubyl(*args, **options):
    return capped("-m", "kubyl_tui", *args, **options)
