"""The `gimbal` commands."""

import contextlib
import math
import sys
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
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.controllers.gimbal.job.live_rig import LiveRig
    from lobula.controllers.gimbal.job.tracking import Tracking
    from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig

commands = typer.Typer(name="gimbal", help="Learn to steer a gimbal, and compare.")

BoxOption = Annotated[
    str | None, Option(metavar="X,Y,W,H", help="The target. Default: the most colourful thing.")
]
ColourOption = Annotated[bool, Option("--by-colour", help="Use the colour-blob tracker.")]
LiveOption = Annotated[
    bool, Option("--live", help="Go through a simulator's pictures, as --box and --by-colour do.")
]
PolicyHelp = "A policy, or starter for sim://gimbal."


def _job(box: str | None, by_colour: bool) -> "Tracking":
    from lobula.controllers.gimbal.job.tracking import Tracking
    from lobula.controllers.tracking.targets import parse_wanted
    from lobula.controllers.tracking.tracker import Tracker

    return Tracking(Tracker(parse_wanted(box), None, by_colour), None)


def policy_path(name: str) -> Path:
    from lobula.resources import GIMBAL_POLICY

    return GIMBAL_POLICY if name == "starter" else Path(name).expanduser()


@contextlib.contextmanager
def _rig(
    workspace: Workspace, uri: str, live: bool, box: str | None, by_colour: bool
) -> Iterator["SimulatedRig | LiveRig"]:
    from lobula.app.commands.live import connected
    from lobula.controllers.devices.address_book import AddressBook
    from lobula.controllers.gimbal.job.live_rig import LiveRig
    from lobula.controllers.gimbal.method.steering import still
    from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig

    if not (live or by_colour or box is not None):
        address = Address.parse((book := AddressBook(workspace)).address_named(uri))
        if simulated := SimulatedRig.at(address, book.tuning(address)):
            yield simulated
            return
    job = _job(box, by_colour)
    job.steering = still
    with connected(workspace, uri, needs_camera=True) as (station, connection):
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
            rig = stack.enter_context(_rig(place, uri, live, box, by_colour))
        else:
            rig = learning.AbsentRig(read_transitions(stored).rig)
        try:
            draft.write_bytes(learning.learn(rig, plan, stack.enter_context(shown_progress())))
        except LobulaError as error:
            if transitions or not stored.exists():
                raise
            raise LobulaError(f"{error} To go on, add --transitions {stored}") from error
        except KeyboardInterrupt:
            if stored.exists():
                say(f"Stopped. To go on, use --transitions {stored}")
            raise
    text = f"Saved {out}. The transitions are in {stored}."
    finish({"policy": out, "transitions": stored}, text, as_json)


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

    from lobula.controllers.gimbal.method.steering import SETTLING_S, rms
    from lobula.controllers.gimbal.service import comparison
    from lobula.controllers.gimbal.store.policies import read_policy

    learned, place = read_policy(policy_path(policy)), workspace_for(context, workspace)
    outputs = Outputs(place, uri, policy_path(policy))
    with contextlib.ExitStack() as stack:
        if report:
            write = stack.enter_context(outputs.writing_csv(report, "controller,trial,t,error_deg"))
        progress = stack.enter_context(shown_progress())
        rig = stack.enter_context(_rig(place, uri, live, box, by_colour))
        results, step_s = comparison.compare(rig, learned, trials, seed, progress)
        if report:
            for name, errors_deg in results.items():
                for (trial, step), error_deg in np.ndenumerate(errors_deg):
                    cell = "" if math.isnan(error_deg) else f"{error_deg:.3f}"
                    write(name, trial, f"{SETTLING_S + (step + 1) * step_s:.2f}", cell)
    figures, lost, lines = {}, {}, []
    for name, errors_deg in results.items():
        rms_deg = rms(errors_deg)
        figures[name] = None if math.isnan(rms_deg) else rms_deg
        lost[name] = int(np.isnan(errors_deg[:, -1]).sum())
        cut_short = f"; trials cut short: {lost[name]}" if lost[name] else ""
        lines.append(f"{name:10} {rms_deg:.2f}° RMS{cut_short}")
    finish({"rms_error_deg": figures, "trials_cut_short": lost}, "\n".join(lines), as_json)
