"""Starting a run, and taking it to its end: breed, try, store, and again."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from lobula.controllers.evolution.method.generations import (
    Judge,
    generations_in_finals,
    hold_finals,
    next_generation,
)
from lobula.controllers.evolution.method.limits import MAX_RUNS, MAX_SEED
from lobula.controllers.evolution.method.real_robots import robot_to_evolve
from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.runs import Generation, Run
from lobula.controllers.evolution.service.request import RunRequest
from lobula.controllers.evolution.service.trial_runner import SimulatedJudge
from lobula.controllers.evolution.store.catalogue import default_recipe, recipe_path
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.evolution.store.run_store import RunStore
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
    for part in ("network", "receptors", "motion", "looming"):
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
    robot = robot_to_evolve(real_robot) if real_robot else body_at(address)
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
            path = recipe_path(recipe or default_recipe(robot))
            is_genome = path.suffix.lower() == ".json"
            name, plan = (
                path.stem,
                Genome.load(path).recipe if is_genome else Recipe.from_toml(path),
            )
        plan = (plan.for_a_real_robot() if real_robot else plan).lasting(generations)
        plan.check_fits(robot)
        device = str(address) if real_robot else ""
        room = None if real_robot else plan_at(address)
        ancestors = _ancestors(store, source, robot, plan) if source else None
        return store.create(robot, name, plan, range(seed, seed + runs), device, room, ancestors)


def set_up_run(workspace: Workspace, request: RunRequest) -> Run:
    """The new run that is asked for, or the stored one with its new end."""
    robot, generations = request.robot, request.generations
    if request.resume is None:
        uri = robot if isinstance(robot, str) else str(robot.address)
        real = None if isinstance(robot, str) else robot.description
        recipe, seed, runs = request.recipe, request.seed, request.runs
        return start_run(workspace, uri, recipe, seed, generations, runs, request.start_from, real)
    with RunStore.open(workspace) as store:
        run = store.run(request.resume)
        if isinstance(robot, str) and store.needs_robot(run, generations):
            raise LobulaError(f"Run {run.id} needs its robot, last at {run.device}. Connect it.")
        return store.plan(run, generations or run.generations_planned)


def finalists_of(store: RunStore, run: Run) -> list[Generation]:
    stored = (store.generation(run, number) for number in generations_in_finals(run))
    return [generation for generation in stored if generation]


def complete(store: RunStore, run: Run, judge: Judge, report: Report) -> Genome:
    """Take a stored run to its end, and return its winner."""
    planned = run.generations_planned

    def telling(done: int, note: str) -> Callable[[float], None]:
        return lambda share: report(Progress(min(done + share, planned), planned, note))

    last = store.generation(run, run.generations_done)
    for done in range(run.generations_done, planned):
        tell = telling(done, f"Generation {done + 1} of {planned}")
        last = next_generation(run, last, judge, tell)
        store.add(run, last)
    if not (run := store.run(run.id)).finished:
        finalists = finalists_of(store, run)
        store.add(run, hold_finals(run, finalists, judge, telling(planned, "Finals")))
    return store.winner(run.id)


def continue_run(
    workspace: Workspace, run_id: int, threads: int | None = None, report: Report = unwatched
) -> Genome:
    """Take a stored run to its end in simulation, and return its winner."""
    with RunStore.open(workspace) as store:
        if (run := store.run(run_id)).device and not run.finished:
            raise LobulaError(f"Run {run.id} is on {run.device}, and cannot go on in simulation.")
        with SimulatedJudge(run, threads) as judge:
            return complete(store, run, judge, report)


def each_run(
    runs: Sequence[Run], complete: Callable[[Run, Report], object], report: Report
) -> None:
    """One after another, with one progress for all."""
    for place, run in enumerate(runs):

        def report_all(progress: Progress, place: int = place) -> None:
            note = progress.note
            if len(runs) > 1:
                note = f"Run {place + 1} of {len(runs)}. {note}"
            done = place * progress.total + progress.done
            report(replace(progress, done=done, total=len(runs) * progress.total, note=note))

        complete(run, report_all)


def continue_study(
    workspace: Workspace, run_id: int, threads: int | None = None, report: Report = unwatched
) -> None:
    """Take the run, and every other of its study, to the end in simulation."""
    with RunStore.open(workspace) as store:
        runs = store.study(run_id)
    each_run(runs, lambda run, report: continue_run(workspace, run.id, threads, report), report)
