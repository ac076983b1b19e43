"""Exported pilots on an Uno in simavr, and their crossings beside the engine's.

Simulating the chip is slow, so it drives one whole trial, whose commands this computer's build of
the same C must repeat exactly. That build then drives the many trials, with the chip's delay.
"""

import tempfile
from pathlib import Path

from lobula.controllers.evolution.service.evaluation import evaluate
from lobula.controllers.evolution.service.search import continue_run, start_run
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.workspace import Workspace
from lobula.drivers.bodies import BODIES
from tests.benchmarks.timing import SCRATCH
from tests.genomes import crosses
from tests.outside import chips
from tests.outside.arduino import Workshop

HOST_TRIALS, ENGINE_TRIALS = 512, 4096


def measure(name, genome, workshop):
    library = chips.for_host(genome, Path(tempfile.mkdtemp(dir=SCRATCH)))
    with chips.on_an_uno(genome, workshop) as uno:
        trail, _ = chips.trial_on(uno, genome.robot, seed=1)
    assert chips.host_repeats(uno, library)
    busy, own = uno.reports["busy"], uno.reports["pilot_cycles"]
    delay = float(busy.mean()) / chips.CYCLES_PER_MS / 100
    crossed, clean = chips.shares_on_host(library, genome.robot, HOST_TRIALS, delay)
    engine = evaluate(genome, trials=ENGINE_TRIALS, seconds=60)
    print(
        f"{name}: {uno.flash_bytes} bytes of flash, {uno.memory_bytes} of memory; at most "
        f"{busy.max()} cycles ({busy.max() / chips.CYCLES_PER_MS:.0f} ms), {own.max()} in the "
        f"pilot; the chip's trial crossed: {crosses(trail, BODIES[genome.robot].room_length_m)}\n"
        f"  crossed {crossed:.1%} in C and {engine.crossed_share:.1%} in the engine; "
        f"no contact {clean:.1%} and {engine.clean_share:.1%}",
        flush=True,
    )


if __name__ == "__main__":
    workshop = Workshop(Path(tempfile.mkdtemp(dir=SCRATCH)), "pilot_board.c")
    for robot in ("khepera", "epuck", "blimp"):
        measure(robot, Genome.load(robot), workshop)
    run = start_run(workspace := Workspace.find(), "sim://khepera", "paper", seed=1)
    measure("paper", continue_run(workspace, run.id), workshop)
