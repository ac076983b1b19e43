"""The `track` command."""

import contextlib
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.gimbal import (
    BoxOption,
    ColourOption,
    PolicyHelp,
    SmoothnessHelp,
    policy_path,
    say,
)
from lobula.app.commands.terminal import (
    MAX_SECONDS,
    JsonOption,
    WorkspaceOption,
    check_range,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.controllers.outputs import Outputs
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.controllers.gimbal.job.tracking import TrackedFrame

commands = typer.Typer()


@commands.command()
def track(
    context: typer.Context,
    source: Annotated[str, Argument(help="A device, a video, a folder of images or a recording.")],
    box: BoxOption = None,
    click: Annotated[str | None, Option(metavar="X,Y", help="Or any pixel of the target.")] = None,
    kind: Annotated[
        str | None, Option("--any", metavar="KIND", help="Or any person, vehicle or animal.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="CSV", help="For frame,x,y,w,h,ms.")] = None,
    by_colour: ColourOption = False,
    steer: Annotated[
        str | None,
        Option(
            metavar="HOW",
            help=f"{PolicyHelp} Or nfq (the workspace's), predictor, pid or open-loop. "
            "Default: only look.",
        ),
    ] = None,
    smoothness: Annotated[int, Option(min=0, max=10, help=SmoothnessHelp)] = 5,
    dead_zone: Annotated[
        float, Option(metavar="PERCENT", help="Of the width, by which the target may stray.")
    ] = 0,
    aim: Annotated[
        str, Option(metavar="X,Y", help="Where to keep it, in percent from the left and the top.")
    ] = "50,50",
    keep_size: Annotated[bool, Option("--keep-size", help="Zoom to keep its size.")] = False,
    stills: Annotated[Path | None, Option(metavar="DIR", help="A new folder for COLMAP.")] = None,
    seconds: Annotated[
        float | None, Option(help="For how long. Default: to the end or Ctrl+C.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow a target through any source, and steer a gimbal after it if asked."""
    import cv2

    from lobula.app.commands.live import connected, run_job
    from lobula.controllers.gimbal.job.tracking import Tracking
    from lobula.controllers.gimbal.method.framing import Framing
    from lobula.controllers.gimbal.method.steering import CONTROLLERS, NFQ
    from lobula.controllers.gimbal.service.steering import checked_framing, steering_for
    from lobula.controllers.gimbal.service.tracking import track_file
    from lobula.controllers.gimbal.store.policies import read_policy
    from lobula.controllers.gimbal.store.stills import StillsWriter, claim_stills
    from lobula.controllers.tracking.targets import TrackState, parse_wanted
    from lobula.controllers.tracking.tracker import Tracker

    check_range("seconds", seconds, 0.05, MAX_SECONDS)
    missing, last_state, fault = 0, TrackState.SEARCHING, None
    is_file = (address := Address.parse(source)).is_file and address.path.exists()
    if is_file and steer:
        raise LobulaError(f"{address} is a file, which has no gimbal to steer.")
    framing = checked_framing(smoothness, dead_zone, aim, keep_size)
    if framing != Framing() and not steer:
        raise LobulaError("Only a gimbal that is steered can frame its target. Add --steer.")

    def note(frame: "TrackedFrame") -> None:
        nonlocal missing, last_state
        missing += frame.box is None
        if frame.state is TrackState.LOST and last_state is not TrackState.LOST:
            say(
                f"Frame {job.frames}: the target is lost.{' The gimbal holds still.' * bool(steer)}"
            )
        elif frame.state is TrackState.SEEN and last_state is TrackState.LOST:
            say(f"Frame {job.frames}: the target is back.")
        last_state = frame.state
        if write:
            cells = [f"{each:.1f}" for each in frame.box] if frame.box else [""] * 4
            write(job.frames, *cells, f"{frame.took_s * 1000:.2f}")

    cv2.setNumThreads(1)  # on such small cut-outs, its other threads would only spin
    waits = is_file or address.is_simulated
    job = Tracking(tracker := Tracker(parse_wanted(box, click, kind), None, by_colour, waits), None)
    place, write = workspace_for(context, workspace), None
    outputs = Outputs(place, source, policy_path(steer) if steer else None)
    with contextlib.ExitStack() as stack:
        if stills:
            claim_stills(outputs, stills)
        if report:
            write = stack.enter_context(outputs.writing_csv(report, "frame,x,y,w,h,ms"))
        if stills:
            job.stills = stack.enter_context(contextlib.closing(StillsWriter(stills, is_file)))
        job.on_frame = note
        stack.callback(tracker.close)
        with shown_progress() as progress:
            tracker.open(progress)
        try:
            if is_file:
                with shown_progress() as progress:
                    track_file(address, job, seconds or math.inf, progress)
            else:
                with connected(place, source, needs_camera=True) as (station, device):
                    if steer:
                        name = steer.lower() if steer.lower() in CONTROLLERS else NFQ
                        policy = None if name == steer.lower() else read_policy(policy_path(steer))
                        job.steering = steering_for(place, device, name, policy, framing, say)
                    run_job(station, device, job, seconds or MAX_SECONDS, None)
        except KeyboardInterrupt:
            pass
        except LobulaError as error:
            if not (report and job.frames):
                raise
            fault = error  # raised once the report is in its place
    if tracker.note:
        say(tracker.note)
    if fault:
        raise LobulaError(f"{fault} {report} has the {job.frames} frames until then.") from fault
    saved = job.stills.count if job.stills else 0
    text = f"Tracked {job.frames} frames. The target was lost in {missing}."
    if stills:
        text += f" Stills saved: {saved}."
    finish(
        {"frames": job.frames, "lost": missing, "stills": saved, "report": report}, text, as_json
    )
