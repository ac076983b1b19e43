"""The commands of evolution."""

import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    DeviceArgument,
    JsonOption,
    RecordOption,
    WorkspaceOption,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.controllers.evolution.method.limits import MAX_GENERATIONS, MAX_RUNS, MAX_SEED
from lobula.controllers.evolution.store.catalogue import (
    DEFAULT_RECIPE,
    copy_recipe,
    genome_path,
    recipe_path,
)
from lobula.controllers.evolution.store.curves import RunsView
from lobula.controllers.outputs import Outputs
from lobula.drivers.address import SIM, Address
from lobula.drivers.device import Image
from lobula.drivers.errors import LobulaError

commands = typer.Typer()

_ROBOT_HELP = (
    "sim://rover, sim://khepera, sim://epuck or sim://blimp. Add ?room=FILE.toml for your own room."
)

GenomeArgument = Annotated[
    str,
    Argument(
        metavar="GENOME.json", help="Or rover, khepera, epuck or blimp, for a ready-made pilot."
    ),
]
SimulatorArgument = Annotated[
    str | None, Argument(metavar="URI", help=f"{_ROBOT_HELP} Default: the genome's robot.")
]
SecondsOption = Annotated[float | None, Option(help="Of each trial. Default: the recipe's.")]
TrialSeedOption = Annotated[int, Option(min=0, max=MAX_SEED, help="Picks the rooms and starts.")]


def _stop_for(fault: str) -> None:
    raise LobulaError(
        f"The run is paused, since {fault}. With --unattended it would wait and go on."
    )


def _draw_curves(view: RunsView) -> Image:
    from lobula.app.qt import windowless_application

    windowless_application()
    from lobula.widgets.evolution.curves import picture_of

    return picture_of(view)


