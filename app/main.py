"""The `lobula` command."""

import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from app.commands import devices, doctor, evolution, gimbal, surveillance, teaching, walkway
from app.commands.terminal import WorkspaceOption
from app.signals import on_ending_signals
from controllers.workspace import Workspace
from drivers.address import without_secrets
from drivers.errors import LobulaError

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
cli.add_typer(devices.commands)
cli.add_typer(evolution.commands)
cli.add_typer(surveillance.commands)
cli.add_typer(gimbal.track_command)
cli.add_typer(gimbal.commands, name="gimbal")
cli.add_typer(teaching.commands, name="teach")
cli.add_typer(walkway.commands, name="walkway")
cli.add_typer(doctor.commands)


@cli.callback(invoke_without_command=True)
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
        from app.launch import open_window

        open_window(Workspace.find(workspace))


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        return int(cli(arguments, prog_name="lobula", standalone_mode=False) or 0)
    except LobulaError as error:
        problem, status = str(error), 1
    except typer.TyperException as error:
        problem, status = error.format_message(), error.exit_code
    print(f"lobula: {without_secrets(problem)}", file=sys.stderr)
    return status


def main() -> None:
    # Every way of asking a command to end unwinds it as Ctrl+C does, through each `finally`.
    on_ending_signals(signal.default_int_handler)
    sys.exit(run())
