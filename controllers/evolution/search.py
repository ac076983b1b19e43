"""Starting a run, and taking it to its end: breed, try, store, and again."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lobula.controllers.evolution.catalogue import (
    DEFAULT_RECIPE,
    MAX_RUNS,
    MAX_SEED,
    recipe_path,
    robot_like,
)
from lobula.controllers.evolution.generations import (
    Judge,
    SimulatedJudge,
    generations_in_finals,
    hold_finals,
    next_generation,
)
from lobula.controllers.evolution.genome import Genome
from lobula.controllers.evolution.recipe import Recipe
from lobula.controllers.evolution.runs import Generation, Run
from lobula.controllers.evolution.store import RunStore
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.bodies import TITLES
from lobula.drivers.device import Description
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.catalogue import body_at
from lobula.drivers.sim.line_camera.floor_plan import plan_at


def _ancestors(store: RunStore, source: Run, robot: str, recipe: Recipe) -> Generation:
    if (last := store.generation(source, source.generations_done)) is None:
        raise LobulaError(f"Run {source.id} has no generation to start from.")
    if source.robot != robot:
        raise LobulaError(
            f"Run {source.id} was evolved for the {TITLES[source.robot]}, not the {TITLES[robot]}."
        )
    for part in ("network", "receptors", "motion"):
        if getattr(source.recipe, part) != getattr(recipe, part):
            raise LobulaError(f"Run {source.id} has another [{part}] than this recipe.")
    if bool(source.recipe.strategy) != bool(recipe.strategy):
        raise LobulaError(f"Run {source.id} used another search method than this recipe.")
    return replace(last, number=0)


def start_run(
    workspace: Workspace,
    uri: str,
    recipe: str | Path | None = None,
    seed: int | None = None,
    generations: int | None = None,
    runs: int = 1,
    start_from: int | None = None,
    real_robot: Description | None = None,
) -> Run:
    """Check what the user asked for, and store it as a run with no generation yet.

    With several `runs`, the others of its study have the seeds that follow. `start_from` is the run
    whose last population, and by default whose recipe, it takes over.
    """
    address = Address.parse(uri)
    robot = robot_like(real_robot) if real_robot else body_at(address)
    if seed is None:
        seed = secrets.randbelow(1_000_000)  # short enough to type again
    if not 1 <= runs <= MAX_RUNS:
        raise LobulaError(f"runs must be from 1 to {MAX_RUNS}.")
    if not 0 <= seed <= MAX_SEED - runs + 1:
        raise LobulaError(f"seed must be from 0 to {MAX_SEED - runs + 1}.")
    with RunStore.open(workspace) as store:
        source = None if start_from is None else store.run(start_from)
        if source and recipe is None:
            name, plan = source.recipe_name, source.recipe
        else:
            path = recipe_path(recipe or DEFAULT_RECIPE)
            name, plan = path.stem, Recipe.load(path)
        plan = (plan.for_a_real_robot() if real_robot else plan).lasting(generations)
        plan.check_fits(robot)
        return store.create(
            *(robot, name, plan, range(seed, seed + runs)),
            device=str(address) if real_robot else "",
            room=None if real_robot else plan_at(address),
            ancestors=_ancestors(store, source, robot, plan) if source else None,
        )


def finalists_of(store: RunStore, run: Run) -> list[Generation]:
    stored = (store.generation(run, number) for number in generations_in_finals(run))
    return [generation for generation in stored if generation]


def best_of(store: RunStore, run_id: int) -> Genome:
    latest = store.latest(run := store.run(run_id))
    assert latest is not None
    return latest.genome(run)


def complete(store: RunStore, run: Run, judge: Judge, report: Report) -> Genome:
    """Take a stored run to its end, and return its winner."""
    planned = run.generations_planned

    def telling(done: int, note: str) -> Callable[[float], None]:
        return lambda share: report(Progress(min(done + share, planned), planned, note))

    last = store.generation(run, run.generations_done)
    for done in range(run.generations_done, planned):
        last = next_generation(
            run, last, judge, telling(done, f"Generation {done + 1} of {planned}")
        )
        store.add(run, last)
    if not (run := store.run(run.id)).finished:
        store.add(
            run, hold_finals(run, finalists_of(store, run), judge, telling(planned, "Finals"))
        )
    return best_of(store, run.id)


def continue_run(
    workspace: Workspace, run_id: int, threads: int | None = None, report: Report = unwatched
) -> Genome:
    """Take a stored run to its end in simulation, and return its winner."""
    with RunStore.open(workspace) as store:
        if (run := store.run(run_id)).device and not run.finished:
            raise LobulaError(f"Run {run.id} is on {run.device}, and cannot go on in simulation.")
        with SimulatedJudge(run, threads) as judge:
            return complete(store, run, judge, report)
