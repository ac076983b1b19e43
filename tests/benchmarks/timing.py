"""What the benchmarks share."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from lobula.controllers.workspace import ENVIRONMENT_VARIABLE

_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)
os.environ[ENVIRONMENT_VARIABLE] = str(SCRATCH / "workspace")


def use_one_core():
    """Call it before any library starts its threads."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def seconds(work):
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def best_seconds(*works, rounds=5):
    """The quickest time of each. They take turns, so that a busy spell slows all alike."""
    return np.min([[seconds(work) for work in works] for _ in range(rounds)], axis=0)


def percentiles_ms(times_s):
    median, high, worst = np.percentile(times_s, [50, 99, 100]) * 1000
    return f"median {median:.2f} ms, 99th percentile {high:.2f} ms, worst {worst:.1f} ms"
