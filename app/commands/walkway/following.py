"""Following a walkway, and the simulated park."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from lobula.app.commands.terminal import (
    DeviceArgument,
    JsonOption,
    RecordOption,
    SeedOption,
    WorkspaceOption,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.app.commands.walkway.arguments import (
    ModelArgument,
    SteeringOption,
)
from lobula.controllers.outputs import Outputs

commands = typer.Typer()

SeasonOption = Annotated[Literal["autumn", "summer"], Option(help="Of the park.")]


@commands.command()
def follow(
    context: typer.Context,
    model: ModelArgument,
    uri: DeviceArgument,
    steering: SteeringOption = None,
    seconds: Annotated[float, Option(help="For how long.")] = 60,
    trust: Annotated[
        bool, Option("--trust", help="Drive at full speed, whatever the models' validation.")
    ] = False,
    record: RecordOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow the walkway. The robot stands still while it sees none ahead, or an obstacle."""
    from lobula.app.commands import live
    from lobula.controllers.devices.address_book import AddressBook
    from lobula.controllers.walkway.service.following import new_follower

    place = workspace_for(context, workspace)
    address = AddressBook(place).address_for(uri)
    job = new_follower(place, model, steering, trust, in_simulation=address.is_simulated)
    name = live.steer(place, uri, job, seconds, record)
    last = job.decision.action if job.decision else "none"
    result = {"device": name, "seconds": seconds, "last_decision": last}
    finish(result, f"Followed for {seconds:g} s. The last decision: {last}.", as_json)


@commands.command()
def trials(
    model: ModelArgument,
    steering: SteeringOption = None,
    count: Annotated[int, Option("--trials", min=1, max=10_000)] = 20,
    season: SeasonOption = "autumn",
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow new 100 m paths in the simulated park."""
    from lobula.controllers.walkway.service.park import run_trials

    with shown_progress() as report:
        result = run_trials(model, steering, count, seed, season, report)
    text = f"Completed {result.completed_share:.0%} of {count} paths"
    text += f", and {result.mean_distance_m:.0f} m on average."
    finish(asdict(result), text, as_json)


@commands.command()
def render(
    context: typer.Context,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    frames: Annotated[int, Option(min=1, max=100_000)] = 100,
    labelled: Annotated[
        int | None, Option(min=0, help="How many get a mask. Default: all.")
    ] = None,
    season: SeasonOption = "autumn",
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a data set of the simulated park, with its true masks."""
    from lobula.controllers.walkway.service.park import render_dataset

    Outputs(workspace_for(context, workspace)).new_folder(out)
    with shown_progress() as report:
        render_dataset(out, frames, frames if labelled is None else labelled, seed, season, report)
    finish({"folder": out}, f"Saved {out}.", as_json)
