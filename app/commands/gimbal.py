"""The `gimbal` commands."""

import contextlib
import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    DeviceArgument,
    JsonOption,
    SeedOption,
    WorkspaceOption,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.controllers.outputs import Outputs
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.controllers.gimbal.job.live_rig import LiveRig
    from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig

commands = typer.Typer(name="gimbal", help="Learn to steer a gimbal, and compare.")

BoxOption = Annotated[
    str | None, Option(metavar="X,Y,W,H", help="The target. Default: the most colourful thing.")
]
ClickOption = Annotated[str | None, Option(metavar="X,Y", help="A pixel of the target.")]
ColourOption = Annotated[bool, Option("--by-colour", help="Use the colour-blob tracker.")]
LiveOption = Annotated[
    bool, Option("--live", help="Go through a simulator's pictures, as naming a target does.")
]
PolicyHelp = "A policy, or starter for sim://gimbal."
SmoothnessHelp = "From 0, the closest to the target, to 10, the calmest."


def policy_path(name: str) -> Path:
    from lobula.resources import GIMBAL_POLICY

    return GIMBAL_POLICY if name == "starter" else Path(name).expanduser()


@contextlib.contextmanager
def _rig(
    workspace: Workspace, uri: str, live: bool, box: str | None, click: str | None, by_colour: bool
) -> Iterator["SimulatedRig | LiveRig"]:
    from lobula.app.commands.live import connected
    from lobula.controllers.devices.address_book import AddressBook
    from lobula.controllers.gimbal.job.live_rig import LiveRig
    from lobula.controllers.gimbal.job.tracking import Tracking
    from lobula.controllers.gimbal.method.steering import still
    from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig
    from lobula.controllers.tracking.targets import parse_wanted
    from lobula.controllers.tracking.tracker import Tracker

    wanted = parse_wanted(box, click)
    if not (live or by_colour or wanted):
        address = (book := AddressBook(workspace)).address_for(uri)
        if simulated := SimulatedRig.at(address, book.tuning(address)):
            yield simulated
            return
    with connected(workspace, uri, needs_camera=True) as (station, connection):
        job = Tracking(Tracker(wanted, None, by_colour, waits=connection.lockstep), still)
        yield LiveRig(station.run(job, connection))


def say(text: str) -> None:
    print(text, file=sys.stderr)


@commands.command()
def learn(
    context: typer.Context,
    uri: DeviceArgument,
    out: Annotated[Path, Option(metavar="ONNX")],
    episodes: Annotated[int, Option(min=0, max=1000, help="Of up to 10 s. 0 only refits.")] = 30,
    seed: SeedOption = 0,
    recipe: Annotated[
        str, Option(help="history, denoised, original, linear or a file.")
    ] = "history",
    transitions: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Go on from this file, and add to it.")
    ] = None,
    box: BoxOption = None,
    click: ClickOption = None,
    by_colour: ColourOption = False,
    live: LiveOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a policy by Neural Fitted Q, from the gimbal's own motion."""
    from lobula.controllers.gimbal.service import learning
    from lobula.controllers.gimbal.store.policies import POLICY, read_recipe
    from lobula.controllers.gimbal.store.transitions import (
        TRANSITIONS,
        new_transitions_path,
        read_transitions,
    )

    place = workspace_for(context, workspace)
    stored = transitions or new_transitions_path(place)
    plan = learning.LearningPlan(read_recipe(recipe), episodes, seed, stored)
    if not (episodes or transitions):
        raise LobulaError("With no episodes, give the --transitions to learn from.")
    outputs = Outputs(place, uri, recipe, None if episodes else stored)
    if episodes:
        outputs.file(stored, TRANSITIONS)
    with outputs.writing(out, POLICY) as draft, contextlib.ExitStack() as stack:
        rig: learning.Rig
        if episodes:
            rig = stack.enter_context(_rig(place, uri, live, box, click, by_colour))
        else:
            rig = learning.AbsentRig(read_transitions(stored).rig)
        try:
            learned = learning.learn(rig, plan, stack.enter_context(shown_progress()))
        except LobulaError as error:
            if transitions or not stored.exists():
                raise
            raise LobulaError(f"{error} To go on, add --transitions {stored}") from error
        except KeyboardInterrupt:
            if stored.exists():
                say(f"Stopped. To go on, use --transitions {stored}")
            raise
        draft.write_bytes(learned.onnx)
    effort = {"motion_s": learned.motion_s, "computing_s": learned.computing_s}
    text = f"Saved {out}. {learned.effort} The transitions are in {stored}."
    finish({"policy": out, "transitions": stored, **effort}, text, as_json)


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
    smoothness: Annotated[
        int | None,
        Option(
            min=0,
            max=10,
            help=f"{SmoothnessHelp} Default: 5 for the policy, and the least error for the others.",
        ),
    ] = None,
    box: BoxOption = None,
    click: ClickOption = None,
    by_colour: ColourOption = False,
    live: LiveOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give the policy and the classical controllers the same paths."""
    import numpy as np

    from lobula.controllers.gimbal.method.steering import SETTLING_S
    from lobula.controllers.gimbal.service import comparison
    from lobula.controllers.gimbal.store.policies import read_policy

    learned, place = read_policy(policy_path(policy)), workspace_for(context, workspace)
    outputs = Outputs(place, uri, policy_path(policy))
    with contextlib.ExitStack() as stack:
        if report:
            write = stack.enter_context(outputs.writing_csv(report, "controller,trial,t,error_deg"))
        progress = stack.enter_context(shown_progress())
        rig = stack.enter_context(_rig(place, uri, live, box, click, by_colour))
        results = comparison.compare(rig, learned, trials, seed, smoothness, progress)
        if report:
            for name, result in results.items():
                for (trial, step), each in np.ndenumerate(result.errors_deg):
                    cell = "" if math.isnan(each) else f"{each:.3f}"
                    write(name, trial, f"{SETTLING_S + (step + 1) * result.step_s:.2f}", cell)
    figures: dict[str, dict[str, float | None]] = defaultdict(dict)
    lines = []
    for name, result in results.items():
        error_deg, shake_deg_s = result.rms_error_deg, result.shake_deg_s
        figures["rms_error_deg"][name] = None if math.isnan(error_deg) else error_deg
        figures["shake_deg_s"][name] = None if math.isnan(shake_deg_s) else shake_deg_s
        figures["trials_cut_short"][name] = result.cut_short
        cut_short = f"; trials cut short: {result.cut_short}" if result.cut_short else ""
        lines.append(f"{name:10} {error_deg:5.2f}° RMS, shake {shake_deg_s:4.1f}°/s{cut_short}")
    finish(figures, "\n".join(lines), as_json)
