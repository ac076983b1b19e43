"""`./run bench [NAME ...]`: each benchmark in a process of its own, one after another."""

import subprocess
import sys
from pathlib import Path

KNOWN = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*"))

for name in sys.argv[1:] or KNOWN:
    if name not in KNOWN:
        sys.exit(f"No benchmark is called {name}. There are: {', '.join(KNOWN)}.")
    print(f"== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.bench_{name}"], check=True)
