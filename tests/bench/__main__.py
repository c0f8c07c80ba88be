"""Run the named benchmarks, or all but `peer` and `soak`. Exits 1 if any of them does."""

import subprocess
import sys
from pathlib import Path

names = sys.argv[1:] or sorted(
    file.stem
    for file in Path(__file__).parent.glob("[a-z]*.py")
    if file.stem not in ("measure", "peer", "soak")
)
failed = []
for name in names:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"tests.bench.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"\nMissed a target, or failed: {', '.join(failed)}" if failed else 0)
