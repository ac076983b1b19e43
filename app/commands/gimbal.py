"""`track` and the `gimbal` commands."""

import contextlib
import itertools
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    MAX_SECONDS,
    DeviceArgument,
    JsonOption,
    SeedOption,
    WorkspaceOption,
    check_range,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.controllers.outputs import Outputs
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import timestamp

if TYPE_CHECKING:
    from lobula.controllers.devices.connection import Connection
    from lobula.controllers.gimbal.live_rig import LiveRig
    from lobula.controllers.gimbal.policy import Policy
    from lobula.controllers.gimbal.tracking import Glimpse, Steering, Tracking
    from lobula.drivers.sim.gimbal_mechanics import Build

track_command, commands = (
    typer.Typer(),
    typer.Typer(name="gimbal", help="Learn to steer a gimbal, and compare."),
)

BoxOption = Annotated[
    str | None, Option(metavar="X,Y,W,H", help="The target. Default: the most colourful thing.")
]
ColourOption = Annotated[bool, Option("--by-colour", help="Use the colour-blob tracker.")]
LiveOption = Annotated[
    bool, Option("--live", help="Go through a simulator's pictures, as --box and --by-colour do.")
]
PolicyHelp = "A policy, or starter for sim://gimbal."


def _job(box: str | None, by_colour: bool) -> "Tracking":
    from lobula.controllers.gimbal.trackers import Tracker, parse_box
    from lobula.controllers.gimbal.tracking import Tracking

    first = parse_box(box) if box is not None else None
    return Tracking(lambda image: Tracker(image, first, by_colour), None)


def _policy_path(name: str) -> Path:
    from lobula.resources import GIMBAL_POLICY

    return GIMBAL_POLICY if name == "starter" else Path(name).expanduser()


def _policy(name: str) -> "Policy":
    from lobula.controllers.gimbal.policy import Policy

    return Policy(_policy_path(name))


def _steering(workspace: Workspace, device: "Connection", how: str) -> "Steering":
    from lobula.controllers.gimbal.comparison import CONTROLLERS, pilots_for
    from lobula.controllers.gimbal.pilots import NFQ
    from lobula.controllers.gimbal.rigs import geometry_of, rig_name
    from lobula.controllers.gimbal.shelf import Shelf
    from lobula.controllers.gimbal.tracking import Holding

    if (name := how.lower()) in CONTROLLERS:
        policy = Shelf(workspace, rig_name(device)).first_policy()
    else:
        name, policy = NFQ, _policy(how)
        policy.check(rig_name(device))
    return Holding(pilots_for(name, geometry_of(device, policy), policy))


def _quick_build(
    workspace: Workspace, uri: str, live: bool, box: str | None, by_colour: bool
) -> "Build | None":
    """None where the pictures are needed."""
    from lobula.controllers.devices.address_book import AddressBook
    from lobula.controllers.gimbal.rigs import quick_build

    if live or by_colour or box is not None:
        return None
    address = Address.parse((book := AddressBook(workspace)).address_named(uri))
    return quick_build(address, book.tuning(address))


@contextlib.contextmanager
def _live_rig(workspace: Workspace, uri: str, job: "Tracking") -> Iterator["LiveRig"]:
    from lobula.app.commands.live import connected
    from lobula.controllers.gimbal.live_rig import LiveRig
    from lobula.controllers.gimbal.tracking import still

    with connected(workspace, uri, needs_camera=True) as (station, connection):
        job.steering = still
        yield LiveRig(station.run(job, connection))


def _track_file(address: Address, job: "Tracking", seconds: float) -> None:
    from lobula.app.commands.live import readings_in

    with readings_in(address) as (description, readings):
        for reading in itertools.takewhile(lambda each: each.time_s < seconds, readings):
            job.step(reading, description)


