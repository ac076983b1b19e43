"""Trials of a rover's pilot as it really runs: on pictures, through its eye."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from lobula.controllers.evolution.job.pilot import Pilot
from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.scoring import new_tally, total
from lobula.controllers.evolution.method.trials import TRACE, Arena, Block, count_cycle
from lobula.controllers.evolution.method.wiring import Wiring
from lobula.controllers.evolution.service.trial_runner import TrialRunner
from lobula.controllers.evolution.store.genome import Genome
from lobula.drivers.address import SIM, Address
from lobula.drivers.kernels.lanes import LANES
from lobula.drivers.sim.furnished.rover import SimulatedRover


class PictureRunner(TrialRunner):
    """Each trial is a block of its own, since it takes seconds."""

    def __init__(self, recipe: Recipe, arena: Arena) -> None:
        super().__init__(recipe, arena)
        self._abandoned = threading.Event()

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        super().__exit__()

    def run(
        self, wiring: Wiring, trials_each: int, seed: tuple[int, ...], side_by_side: bool = False
    ) -> Iterator[Block]:
        """Of the wiring's first network."""
        genome = Genome.from_wiring(wiring, self._recipe, self._arena.robot, "")
        trials = range(trials_each)
        return self._in_order(partial(self._trial, genome, (*seed, trial)) for trial in trials)

    def _trial(self, genome: Genome, seed: tuple[int, ...]) -> Block:
        arena, rng = self._arena, np.random.default_rng(seed)
        address = Address(SIM, arena.robot, options={"seed": str(rng.integers(2**32))})
        rover, pilot = SimulatedRover(address, plan=arena.plan), Pilot(genome, rng)
        pilot.prepare(rover.description)
        fleet, plan, reading = rover.fleet, rover.plan, rover.read()
        tally = new_tally(self._recipe.fitness, fleet.body, arena.seconds, plan.length_m)
        trace = np.empty((tally.cycles if arena.traced else 0, len(TRACE), LANES), np.float32)
        for cycle in range(tally.cycles):
            if self._abandoned.is_set():
                break
            if arena.scrambled:
                reading = replace(reading, image=rover.picture_from_anywhere())
            rover.write(command := pilot.step(reading, rover.description))
            reading = replace(rover.read(), command=command)
            count_cycle(fleet, tally, plan.axis, cycle, trace)
        return Block(np.zeros(1, np.intp), total(tally)[:1], trace.transpose(2, 0, 1)[:1])
