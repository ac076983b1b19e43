"""`evolve`, `evaluate`, `runs` and `recipe`."""

import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from app.commands.terminal import JsonOption, WorkspaceOption, finish, shown_progress, workspace_for
from controllers.evolution.catalogue import DEFAULT_RECIPE, MAX_GENERATIONS, MAX_SEED, recipe_path
from controllers.files import copy_file, replacing
from drivers.errors import LobulaError

commands = typer.Typer()

_ROBOT_HELP = "sim://khepera, sim://epuck or sim://blimp."


@commands.command()
def evolve(
    context: typer.Context,
    uri: Annotated[str | None, Argument(metavar="URI", help=_ROBOT_HELP)] = None,
    recipe: Annotated[
        str | None, Option(metavar="NAME|FILE", help=f"Default: {DEFAULT_RECIPE}.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, max=MAX_SEED, help="Default: a new one.")] = None,
    generations: Annotated[
        int | None, Option(min=1, max=MAX_GENERATIONS, help="In all. Default: the recipe's.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="GENOME.json", help="For the best genome.")] = None,
    resume: Annotated[
        int | None, Option(metavar="RUN", min=1, max=MAX_SEED, help="Go on with a stored run.")
    ] = None,
    threads: Annotated[int | None, Option(min=1, max=1024, help="Default: one a core.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Evolve a spiking pilot. Every generation is stored in the workspace."""
    from controllers.evolution.search import continue_run, start_run
    from controllers.evolution.store import RunStore

    place = workspace_for(context, workspace)
    with ExitStack() as stack:
        draft = stack.enter_context(replacing(out)) if out else None
        if resume is None:
            if uri is None:
                raise LobulaError(f"Give a robot or --resume RUN. A robot is {_ROBOT_HELP}")
            run = start_run(place, uri, recipe or DEFAULT_RECIPE, seed, generations)
        elif (uri, recipe, seed) != (None, None, None):
            raise LobulaError("--resume keeps the run's robot, recipe and seed. Leave them out.")
        else:
            with RunStore.open(place) as store:
                run = store.run(resume)
                run = store.plan(run, generations or run.generations_planned)
        try:
            with shown_progress() as report:
                best = continue_run(place, run.id, threads, report=report)
        except KeyboardInterrupt:
            print(f"Stopped. To go on: lobula evolve --resume {run.id}", file=sys.stderr)
            raise
        if draft:
            draft.write_text(best.to_json(), encoding="utf-8")
    with RunStore.open(place) as store:
        run = store.run(run.id)
    saved = f"Saved {out}." if out else f"To save it: lobula evolve --resume {run.id} --out FILE"
    finish(
        run.summary() | {"genome": out},
        f"Run {run.id}, seed {run.seed}: best fitness {run.best:.3f} in generation "
        f"{run.generations_done}. {saved}",
        as_json,
    )


@commands.command()
def evaluate(
    genome: Annotated[Path, Argument(metavar="GENOME.json")],
    uri: Annotated[
        str | None, Argument(metavar="URI", help=f"{_ROBOT_HELP} Default: the genome's robot.")
    ] = None,
    trials: Annotated[int, Option(help="Each has new stripes and a new start.")] = 100,
    seconds: Annotated[float | None, Option(help="Of each trial. Default: the recipe's.")] = None,
    seed: Annotated[int, Option(min=0, max=MAX_SEED, help="Picks the rooms and starts.")] = 0,
    scramble_vision: Annotated[
        bool, Option("--scramble-vision", help="Show the view from an unrelated pose.")
    ] = False,
    trace: Annotated[Path | None, Option(metavar="CSV", help="For each step's pose.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test a genome on simulated trials that it was not bred on."""
    from controllers.evolution import evaluation
    from controllers.evolution.genome import Genome

    loaded = Genome.load(genome)
    with shown_progress() as report:
        result = evaluation.evaluate(
            loaded, uri, trials, seconds, seed, scramble_vision, trace, report
        )
    finish(
        asdict(result),
        f"{result.trials} trials of {result.seconds:g} s: fitness {result.fitness:.3f} "
        f"+/- {result.fitness_error:.3f}, forward speed {result.speed_m_s * 1000:.0f} mm/s, "
        f"{result.clean_share:.0%} without contact.",
        as_json,
    )


@commands.command()
def runs(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """List the runs of evolution in the workspace, newest first."""
    from controllers.evolution.store import RunStore

    with RunStore.open(workspace_for(context, workspace)) as store:
        stored = store.runs()
    lines = [
        f"{run.id:4}  {run.started.astimezone():%Y-%m-%d %H:%M}  {run.robot:8} {run.recipe_name}, "
        f"seed {run.seed}, generation {run.generations_done} of {run.generations_planned}"
        + ("" if run.best is None else f", best {run.best:.3f}")
        for run in stored
    ]
    finish([run.summary() for run in stored], "\n".join(lines) or "No runs yet.", as_json)


@commands.command()
def recipe(
    name: Annotated[str, Argument(help="A recipe that ships with Lobula, such as paper.")],
    out: Annotated[Path, Option(metavar="FILE.toml", help="For the copy.")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy a recipe, to change it."""
    copy_file(recipe_path(name), out, replace=False)
    finish({"recipe": out}, f"Saved {out}.", as_json)
