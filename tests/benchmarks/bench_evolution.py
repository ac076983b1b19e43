"""The whole loop of the paper recipe, world and storage included."""

import time
from functools import partial
from subprocess import DEVNULL

import psutil

from lobula.controllers.evolution.service.search import continue_run, start_run
from lobula.controllers.workspace import Workspace
from tests.benchmarks.timing import SCRATCH, best_seconds
from tests.genomes import recipe_file
from tests.support import LOBULA

STEPS_PER_INDIVIDUAL = 2 * 40_000


def evolve(robot, generations, threads, population=60):
    recipe = recipe_file(SCRATCH, "population = 60", f"population = {population}")
    run = start_run(Workspace.find(), f"sim://{robot}", recipe, 1, generations)
    continue_run(Workspace.find(), run.id, threads)


def by_cores():
    for robot in ("khepera", "blimp"):
        one_s, two_s = best_seconds(*(partial(evolve, robot, 60, n) for n in (1, 2)), rounds=8)
        step_ns = one_s / (60 * 60 * STEPS_PER_INDIVIDUAL) * 1e9
        print(f"{robot}: {step_ns:.2f} ns a network step; two cores give {one_s / two_s:.2f}x")


def by_population():
    sizes = (60, 600, 6000)
    times_s = best_seconds(*(partial(evolve, "khepera", 12_000 // n, 1, n) for n in sizes))
    for size, time_s in zip(sizes, times_s, strict=True):
        print(f"population {size}: {time_s / 12_000 * 1e6:.0f} µs an individual")


def command(generations):
    line = f"evolve sim://khepera --recipe paper --generations {generations}"
    started_s, peak_bytes = time.perf_counter(), 0
    with psutil.Popen([*LOBULA, *line.split()], stdout=DEVNULL, stderr=DEVNULL) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.02)
    assert process.returncode == 0
    print(f"lobula {line}: {time.perf_counter() - started_s:.1f} s, {peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    by_cores()
    by_population()
    command(30)
    command(1000)
