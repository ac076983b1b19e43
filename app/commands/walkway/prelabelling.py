"""Pre-labelling a folder with a trained model."""

from dataclasses import asdict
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
from lobula.app.commands.walkway.arguments import ModelArgument, PhotosArgument

commands = typer.Typer()


@commands.command()
def prelabel(
    context: typer.Context,
    model: ModelArgument,
    photos: PhotosArgument,
    class_name: Annotated[
        str | None, Option("--class", help="Of what it finds. Default: the first walkable class.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store a model's masks as suggestions, to check in the window. No label is replaced."""
    from lobula.controllers.walkway.service import prelabelling
    from lobula.controllers.walkway.store.collection import open_collection

    with shown_progress() as report:
        collection = open_collection(workspace_for(context, workspace), photos, report)
        summary = prelabelling.prelabel(collection, model, class_name, collection.adopt, report)
    finish(asdict(summary), str(summary), as_json)
