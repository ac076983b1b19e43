"""Masks for every frame of a video."""

import itertools
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from lobula.app.commands.terminal import (
    JsonOption,
    WorkspaceOption,
    finish,
    shown_progress,
    workspace_for,
)

commands = typer.Typer()


@commands.command()
def propagate(
    context: typer.Context,
    video: Path,
    mask: Annotated[
        Path, Option(metavar="PNG", help="The first frame's mask, with a value for each object.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where 000000.png and the rest are written.")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Carry the mask of a video's first frame to every other."""
    from lobula.controllers.walkway.service import propagation

    with shown_progress() as report:
        summary = propagation.propagate(workspace_for(context, workspace), video, mask, out, report)
    if summary.lacking:
        print(summary.lacking, file=sys.stderr)
    lines = [f"Masks saved in {out}: {summary.frames}."]
    if summary.unsure:
        lines.append(f"Frames in which it is unsure: {_as_ranges(summary.unsure)}.")
    if summary.lost:
        lines.append(f"Frames in which an object is lost: {_as_ranges(summary.lost)}.")
    result = {
        "masks": out,
        "frames": summary.frames,
        "method": "optical flow" if summary.lacking else "sam",
        "unsure": summary.unsure,
        "lost": summary.lost,
    }
    finish(result, "\n".join(lines), as_json)


def _as_ranges(frames: list[int]) -> str:
    """Such as "3, 7 to 12"."""
    ranges = []
    for _, run in itertools.groupby(enumerate(frames), lambda pair: pair[1] - pair[0]):
        first, *others = (frame for _, frame in run)
        ranges.append(f"{first} to {others[-1]}" if others else str(first))
    return ", ".join(ranges)