@commands.command()
def evolve(
    context: typer.Context,
    uri: Annotated[
        str | None, Argument(metavar="URI", help=f"{_ROBOT_HELP} Or a real robot.")
    ] = None,
    recipe: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help=f"Or a genome, for its own. Default: {DEFAULT_RECIPE}, or rover for the rover.",
        ),
    ] = None,
    seed: Annotated[int | None, Option(min=0, max=MAX_SEED, help="Default: a new one.")] = None,
    generations: Annotated[
        int | None, Option(min=1, max=MAX_GENERATIONS, help="In all. Default: the recipe's.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="GENOME.json", help="For the best genome.")] = None,
    runs: Annotated[int, Option(min=1, max=MAX_RUNS, help="Repeat over this many seeds.")] = 1,
    start_from: Annotated[
        int | None, Option(metavar="RUN", min=1, max=MAX_SEED, help="Take over its population.")
    ] = None,
    resume: Annotated[
        int | None, Option(metavar="RUN", min=1, max=MAX_SEED, help="Go on with a stored run.")
    ] = None,
    unattended: Annotated[
        bool,
        Option("--unattended", help="Let a real robot go on after a lost link or low battery."),
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Of a Dask cluster to spread the runs over.")
    ] = None,
    threads: Annotated[int | None, Option(min=1, max=1024, help="Default: one a core.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Evolve a spiking pilot. Every generation is stored in the workspace."""
    from lobula.app.commands.live import connected
    from lobula.controllers.devices.address_book import AddressBook
    from lobula.controllers.evolution.service import cluster, on_robot, results, search
    from lobula.controllers.evolution.service.request import RunRequest
    from lobula.controllers.evolution.store.genome import GENOME
    from lobula.controllers.evolution.store.run_store import RunStore

    place = workspace_for(context, workspace)
    if resume:
        if (recipe, seed, runs, start_from) != (None, None, 1, None):
            raise LobulaError("--resume keeps the run's recipe and seeds. Leave them out.")
        with RunStore.open(place) as store:
            run = store.run(resume)
            if uri and not run.device:
                raise LobulaError("--resume keeps a simulated run's robot. Leave it out.")
            uri = (uri or run.device) if store.needs_robot(run, generations) else None
    elif uri is None:
        raise LobulaError(f"Give a robot or --resume RUN. A simulated robot is {_ROBOT_HELP}")
    uri = uri and AddressBook(place).address_named(uri)
    is_real = bool(uri and Address.parse(uri).protocol != SIM)
    if is_real and scheduler:
        raise LobulaError("--scheduler is for simulated robots.")

    outputs = Outputs(place, uri, recipe_path(recipe or DEFAULT_RECIPE))
    with ExitStack() as stack:
        draft = stack.enter_context(outputs.writing(out, GENOME)) if out else None
        robot = None
        if uri and is_real:
            station, robot = stack.enter_context(connected(place, uri, needs_camera=True))
        request = RunRequest(
            robot or uri or "", recipe, seed, generations, runs, start_from, resume
        )
        run = search.set_up_run(place, request)
        try:
            with shown_progress() as report:
                if robot:
                    pause = None if unattended else _stop_for
                    on_robot.continue_on_robot(station, robot, run.id, report, pause)
                elif scheduler:
                    cluster.continue_on_cluster(place, run.id, scheduler, report)
                else:
                    search.continue_study(place, run.id, threads, report)
        except (KeyboardInterrupt, LobulaError):
            print(f"Stopped. To go on: lobula evolve --resume {run.id}", file=sys.stderr)
            raise
        best, result, text = results.outcome(place, run.id)
        if draft:
            draft.write_text(best.to_json(), encoding="utf-8")
    saved = f"Saved {out}." if out else f"To save it: lobula export {run.id} --out FILE.json"
    finish(result | {"genome": out}, f"{text} {saved}", as_json)


@commands.command()
def evaluate(
    context: typer.Context,
    genome: GenomeArgument,
    uri: SimulatorArgument = None,
    trials: Annotated[int, Option(help="Each has a new room and a new start.")] = 100,
    seconds: SecondsOption = None,
    seed: TrialSeedOption = 0,
    scramble_vision: Annotated[
        bool, Option("--scramble-vision", help="Show the view from an unrelated pose.")
    ] = False,
    trace: Annotated[Path | None, Option(metavar="CSV", help="For each step's pose.")] = None,
    estimate: Annotated[
        bool, Option("--estimate", help="Give a rover a quick model of its eye, not pictures.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test a genome on simulated trials that it was not bred on."""
    from lobula.controllers.evolution.service import evaluation
    from lobula.controllers.evolution.store.genome import Genome

    loaded = Genome.load(genome)
    outputs = Outputs(workspace_for(context, workspace), genome_path(genome), uri)
    with shown_progress() as report:
        result = evaluation.evaluate(
            loaded, uri, trials, seconds, seed, scramble_vision, trace, report, outputs, estimate
        )
    finish(asdict(result), f"{result.trials} trials of {result.seconds:g} s: {result}", as_json)


@commands.command()
def pilot(
    context: typer.Context,
    genome: GenomeArgument,
    uri: DeviceArgument,
    seconds: Annotated[float, Option(help="For how long.")] = 60,
    record: RecordOption = None,
    spikes: Annotated[
        Path | None, Option(metavar="CSV", help="For every millisecond's spikes and potentials.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Let a genome steer a robot, then stop it."""
    from lobula.app.commands.live import steer
    from lobula.controllers.evolution.job.pilot import Pilot
    from lobula.controllers.evolution.store.activity import writing_activity
    from lobula.controllers.evolution.store.genome import Genome

    place, job = workspace_for(context, workspace), Pilot(Genome.load(genome))
    outputs = Outputs(place, genome_path(genome), uri)
    with ExitStack() as stack:
        if spikes:
            if record and spikes.resolve() == record.resolve():
                raise LobulaError("--spikes and --record each need a file of their own.")
            table = writing_activity(spikes, len(job.genome.neurons), outputs)
            job.on_cycle = stack.enter_context(table)
        try:
            name = steer(place, uri, job, seconds, record)
        except (KeyboardInterrupt, LobulaError):
            if job.activity:
                stack.close()  # what led up to the end is kept
            raise
    result = {"device": name, "seconds": seconds, "recording": record, "spikes": spikes}
    finish(result, f"{job.genome.name} steered {name} for {seconds:g} s.", as_json)


@commands.command()
def silence(
    genome: GenomeArgument,
    uri: SimulatorArgument = None,
    trials: Annotated[int, Option(help="For each neuron. All get the same ones.")] = 512,
    seconds: SecondsOption = None,
    seed: TrialSeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Silence each of a genome's neurons in turn, and rank them by the fitness that is lost."""
    from lobula.controllers.evolution.service.silencing import rank_neurons
    from lobula.controllers.evolution.store.genome import Genome

    loaded = Genome.load(genome)
    with shown_progress() as report:
        ranking = rank_neurons(loaded, uri, trials, seconds, seed, report)
    neurons = [
        {"neuron": each.neuron + 1, "fitness_lost": each.fitness_lost, **asdict(each.result)}
        for each in ranking.neurons
    ]
    finish({"whole": asdict(ranking.whole), "neurons": neurons}, str(ranking), as_json)


@commands.command()
def chip(
    context: typer.Context,
    genome: GenomeArgument,
    sketch: Annotated[
        Path | None, Option(metavar="FOLDER", help="Your Arduino sketchbook, for an Uno or Nano.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.c", help="For the C file alone, for any chip.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Export a pilot as C, to run on the robot's own chip."""
    from lobula.controllers.evolution.service.chip import UNO, export_for_chip, needs_of
    from lobula.controllers.evolution.store.genome import Genome

    if not (sketch or out):
        raise LobulaError("Give --sketch FOLDER for an Arduino, or --out FILE.c for any chip.")
    loaded = Genome.load(genome)
    outputs = Outputs(workspace_for(context, workspace), genome_path(genome))
    text, needs = export_for_chip(loaded, outputs, out, sketch), needs_of(loaded)
    result = {"file": out, "sketchbook": sketch, "fits_an_uno": bool(needs and needs.fit(UNO))}
    finish(result | (asdict(needs) if needs else {}), text, as_json)


@commands.command()
def export(
    context: typer.Context,
    run: Annotated[int, Argument(min=1, max=MAX_SEED, help="`lobula runs` lists them.")],
    out: Annotated[Path, Option(metavar="FILE.json|FILE.csv|FILE.png")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save a run's best genome so far, or its study's curves as a table or a picture."""
    from lobula.controllers.evolution.service.results import export_run

    export_run(workspace_for(context, workspace), run, out, _draw_curves)
    finish({"file": out}, f"Saved {out}.", as_json)


@commands.command()
def runs(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """List the runs of evolution in the workspace, newest first."""
    from lobula.controllers.evolution.store.run_store import RunStore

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
    context: typer.Context,
    name: Annotated[str, Argument(help="A recipe that ships with Lobula: robust, paper or rover.")],
    out: Annotated[Path, Option(metavar="FILE.toml", help="For the copy.")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy a recipe, to change it."""
    copy_recipe(name, out, workspace_for(context, workspace))
    finish({"recipe": out}, f"Saved {out}.", as_json)
