import subprocess
import sys

for name in ("tabs", "review", "reconciler"):
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
