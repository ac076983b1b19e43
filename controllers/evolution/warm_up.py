"""Calls each of the job's kernels once, which compiles them or loads them from disk."""

import numpy as np

from lobula.controllers.evolution import study  # noqa: F401  # so that a warm worker has it ready
from lobula.controllers.evolution.brain import new_brains, think
from lobula.controllers.evolution.breeding import first_population
from lobula.controllers.evolution.evaluation import evaluate
from lobula.controllers.evolution.genome import Genome
from lobula.controllers.evolution.recipe import Recipe
from lobula.controllers.evolution.scoring import count_step, new_tally
from lobula.controllers.evolution.wiring import decode
from lobula.drivers.bodies import BODIES


def warm_up() -> None:
    recipe, robot, rng = Recipe.load("paper"), "khepera", np.random.default_rng(0)
    wiring = decode(first_population(1, recipe.gene_count(robot), rng), recipe.network.neurons)
    evaluate(Genome.from_wiring(wiring, recipe, robot, ""), trials=1, seconds=0.1)
    think(new_brains(recipe, wiring, rng))
    count_step(new_tally(recipe.fitness, BODIES[robot], 1.0, 1.0), 0)
