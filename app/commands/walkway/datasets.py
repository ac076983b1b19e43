"""Importing and exporting labels."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    JsonOption,
    WorkspaceOption,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.app.commands.walkway.arguments import (
    PhotosArgument,
)
from lobula.controllers.outputs import Outputs

commands = typer.Typer()


@commands.command("import")
def import_(
    context: typer.Context,
    photos: PhotosArgument,
    labels: Annotated[
        Path,
        Argument(help="Masks, or labelme, COCO, YOLO, CVAT or Label Studio: a file or folder."),
    ],
    wanted: Annotated[str | None, Option("--class", help="The class that is walkway.")] = None,
    all_classes: Annotated[
        bool, Option("--all-classes", help="Take every class. --class marks one as walkable.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take another tool's labels into the workspace. It never replaces your own."""
    from lobula.controllers.walkway.service.importing import import_labels
    from lobula.controllers.walkway.store.collection import open_collection
    from lobula.controllers.walkway.store.formats.reading import read_annotations

    with shown_progress() as report:
        collection = open_collection(workspace_for(context, workspace), photos, report)
        annotations = read_annotations(labels, report)
        adopt = collection.adopt
        result = import_labels(collection, annotations, wanted, adopt, report, all_classes)
    finish(asdict(result), result.told(most_named=20), as_json)


@commands.command()
def export(
    context: typer.Context,
    photos: PhotosArgument,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    kind: Annotated[
        str, Option("--format", help="png, labelme, coco, coco-rle, yolo, voc, steering.")
    ] = "png",
    all_classes: Annotated[
        bool, Option("--all-classes", help="Write every class, and not the walkable ones as one.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the accepted labels, with copies of their photos. As png it is a data set."""
    from lobula.controllers.walkway.service.exporting import export_labels
    from lobula.controllers.walkway.store.collection import open_collection

    place = workspace_for(context, workspace)
    Outputs(place).new_folder(out)
    with shown_progress() as report:
        collection = open_collection(place, photos, report)
        count = export_labels(collection, kind.lower(), out, report, all_classes)
    finish({"labels": count, "folder": out}, f"Labels saved in {out}: {count}.", as_json)
