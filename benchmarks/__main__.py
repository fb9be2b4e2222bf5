"""Runs the benchmarks named on the command line, or all, each in a process of its own."""

import subprocess
import sys

for name in sys.argv[1:] or (
    "peers",
    "rollout",
    "keys",
    "review",
    "images",
    "fleet",
    "patching",
    "wide",
    "ahead",
    "churn",
):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
