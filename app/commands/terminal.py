"""What all commands share: their common options, progress on standard error, and output."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from lobula.controllers.awake import kept_awake
from lobula.controllers.progress import Progress, Report
from lobula.controllers.workspace import ENVIRONMENT_VARIABLE, Workspace
from lobula.drivers.errors import LobulaError

WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        metavar="FOLDER",
        help=f"Where runs are stored. Default: {ENVIRONMENT_VARIABLE}, else your data folder.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1)]
DeviceArgument = Annotated[
    str, typer.Argument(metavar="URI", help="A device's address, or a saved connection's name.")
]
RecordOption = Annotated[
    Path | None, typer.Option(metavar="FILE.mcap", help="Record it to this file.")
]

MAX_SECONDS = 7 * 24 * 3600

_LOG_INTERVAL_S = 5.0


def check_range(name: str, value: float | None, low: float, high: float) -> None:
    """Unlike the option parser's own bounds, this refuses a NaN."""
    if value is not None and not low <= value <= high:
        raise LobulaError(f"--{name} must be from {low:g} to {high:g}.")


def workspace_for(context: typer.Context, folder: Path | None) -> Workspace:
    """`--workspace` may come before or after the command's name."""
    return Workspace.find(folder or context.find_root().params.get("workspace"))


def finish(result: object, text: str, as_json: bool) -> None:
    print(json.dumps(result, default=str) if as_json else text)


@contextmanager
def shown_progress() -> Iterator[Report]:
    """For long work, during which the computer is kept awake."""
    with kept_awake(), _progress_display() as report:
        yield report


@contextmanager
def _progress_display() -> Iterator[Report]:
    """A bar on a terminal. Into a file or a pipe, a line every few seconds."""
    if not sys.stderr.isatty():
        next_line_s = 0.0

        def log(progress: Progress) -> None:
            nonlocal next_line_s
            if time.monotonic() >= next_line_s:
                next_line_s = time.monotonic() + _LOG_INTERVAL_S
                print(progress.note, file=sys.stderr)

        yield log
        return

    from rich import console, progress

    note = progress.TextColumn("{task.description}", markup=False)
    columns = (note, progress.BarColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        line = bar.add_task("Starting", total=None)
        yield lambda now: bar.update(
            line, description=now.note, completed=now.done, total=now.total or None
        )