@track_command.command()
def track(
    context: typer.Context,
    source: Annotated[str, Argument(help="A device, a video, a folder of images or a recording.")],
    box: BoxOption = None,
    report: Annotated[Path | None, Option(metavar="CSV", help="For frame,x,y,w,h,ms.")] = None,
    by_colour: ColourOption = False,
    steer: Annotated[
        str | None,
        Option(
            metavar="HOW",
            help=f"{PolicyHelp} Or nfq (the workspace's), pid or open-loop. Default: only look.",
        ),
    ] = None,
    stills: Annotated[Path | None, Option(metavar="DIR", help="A new folder for COLMAP.")] = None,
    seconds: Annotated[
        float | None, Option(help="For how long. Default: to the end or Ctrl+C.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow a target through any source, and steer a gimbal after it if asked."""
    from lobula.app.commands.live import connected, run_job
    from lobula.controllers.gimbal.stills import Stills, claim_stills

    check_range("seconds", 1 if seconds is None else seconds, 0.05, MAX_SECONDS)
    job, missing, is_lost, fault = _job(box, by_colour), 0, False, None
    is_file = (address := Address.parse(source)).is_file and address.path.exists()
    if is_file and steer:
        raise LobulaError(f"{address} is a file, which has no gimbal to steer.")

    def note(glimpse: "Glimpse") -> None:
        nonlocal missing, is_lost
        if is_lost != (glimpse.box is None):
            is_lost = not is_lost
            news = "lost." + " The gimbal holds still." * bool(steer) if is_lost else "back."
            print(f"Frame {job.frames}: the target is {news}", file=sys.stderr)
        missing += is_lost
        if write:
            cells = [f"{each:.1f}" for each in glimpse.box] if glimpse.box else [""] * 4
            write(job.frames, *cells, f"{glimpse.took_s * 1000:.2f}")

    place, write = workspace_for(context, workspace), None
    outputs = Outputs(place, source, _policy_path(steer) if steer else None)
    with contextlib.ExitStack() as stack:
        if stills:
            claim_stills(outputs, stills)
        if report:
            write = stack.enter_context(outputs.writing_csv(report, "frame,x,y,w,h,ms"))
        if stills:
            job.stills = stack.enter_context(contextlib.closing(Stills(stills, is_file)))
        job.on_glimpse = note
        try:
            if is_file:
                _track_file(address, job, seconds or math.inf)
            else:
                with connected(place, source, needs_camera=True) as (station, device):
                    job.steering = _steering(place, device, steer) if steer else None
                    run_job(station, device, job, seconds or MAX_SECONDS, None)
        except KeyboardInterrupt:
            pass
        except LobulaError as error:
            if not (report and job.frames):
                raise
            fault = error  # raised once the report is in its place
    if fault:
        raise LobulaError(f"{fault} {report} has the {job.frames} frames until then.") from fault
    saved = job.stills.count if job.stills else 0
    text = f"Tracked {job.frames} frames. The target was lost in {missing}."
    finish(
        {"frames": job.frames, "lost": missing, "stills": saved, "report": report},
        text + f" Stills saved: {saved}." * bool(stills),
        as_json,
    )


@commands.command()
def learn(
    context: typer.Context,
    uri: DeviceArgument,
    out: Annotated[Path, Option(metavar="ONNX")],
    episodes: Annotated[int, Option(min=0, max=1000, help="Of up to 10 s. 0 only refits.")] = 30,
    seed: SeedOption = 0,
    recipe: Annotated[str, Option(help="history, original, linear or a file.")] = "history",
    transitions: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Go on from this file, and add to it.")
    ] = None,
    box: BoxOption = None,
    by_colour: ColourOption = False,
    live: LiveOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a policy by Neural Fitted Q, from the gimbal's own motion."""
    from lobula.controllers.gimbal import learning
    from lobula.controllers.gimbal.experience import TRANSITIONS, Experience
    from lobula.controllers.gimbal.policy import POLICY
    from lobula.controllers.gimbal.recipe import Recipe

    place = workspace_for(context, workspace)
    stored = transitions or place.folder / "gimbal" / f"{timestamp()}.npz"
    course = learning.Course(Recipe.load(recipe), episodes, seed, stored)
    if not (episodes or transitions):
        raise LobulaError("With no episodes, give the --transitions to learn from.")
    outputs = Outputs(place, uri, recipe, None if episodes else stored)
    if episodes:
        outputs.file(stored, TRANSITIONS)
    with outputs.writing(out, POLICY) as draft, contextlib.ExitStack() as stack:
        rig: learning.Rig
        if not episodes:
            rig = learning.NoRig(Experience.load(stored).rig)
        elif build := _quick_build(place, uri, live, box, by_colour):
            rig = learning.QuickRig(build)
        else:
            rig = stack.enter_context(_live_rig(place, uri, _job(box, by_colour)))
        try:
            draft.write_bytes(
                learning.learn(rig, course, report=stack.enter_context(shown_progress()))
            )
        except LobulaError as error:
            kept = f" To go on, add --transitions {stored}" * (stored.exists() and not transitions)
            raise LobulaError(f"{error}{kept}") from error
        except KeyboardInterrupt:
            if stored.exists():
                print(f"Stopped. To go on, use --transitions {stored}", file=sys.stderr)
            raise
    finish(
        {"policy": out, "transitions": stored},
        f"Saved {out}. The transitions are in {stored}.",
        as_json,
    )


@commands.command()
def compare(
    context: typer.Context,
    policy: Annotated[str, Argument(metavar="ONNX", help=PolicyHelp)],
    uri: DeviceArgument,
    trials: Annotated[int, Option(min=1, max=10_000)] = 20,
    seed: SeedOption = 0,
    report: Annotated[
        Path | None, Option(metavar="CSV", help="For controller,trial,t,error_deg.")
    ] = None,
    box: BoxOption = None,
    by_colour: ColourOption = False,
    live: LiveOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give the policy, the open loop and a tuned PID the same paths."""
    import numpy as np

    from lobula.controllers.gimbal import comparison
    from lobula.controllers.gimbal.trials import SETTLING_STEPS, rms
    from lobula.drivers.sim.gimbal_mechanics import STEP_S

    learned, place = _policy(policy), workspace_for(context, workspace)
    outputs = Outputs(place, uri, _policy_path(policy))
    with contextlib.ExitStack() as stack:
        write = (
            stack.enter_context(outputs.writing_csv(report, "controller,trial,t,error_deg"))
            if report
            else None
        )
        progress = stack.enter_context(shown_progress())
        if build := _quick_build(place, uri, live, box, by_colour):
            results = comparison.compare_quickly(learned, build, trials, seed, progress)
        else:
            rig = stack.enter_context(_live_rig(place, uri, _job(box, by_colour)))
            results = comparison.compare_live(rig, learned, trials, seed, progress)
        for name, errors_deg in results.items() if write else ():
            for (trial, step), error_deg in np.ndenumerate(errors_deg):
                time_s = (step + 1 + SETTLING_STEPS) * STEP_S
                write(
                    name,
                    trial,
                    f"{time_s:.2f}",
                    "" if math.isnan(error_deg) else f"{error_deg:.3f}",
                )  # type: ignore[misc]
    figures = {name: rms(errors_deg) for name, errors_deg in results.items()}
    lost = {name: int(np.isnan(each[:, -1]).sum()) for name, each in results.items()}
    lines = [
        f"{name:10} {figures[name]:.2f}° RMS"
        + f"; trials cut short: {lost[name]}" * bool(lost[name])
        for name in results
    ]
    finish(
        {
            "rms_error_deg": {
                name: None if math.isnan(each) else each for name, each in figures.items()
            },
            "trials_cut_short": lost,
        },
        "\n".join(lines),
        as_json,
    )
