"""Listing and editing the classes."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import JsonOption, WorkspaceOption, finish, workspace_for

if TYPE_CHECKING:
    from pathlib import Path

    from lobula.controllers.walkway.store.classes import ClassStore

commands = typer.Typer(
    name="classes", help="List and edit the classes that photos are labelled in."
)

NameArgument = Annotated[str, Argument(metavar="CLASS")]


def _open(context: typer.Context, workspace: "Path | None") -> "ClassStore":
    from lobula.controllers.walkway.store.classes import ClassStore

    return ClassStore(workspace_for(context, workspace))


def _show(store: "ClassStore", as_json: bool) -> None:
    entries = store.read().entries
    width, lines = max(len(each.name) for each in entries), []
    for each in entries:
        line = f"{each.id:3}  {each.name:{width}}  {each.colour}"
        if each.walkable:
            line += "  walkable"
        if each.removed:
            line += "  removed"
        lines.append(line)
    finish({"classes": [asdict(each) for each in entries]}, "\n".join(lines), as_json)


@commands.command("list")
def list_(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """Show each class's id, name and colour, and whether it is walkable."""
    _show(_open(context, workspace), as_json)


@commands.command()
def add(
    context: typer.Context,
    name: NameArgument,
    colour: Annotated[str, Option(metavar="#RRGGBB", help="Default: the next of a series.")] = "",
    walkable: Annotated[bool, Option("--walkable", help="The robot may drive on it.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a class, or bring a removed one back with its objects."""
    store = _open(context, workspace)
    store.add(name, colour, walkable)
    _show(store, as_json)


@commands.command()
def edit(
    context: typer.Context,
    name: NameArgument,
    new_name: Annotated[str | None, Option("--name", help="Its new name.")] = None,
    colour: Annotated[str | None, Option(metavar="#RRGGBB")] = None,
    walkable: Annotated[
        bool | None, Option("--walkable/--not-walkable", help="Whether the robot may drive on it.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rename or recolour a class, or say whether it is walkable. Its objects follow it."""
    store = _open(context, workspace)
    store.edit(store.read().named(name).id, new_name, colour, walkable)
    _show(store, as_json)


@commands.command()
def remove(
    context: typer.Context,
    name: NameArgument,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Leave a class out of labelling, training and exports, until it is added again."""
    store = _open(context, workspace)
    store.edit(store.read().named(name).id, removed=True)
    _show(store, as_json)
