"""Calls each of the job's kernels once, which compiles them or loads them from disk."""

import numpy as np

from lobula.controllers.evolution.method.brain import new_brains, think
from lobula.controllers.evolution.method.scoring import count_step, new_tally
from lobula.controllers.evolution.service import search  # noqa: F401  # a warm worker has it ready
from lobula.controllers.evolution.service.evaluation import evaluate
from lobula.controllers.evolution.store.genome import Genome
from lobula.drivers.bodies import BODIES
from lobula.resources import GENOMES


def warm_up() -> None:
    genome = Genome.load(GENOMES / "khepera.json")
    evaluate(genome, trials=1, seconds=0.1)
    think(new_brains(genome.recipe, genome.wiring, np.random.default_rng(0)))
    count_step(new_tally(genome.recipe.fitness, BODIES[genome.robot], 1.0, 1.0), 0)
