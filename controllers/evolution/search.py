"""Evolution in simulation: breed, try, store, and again."""

import secrets
from pathlib import Path

import numpy as np

from controllers.evolution.breeding import first_population, next_population, ranking
from controllers.evolution.catalogue import DEFAULT_RECIPE, MAX_SEED, recipe_path
from controllers.evolution.genome import Genome
from controllers.evolution.recipe import Recipe
from controllers.evolution.store import Generation, Run, RunStore
from controllers.evolution.trials import TrialRunner
from controllers.evolution.wiring import decode
from controllers.progress import Progress, Report, unwatched
from controllers.workspace import Workspace
from drivers.address import Address
from drivers.errors import LobulaError
from drivers.sim.bodies import body_at

# Seeds are (run's seed, stream, generation): no random state has to outlive a generation.
_BREEDING, _TRIALS = 1, 2


def _next_generation(
    run: Run, last: Generation | None, runner: TrialRunner, report: Report
) -> Generation:
    recipe, number = run.recipe, last.number + 1 if last else 1
    size, trials_each = recipe.selection.population, recipe.trials.count
    rng = np.random.default_rng((run.seed, _BREEDING, number))
    if last:
        genes = next_population(last.genes, recipe.selection, rng)
    else:
        genes = first_population(size, recipe.gene_count(run.robot), rng)

    note = f"Generation {number} of {run.generations_planned}"
    blocks, tried = [], 0
    wiring = decode(genes, recipe.network.neurons)
    for block in runner.run(wiring, trials_each, (run.seed, _TRIALS, number)):
        report(Progress(number - 1 + tried / (size * trials_each), run.generations_planned, note))
        blocks.append(block.scores)
        tried += len(block.scores)
    scores = np.concatenate(blocks).reshape(size, trials_each, -1).mean(axis=1)
    order = ranking(scores[:, 0])
    return Generation(number, genes[order], scores[order])


def start_run(
    workspace: Workspace,
    uri: str,
    recipe: str | Path = DEFAULT_RECIPE,
    seed: int | None = None,
    generations: int | None = None,
) -> Run:
    """Check what the user asked for, and store it as a run with no generation yet."""
    robot = body_at(Address.parse(uri))
    plan = Recipe.load(recipe).lasting(generations)
    if seed is None:
        seed = secrets.randbelow(1_000_000)  # short enough to type again
    if not 0 <= seed <= MAX_SEED:
        raise LobulaError(f"seed must be from 0 to {MAX_SEED}.")
    with RunStore.open(workspace) as store:
        return store.create(robot, recipe_path(recipe).stem, plan, seed)


def continue_run(
    workspace: Workspace, run_id: int, threads: int | None = None, report: Report = unwatched
) -> Genome:
    """Take a stored run to its last generation, and return that generation's best."""
    with RunStore.open(workspace) as store:
        run = store.run(run_id)
        last = store.generation(run, run.generations_done)
        with TrialRunner(
            run.recipe, run.robot, run.recipe.trials.seconds, threads=threads
        ) as runner:
            while last is None or last.number < run.generations_planned:
                last = _next_generation(run, last, runner, report)
                store.add(run, last)
    return last.genome(run)
