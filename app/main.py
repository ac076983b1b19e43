"""The `lobula` command."""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import Annotated

import typer

from lobula.app.commands import doctor, models
from lobula.app.commands.terminal import WorkspaceOption
from lobula.app.jobs import JOBS
from lobula.app.jobs.declaration import JobDeclaration
from lobula.app.signals import on_ending_signals
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import without_secrets
from lobula.drivers.errors import LobulaError


def station(
    context: typer.Context,
    workspace: WorkspaceOption = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A control station for small robots that learn from their cameras.

    With no command it opens the window. The commands need no display.
    """
    if version:
        from importlib import metadata

        print(metadata.version("lobula"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        from lobula.app.launch import open_window

        open_window(Workspace.find(workspace), context.obj)


def command_line(jobs: Sequence[JobDeclaration] = JOBS) -> typer.Typer:
    cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    cli.callback(invoke_without_command=True)(station)
    of_jobs = [each for job in jobs for each in job.commands]
    for commands in (*of_jobs, models.commands, doctor.commands):
        cli.add_typer(commands)
    return cli


def run(arguments: Sequence[str] | None = None, jobs: Sequence[JobDeclaration] = JOBS) -> int:
    """Run a command, and return its exit status."""
    try:
        cli = command_line(jobs)
        return int(cli(arguments, prog_name="lobula", standalone_mode=False, obj=jobs) or 0)
    except LobulaError as error:
        problem, status = str(error), 1
    except typer.TyperException as error:
        problem, status = error.format_message(), error.exit_code
    print(f"lobula: {without_secrets(problem)}", file=sys.stderr)
    return status


def main() -> None:
    # Every way of asking a command to end unwinds it as Ctrl+C does, through each `finally`.
    on_ending_signals(signal.default_int_handler)
    status: int | None = None

    @atexit.register  # before the command, so that it runs after the command's own handlers
    def skip_teardown() -> None:
        """FFmpeg calls Python as it waits for a camera, which crashes once Python is torn down."""
        if status is not None and "av" in sys.modules and threading.active_count() > 1:
            sys.stdout.flush()
            os._exit(status)

    status = run()
    sys.exit(status)
